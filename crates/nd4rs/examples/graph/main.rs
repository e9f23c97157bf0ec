//! Runs a graph from a JSON file by name, on four threads, with no allocation per run.
//!
//! `cargo run --release --example graph [-- GRAPH.json]`

mod graph;

use std::error::Error;
use std::time::Instant;
use std::{env, fs, thread};

use nd4rs::LaunchContext;

use crate::graph::Graph;

const RUNS: u32 = 100_000;

fn main() -> Result<(), Box<dyn Error>> {
    let json = env::args_os()
        .nth(1)
        .map_or(Ok(include_str!("xor.json").to_owned()), fs::read_to_string)?;
    let graph = &Graph::plan(&json)?;
    thread::scope(|scope| {
        let requests = [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]];
        for server in requests.map(|request| scope.spawn(move || serve(graph, &request))) {
            println!("{}", server.join().expect("no call panics")?);
        }
        Ok(())
    })
}

fn serve(graph: &Graph, request: &[f32]) -> Result<String, nd4rs::Error> {
    // The requests already keep the cores busy, so each call stays on its own thread.
    let launch = LaunchContext::default().with_threads(1);
    let mut buffers = graph.allocate()?;
    let input = buffers[0].as_slice_mut()?;
    input.iter_mut().zip(request.iter().cycle()).for_each(|(slot, value)| *slot = *value);

    let start = Instant::now();
    for _ in 1..RUNS {
        graph.run(&launch, &mut buffers)?;
    }
    let answer = graph.run(&launch, &mut buffers)?;
    Ok(format!("{request:?} -> {answer}, in {:?} a run", start.elapsed() / RUNS))
}
