//! Embeds texts with all-MiniLM-L6-v2.

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use nd4rs::ops;
use nd4rs_models::Source;
use nd4rs_models::minilm::{MiniLm, REPOSITORY};

/// Shows how alike texts are, by the cosines of their all-MiniLM-L6-v2 embeddings.
#[derive(Parser)]
#[command(name = "embed")]
struct Options {
    /// Print each text's normalised embedding instead, as a JSON list on a line.
    #[arg(long)]
    json: bool,
    /// A folder with model.safetensors and tokenizer.json. Without it, they come from Hugging Face.
    #[arg(long, value_name = "FOLDER")]
    model: Option<PathBuf>,
    /// Only the first 256 tokens of each are read.
    #[arg(required = true, value_name = "TEXT")]
    texts: Vec<String>,
}

fn main() -> Result<()> {
    let Options { json, model, texts } = Options::parse();
    let model = MiniLm::load(&Source::new(model, REPOSITORY))?;
    let embeddings = texts.iter().map(|text| model.embed(text)).collect::<Result<Vec<_>>>()?;
    let mut out = stdout().lock();
    for (text, embedding) in texts.iter().zip(&embeddings) {
        if json {
            writeln!(out, "{}", serde_json::to_string(embedding.as_slice::<f32>()?)?)?;
            continue;
        }
        for other in &embeddings {
            write!(out, "{:5.2} ", ops::reduce_dot(embedding, other).run()?.as_slice::<f32>()?[0])?;
        }
        writeln!(out, " {text}")?;
    }
    Ok(())
}
