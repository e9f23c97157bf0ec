//! Trains a small network to read handwritten digits.
//!
//! `cargo run --release --example digits [-- WEIGHTS.safetensors]`

mod data;
mod network;

use std::env;
use std::path::PathBuf;

use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

use crate::data::{Batch, Digit};
use crate::network::Network;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const SEED: u64 = 0;
const EPOCHS: usize = 60;
const BATCH_SIZE: usize = 16;
const LEARNING_RATE: f32 = 0.3;

fn main() -> Result {
    let mut rng = SmallRng::seed_from_u64(SEED);
    let mut digits = data::digits()?;
    digits.shuffle(&mut rng);
    let held_out = digits.split_off(digits.len() * 4 / 5);

    println!("training on {} images", digits.len());
    let network = train(&mut digits, &mut rng)?;

    let folder = tempfile::tempdir()?;
    let given = env::args_os().nth(1).map(PathBuf::from);
    let path = given.unwrap_or_else(|| folder.path().join("digits.safetensors"));
    network.save(&path)?;
    let network = Network::load(&path)?;
    println!("saved and reloaded {}", path.display());

    let guesses = network.classify(&Batch::of(&held_out).images)?;
    let right = guesses.iter().zip(&held_out).filter(|&(&guess, digit)| guess == digit.label);
    let percent = 100.0 * right.count() as f32 / held_out.len() as f32;
    println!("accuracy on {} held-out images: {percent:.1}%", held_out.len());
    Ok(())
}

/// Stochastic gradient descent, in steps that shrink to nothing.
fn train(digits: &mut [Digit], rng: &mut SmallRng) -> Result<Network> {
    let mut network = Network::random(rng)?;
    for epoch in 1..=EPOCHS {
        let rate = LEARNING_RATE * (1.0 - (epoch - 1) as f32 / EPOCHS as f32);
        digits.shuffle(rng);
        let mut loss = 0.0;
        for batch in digits.chunks(BATCH_SIZE) {
            loss += network.learn(&Batch::of(batch), rate)?;
        }
        if epoch == 1 || epoch % 10 == 0 {
            println!("epoch {epoch:2}/{EPOCHS}: loss {:.4}", loss / digits.len() as f32);
        }
    }
    Ok(network)
}
