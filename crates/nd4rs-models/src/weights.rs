//! A checkpoint, and the layer that both models take from one.

use anyhow::Result;
use nd4rs::io::ArrayFile;
use nd4rs::{Array, LaunchContext, PackedWeights, ops};

use crate::Source;

pub(crate) struct Weights(ArrayFile);

impl Weights {
    pub(crate) fn load(source: &Source) -> Result<Weights> {
        Ok(Weights(ArrayFile::open(source.file("model.safetensors")?)?))
    }

    pub(crate) fn take(&self, layer: &str, part: &str) -> Result<Array> {
        Ok(self.0.read(&format!("{layer}.{part}"))?)
    }
}

pub(crate) struct Linear {
    weights: PackedWeights,
    bias: Array,
}

impl Linear {
    pub(crate) fn take(weights: &Weights, name: &str) -> Result<Linear> {
        let packed =
            PackedWeights::transposed(LaunchContext::global(), &weights.take(name, "weight")?)?;
        Ok(Linear { weights: packed.into_packed_only(), bias: weights.take(name, "bias")? })
    }

    pub(crate) fn apply(&self, x: &Array) -> Result<Array> {
        Ok(ops::xw_plus_b(x, &self.weights, &self.bias).transposed(true).run()?)
    }
}
