//! Trains a network with one hidden layer to read handwritten digits, then saves and reloads it.
//!
//! `cargo run --release --example digits [-- MODEL.safetensors]`

mod data;

use std::env;
use std::path::{Path, PathBuf};

use nd4rs::DType;
use nd4rs::graph::{Graph, Optimizer, Trainer, dims};

use crate::data::{Digits, Result};

fn main() -> Result {
    let folder = tempfile::tempdir()?;
    let given = env::args_os().nth(1).map(PathBuf::from);
    train(&given.unwrap_or_else(|| folder.path().join("digits.safetensors"))).map(drop)
}

/// Returns the accuracy of the model that it saves to `path`.
fn train(path: &Path) -> Result<f64> {
    let g = Graph::new();
    let images = g.input("images", DType::F32, dims!["batch", 1, 8, 8]);
    let labels = g.input("labels", DType::I64, dims!["batch"]);
    let nn = g.layers(0);
    let hidden = g.relu(nn.linear("hidden", g.flatten_2d(images), 128));
    let logits = g.output("logits", nn.linear("classes", hidden, 10));
    let loss = g.reduce_mean(g.sparse_softmax_cross_entropy_loss_with_logits(labels, logits));

    let mut digits = Digits::load()?;
    digits.train(&mut Trainer::new(&g, loss, Optimizer::adam(1e-2))?, 60)?;

    g.save(path)?;
    let reloaded = Graph::load(path)?;
    println!("saved and reloaded {}", path.display());
    digits.accuracy(&reloaded)
}

#[test]
fn it_learns() {
    let folder = tempfile::tempdir().unwrap();
    assert!(train(&folder.path().join("digits.safetensors")).unwrap() > 0.96);
}
