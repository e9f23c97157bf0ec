//! The hyperbolic functions and their inverses. `tanh` is among the activations.

use nd4rs_loops::math;

use super::unary;

unary! {
    /// The hyperbolic sine.
    sinh(x) = math::sinh(x);
    /// The gradient of `sinh`: `g·cosh x`.
    sinh_bp(x, g) = g * math::cosh(x);
}

unary! {
    /// The hyperbolic cosine.
    cosh(x) = math::cosh(x);
    /// The gradient of `cosh`: `g·sinh x`.
    cosh_bp(x, g) = g * math::sinh(x);
}

unary! {
    /// The inverse hyperbolic sine.
    asinh(x) = math::asinh(x);
    /// The gradient of `asinh`: `g / √(x² + 1)`.
    asinh_bp(x, g) = g / x.abs().gt(1e18).select(x.abs(), x.mul_add(x, 1.0).sqrt());
}

unary! {
    /// The inverse hyperbolic cosine, for `x ≥ 1`.
    acosh(x) = math::acosh(x);
    /// The gradient of `acosh`: `g / √(x² − 1)`.
    acosh_bp(x, g) = g / x.gt(1e18).select(x, ((x - 1.0) * (x.abs() + 1.0)).sqrt());
}

unary! {
    /// The inverse hyperbolic tangent, for `−1 ≤ x ≤ 1`.
    atanh(x) = math::atanh(x);
    /// The gradient of `atanh`: `g / (1 − x²)`.
    atanh_bp(x, g) = x.abs().gt(1.0).select(f64::NAN, g / ((-x + 1.0) * (x + 1.0)));
}
