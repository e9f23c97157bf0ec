//! Trains a small convolutional network, with batch norm and dropout, to read handwritten digits.
//!
//! `cargo run --release --example cnn`

#[path = "digits/data.rs"]
mod data;

use nd4rs::DType;
use nd4rs::graph::{Graph, Optimizer, Trainer, dims};

use crate::data::{Digits, Result};

fn main() -> Result {
    train().map(drop)
}

/// Returns the accuracy.
fn train() -> Result<f64> {
    let g = Graph::new();
    let nn = g.layers(0);
    let images = g.input("images", DType::F32, dims!["batch", 1, 8, 8]);
    let labels = g.input("labels", DType::I64, dims!["batch"]);
    let x = g.relu(nn.batch_norm("bn1", nn.conv2d("conv1", images, 16, 3)));
    let x = g.relu(nn.batch_norm("bn2", nn.conv2d("conv2", x, 32, 3)));
    let x = nn.dropout(g.flatten_2d(g.maxpool2d(x, [2, 2]).stride([2, 2])), 0.25);
    let logits = g.output("logits", nn.linear("classes", x, 10));
    let loss = g.reduce_mean(g.sparse_softmax_cross_entropy_loss_with_logits(labels, logits));
    let mut trainer = Trainer::new(&g, loss, Optimizer::adam(5e-3).weight_decay(0.01))?;

    let mut digits = Digits::load()?;
    digits.train(&mut trainer, 10)?;
    digits.accuracy(&g)
}

#[test]
fn it_learns() {
    assert!(train().unwrap() > 0.97);
}
