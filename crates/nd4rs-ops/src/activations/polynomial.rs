//! Activations that are polynomials, or ratios of them.

use nd4rs_helpers as helpers;

unary_op! {
    /// The third power: `x³`. Integers wrap.
    cube { inputs: [x: ANY], outputs: [z: same_as(x)] }
    |launch, x_z| helpers::cube(launch, x_z);

    /// The gradient of `cube`: `3x²·g`.
    cube_bp {}
    |launch, g_dx| helpers::cube_derivative(launch, x, g_dx);
}

unary_op! {
    /// A rational approximation of `1.7159·tanh(2x/3)`.
    ///
    /// With `d = 2x/3`, it is `1.7159·sgn(d)·(1 − 1/(1 + abs(d) + d² + 1.41645d⁴))`.
    rationaltanh { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| helpers::rational_tanh(launch, x_z);

    /// The gradient of `rationaltanh`: `g` times its derivative.
    rationaltanh_bp {}
    |launch, g_dx| helpers::rational_tanh_derivative(launch, x, g_dx);
}
