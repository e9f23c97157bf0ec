//! Trains a small network to read handwritten digits.
//!
//! `cargo run --release --example digits [-- WEIGHTS.safetensors]`

mod adam;
mod data;
mod network;

use std::env;
use std::path::PathBuf;

use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

use crate::adam::Adam;
use crate::data::{Batch, Digit};
use crate::network::Network;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const SEED: u32 = 0;
const EPOCHS: usize = 60;
const BATCH_SIZE: usize = 16;

fn main() -> Result {
    let mut rng = SmallRng::seed_from_u64(SEED.into());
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

    let percent = 100.0 * network.accuracy(&Batch::of(&held_out)?)?;
    println!("accuracy on {} held-out images: {percent:.1}%", held_out.len());
    Ok(())
}

fn train(digits: &mut [Digit], rng: &mut SmallRng) -> Result<Network> {
    let mut network = Network::random(SEED.into())?;
    let mut adam = Adam::new(&network.weights)?;
    for epoch in 1..=EPOCHS {
        digits.shuffle(rng);
        for batch in digits.chunks(BATCH_SIZE) {
            let mut gradients = network.gradients(&Batch::of(batch)?)?;
            adam.step(&mut network.weights, &mut gradients)?;
        }
        if epoch == 1 || epoch % 10 == 0 {
            println!("epoch {epoch:2}/{EPOCHS}: loss {:.4}", network.loss(&Batch::of(digits)?)?);
        }
    }
    Ok(network)
}
