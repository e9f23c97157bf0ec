//! The legacy helpers that losses and norms are built from.

use nd4rs_array::{InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::math::{exp_nonpositive, log1p_unit, sigmoid};
use nd4rs_loops::{Formula, Mask, Passes, Vector, formula, formula_type, zip, zip_many};

use crate::elementwise::backward;
use crate::exponentials::Softmax;
use crate::{Reduction, Result, checks};

/// `g` where `x > 0`, else `−g`: the gradient of the 1-norm.
#[doc(alias = "reduceNorm1")]
pub fn reduce_norm1(launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
    backward(launch, x, g_dx, formula!(|g, x| x.gt(0.0).select(g, -g)))
}

/// The cross-entropy of `sigmoid(x)` against `y`: `max(x, 0) − xy + ln(1 + e^−|x|)`.
#[doc(alias = "sigmCrossEntropy", alias = "sxeLossWithLogits")]
pub fn sigmoid_cross_entropy(launch: &LaunchContext, x_z: InOut, y: &View) -> Result {
    with_labels(launch, x_z, y, formula!(|x, y| logistic_loss(x, y)))
}

/// `sigmoid(x) − y`: the gradient of [`sigmoid_cross_entropy`] for `x`.
#[doc(alias = "sigmCrossEntropyGrad")]
pub fn sigmoid_cross_entropy_gradient(launch: &LaunchContext, x_z: InOut, y: &View) -> Result {
    with_labels(launch, x_z, y, formula!(|x, y| logistic_loss_slope(x, y)))
}

#[inline(always)]
pub(crate) fn logistic_loss<V: Vector>(x: V, y: V) -> V {
    let miss = x.gt(0.0).select(V::from(1.0) - y, y);
    // An infinite logit on the right side costs nothing.
    miss.eq(0.0).select(0.0, miss * x.abs()) + log1p_unit(exp_nonpositive(-x.abs()))
}

#[inline(always)]
pub(crate) fn logistic_loss_slope<V: Vector>(x: V, y: V) -> V {
    // Working from the nearer end keeps a confident, right answer's small gradient.
    let tail = sigmoid(-x.abs());
    x.gt(0.0).select(V::from(1.0) - y - tail, tail - y)
}

fn with_labels(launch: &LaunchContext, x_z: InOut, y: &View, formula: impl Formula<2>) -> Result {
    checks::labels(x_z.input_spec(), y.spec(), x_z.output_spec())?;
    zip(launch, x_z, y, formula)
}

/// `ln Σ eˣ` over `axes`, or over all axes if there are none. It does not overflow.
///
/// `z` has the shape of `x` without those axes, or with 1 for each of them.
#[doc(alias = "logSumExp")]
pub fn log_sum_exp(launch: &LaunchContext, x: &View, axes: &[i64], z: &mut ViewMut) -> Result {
    let reduction = Reduction::new(x.spec(), axes)?;
    let mut z = reduction.per_lane_mut(z)?;
    let mut lanes = reduction.lanes(launch)?;
    let (x, z) = (lanes.input(x)?, lanes.output(&mut z)?);
    lanes.run(|group| {
        let softmax = Softmax::of(group, x);
        let log_sum = softmax.log_sum(group);
        group.map(z, [softmax.peak, log_sum], formula!(|peak, log_sum| peak + log_sum));
    });
    Ok(())
}

/// [`log_sum_exp`] of `x − subtrahend`, where `subtrahend` broadcasts to `x`.
///
/// It takes scratch memory for the difference.
#[doc(alias = "logSumExp")]
pub fn log_sum_exp_of_difference(
    launch: &LaunchContext,
    x: &View,
    subtrahend: &View,
    axes: &[i64],
    z: &mut ViewMut,
) -> Result {
    checks::subtrahend(x.spec(), subtrahend.spec())?;
    let dtype = formula_type([x.dtype(), subtrahend.dtype(), z.dtype()]);
    let mut difference = launch.scratch(dtype, x.shape())?;
    let mut difference = difference.view_mut();
    zip_many(launch, [InOut::new(x, &mut difference)], [subtrahend], formula!(|x, y| x - y))?;
    log_sum_exp(launch, &difference.view(), axes, z)
}
