//! A layer of ReLUs, then a logit for each class.

use std::path::Path;

use nd4rs::ndarray::{Array2, ArrayView1};
use nd4rs::{Array, DType, InOut, LaunchContext, helpers, io, ops};
use rand::Rng;
use rand_distr::StandardNormal;

use crate::Result;
use crate::data::{Batch, CLASSES, PIXELS};

const HIDDEN_UNITS: usize = 256;

pub(crate) struct Network {
    w1: Array,
    b1: Array,
    w2: Array,
    b2: Array,
}

impl Network {
    pub(crate) fn random(rng: &mut impl Rng) -> Result<Network> {
        Ok(Network {
            w1: random_weights(PIXELS, HIDDEN_UNITS, rng)?,
            b1: Array::zeros(DType::F32, [HIDDEN_UNITS])?,
            w2: random_weights(HIDDEN_UNITS, CLASSES, rng)?,
            b2: Array::zeros(DType::F32, [CLASSES])?,
        })
    }

    pub(crate) fn save(&self, path: &Path) -> Result {
        let Network { w1, b1, w2, b2 } = self;
        Ok(io::save_all(path, [("w1", w1), ("b1", b1), ("w2", w2), ("b2", b2)])?)
    }

    pub(crate) fn load(path: &Path) -> Result<Network> {
        let mut arrays = io::load_all(path)?;
        let mut take = |name| arrays.remove(name).ok_or(format!("the weights lack `{name}`"));
        Ok(Network { w1: take("w1")?, b1: take("b1")?, w2: take("w2")?, b2: take("b2")? })
    }

    /// The likeliest class of each image.
    pub(crate) fn classify(&self, images: &Array2<f32>) -> Result<Vec<usize>> {
        let (_, logits) = self.forward(images)?;
        Ok(logits.into_ndarray()?.rows().into_iter().map(position_of_largest).collect())
    }

    /// Takes one step down the gradient, and returns the batch's total loss before it.
    pub(crate) fn learn(&mut self, Batch { images, targets }: &Batch, rate: f32) -> Result<f32> {
        let (hidden, logits) = self.forward(images)?;
        let (loss, d_logits) = loss_and_gradient(logits, targets)?;

        let Network { w1, b1, w2, b2 } = &*self;
        let [d_hidden, dw2, db2] = ops::xw_plus_b_bp(&hidden, w2, b2, &d_logits).run()?;
        let [_, dw1, db1] = ops::relu_layer_bp(images, w1, b1, &d_hidden).run()?;

        let step = rate / images.nrows() as f32;
        let Network { w1, b1, w2, b2 } = self;
        for (weights, gradient) in [(w1, dw1), (b1, db1), (w2, dw2), (b2, db2)] {
            weights.as_ndarray_mut()?.scaled_add(-step, &gradient.into_ndarray()?);
        }
        Ok(loss)
    }

    /// The hidden layer and the logits.
    fn forward(&self, images: &Array2<f32>) -> Result<(Array, Array)> {
        let hidden = ops::relu_layer(images, &self.w1, &self.b1).run()?;
        let logits = ops::xw_plus_b(&hidden, &self.w2, &self.b2).run()?;
        Ok((hidden, logits))
    }
}

/// He's initialisation, which keeps a signal's scale from one layer of ReLUs to the next.
fn random_weights(inputs: usize, outputs: usize, rng: &mut impl Rng) -> Result<Array> {
    let scale = (2.0 / inputs as f32).sqrt();
    let values = (0..inputs * outputs).map(|_| scale * rng.sample::<f32, _>(StandardNormal));
    Ok(Array::from_vec(values.collect(), [inputs, outputs])?)
}

/// Each class is a yes-or-no question of its own. Both helpers overwrite the logits they get.
fn loss_and_gradient(logits: Array, targets: &Array2<f32>) -> Result<(f32, Array)> {
    let (launch, y) = (LaunchContext::global(), targets.into());
    let (mut losses, mut gradient) = (logits.clone(), logits);
    helpers::sigmoid_cross_entropy(launch, InOut::in_place(&mut losses.view_mut()), &y)?;
    helpers::sigmoid_cross_entropy_gradient(launch, InOut::in_place(&mut gradient.view_mut()), &y)?;
    Ok((losses.as_slice::<f32>()?.iter().sum(), gradient))
}

fn position_of_largest(values: ArrayView1<f32>) -> usize {
    (0..values.len()).max_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap_or(0)
}
