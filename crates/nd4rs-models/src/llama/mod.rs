//! Language models of the Llama architecture.

mod config;
mod network;

use std::sync::Arc;

use anyhow::{Result, ensure};
pub use config::Config;
use nd4rs::graph::{CompileOptions, Quantization, Runner, inputs};
use nd4rs::io::ArrayFile;
use nd4rs::{DType, LaunchContext, View};

use crate::Source;

/// The default model's name on Hugging Face.
pub const REPOSITORY: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
/// More at once would take more memory, and be no faster.
const TOKENS_PER_RUN: usize = 256;

/// How the matrices are held. Sums are taken in `f32` or exactly.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
#[allow(missing_docs)]
pub enum Weights {
    F32,
    Bf16,
    Int8,
    Int4,
}

/// A model, and the keys and values of the tokens that it has read.
#[derive(Debug)]
pub struct Llama {
    runner: Runner,
    /// Each position that the cache has room for.
    positions: Vec<i64>,
    read: usize,
}

impl Llama {
    /// Reads `model.safetensors` or its shards, and makes room for `capacity` tokens.
    pub fn load(
        source: &Source,
        config: &Config,
        weights: Weights,
        capacity: usize,
        launch: &LaunchContext,
    ) -> Result<Llama> {
        let path = source
            .local_file("model.safetensors.index.json")
            .map_or_else(|| source.file("model.safetensors"), Ok)?;
        let file = Arc::new(ArrayFile::open(path)?);
        let build = |dtype| network::build(config, &file, dtype, capacity);
        let graph = match weights {
            Weights::F32 => build(Some(DType::F32))?,
            Weights::Bf16 => build(Some(DType::BF16))?,
            Weights::Int8 => build(None)?.quantized(Quantization::INT8.with_activations())?,
            Weights::Int4 => build(None)?.quantized(Quantization::INT4.with_activations())?,
        };
        let runner = graph.compile_with(CompileOptions::new().on(launch))?.runner();
        Ok(Llama { runner, positions: (0..capacity as i64).collect(), read: 0 })
    }

    /// Reads more tokens, and gives the logits of the next.
    pub fn read(&mut self, tokens: &[i64]) -> Result<&[f32]> {
        ensure!(!tokens.is_empty(), "there is no token to read");
        let (earlier, last) = tokens.split_at((tokens.len() - 1) / TOKENS_PER_RUN * TOKENS_PER_RUN);
        for part in earlier.chunks(TOKENS_PER_RUN) {
            self.run(part, 0)?;
        }
        self.run(last, 1)
    }

    /// Reads more tokens in one run, and gives the logits that follow each of the last `wanted`.
    pub fn run(&mut self, tokens: &[i64], wanted: usize) -> Result<&[f32]> {
        let (start, count) = (self.read, tokens.len());
        ensure!(
            start + count <= self.positions.len(),
            "the cache has room for only {} tokens",
            self.positions.len()
        );
        let vector = |values| View::from_slice(values, [values.len()]);
        let (positions, wanted) = (
            &self.positions[start..start + count],
            &self.positions[count.saturating_sub(wanted)..count],
        );
        let outputs = self.runner.run(inputs!["tokens" => vector(tokens)?, "positions" => vector(positions)?, "wanted" => vector(wanted)?])?;
        self.read += count;
        Ok(outputs.get("logits")?.as_slice()?)
    }

    /// Forgets the tokens that it has read.
    pub fn reset(&mut self) {
        self.read = 0;
    }
}
