//! Activations that are polynomials, or ratios of them.

use nd4rs_array::{InOut, View};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::formula;
use nd4rs_loops::math::compensated_polynomial;

use crate::Result;
use crate::elementwise::{backward, forward, keeping_type};

/// `x³`. It keeps integers, which wrap.
pub fn cube(launch: &LaunchContext, x_z: InOut) -> Result {
    keeping_type!(launch, x_z,
        floats: formula!(|x| x * x * x),
        integers: |T| |x: T| x.wrapping_mul(x).wrapping_mul(x),
    )
}

/// `3x²·g`.
#[doc(alias = "cubeDerivative")]
pub fn cube_derivative(launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
    // In this order, no step overflows or underflows unless the result does.
    backward(launch, x, g_dx, formula!(|g, x| g * x * 3.0 * x))
}

const AMPLITUDE: f64 = 1.7159;
/// `p = 1 + d + d² + 1.41645d⁴` in `|x| = 3d/2`. Each coefficient comes with its rounding error.
const DENOMINATOR: [(f64, f64); 5] = [
    (0.2797925925925926, -1.4474018691409447e-19),
    (0.0, 0.0),
    (0.4444444444444444, 2.4671622769447922e-17),
    (0.6666666666666666, 3.700743415417188e-17),
    (1.0, 0.0),
];
/// The amplitude times `p′`.
const SLOPE_NUMERATOR: [(f64, f64); 4] = [
    (1.9203844385185185, 4.119503618885237e-17),
    (0.0, 0.0),
    (1.5252444444444444, 4.172464842769033e-17),
    (1.1439333333333332, 8.680463755202558e-17),
];

/// `1.7159·sgn(d)·(1 − 1/(1 + |d| + d² + 1.41645d⁴))` with `d = 2x/3`, which is close to
/// `1.7159·tanh(d)`.
pub fn rational_tanh(launch: &LaunchContext, x_z: InOut) -> Result {
    let value = formula!(|x| {
        let [(quartic, _), _, (quadratic, _), ..] = DENOMINATOR;
        let size = x.abs().min(1e6);
        let square = size * size;
        // With q = 1.5(p − 1), the bracket is q/(q + 1.5), and q's leading term is exact.
        let q = square.mul_add(1.5 * quartic, 1.5 * quadratic).mul_add(square, size);
        (q / (q + 1.5) * AMPLITUDE).copysign(x)
    });
    forward(launch, x_z, value)
}

/// `g` times the slope of [`rational_tanh`].
#[doc(alias = "rationalTanhDerivative")]
pub fn rational_tanh_derivative(launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
    let slope = formula!(|g, x| {
        // Here the slope has reached 0, and p is still finite.
        let size = x.abs().min(if V::IS_F64 { 1e70 } else { 2.2e9 });
        // Squaring p doubles its error, so plain Horner sums are not accurate enough.
        let (p, p_error) = compensated_polynomial(size, &DENOMINATOR);
        let (numerator, error) = compensated_polynomial(size, &SLOPE_NUMERATOR);
        let ratio = numerator / p;
        let correction = (ratio * -2.0).mul_add(p_error, error) / p;
        g * ((ratio + correction) / p)
    });
    backward(launch, x, g_dx, slope)
}
