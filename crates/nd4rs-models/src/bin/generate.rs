//! Generates text with a language model of the Llama architecture.

use std::io::{Write, stdout};
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Error, Result, ensure};
use clap::Parser;
use nd4rs::LaunchContext;
use nd4rs_models::llama::{Config, Llama, REPOSITORY, Weights};
use nd4rs_models::sampling::Sampler;
use nd4rs_models::{Detokenizer, Source, chat};
use tokenizers::Tokenizer;

/// Answers a prompt with SmolLM2-135M-Instruct, or another model of the Llama architecture.
#[derive(Parser)]
#[command(name = "generate")]
struct Options {
    prompt: String,
    /// Continue the prompt as it is, without the chat template.
    #[arg(long)]
    raw: bool,
    /// The most new tokens.
    #[arg(long, value_name = "N", default_value_t = 256)]
    tokens: usize,
    /// How the matrices are held.
    #[arg(long, value_enum, default_value_t = Weights::F32)]
    weights: Weights,
    /// With 0, each token is the likeliest.
    #[arg(long, default_value_t = 0.0)]
    temperature: f32,
    /// Draw only among the likeliest tokens whose probabilities add up to this.
    #[arg(long, value_name = "P", default_value_t = 1.0)]
    top_p: f32,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print the ids of the new tokens as JSON, and no text.
    #[arg(long)]
    json: bool,
    /// [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    /// A Hugging Face folder, with config.json, tokenizer.json and safetensors. Without it, they are downloaded.
    #[arg(long, value_name = "FOLDER")]
    model: Option<PathBuf>,
}

/// The tokenizer is dropped here, so that the weights can have its memory.
fn tokenize(source: &Source, prompt: String, is_raw: bool) -> Result<(Vec<i64>, Detokenizer)> {
    let mut tokenizer =
        Tokenizer::from_file(source.file("tokenizer.json")?).map_err(Error::from_boxed)?;
    tokenizer.with_padding(None).with_truncation(None).map_err(Error::from_boxed)?;
    // A template has its special tokens in it.
    let text = if is_raw { prompt } else { chat::prompt(source, &prompt)? };
    let prompt = tokenizer.encode_fast(text, is_raw).map_err(Error::from_boxed)?;
    let tokens = prompt.get_ids();
    let detokenizer = Detokenizer::new(&tokenizer, if is_raw { tokens } else { &[] })?;
    Ok((tokens.iter().map(|&token| token.into()).collect(), detokenizer))
}

fn main() -> Result<()> {
    let options = Options::parse();
    let (source, mut sampler) = (
        Source::new(options.model, REPOSITORY),
        Sampler::new(options.temperature, options.top_p, options.seed)?,
    );
    let config = Config::load(&source)?;
    let (prompt, mut text) = tokenize(&source, options.prompt, options.raw)?;
    let (length, context) = (prompt.len(), config.context());
    ensure!(length > 0, "the prompt is empty");
    ensure!(
        length <= context,
        "the prompt has {length} tokens, but the model's context holds only {context}"
    );

    // The last token is never read.
    let most = options.tokens.min(context - length + 1);
    let launch = options.threads.map_or_else(LaunchContext::default, |threads| {
        LaunchContext::default().with_threads(threads.get())
    });
    let mut model =
        Llama::load(&source, &config, options.weights, length + most.saturating_sub(1), &launch)?;
    let start = Instant::now();
    let mut logits = model.read(&prompt)?;
    let (reading, mut out, mut new) = (start.elapsed(), stdout().lock(), Vec::new());

    while new.len() < most {
        let token = sampler.choose(logits)?;
        new.push(token);
        if !options.json {
            write!(out, "{}", text.step(token)?)?;
            out.flush()?;
        }
        if config.is_end(token) || new.len() == most {
            break;
        }
        logits = model.read(&[token.into()])?;
    }
    writeln!(
        out,
        "{}",
        if options.json {
            serde_json::json!({ "tokens": new }).to_string()
        } else {
            text.finish()?
        }
    )?;
    let rates = [(length, reading), (new.len().saturating_sub(1), start.elapsed() - reading)];
    let [read, generated] = rates.map(|(count, time)| count as f64 / time.as_secs_f64().max(1e-9));
    eprintln!(
        "read {length} tokens at {read:.0} a second, and generated {} at {generated:.1}",
        new.len()
    );
    Ok(())
}
