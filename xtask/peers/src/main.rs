//! Serves the benchmark's requests for the Rust peers. `xtask/src/bench/host.rs` has the protocol.

mod candle;
mod candle_models;
mod gemm;
mod ndarray;
mod rten;
mod work;

use std::collections::HashMap;
use std::io::stdin;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Deserialize;

use crate::work::{Call, Work};

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Request {
    Prepare { peer: String, work: Box<Work> },
    Time { peer: String, calls: u32 },
}

fn main() -> Result<()> {
    let mut prepared = HashMap::<String, Box<dyn Call>>::new();
    for line in stdin().lines() {
        let elapsed = match serde_json::from_str(&line?)? {
            Request::Prepare { peer, work } => match prepare(&peer, &work)? {
                Some(mut call) => {
                    let elapsed = time(&mut *call, 1);
                    std::fs::write(&work.answer.path, call.output())?;
                    prepared.insert(peer, call);
                    Some(elapsed)
                }
                None => None,
            },
            Request::Time { peer, calls } => {
                prepared.get_mut(&peer).map(|call| time(&mut **call, calls))
            }
        };
        println!("{}", serde_json::to_string(&elapsed.map(|elapsed| elapsed.as_secs_f64()))?);
    }
    Ok(())
}

fn prepare(peer: &str, work: &Work) -> Result<Option<Box<dyn Call>>> {
    if work.inputs.iter().any(|input| input.view != "plain") {
        return Ok(None);
    }
    match peer {
        "candle" => candle::prepare(work),
        "gemm" => gemm::prepare(work),
        "ndarray" => ndarray::prepare(work),
        _ => rten::prepare(work),
    }
}

fn time(call: &mut dyn Call, calls: u32) -> Duration {
    let start = Instant::now();
    (0..calls).for_each(|_| call.run());
    start.elapsed()
}
