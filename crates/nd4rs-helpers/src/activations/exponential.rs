//! Activations that follow `x` on one side and an exponential on the other.

use nd4rs_array::{InOut, View};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::formula;
use nd4rs_loops::math::{exp_nonpositive, expm1_nonpositive, log1p_unit, sigmoid};

use crate::Result;
use crate::elementwise::{backward, forward};

const SELU_LAMBDA: f64 = 1.0507009873554805;
const SELU_LAMBDA_ALPHA: f64 = 1.7580993408473766;

/// `alpha·(eˣ − 1)` where `x < 0`, else `x`.
pub fn elu(launch: &LaunchContext, x_z: InOut, alpha: f64) -> Result {
    forward(launch, x_z, formula!([alpha], |x| x.lt(0.0).select(expm1_nonpositive(x) * alpha, x)))
}

/// `g·alpha·eˣ` where `x < 0`, else `g`.
#[doc(alias = "eluDerivative")]
pub fn elu_derivative(launch: &LaunchContext, x: &View, g_dx: InOut, alpha: f64) -> Result {
    let slope = formula!([alpha], |g, x| x.lt(0.0).select(exp_nonpositive(x) * alpha * g, g));
    backward(launch, x, g_dx, slope)
}

/// `λx` where `x > 0`, else `λα(eˣ − 1)`, with `λ ≈ 1.0507` and `α ≈ 1.6733`.
pub fn selu(launch: &LaunchContext, x_z: InOut) -> Result {
    let value =
        formula!(|x| x.gt(0.0).select(x * SELU_LAMBDA, expm1_nonpositive(x) * SELU_LAMBDA_ALPHA));
    forward(launch, x_z, value)
}

/// `gλ` where `x > 0`, else `gλαeˣ`.
#[doc(alias = "seluDerivative")]
pub fn selu_derivative(launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
    let slope =
        formula!(|g, x| g * x.gt(0.0).select(SELU_LAMBDA, exp_nonpositive(x) * SELU_LAMBDA_ALPHA));
    backward(launch, x, g_dx, slope)
}

/// `ln(1 + eˣ)`.
pub fn softplus(launch: &LaunchContext, x_z: InOut) -> Result {
    forward(launch, x_z, formula!(|x| x.max(0.0) + log1p_unit(exp_nonpositive(-x.abs()))))
}

/// `g·sigmoid(x)`.
#[doc(alias = "softPlusDerivative")]
pub fn softplus_derivative(launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
    backward(launch, x, g_dx, formula!(|g, x| g * sigmoid(x)))
}

/// `ln sigmoid(x)`, which is `−softplus(−x)`.
pub fn log_sigmoid(launch: &LaunchContext, x_z: InOut) -> Result {
    forward(launch, x_z, formula!(|x| x.min(0.0) - log1p_unit(exp_nonpositive(-x.abs()))))
}

/// `g·sigmoid(−x)`.
pub fn log_sigmoid_derivative(launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
    backward(launch, x, g_dx, formula!(|g, x| g * sigmoid(-x)))
}
