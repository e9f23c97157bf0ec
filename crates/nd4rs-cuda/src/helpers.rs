//! libnd4j's legacy helpers on a device, with the names and the checks of the CPU's.
//!
//! ```no_run
//! use nd4rs_cuda::{DeviceContext, DeviceInOut, helpers};
//! # use nd4rs_array::Array;
//!
//! let device = DeviceContext::new(0)?;
//! let x = device.upload(&Array::from_vec(vec![-1.0_f32, 2.0], [2])?)?;
//! let mut g = device.upload(&Array::from_vec(vec![5.0_f32, 7.0], [2])?)?;
//!
//! helpers::relu_derivative(&device, &x.view(), DeviceInOut::in_place(&mut g.view_mut()), 0.0)?;
//! assert_eq!(device.download(&g)?.as_slice::<f32>()?, [0.0, 7.0]);
//! # Ok::<(), nd4rs_cuda::CudaError>(())
//! ```

use nd4rs_helpers::{Reduction, checks};
use nd4rs_loops::work_type;

use crate::formulas::*;
use crate::loops::{Fold, Formula, Plan};
use crate::operand::Operand;
use crate::{DeviceContext, DeviceInOut, DeviceView, DeviceViewMut, Result};

macro_rules! derivatives {
    ($($name:ident($($parameter:ident)?) = $formula:ident, $alias:literal;)*) => {$(
        #[doc = concat!("[`nd4rs_helpers::", stringify!($name), "`] on a device.")]
        #[doc(alias = $alias)]
        pub fn $name(
            device: &DeviceContext,
            x: &DeviceView,
            g_dx: DeviceInOut,
            $($parameter: f64)?
        ) -> Result {
            let (x, (g, dx)) = (x.on(device)?, g_dx.on(device)?);
            checks::gradient(g.spec(), dx.spec(), x.shape())?;
            Plan::run(device, |plan| plan.map($formula$(.with($parameter))?, &[x, g], dx))
        }
    )*};
}

derivatives! {
    relu_derivative(cutoff) = RELU_BP, "reluDerivative";
    relu6_derivative(cutoff) = RELU6_BP, "relu6Derivative";
    leaky_relu_derivative(alpha) = LRELU_BP, "leakyReluDerivative";
    elu_derivative(alpha) = ELU_BP, "eluDerivative";
    selu_derivative() = SELU_BP, "seluDerivative";
    cube_derivative() = CUBE_BP, "cubeDerivative";
    tanh_derivative() = TANH_BP, "tanhDerivative";
    hard_tanh_derivative() = HARDTANH_BP, "hardTanhDerivative";
    rational_tanh_derivative() = RATIONALTANH_BP, "rationalTanhDerivative";
    rectified_tanh_derivative() = RECTIFIEDTANH_BP, "rectifiedTanhDerivative";
    softsign_derivative() = SOFTSIGN_BP, "softSignDerivative";
    softplus_derivative() = SOFTPLUS_BP, "softPlusDerivative";
    sigmoid_derivative() = SIGMOID_BP, "sigmoidDerivative";
    hard_sigmoid_derivative() = HARDSIGMOID_BP, "hardSigmoidDerivative";
    reduce_norm1() = NORM1_BP, "reduceNorm1";
}

/// [`nd4rs_helpers::relu_derivative_over_x`] on a device.
#[doc(alias = "reluDerivative")]
pub fn relu_derivative_over_x(
    device: &DeviceContext,
    x: &mut DeviceViewMut,
    g: &DeviceView,
) -> Result {
    let (x, g) = (x.on(device)?, g.on(device)?);
    checks::gradient(g.spec(), x.spec(), x.shape())?;
    Plan::run(device, |plan| plan.map(RELU_BP.with(0.0), &[x, g], x))
}

/// [`nd4rs_helpers::sigmoid_cross_entropy`] on a device.
#[doc(alias = "sigmCrossEntropy", alias = "sxeLossWithLogits")]
pub fn sigmoid_cross_entropy(device: &DeviceContext, x_z: DeviceInOut, y: &DeviceView) -> Result {
    with_labels(device, x_z, y, LOGISTIC_LOSS)
}

/// [`nd4rs_helpers::sigmoid_cross_entropy_gradient`] on a device.
#[doc(alias = "sigmCrossEntropyGrad")]
pub fn sigmoid_cross_entropy_gradient(
    device: &DeviceContext,
    x_z: DeviceInOut,
    y: &DeviceView,
) -> Result {
    with_labels(device, x_z, y, LOGISTIC_LOSS_BP)
}

fn with_labels(device: &DeviceContext, x_z: DeviceInOut, y: &DeviceView, loss: Formula) -> Result {
    let ((x, z), y) = (x_z.on(device)?, y.on(device)?);
    checks::labels(x.spec(), y.spec(), z.spec())?;
    Plan::run(device, |plan| plan.map(loss, &[x, y], z))
}

/// [`nd4rs_helpers::log_sum_exp`] on a device.
#[doc(alias = "logSumExp")]
pub fn log_sum_exp(
    device: &DeviceContext,
    x: &DeviceView,
    axes: &[i64],
    z: &mut DeviceViewMut,
) -> Result {
    let (x, z) = (x.on(device)?, z.on(device)?);
    Plan::run(device, |plan| plan_log_sum_exp(plan, x, axes, z))
}

/// [`nd4rs_helpers::log_sum_exp_of_difference`] on a device.
#[doc(alias = "logSumExp")]
pub fn log_sum_exp_of_difference(
    device: &DeviceContext,
    x: &DeviceView,
    subtrahend: &DeviceView,
    axes: &[i64],
    z: &mut DeviceViewMut,
) -> Result {
    let (x, subtrahend, z) = (x.on(device)?, subtrahend.on(device)?, z.on(device)?);
    checks::subtrahend(x.spec(), subtrahend.spec())?;
    Plan::run(device, |plan| {
        let difference =
            plan.scratch(work_type([x.dtype, subtrahend.dtype, z.dtype]), x.shape())?;
        plan.map(DIFFERENCE, &[x, subtrahend], &difference)?;
        plan_log_sum_exp(plan, &difference, axes, z)
    })
}

/// The largest values are counted apart from the rest, so that a result near 0 keeps its digits.
fn plan_log_sum_exp(plan: &mut Plan, x: &Operand, axes: &[i64], z: &Operand) -> Result {
    let kept = Reduction::new(x.spec(), axes)?.fit_floats(z.spec())?;
    let work = work_type([x.dtype, z.dtype]);
    let peak = plan.reduce(Fold::Max, COPY, &[x], &kept, work)?;
    let peaks = plan.reduce(Fold::Sum, IS_PEAK, &[x, &peak], &kept, work)?;
    let lesser = plan.reduce(Fold::Sum, SHARE_BELOW_PEAK, &[x, &peak], &kept, work)?;
    plan.map(LOG_SUM_EXP, &[&peak, &peaks, &lesser], &z.reshape(&kept)?)
}
