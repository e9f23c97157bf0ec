//! all-MiniLM-L6-v2: a BERT encoder whose mean output is the embedding of a sentence.

use anyhow::{Error, Result};
use nd4rs::{Array, DType, View, ops};
use tokenizers::{Tokenizer, TruncationParams};

use crate::Source;
use crate::weights::{Linear, Weights};

/// Its name on Hugging Face.
pub const REPOSITORY: &str = "sentence-transformers/all-MiniLM-L6-v2";

const LAYERS: usize = 6;
const HEADS: usize = 12;
const HEAD_WIDTH: usize = 32;
/// Where its authors' own library cuts a text.
const MAX_TOKENS: usize = 256;

/// Reads `tokenizer.json`. It cuts long texts, and pads none.
pub fn tokenizer(source: &Source) -> Result<Tokenizer> {
    let mut tokenizer =
        Tokenizer::from_file(source.file("tokenizer.json")?).map_err(Error::from_boxed)?;
    let truncation = TruncationParams { max_length: MAX_TOKENS, ..Default::default() };
    tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(Error::from_boxed)?;
    Ok(tokenizer)
}

/// The model and its tokenizer.
pub struct MiniLm {
    tokenizer: Tokenizer,
    words: Array,
    positions: Array,
    segments: Array,
    norm: Norm,
    layers: Vec<Layer>,
}

impl MiniLm {
    /// Reads `model.safetensors` and `tokenizer.json`.
    pub fn load(source: &Source) -> Result<MiniLm> {
        let tokenizer = tokenizer(source)?;
        let weights = &Weights::load(source)?;
        Ok(MiniLm {
            tokenizer,
            words: weights.take("embeddings.word_embeddings", "weight")?,
            positions: weights.take("embeddings.position_embeddings", "weight")?,
            segments: weights.take("embeddings.token_type_embeddings", "weight")?,
            norm: Norm::take(weights, "embeddings.LayerNorm")?,
            layers: (0..LAYERS).map(|index| Layer::take(weights, index)).collect::<Result<_>>()?,
        })
    }

    /// The embedding of `text`, of length 1.
    pub fn embed(&self, text: &str) -> Result<Array> {
        self.forward(self.tokenizer.encode(text, true).map_err(Error::from_boxed)?.get_ids())
    }

    /// The embedding of a text with these tokens.
    pub fn forward(&self, tokens: &[u32]) -> Result<Array> {
        let mut x = ops::embedding_lookup([&self.words], View::from_slice(tokens, [tokens.len()])?)
            .run()?;
        ops::add(&mut x, self.segments.view().slice(0, 0..1)?).run_in_place()?;
        self.norm.add_and_apply(&mut x, self.positions.view().slice(0, 0..tokens.len())?)?;
        for layer in &self.layers {
            layer.apply(&mut x)?;
        }
        let mean = ops::reduce_mean(&x).axes(&[0]).run()?;
        Ok(ops::divide(&mean, &ops::reduce_norm2(&mean).run()?).run()?)
    }
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    projection: Linear,
    attention_norm: Norm,
    expansion: Linear,
    contraction: Linear,
    output_norm: Norm,
}

impl Layer {
    fn take(weights: &Weights, index: usize) -> Result<Layer> {
        let name = |part: &str| format!("encoder.layer.{index}.{part}");
        Ok(Layer {
            query: Linear::take(weights, &name("attention.self.query"))?,
            key: Linear::take(weights, &name("attention.self.key"))?,
            value: Linear::take(weights, &name("attention.self.value"))?,
            projection: Linear::take(weights, &name("attention.output.dense"))?,
            attention_norm: Norm::take(weights, &name("attention.output.LayerNorm"))?,
            expansion: Linear::take(weights, &name("intermediate.dense"))?,
            contraction: Linear::take(weights, &name("output.dense"))?,
            output_norm: Norm::take(weights, &name("output.LayerNorm"))?,
        })
    }

    /// `x` has a row for each token.
    fn apply(&self, x: &mut Array) -> Result<()> {
        let attended = self.projection.apply(&self.attend(x)?)?;
        self.attention_norm.add_and_apply(x, attended.view())?;

        let mut hidden = self.expansion.apply(x)?;
        ops::gelu(&mut hidden).run_in_place()?;
        self.output_norm.add_and_apply(x, self.contraction.apply(&hidden)?.view())
    }

    /// Each head has its own columns, so splitting and joining them copies nothing.
    fn attend(&self, x: &Array) -> Result<Array> {
        const HEADS_FIRST: [usize; 4] = [0, 2, 1, 3];
        let split = [1, x.shape()[0], HEADS, HEAD_WIDTH];
        let inputs = [self.query.apply(x)?, self.key.apply(x)?, self.value.apply(x)?];
        let [q, k, v] =
            inputs.each_ref().map(|input| input.view().reshape(split)?.permute(HEADS_FIRST));

        let mut joined = Array::zeros(DType::F32, x.shape())?;
        let heads = joined.view_mut().reshape(split)?.permute(HEADS_FIRST)?;
        ops::scaled_dot_product_attention(q?, k?, v?).run_into(heads)?;
        Ok(joined)
    }
}

struct Norm {
    gain: Array,
    bias: Array,
}

impl Norm {
    fn take(weights: &Weights, name: &str) -> Result<Norm> {
        Ok(Norm { gain: weights.take(name, "weight")?, bias: weights.take(name, "bias")? })
    }

    /// `x = LayerNorm(x + residual)`.
    fn add_and_apply(&self, x: &mut Array, residual: View) -> Result<()> {
        ops::add(&mut *x, residual).run_in_place()?;
        Ok(ops::layer_norm(x, &self.gain, &[1]).bias(&self.bias).epsilon(1e-12).run_in_place()?)
    }
}
