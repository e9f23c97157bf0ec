//! The two whole models, in the layers of candle-nn.

use std::path::PathBuf;

use anyhow::Context;
use candle_core::{D, DType, Device, Module, ModuleT, Result, Tensor};
use candle_nn::{Conv2dConfig, Func, VarBuilder, func, ops};

/// The model that an op's name stands for, if any.
pub fn load(name: &str) -> anyhow::Result<Option<Func<'static>>> {
    Ok(match name {
        "minilm" => Some(minilm(&weights("sentence-transformers--all-MiniLM-L6-v2")?)?),
        "resnet18" => Some(resnet(&weights("timm--resnet18.a1_in1k")?)?),
        _ => None,
    })
}

/// From Hugging Face's cache, where PyTorch's run has just left them.
fn weights(repository: &str) -> anyhow::Result<VarBuilder<'static>> {
    let home = std::env::var_os("HF_HOME").map(PathBuf::from);
    let home = home
        .or_else(|| Some(std::env::home_dir()?.join(".cache/huggingface")))
        .context("there is no cache")?;
    let folder = home.join(format!("hub/models--{repository}"));
    let commit = std::fs::read_to_string(folder.join("refs/main"))?;
    let bytes = std::fs::read(folder.join(format!("snapshots/{commit}/model.safetensors")))?;
    Ok(VarBuilder::from_buffered_safetensors(bytes, DType::F32, &Device::Cpu)?)
}

fn minilm(weights: &VarBuilder) -> Result<Func<'static>> {
    let table = |rows, name| weights.pp("embeddings").pp(name).get((rows, 384), "weight");
    let (words, segment) =
        (table(30522, "word_embeddings")?, table(2, "token_type_embeddings")?.get(0)?);
    let positions = table(512, "position_embeddings")?;
    let norm = candle_nn::layer_norm(384, 1e-12, weights.pp("embeddings.LayerNorm"))?;
    let layers = (0..6)
        .map(|index| encoder_layer(&weights.pp("encoder.layer").pp(index)))
        .collect::<Result<Vec<_>>>()?;
    Ok(func(move |tokens| {
        let x = (words.index_select(tokens, 0)?.broadcast_add(&segment)?
            + positions.narrow(0, 0, tokens.dim(0)?)?)?;
        let mean =
            layers.iter().try_fold(norm.forward(&x)?, |x, layer| layer.forward(&x))?.mean(0)?;
        mean.broadcast_div(&mean.sqr()?.sum_all()?.sqrt()?)
    }))
}

fn encoder_layer(weights: &VarBuilder) -> Result<Func<'static>> {
    let linear = |inputs, outputs, name: &str| candle_nn::linear(inputs, outputs, weights.pp(name));
    let norm = |name| candle_nn::layer_norm(384, 1e-12, weights.pp(name));
    let part = |name| linear(384, 384, &format!("attention.{name}"));
    let [q, k, v, projection] =
        [part("self.query")?, part("self.key")?, part("self.value")?, part("output.dense")?];
    let (expansion, contraction) =
        (linear(384, 1536, "intermediate.dense")?, linear(1536, 384, "output.dense")?);
    let (first_norm, second_norm) =
        (norm("attention.output.LayerNorm")?, norm("output.LayerNorm")?);
    Ok(func(move |x| {
        let heads = |linear| x.apply(linear)?.reshape(((), 12, 32))?.transpose(0, 1)?.contiguous();
        let scores = (heads(&q)?.matmul(&heads(&k)?.t()?)? / 32_f64.sqrt())?;
        let attended = ops::softmax_last_dim(&scores)?.matmul(&heads(&v)?)?;
        let x = (attended.transpose(0, 1)?.reshape(x.shape())?.apply(&projection)? + x)?
            .apply(&first_norm)?;
        (x.apply(&expansion)?.gelu_erf()?.apply(&contraction)? + x)?.apply(&second_norm)
    }))
}

fn resnet(weights: &VarBuilder) -> Result<Func<'static>> {
    let stem = convolution(weights, ["conv1", "bn1"], [3, 64], 7, 2)?;
    let places = (1..=4).flat_map(|stage| [(stage, 0), (stage, 1)]);
    let blocks =
        places.map(|(stage, index)| block(weights, stage, index)).collect::<Result<Vec<_>>>()?;
    let classifier = candle_nn::linear(512, 1000, weights.pp("fc"))?;
    Ok(func(move |image| {
        let x = pool(&image.apply(&stem)?.relu()?)?;
        let x = blocks.iter().try_fold(x, |x, block| block.forward(&x))?;
        x.flatten_from(2)?.mean(D::Minus1)?.apply(&classifier)
    }))
}

/// 3×3, by 2. candle's pooling cannot pad, and repeating the edge changes no maximum.
pub fn pool(x: &Tensor) -> Result<Tensor> {
    x.pad_with_same(2, 1, 1)?.pad_with_same(3, 1, 1)?.max_pool2d_with_stride(3, 2)
}

fn block(weights: &VarBuilder, stage: usize, index: usize) -> Result<Func<'static>> {
    let (weights, width) = (&weights.pp(format!("layer{stage}.{index}")), 32 << stage);
    let stride = if stage > 1 && index == 0 { 2 } else { 1 };
    let first = convolution(weights, ["conv1", "bn1"], [width / stride, width], 3, stride)?;
    let second = convolution(weights, ["conv2", "bn2"], [width; 2], 3, 1)?;
    let shortcut = match stride {
        1 => func(|x| Ok(x.clone())),
        _ => convolution(weights, ["downsample.0", "downsample.1"], [width / 2, width], 1, 2)?,
    };
    Ok(func(move |x| (x.apply(&first)?.relu()?.apply(&second)? + x.apply(&shortcut)?)?.relu()))
}

fn convolution(
    weights: &VarBuilder,
    [name, norm]: [&str; 2],
    [inputs, outputs]: [usize; 2],
    kernel: usize,
    stride: usize,
) -> Result<Func<'static>> {
    let config = Conv2dConfig { padding: kernel / 2, stride, ..Default::default() };
    let filters = candle_nn::conv2d_no_bias(inputs, outputs, kernel, config, weights.pp(name))?;
    let norm = candle_nn::batch_norm(outputs, 1e-5, weights.pp(norm))?;
    Ok(func(move |x| norm.forward_t(&filters.forward(x)?, false)))
}
