//! The error function and the incomplete gamma function.

use nd4rs_helpers::elementary::incomplete_gamma;
use nd4rs_loops::{math, zip_values};

use super::unary;

unary! {
    /// The error function.
    erf(x) = math::erf(x);
    /// The gradient of `erf`: `g·2/√π·exp(−x²)`.
    erf_bp(x, g) = g * math::erf_slope(x);
}

unary! {
    /// `1 − erf x`, accurate where that is small.
    erfc(x) = math::erfc(x);
    /// The gradient of `erfc`: `−g·2/√π·exp(−x²)`.
    erfc_bp(x, g) = -g * math::erf_slope(x);
}

broadcastable_op! {
    /// The regularised lower incomplete gamma function: the chance that a gamma variate of shape `x`
    /// and scale 1 is below `y`. The two broadcast.
    ///
    /// It is NaN where either is negative, and where both are 0 or both infinite.
    igamma(FLOATS) -> same_as;
    |launch, x_z, y| zip_values(launch, x_z, y, |shape, limit| incomplete_gamma(shape, limit).0)
}

broadcastable_op! {
    /// `1 − igamma(x, y)`, accurate where that is small.
    igammac(FLOATS) -> same_as;
    |launch, x_z, y| zip_values(launch, x_z, y, |shape, limit| incomplete_gamma(shape, limit).1)
}
