//! The optimiser.

use nd4rs::{Array, ops};

use crate::Result;

const LEARNING_RATE: f64 = 0.002;

pub(crate) struct Adam {
    /// For each of the weights, the running means of its squared gradient and of its gradient.
    means: Vec<[Array; 2]>,
    steps: u64,
}

impl Adam {
    pub(crate) fn new(weights: &[Array]) -> Result<Adam> {
        let zeros = |like: &Array| Array::zeros(like.dtype(), like.shape());
        let means = weights.iter().map(|weights| Ok([zeros(weights)?, zeros(weights)?]));
        Ok(Adam { means: means.collect::<Result<_>>()?, steps: 0 })
    }

    /// Turns each gradient into an update, and subtracts that from its weights.
    pub(crate) fn step(&mut self, weights: &mut [Array], gradients: &mut [Array]) -> Result {
        for ((weights, g), [v, m]) in weights.iter_mut().zip(gradients).zip(&mut self.means) {
            ops::adam_updater(&mut *g, v, m, LEARNING_RATE).iteration(self.steps).run_in_place()?;
            ops::subtract(weights, &*g).run_in_place()?;
        }
        self.steps += 1;
        Ok(())
    }
}
