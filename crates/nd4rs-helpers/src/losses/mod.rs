//! Losses, and their gradients.
//!
//! Most are a [`Loss`], which [`Weighted`] weighs and reduces. Each gradient is that of the sum
//! of the loss's results.
//!
//! An infinite loss or slope that is weighted by 0 counts as 0. NaN stays NaN.

mod ctc;
mod deprecated;
mod inputs;
mod per_lane;
mod per_value;
mod softmax_entropy;
mod sparse;
mod terms;
mod weighted;
mod weighted_entropy;

pub use ctc::Ctc;
#[doc(hidden)]
pub use ctc::{BeamResults, CtcBeam};
pub use deprecated::*;
#[doc(hidden)]
pub use inputs::LossGradients;
pub use inputs::{CtcInputs, LabelledLogits, WeightedInputs};
use nd4rs_array::{SpecRef, TypeSet, View};
use nd4rs_loops::{Mask, Vector};
pub use per_lane::{cosine_distance, pairwise_squared_error};
pub use per_value::*;
pub use softmax_entropy::*;
pub use sparse::*;
pub use terms::Loss;
pub use weighted::{Mode, Weighted};
pub use weighted_entropy::*;

use crate::Result;

/// `factor·value`, where 0 times an infinity is 0.
#[inline(always)]
fn times<V: Vector>(factor: V, value: V) -> V {
    (factor.eq(0.0) & !value.is_nan()).select(0.0, factor * value)
}

fn require_output(name: &'static str, output: SpecRef, shape: &[usize]) -> Result {
    output.require_type(name, TypeSet::FLOATS)?;
    output.require_shape(name, shape)
}

/// Checks the upstream gradient of a loss of `shape`, if there is one.
#[doc(hidden)]
pub fn require_upstream(g: Option<SpecRef>, shape: &[usize]) -> Result {
    g.map_or(Ok(()), |g| g.require_shape("g", shape))
}

/// The checked upstream gradient of a loss of `shape`, in the shape `per_term`. Without one, 1.
fn upstream<'a>(g: Option<&View<'a>>, shape: &[usize], per_term: &[usize]) -> Result<View<'a>> {
    require_upstream(g.map(View::spec), shape)?;
    g.map_or(View::from_slice(&[1_f32], []), |g| g.reshape(per_term))
}
