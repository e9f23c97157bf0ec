//! Activations made of straight lines.

use nd4rs_array::{Element, InOut, View, ViewMut};
use nd4rs_dispatch::Integer;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Formula, Mask, Vector, formula, zip};

use crate::domain::Domain;
use crate::elementwise::{backward, forward, keeping_type};
use crate::{Result, checks};

/// `max(x, cutoff)`. It keeps integers, for which `cutoff` is truncated.
pub fn relu(launch: &LaunchContext, x_z: InOut, cutoff: f64) -> Result {
    keeping_type!(launch, x_z,
        floats: formula!([cutoff], |x| x.max(cutoff)),
        integers: |T| { let cutoff = cutoff.cast::<T>(); move |x| x.max(cutoff) },
    )
}

/// `g` where `x > cutoff`, else 0.
#[doc(alias = "reluDerivative")]
pub fn relu_derivative(launch: &LaunchContext, x: &View, g_dx: InOut, cutoff: f64) -> Result {
    backward(launch, x, g_dx, formula!([cutoff], |g, x| x.gt(cutoff).select(g, 0.0)))
}

/// Overwrites `x` with `g` where `x > 0`, else 0: libnd4j's two-array form of [`relu_derivative`].
#[doc(alias = "reluDerivative")]
pub fn relu_derivative_over_x(launch: &LaunchContext, x: &mut ViewMut, g: &View) -> Result {
    checks::gradient(g.spec(), x.spec(), x.shape())?;
    zip(launch, InOut::in_place(x), g, formula!(|x, g| x.gt(0.0).select(g, 0.0)))
}

/// `min(max(x, cutoff), 6)`. It keeps integers, for which `cutoff` is truncated.
pub fn relu6(launch: &LaunchContext, x_z: InOut, cutoff: f64) -> Result {
    keeping_type!(launch, x_z,
        floats: formula!([cutoff], |x| x.max(cutoff).min(6.0)),
        integers: |T| { let cutoff = cutoff.cast::<T>(); move |x| x.max(cutoff).min(6) },
    )
}

/// `g` where `cutoff < x < 6`, else 0.
#[doc(alias = "relu6Derivative")]
pub fn relu6_derivative(launch: &LaunchContext, x: &View, g_dx: InOut, cutoff: f64) -> Result {
    backward(launch, x, g_dx, formula!([cutoff], |g, x| (x.gt(cutoff) & x.lt(6.0)).select(g, 0.0)))
}

/// 0 where `x ≤ theta`, else `x`. It keeps integers. Its derivative is [`relu_derivative`].
pub fn thresholded_relu(launch: &LaunchContext, x_z: InOut, theta: f64) -> Result {
    keeping_type!(launch, x_z,
        floats: formula!([theta], |x| x.le(theta).select(0.0, x)),
        integers: |T| zero_up_to::<T>(theta),
    )
}

/// Compares as integers, because an `f64` does not hold every 64-bit `x`.
fn zero_up_to<T: Integer>(theta: f64) -> impl Fn(T) -> T {
    let floor = theta.floor() as i128;
    let (reaches_the_type, last) =
        (floor >= f64::MIN.cast::<T>().into(), theta.floor().cast::<T>());
    move |x| if reaches_the_type && x <= last { T::default() } else { x }
}

/// `alpha·x` where `x < 0`, else `x`.
pub fn leaky_relu(launch: &LaunchContext, x_z: InOut, alpha: f64) -> Result {
    forward(launch, x_z, leaky_relu_formula(alpha))
}

pub(crate) fn leaky_relu_formula(alpha: f64) -> impl Formula<1> {
    formula!([alpha], |x| leak(x, x, V::from(alpha)))
}

/// `alpha·g` where `x < 0`, else `g`.
#[doc(alias = "leakyReluDerivative")]
pub fn leaky_relu_derivative(launch: &LaunchContext, x: &View, g_dx: InOut, alpha: f64) -> Result {
    backward(launch, x, g_dx, formula!([alpha], |g, x| leak(x, g, V::from(alpha))))
}

/// `alpha·value` where `x < 0`, else `value`. An `alpha` of 0 turns an infinity into 0, not NaN.
#[inline(always)]
pub(super) fn leak<V: Vector>(x: V, value: V, alpha: V) -> V {
    x.lt(0.0).select(alpha.eq(0.0).select(0.0, alpha * value), value)
}

/// `x` clamped to `[−1, 1]`.
pub fn hard_tanh(launch: &LaunchContext, x_z: InOut) -> Result {
    forward(launch, x_z, formula!(|x| x.max(-1.0).min(1.0)))
}

/// `g` where `−1 ≤ x ≤ 1`, else 0.
#[doc(alias = "hardTanhDerivative")]
pub fn hard_tanh_derivative(launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
    backward(launch, x, g_dx, formula!(|g, x| x.abs().le(1.0).select(g, 0.0)))
}

/// `0.2x + 0.5` clamped to `[0, 1]`.
pub fn hard_sigmoid(launch: &LaunchContext, x_z: InOut) -> Result {
    HardSigmoid::USUAL.forward(launch, x_z)
}

/// `0.2g` where `−2.5 ≤ x ≤ 2.5`, else 0.
#[doc(alias = "hardSigmoidDerivative")]
pub fn hard_sigmoid_derivative(launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
    HardSigmoid::USUAL.backward(launch, x, g_dx)
}

/// `alpha·x + beta` clamped to `[0, 1]`.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HardSigmoid {
    pub alpha: f64,
    pub beta: f64,
}

impl HardSigmoid {
    pub const USUAL: HardSigmoid = HardSigmoid { alpha: 0.2, beta: 0.5 };

    pub fn check(self) -> Result {
        Domain::FINITE.require("alpha", self.alpha)?;
        Domain::FINITE.require("beta", self.beta)
    }

    pub fn forward(self, launch: &LaunchContext, x_z: InOut) -> Result {
        self.check()?;
        forward(launch, x_z, self.formula())
    }

    pub(crate) fn formula(self) -> impl Formula<1> {
        let (alpha, [before, after]) = (self.alpha, self.shifts());
        formula!([alpha, before, after], |x| (x + before).mul_add(alpha, after).max(0.0).min(1.0))
    }

    /// What the line adds before it multiplies by `alpha`, and what after.
    pub(super) fn shifts(self) -> [f64; 2] {
        // Adding first is exact near the zero, where the result is small. A flat line has no zero.
        match self.beta / self.alpha {
            shift if (shift as f32).is_finite() => [shift, 0.0],
            _ => [0.0, self.beta],
        }
    }

    pub fn backward(self, launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
        self.check()?;
        let (alpha, [low, high]) = (self.alpha, self.ramp());
        let gated =
            formula!([alpha, low, high], |g, x| (x.ge(low) & x.le(high)).select(g * alpha, 0.0));
        backward(launch, x, g_dx, gated)
    }

    /// The least and the largest `x` that are not clamped.
    pub fn ramp(self) -> [f64; 2] {
        let [at_zero, at_one] = [0.0, 1.0].map(|level| (level - self.beta) / self.alpha);
        [at_zero.min(at_one), at_zero.max(at_one)]
    }
}
