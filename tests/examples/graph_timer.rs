//! Our side of `cargo xtask bench-graphs`.
//!
//! With no arguments it times what a graph adds to its kernels. With `NETWORK FOLDER` it saves a batch, and
//! that network before and after a step. With `NETWORK` it serves `xtask/peers/training.py`, which has the
//! protocol.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;
use std::{env, io};

use nd4rs::graph::{CompileOptions, Graph, Optimizer, Trainer, dims, inputs};
use nd4rs::{Array, DType, InOut, LaunchContext, helpers};
use nd4rs_tests::networks::{NETWORKS, Network};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result {
    match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => time_nodes().and_then(|()| time_compiling()),
        [name, folder @ ..] => {
            let network = NETWORKS
                .into_iter()
                .find(|network| network.name == name)
                .ok_or("no such network")?;
            folder
                .first()
                .map_or_else(|| serve_steps(network), |folder| save(network, Path::new(folder)))
        }
    }
}

/// The least time of `work`, in seconds.
fn least(repeats: usize, mut work: impl FnMut() -> Result) -> Result<f64> {
    (0..repeats).try_fold(f64::INFINITY, |least, _| {
        let start = Instant::now();
        work().map(|()| least.min(start.elapsed().as_secs_f64()))
    })
}

fn time_nodes() -> Result {
    const NODES: usize = 1000;
    let (launch, g) = (LaunchContext::global(), Graph::new());
    g.output("z", (0..NODES).fold(g.input("x", DType::F32, dims![16]), |x, _| g.relu(x)));
    let mut runner = g.compile_with(CompileOptions::new().optimize(false))?.runner();
    let mut x = Array::zeros(DType::F32, [16])?;
    let node = least(2000, || Ok(runner.run(inputs!["x" => &x]).map(drop)?))?;
    let mut kernel = || {
        helpers::relu(launch, InOut::in_place(&mut black_box(&mut x).view_mut()), black_box(0.0))
    };
    let kernel = least(2000, || Ok((0..NODES).try_for_each(|_| kernel())?))?;
    let [node, kernel] = [node, kernel].map(|seconds| seconds * 1e9 / NODES as f64);
    println!(
        "relu of 16 values: {node:.0} ns as a node and {kernel:.0} ns as a kernel, so a node adds {:.0} ns",
        node - kernel
    );
    Ok(())
}

fn time_compiling() -> Result {
    for nodes in [1_000, 10_000, 100_000] {
        let seconds = least(3, || {
            let g = Graph::new();
            g.output(
                "z",
                (0..nodes / 2).fold(g.input("x", DType::F32, dims!["n"]), |x, _| g.tanh(x * 0.5)),
            );
            Ok(g.compile()?
                .runner()
                .run(inputs!["x" => &Array::zeros(DType::F32, [16])?])
                .map(drop)?)
        })?;
        println!(
            "a chain of {nodes} nodes: {:.1} µs each to build, compile, plan and run",
            seconds * 1e6 / f64::from(nodes)
        );
    }
    Ok(())
}

/// A step of plain descent moves each weight by its gradient, times the rate.
fn save(network: Network, folder: &Path) -> Result {
    let (g, [x, labels]) = (Graph::new(), network.batch()?);
    // So large a rate keeps the rounding of the weights out of the differences.
    let mut trainer = Trainer::new(&g, network.loss(&g), Optimizer::sgd(f64::from(1 << 20)))?;
    g.save(folder.join("before.safetensors"))?;
    trainer.step(inputs!["x" => &x, "labels" => &labels])?;
    g.save(folder.join("after.safetensors"))?;
    Ok(nd4rs::io::save_all(folder.join("batch.safetensors"), [("x", &x), ("labels", &labels)])?)
}

fn serve_steps(network: Network) -> Result {
    // The code that a first step pages in is not the network's memory. PyTorch takes such a step too.
    let g = Graph::new();
    let loss =
        g.reduce_sum(g.layers(0).linear("line", g.constant(Array::zeros(DType::F32, [1, 1])?), 2));
    Trainer::new(&g, loss, Optimizer::adam(1e-4))?.step(inputs![])?;
    println!("ready");
    let mut requests = io::stdin().lines();
    requests.next();
    let (g, [x, labels]) = (Graph::new(), network.batch()?);
    let mut trainer = Trainer::new(&g, network.loss(&g), Optimizer::adam(1e-4).weight_decay(0.01))?;
    for request in requests {
        let mut step = |_| trainer.step(inputs!["x" => &x, "labels" => &labels]).map(drop);
        let steps = request?.parse::<u32>()?;
        println!("{}", least(1, || Ok((0..steps).try_for_each(&mut step)?))?);
    }
    Ok(())
}
