//! The relatives of the gamma function, element-wise. They are computed in `f64`.

mod beta;
mod polygamma;
mod zeta;

use nd4rs_array::{DType, InOut, View};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{zip_values, zip3_values};

pub use libm::lgamma;
pub use polygamma::{digamma, trigamma};

use crate::domain::refuse_any;
use crate::{Result, bilinear};

/// The `n`th derivative of the digamma function.
pub fn polygamma(launch: &LaunchContext, n: &View, x_z: InOut) -> Result {
    check_polygamma(n, &x_z.input())?;
    zip_values(launch, x_z, n, |x, n| polygamma::polygamma(n, x))
}

/// The gradient of `polygamma` for `x`.
pub fn polygamma_gradient(launch: &LaunchContext, n: &View, x: &View, g_dx: InOut) -> Result {
    check_polygamma(n, x)?;
    zip3_values(launch, g_dx, n, x, |g: f64, n: f64, x| g * polygamma::polygamma(n + 1.0, x))
}

fn check_polygamma(n: &View, x: &View) -> Result {
    let is_no_order = |n: f64| n < 0.0 || n.is_infinite() || n.fract() > 0.0;
    refuse_any("n", n, is_no_order, "not a whole number from 0 up")?;
    require_positive("x", x)
}

/// Hurwitz's zeta function.
pub fn zeta(launch: &LaunchContext, x_z: InOut, q: &View) -> Result {
    check_zeta(&x_z.input(), q)?;
    zip_values(launch, x_z, q, zeta::zeta)
}

/// The gradient of `zeta` for `q`.
pub fn zeta_gradient(launch: &LaunchContext, x: &View, q: &View, g_dq: InOut) -> Result {
    check_zeta(x, q)?;
    zip3_values(launch, g_dq, x, q, |g: f64, x: f64, q| -g * x * zeta::zeta(x + 1.0, q))
}

fn check_zeta(x: &View, q: &View) -> Result {
    refuse_any("x", x, |x| x <= 1.0, "not above 1")?;
    require_positive("q", q)
}

/// The regularised incomplete beta function.
pub fn betainc(launch: &LaunchContext, a: &View, b: &View, x_z: InOut) -> Result {
    check_betainc(a, b, &x_z.input())?;
    zip3_values(launch, x_z, a, b, |x, a, b| beta::incomplete_beta(a, b, x))
}

/// The gradient of [`betainc`] for `x`.
pub fn betainc_gradient(
    launch: &LaunchContext,
    a: &View,
    b: &View,
    x: &View,
    g_dx: InOut,
) -> Result {
    check_betainc(a, b, x)?;
    let mut densities = launch.scratch(DType::F64, x.shape())?;
    zip3_values(launch, InOut::new(a, &mut densities.view_mut()), b, x, beta::density)?;
    bilinear::multiply(launch, 1.0, g_dx, &densities.view())
}

fn check_betainc(a: &View, b: &View, x: &View) -> Result {
    require_positive("a", a)?;
    require_positive("b", b)?;
    refuse_any("x", x, |x| x.clamp(0.0, 1.0) != x && !x.is_nan(), "not from 0 to 1")
}

fn require_positive(name: &str, input: &View) -> Result {
    refuse_any(name, input, |value| value <= 0.0, "not positive")
}

/// The Bernoulli numbers `B₂`, `B₄` and so on.
const BERNOULLI: [f64; 10] = [
    1.0 / 6.0,
    -1.0 / 30.0,
    1.0 / 42.0,
    -1.0 / 30.0,
    5.0 / 66.0,
    -691.0 / 2730.0,
    7.0 / 6.0,
    -3617.0 / 510.0,
    43867.0 / 798.0,
    -174611.0 / 330.0,
];
