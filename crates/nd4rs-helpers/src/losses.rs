//! The legacy helpers that losses and norms are built from.

use nd4rs_array::{
    DType, InOut, Shape, SpecRef, TypeSet, View, ViewMut, require_shape, resolve_axis,
};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::math::{exp_nonpositive, log1p, log1p_unit};
use nd4rs_loops::{Fold, Formula, Mask, Vector, formula, reduce, zip};

use crate::Result;
use crate::activations::logistic;
use crate::elementwise::{backward, require_same_shape};
use crate::reshaped::ReshapedMut;

/// `g` where `x > 0`, else `−g`: the gradient of the 1-norm.
#[doc(alias = "reduceNorm1")]
pub fn reduce_norm1(launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
    backward(launch, x, g_dx, formula!(|g, x| x.gt(0.0).select(g, -g)))
}

/// The cross-entropy of `sigmoid(x)` against `y`: `max(x, 0) − xy + ln(1 + e^−|x|)`.
#[doc(alias = "sigmCrossEntropy", alias = "sxeLossWithLogits")]
pub fn sigmoid_cross_entropy(launch: &LaunchContext, x_z: InOut, y: &View) -> Result {
    let loss = formula!(|x, y| {
        let miss = x.gt(0.0).select(V::from(1.0) - y, y);
        // An infinite logit on the right side costs nothing.
        miss.eq(0.0).select(0.0, miss * x.abs()) + log1p_unit(exp_nonpositive(-x.abs()))
    });
    with_labels(launch, x_z, y, loss)
}

/// `sigmoid(x) − y`: the gradient of [`sigmoid_cross_entropy`] for `x`.
#[doc(alias = "sigmCrossEntropyGrad")]
pub fn sigmoid_cross_entropy_gradient(launch: &LaunchContext, x_z: InOut, y: &View) -> Result {
    let gradient = formula!(|x, y| {
        // Working from the nearer end keeps a confident, right answer's small gradient.
        let tail = logistic(-x.abs());
        x.gt(0.0).select(V::from(1.0) - y - tail, tail - y)
    });
    with_labels(launch, x_z, y, gradient)
}

fn with_labels(launch: &LaunchContext, x_z: InOut, y: &View, formula: impl Formula<2>) -> Result {
    require_same_shape(&x_z)?;
    y.spec().require_shape("y", x_z.input_spec().shape())?;
    zip(launch, x_z, y, formula)
}

/// `ln Σ eˣ` over `axes`, or over all axes if there are none. It does not overflow.
///
/// `z` has the shape of `x` without those axes, or with 1 for each of them.
#[doc(alias = "logSumExp")]
pub fn log_sum_exp(launch: &LaunchContext, x: &View, axes: &[i64], z: &mut ViewMut) -> Result {
    log_sum_exp_of_difference(launch, x, &View::from_slice(&[0_u8], [])?, axes, z)
}

/// [`log_sum_exp`] of `x − subtrahend`, where `subtrahend` broadcasts to `x`.
#[doc(alias = "logSumExp")]
pub fn log_sum_exp_of_difference(
    launch: &LaunchContext,
    x: &View,
    subtrahend: &View,
    axes: &[i64],
    z: &mut ViewMut,
) -> Result {
    subtrahend.spec().require_broadcasts_to("the subtrahend", x.shape())?;
    let shape = reduced_shape(x.spec(), axes, z.spec())?;
    let is_double = [x.dtype(), subtrahend.dtype(), z.dtype()].contains(&DType::F64);
    let dtype = if is_double { DType::F64 } else { DType::F32 };
    let (mut peak, mut sum) = (launch.scratch(dtype, &shape)?, launch.scratch(dtype, &shape)?);
    let mut z = ReshapedMut::new(launch, z, &shape)?;

    reduce(launch, Fold::Max, [x, subtrahend], &mut peak.view_mut(), formula!(|x, y| x - y))?;
    let term = formula!(|x, y, peak| exp_nonpositive(x - y - peak));
    reduce(launch, Fold::Sum, [x, subtrahend, &peak.view()], &mut sum.view_mut(), term)?;
    let total = formula!(|peak, sum| add_log(peak, sum));
    zip(launch, InOut::new(&peak.view(), &mut z.view_mut()), &sum.view(), total)?;
    z.finish(launch)
}

/// A peak that is not finite is the result, whatever subtracting it made of the sum.
#[inline(always)]
fn add_log<V: Vector>(peak: V, sum: V) -> V {
    peak.abs().lt(f64::INFINITY).select(peak + log1p(sum - 1.0), peak)
}

/// The shape of `x` with 1 for each of `axes`, once `z` is seen to fit.
fn reduced_shape(x: SpecRef, axes: &[i64], z: SpecRef) -> Result<Shape> {
    x.byte_size()?;
    let mut reduced = if axes.is_empty() { u64::MAX } else { 0 };
    for &axis in axes {
        reduced |= 1 << resolve_axis(axis, x.rank())?;
    }
    let lengths =
        x.shape().iter().enumerate().map(|(axis, &len)| (reduced >> axis & 1 == 0).then_some(len));
    let kept: Shape = lengths.clone().map(|len| len.unwrap_or(1)).collect();
    let dropped: Shape = lengths.flatten().collect();
    z.require_type("z", TypeSet::FLOATS)?;
    require_shape!(
        z.has_shape(&kept) || z.has_shape(&dropped),
        "z must have shape {dropped} or {kept}, but is {z}"
    );
    Ok(kept)
}
