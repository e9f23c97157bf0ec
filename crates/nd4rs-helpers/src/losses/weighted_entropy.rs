//! The sigmoid cross-entropy that weighs its positive targets.

use nd4rs_array::{InOut, Shape, SpecRef, View, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::math::{exp_nonpositive, log1p_unit};
use nd4rs_loops::{formula, zip_many};

use super::times;
use crate::Result;
use crate::elementwise::require_same_shape;
use crate::reshaped::Reshaped;

/// Checks the inputs of [`weighted_cross_entropy`], and gives the shape of its result.
pub fn weighted_cross_entropy_shape(
    targets: SpecRef,
    logits: SpecRef,
    weights: SpecRef,
) -> Result<Shape> {
    logits.require_shape("logits", targets.shape())?;
    require_shape!(
        weights.len() == 1 || Some(&weights.len()) == targets.shape().last(),
        "weights must have one value, or one for each place on the last axis of targets \
         (weights is {weights}, targets is {targets})"
    );
    Ok(targets.shape().into())
}

/// `−weight·y·ln sigmoid(x) − (1 − y)·ln sigmoid(−x)`, for targets `y` and logits `x`.
///
/// There is one weight, or one for each place on the last axis.
pub fn weighted_cross_entropy(
    launch: &LaunchContext,
    targets_z: InOut,
    logits: &View,
    weights: &View,
) -> Result {
    weighted_cross_entropy_shape(targets_z.input_spec(), logits.spec(), weights.spec())?;
    require_same_shape(&targets_z)?;
    let row = [weights.len()];
    let weights = Reshaped::new(launch, weights, if row == [1] { &[] } else { &row })?;
    let loss = formula!(|y, x, weight| {
        let tail = log1p_unit(exp_nonpositive(-x.abs()));
        times(weight * y, (-x).max(0.0) + tail) + times(-y + 1.0, x.max(0.0) + tail)
    });
    zip_many(launch, [targets_z], [logits, &weights.view()], loss)
}
