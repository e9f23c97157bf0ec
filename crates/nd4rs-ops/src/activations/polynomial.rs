//! Activations that are polynomials, or ratios of them.

use super::activation;

activation! {
    /// The third power: `x³`. Integers wrap.
    cube -> same_as = cube;
    /// The gradient of `cube`: `3x²·g`.
    cube_bp = cube_derivative;
}

activation! {
    /// A rational approximation of `1.7159·tanh(2x/3)`.
    ///
    /// With `d = 2x/3`, it is `1.7159·sgn(d)·(1 − 1/(1 + abs(d) + d² + 1.41645d⁴))`.
    rationaltanh -> float_of = rational_tanh;
    /// The gradient of `rationaltanh`: `g` times its derivative.
    rationaltanh_bp = rational_tanh_derivative;
}
