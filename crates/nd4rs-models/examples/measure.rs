//! Measures the default language model as llama.cpp's tools do, for `cargo xtask bench-llama`.
//!
//! `measure WEIGHTS THREADS` prints the tokens a second of reading 512 and of generating 128, and then the bytes a
//! second of a plain sum over memory. With `--perplexity FILE`, which is a JSON list of tokens, it prints that.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use nd4rs::{Array, DType, LaunchContext, View, ops};
use nd4rs_models::Source;
use nd4rs_models::llama::{Config, Llama, REPOSITORY, Weights};

const CONTEXT: usize = 512;

#[derive(Parser)]
struct Options {
    weights: Weights,
    threads: usize,
    #[arg(long)]
    perplexity: Option<PathBuf>,
}

/// The best rate of three tries.
fn rate(count: usize, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    (0..3).try_fold(0.0, |best: f64, _| {
        let start = Instant::now();
        work().map(|()| best.max(count as f64 / start.elapsed().as_secs_f64()))
    })
}

/// Each context stands alone, and its second half is scored.
fn perplexity(model: &mut Llama, tokens: &[i64]) -> Result<f64> {
    let (mut total, scored, contexts) = (0.0, CONTEXT / 2 - 1, tokens.as_chunks::<CONTEXT>().0);
    for context in contexts {
        model.reset();
        let logits = model.run(&context[..CONTEXT - 1], scored)?;
        let logits = View::from_slice(logits, [scored, logits.len() / scored])?;
        let labels = View::from_slice(&context[CONTEXT - scored..], [scored])?;
        let losses = ops::sparse_softmax_cross_entropy_loss_with_logits(labels, logits).run()?;
        total += f64::from(ops::reduce_mean(&losses).run()?.view().item::<f32>()?);
    }
    Ok((total / contexts.len() as f64).exp())
}

fn main() -> Result<()> {
    let (options, source) = (Options::parse(), Source::Hub(REPOSITORY));
    let launch = LaunchContext::default().with_threads(options.threads);
    let mut model =
        Llama::load(&source, &Config::load(&source)?, options.weights, CONTEXT, &launch)?;
    if let Some(path) = options.perplexity {
        println!(
            "{}",
            perplexity(&mut model, &serde_json::from_slice::<Vec<_>>(&std::fs::read(path)?)?)?
        );
        return Ok(());
    }
    let tokens: Vec<_> = (0..CONTEXT as i64).map(|at| at * 7919 % 40_000).collect();
    let reading = rate(CONTEXT, || {
        model.reset();
        model.read(&tokens).map(drop)
    })?;
    let generating = rate(128, || {
        model.reset();
        tokens[..128].iter().try_for_each(|&token| model.read(&[token]).map(drop))
    })?;
    let memory = ops::ones_as(&Array::zeros(DType::F32, [1 << 26])?).run()?;
    let bandwidth = rate(4 << 26, || Ok(ops::reduce_sum(&memory).on(&launch).run().map(drop)?))?;
    println!("{reading} {generating} {bandwidth}");
    Ok(())
}
