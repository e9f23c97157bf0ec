//! The sigmoid cross-entropy that weighs its positive targets.

use nd4rs_array::{InOut, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::math::{exp_nonpositive, log1p_unit};
use nd4rs_loops::{Fold, formula, reduce, zip_many};

use super::{LossGradients, WeightedInputs, times};
use crate::Result;
use crate::elementwise::require_same_shape;
use crate::reshaped::{Reshaped, ReshapedMut};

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

/// The gradients of [`weighted_cross_entropy`], whose predictions are logits and labels targets.
#[doc(hidden)]
pub fn weighted_cross_entropy_backward(
    launch: &LaunchContext,
    WeightedInputs { predictions: logits, weights, labels: targets }: WeightedInputs<&View>,
    g: &View,
    LossGradients { dpredictions, dweights, dlabels }: LossGradients<&mut ViewMut>,
) -> Result {
    g.spec().require_shape(
        "g",
        &weighted_cross_entropy_shape(targets.spec(), logits.spec(), weights.spec())?,
    )?;
    let row = [weights.len()];
    let row = if row == [1] { &[][..] } else { &row };
    let weights = Reshaped::new(launch, weights, row)?;
    let dweights = dweights.map(|dweights| ReshapedMut::new(launch, dweights, row)).transpose()?;

    let for_logit = formula!(|g, y, x, weight| {
        let small = exp_nonpositive(-x.abs());
        let (yes, no) = (x.lt(0.0).select(small, 1.0), x.lt(0.0).select(1.0, small));
        ((-y + 1.0) * yes - weight * y * no) / (small + 1.0) * g
    });
    zip_many(launch, [InOut::new(g, dpredictions)], [targets, logits, &weights.view()], for_logit)?;

    // The loss is linear in the weight and in the target, so their slopes are of one form.
    let slope = |negative: f64| {
        formula!([negative], |g, x, positive| {
            let tail = log1p_unit(exp_nonpositive(-x.abs()));
            times(g * positive, (-x).max(0.0) + tail) + times(g * negative, x.max(0.0) + tail)
        })
    };
    if let Some(dtargets) = dlabels {
        reduce(launch, Fold::Sum, [g, logits, &weights.view()], dtargets, slope(-1.0))?;
    }
    let Some(mut dweights) = dweights else { return Ok(()) };
    reduce(launch, Fold::Sum, [g, logits, targets], &mut dweights.view_mut(), slope(0.0))?;
    dweights.finish(launch)
}
