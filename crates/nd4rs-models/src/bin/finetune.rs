//! Fine-tunes the ONNX export of all-MiniLM-L6-v2, and writes the model back.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Error, Result, ensure};
use clap::Parser;
use nd4rs::graph::{Graph, Optimizer, Trainer, Value, inputs};
use nd4rs::{Array, DType, onnx};
use nd4rs_models::{Source, minilm};
use tokenizers::{Encoding, PaddingParams};

const REPOSITORY: &str = "Xenova/all-MiniLM-L6-v2";
const PAIRS_PER_STEP: usize = 16;
/// Cosines are too close together to serve as logits.
const SHARPNESS: f64 = 20.0;

/// Trains all-MiniLM-L6-v2 to embed the two texts of each pair alike, and writes it as an ONNX file.
#[derive(Parser)]
#[command(name = "finetune")]
struct Options {
    /// A UTF-8 file with a pair on each line, and a tab between its texts.
    pairs: PathBuf,
    /// The ONNX file to write.
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Train the weights with this in their names. `nd4rs model show --json` lists them.
    #[arg(long, value_name = "WORD", default_value = "bias")]
    train: String,
    #[arg(long, default_value_t = 10)]
    epochs: usize,
    #[arg(long, default_value_t = 1e-3)]
    learning_rate: f64,
    /// A folder with onnx/model.onnx and tokenizer.json. Without it, they come from Hugging Face.
    #[arg(long, value_name = "FOLDER")]
    model: Option<PathBuf>,
}

/// Each pair's first text must pick its second among those of the batch, in which they alternate.
fn loss(g: &Graph) -> Value<'_> {
    let mask = g.expand_dims(g.cast(g.get("attention_mask"), DType::F32), -1);
    let sums = g.reduce_sum(g.get("last_hidden_state") * mask).axes([1]);
    let embeddings = sums / g.reduce_norm2(sums).axes([1]).keep_dims(true);
    let [first, second] =
        [0, 1].map(|start| g.strided_slice(embeddings, [start], [i64::MAX]).strides([2]));
    let logits = g.matmul(first, second).transpose_y(true) * SHARPNESS;
    let labels = g.range(g.size_at(logits, 0)).dtype(DType::I64);
    g.reduce_mean(g.sparse_softmax_cross_entropy_loss_with_logits(labels, logits))
}

fn matrix(batch: &[Encoding], row: fn(&Encoding) -> &[u32]) -> Result<Array> {
    let values = batch.iter().flat_map(row).map(|&value| i64::from(value)).collect();
    Ok(Array::from_vec(values, [batch.len(), batch[0].len()])?)
}

fn main() -> Result<()> {
    let Options { pairs, output, train, epochs, learning_rate, model } = Options::parse();
    let text =
        fs::read_to_string(&pairs).with_context(|| format!("cannot read {}", pairs.display()))?;
    let mut texts = Vec::new();
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let (first, second) =
            line.split_once('\t').with_context(|| format!("line {number} has no tab"))?;
        texts.extend([first, second]);
    }
    ensure!(texts.len() >= 4, "{} must have two pairs or more", pairs.display());

    let source = Source::new(model, REPOSITORY);
    let (original, mut tokenizer) = (source.file("onnx/model.onnx")?, minilm::tokenizer(&source)?);
    tokenizer.with_padding(Some(PaddingParams::default()));
    let g = onnx::load(&original)?;
    g.freeze(|name| !name.contains(&train));
    let mut trainer = Trainer::new(&g, loss(&g), Optimizer::adam(learning_rate))?;
    for epoch in 1..=epochs {
        let mut total = 0.0;
        for texts in texts.chunks(2 * PAIRS_PER_STEP) {
            let batch = tokenizer.encode_batch(texts.to_vec(), true).map_err(Error::from_boxed)?;
            let mean = trainer.step(inputs![
                "input_ids" => &matrix(&batch, Encoding::get_ids)?,
                "attention_mask" => &matrix(&batch, Encoding::get_attention_mask)?,
                "token_type_ids" => &matrix(&batch, Encoding::get_type_ids)?,
            ])?;
            total += mean * texts.len() as f64;
        }
        println!("epoch {epoch}: loss {:.4}", total / texts.len() as f64);
    }
    Ok(onnx::save_weights(&g, original, output)?)
}
