//! Softmax and the normalisations.

mod batch;
mod batch_backward;
mod deprecated;
mod group;
mod layer;
mod local_response;
mod parameters;
mod rms;
mod softmax;
mod standardization;

pub use batch::BatchNorm;
#[doc(hidden)]
pub use batch_backward::Statistics;
pub use deprecated::*;
#[doc(hidden)]
pub use group::GroupNorm;
pub use layer::{LayerNorm, standardize, standardize_derivative};
pub use local_response::LocalResponseNorm;
pub use parameters::{Affine, BatchNormGradients, LayerNormGradients, Moments};
#[doc(hidden)]
pub use rms::RmsNorm;
pub use softmax::{log_softmax, log_softmax_derivative, softmax, softmax_derivative};

use nd4rs_array::{InOut, Shape, SpecRef, TypeSet, View, resolve_axis};

use crate::Result;
use crate::domain::Domain;
use crate::elementwise::require_same_shape;

fn require_float_result(x_z: &InOut) -> Result {
    x_z.output_spec().require_type("the output", TypeSet::FLOATS)?;
    require_same_shape(x_z)
}

fn require_epsilon(epsilon: f64) -> Result {
    Domain::NOT_NEGATIVE.require("epsilon", epsilon)
}

/// The shape of `x` with 1 for all but `axes`: that in which parameters along them broadcast.
fn shape_along(x: SpecRef, axes: &[i64]) -> Result<Shape> {
    let mut shape: Shape = x.shape().iter().map(|_| 1).collect();
    for &axis in axes {
        let axis = resolve_axis(axis, x.rank())?;
        shape[axis] = x.shape()[axis];
    }
    Ok(shape)
}

/// A `parameter` in the shape in which it broadcasts, or what stands in for it.
fn or_constant<'a>(
    parameter: Option<&View<'a>>,
    shape: &[usize],
    constant: &'a [f32; 1],
) -> Result<View<'a>> {
    parameter.map_or(View::from_slice(constant, []), |parameter| parameter.reshape(shape))
}
