//! Our side of the models' rows in `cargo xtask bench`. `xtask/src/bench/host.rs` has the protocol.

use std::fs;
use std::io::stdin;
use std::time::Instant;

use anyhow::{Context, Result};
use nd4rs::{Array, DType};
use nd4rs_models::Source;
use nd4rs_models::minilm::{self, MiniLm};
use nd4rs_models::resnet::{self, ResNet};
use serde_json::Value;

type Pass = Box<dyn Fn() -> Result<Array>>;

fn main() -> Result<()> {
    let mut prepared = None;
    for line in stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let start = Instant::now();
        if let Some(calls) = request["time"]["calls"].as_u64() {
            let pass: &Pass = prepared.as_ref().context("nothing is prepared")?;
            (0..calls).try_for_each(|_| pass().map(drop))?;
        } else {
            let work = &request["prepare"]["work"];
            let output = prepared.insert(prepare(work)?)()?;
            fs::write(path(&work["answer"])?, output.view().as_bytes()?)?;
        }
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}

fn prepare(work: &Value) -> Result<Pass> {
    let input = &work["inputs"][0];
    let dtype: DType = input["dtype"].as_str().context("no type")?.parse()?;
    let shape: Vec<usize> = serde_json::from_value(input["shape"].clone())?;
    let input = Array::from_bytes_with(dtype, shape, |bytes| {
        bytes.copy_from_slice(&fs::read(path(input)?)?);
        anyhow::Ok(())
    })?;
    if work["op"] == "minilm" {
        let model = MiniLm::load(&Source::Hub(minilm::REPOSITORY))?;
        let tokens: Vec<_> = input.as_slice::<i64>()?.iter().map(|&token| token as u32).collect();
        return Ok(Box::new(move || model.forward(&tokens)));
    }
    let model = ResNet::load(&Source::Hub(resnet::REPOSITORY))?;
    Ok(Box::new(move || model.forward(input.view())))
}

fn path(file: &Value) -> Result<&str> {
    file["path"].as_str().context("no path")
}
