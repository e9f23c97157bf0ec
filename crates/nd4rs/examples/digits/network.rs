//! A layer of ReLUs, then a logit for each class.

use std::path::Path;

use nd4rs::{Array, DType, io, ops};

use crate::Result;
use crate::data::{Batch, CLASSES, PIXELS};

const HIDDEN_UNITS: usize = 256;
const NAMES: [&str; 4] = ["w1", "b1", "w2", "b2"];

pub(crate) struct Network {
    /// In the order of [`NAMES`].
    pub(crate) weights: [Array; 4],
}

impl Network {
    pub(crate) fn random(seed: i64) -> Result<Network> {
        let [w1, b1] = random_layer(PIXELS, HIDDEN_UNITS, seed)?;
        let [w2, b2] = random_layer(HIDDEN_UNITS, CLASSES, seed + 1)?;
        Ok(Network { weights: [w1, b1, w2, b2] })
    }

    pub(crate) fn save(&self, path: &Path) -> Result {
        Ok(io::save_all(path, NAMES.into_iter().zip(&self.weights))?)
    }

    pub(crate) fn load(path: &Path) -> Result<Network> {
        let mut arrays = io::load_all(path)?;
        let [w1, b1, w2, b2] =
            NAMES.map(|name| arrays.remove(name).ok_or(format!("the weights lack `{name}`")));
        Ok(Network { weights: [w1?, b1?, w2?, b2?] })
    }

    /// The share of the images whose likeliest class is the right one.
    pub(crate) fn accuracy(&self, Batch { images, labels }: &Batch) -> Result<f32> {
        let (_, logits) = self.forward(images)?;
        let guesses = ops::argmax(&logits).axes(&[1]).run()?;
        mean(&ops::equals(&guesses, labels).run()?)
    }

    /// The mean cross-entropy.
    pub(crate) fn loss(&self, Batch { images, labels }: &Batch) -> Result<f32> {
        let (_, logits) = self.forward(images)?;
        mean(&ops::sparse_softmax_cross_entropy_loss_with_logits(labels, &logits).run()?)
    }

    /// The gradient of the total cross-entropy for each of the weights.
    pub(crate) fn gradients(&self, Batch { images, labels }: &Batch) -> Result<[Array; 4]> {
        let ([w1, b1, w2, b2], (hidden, logits)) = (&self.weights, self.forward(images)?);
        let d_logits =
            ops::sparse_softmax_cross_entropy_loss_with_logits_grad(labels, &logits).run()?;
        let [d_hidden, dw2, db2] = ops::xw_plus_b_bp(&hidden, w2, b2, &d_logits).run()?;
        let [_, dw1, db1] = ops::relu_layer_bp(images, w1, b1, &d_hidden).run()?;
        Ok([dw1, db1, dw2, db2])
    }

    /// The hidden layer and the logits.
    fn forward(&self, images: &Array) -> Result<(Array, Array)> {
        let [w1, b1, w2, b2] = &self.weights;
        let hidden = ops::relu_layer(images, w1, b1).run()?;
        let logits = ops::xw_plus_b(&hidden, w2, b2).run()?;
        Ok((hidden, logits))
    }
}

/// He's initialisation, which keeps a signal's scale from one layer of ReLUs to the next.
fn random_layer(inputs: usize, outputs: usize, seed: i64) -> Result<[Array; 2]> {
    let deviation = (2.0 / inputs as f64).sqrt();
    let weights = ops::random_normal(seed, &[inputs, outputs]).deviation(deviation).run()?;
    Ok([weights, Array::zeros(DType::F32, [outputs])?])
}

fn mean(values: &Array) -> Result<f32> {
    Ok(ops::reduce_mean(values).run()?.as_slice()?[0])
}
