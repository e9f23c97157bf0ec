//! `rten_model MODEL` times an ONNX model in rten, and prints the median milliseconds of a run.
//!
//! The inputs are JSON on standard input, and `RTEN_NUM_THREADS` sets the threads.

use std::io::stdin;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rten::{ModelOptions, Value};
use rten_tensor::Tensor;
use serde::Deserialize;

#[derive(Deserialize)]
struct Input {
    name: String,
    shape: Vec<usize>,
    is_integer: bool,
    values: Vec<f32>,
}

fn main() -> Result<()> {
    let path = std::env::args().nth(1).context("name a model")?;
    let model = ModelOptions::with_all_ops().prepack_weights(true).load_file(path)?;
    let mut inputs = Vec::new();
    for Input { name, shape, is_integer, values } in
        serde_json::from_reader::<_, Vec<_>>(stdin().lock())?
    {
        let value: Value = match is_integer {
            true => Tensor::from_data(
                &shape,
                values.iter().map(|&value| value as i32).collect::<Vec<_>>(),
            )
            .into(),
            false => Tensor::from_data(&shape, values).into(),
        };
        inputs.push((model.node_id(&name)?, value));
    }
    let mut times = Vec::new();
    while times.len() < 3 || times.iter().sum::<Duration>() < Duration::from_millis(500) {
        let (views, start) =
            (inputs.iter().map(|(id, value)| (*id, value.into())).collect(), Instant::now());
        model.run(views, model.output_ids(), None)?;
        times.push(start.elapsed());
    }
    times.sort();
    println!("{}", times[times.len() / 2].as_secs_f64() * 1e3);
    Ok(())
}
