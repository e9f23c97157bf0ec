//! Exponentials and logarithms.

use nd4rs_loops::math;

use super::unary;

unary! {
    /// `eˣ`.
    exp(x) = math::exp(x);
    /// The gradient of `exp`: `g·eˣ`.
    exp_bp(x, g) = g * math::exp(x);
}

unary! {
    /// `eˣ − 1`, accurate near 0.
    expm1(x) = math::expm1(x);
    /// The gradient of `expm1`: `g·eˣ`.
    expm1_bp(x, g) = g * math::exp(x);
}

unary! {
    /// The natural logarithm: −∞ at 0, and NaN below.
    log(x) = math::log(x);
    /// The gradient of `log`: `g / x`.
    log_bp(x, g) = x.lt(0.0).select(f64::NAN, g / x.abs());
}

unary! {
    /// `ln(1 + x)`, accurate near 0.
    log1p(x) or Log1p = math::log1p(x);
    /// The gradient of `log1p`: `g / (1 + x)`.
    log1p_bp(x, g) = x.lt(-1.0).select(f64::NAN, g / (x + 1.0));
}
