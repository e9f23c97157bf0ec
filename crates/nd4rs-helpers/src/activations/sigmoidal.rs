//! The smooth S-shaped activations. Their slopes are written so that they do not cancel in the tails.

use nd4rs_array::{InOut, View};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::math::{self, exp_nonpositive};
use nd4rs_loops::{Formula, Vector, formula};

use crate::Result;
use crate::elementwise::{backward, forward};

/// `1 / (1 + e⁻ˣ)`.
pub fn sigmoid(launch: &LaunchContext, x_z: InOut) -> Result {
    forward(launch, x_z, sigmoid_formula())
}

pub(crate) fn sigmoid_formula() -> impl Formula<1> {
    formula!(|x| math::sigmoid(x))
}

/// `g·sigmoid(x)·sigmoid(−x)`.
#[doc(alias = "sigmoidDerivative")]
pub fn sigmoid_derivative(launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
    backward(launch, x, g_dx, formula!(|g, x| g * logistic_slope(x)))
}

/// The hyperbolic tangent.
pub fn tanh(launch: &LaunchContext, x_z: InOut) -> Result {
    forward(launch, x_z, tanh_formula())
}

pub(crate) fn tanh_formula() -> impl Formula<1> {
    formula!(|x| math::tanh(x))
}

/// `g·(1 − tanh²x)`.
#[doc(alias = "tanhDerivative")]
pub fn tanh_derivative(launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
    backward(launch, x, g_dx, formula!(|g, x| g * tanh_slope(x)))
}

/// `max(0, tanh x)`.
pub fn rectified_tanh(launch: &LaunchContext, x_z: InOut) -> Result {
    forward(launch, x_z, formula!(|x| math::tanh(x.max(0.0))))
}

/// `g·(1 − tanh²x)` where `x > 0`, else 0.
#[doc(alias = "rectifiedTanhDerivative")]
pub fn rectified_tanh_derivative(launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
    backward(launch, x, g_dx, formula!(|g, x| x.gt(0.0).select(g * tanh_slope(x), 0.0)))
}

/// `x / (1 + |x|)`.
pub fn softsign(launch: &LaunchContext, x_z: InOut) -> Result {
    let value = formula!(|x| {
        // An infinity would give NaN.
        let x = x.max(-1e30).min(1e30);
        x / (x.abs() + 1.0)
    });
    forward(launch, x_z, value)
}

/// `g / (1 + |x|)²`.
#[doc(alias = "softSignDerivative")]
pub fn softsign_derivative(launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
    /// Keeps the square finite for as long as the slope is not 0.
    const SCALE: f64 = 1.0 / (1_u128 << 64) as f64;
    let slope =
        formula!(|g, x| g * (V::from(SCALE) / (x.abs() * SCALE).mul_add(x.abs() + 2.0, SCALE)));
    backward(launch, x, g_dx, slope)
}

#[inline(always)]
fn logistic_slope<V: Vector>(x: V) -> V {
    let decay = exp_nonpositive(-x.abs());
    decay / decay.mul_add(decay + 2.0, 1.0)
}

#[inline(always)]
fn tanh_slope<V: Vector>(x: V) -> V {
    logistic_slope(x + x) * 4.0
}
