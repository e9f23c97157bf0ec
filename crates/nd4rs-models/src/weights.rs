//! A checkpoint, and the layer that both models take from one.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use nd4rs::{Array, LaunchContext, PackedWeights, io, ops};

use crate::Source;

pub(crate) struct Weights(BTreeMap<String, Array>);

impl Weights {
    pub(crate) fn load(source: &Source) -> Result<Weights> {
        Ok(Weights(io::load_all(source.file("model.safetensors")?)?))
    }

    pub(crate) fn take(&mut self, layer: &str, part: &str) -> Result<Array> {
        let name = format!("{layer}.{part}");
        self.0.remove(&name).with_context(|| format!("the weights lack `{name}`"))
    }
}

pub(crate) struct Linear {
    weights: PackedWeights,
    bias: Array,
}

impl Linear {
    pub(crate) fn take(weights: &mut Weights, name: &str) -> Result<Linear> {
        let packed =
            PackedWeights::transposed(LaunchContext::global(), &weights.take(name, "weight")?)?;
        Ok(Linear { weights: packed, bias: weights.take(name, "bias")? })
    }

    pub(crate) fn apply(&self, x: &Array) -> Result<Array> {
        Ok(ops::xw_plus_b(x, &self.weights, &self.bias).transposed(true).run()?)
    }
}
