//! Powers and roots.

use nd4rs_helpers::elementary::{integers, pow};
use nd4rs_loops::math;

use super::unary;

unary! {
    /// `x²`. Integers wrap.
    square(x) = x * x, integers: integers::square;
    /// The gradient of `square`: `2x·g`.
    square_bp(x, g) = g * x * 2.0;
}

unary! {
    /// `1 / x`.
    reciprocal(x) = V::from(1.0) / x;
    /// The gradient of `reciprocal`: `−g / x²`.
    reciprocal_bp(x, g) = -g / x / x;
}

unary! {
    /// The square root, for `x ≥ 0`.
    sqrt(x) = x.sqrt();
    /// The gradient of `sqrt`: `g / (2√x)`.
    sqrt_bp(x, g) = g / (x.sqrt().abs() * 2.0);
}

unary! {
    /// `1 / √x`, for `x ≥ 0`.
    rsqrt(x) = V::from(1.0) / x.sqrt();
    /// The gradient of `rsqrt`: `−g / (2x√x)`.
    rsqrt_bp(x, g) = g / (x.sqrt() * -2.0) / x;
}

broadcastable_op! {
    /// `xʸ`. The two broadcast.
    ///
    /// Floats have the special cases of C99: `x⁰` and `1ʸ` are 1, even for NaN, and a negative `x`
    /// gives NaN unless `y` is whole. Integers are exact and wrap. A negative `y` gives their quotient
    /// rounded towards 0, which is an error where `x` is 0.
    Pow(NUMERIC) -> same_as, gradient: Pow_bp;
    |launch, x_z, y| pow(launch, x_z, y)
}

broadcast_gradient! {
    /// The gradients of `Pow`: `g·y·xʸ⁻¹` and `g·xʸ·ln x`, each summed back to its operand's shape.
    ///
    /// That for `x` is 0 where `y` is. That for `y` is 0 where `x` is negative, or `xʸ` is 0 or `0⁰`.
    Pow_bp(NUMERIC; x, y, g) {
        dx: (|g, x, y| y.eq(0.0).select(0.0, g * math::pow_slope(x, y))),
        dy: (|g, x, y| {
            let power = math::pow(x.abs(), y);
            (x.lt(0.0) | power.eq(0.0) | (x.eq(0.0) & y.eq(0.0))).select(0.0, g * math::log(x) * power)
        }),
    }
}
