//! The error function and the incomplete gamma function.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::broadcast;
use nd4rs_helpers::elementary::{GammaOperands, incomplete_gamma, incomplete_gamma_gradient};
use nd4rs_loops::{formula, math, zip_many, zip_values};

unary_op! {
    /// The error function.
    erf { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| math::erf(x)));

    /// The gradient of `erf`: `g·2/√π·exp(−x²)`.
    erf_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| g * math::erf_slope(x)));
}

unary_op! {
    /// `1 − erf x`, accurate where that is small.
    erfc { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| math::erfc(x)));

    /// The gradient of `erfc`: `−g·2/√π·exp(−x²)`.
    erfc_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| -g * math::erf_slope(x)));
}

custom_op! {
    /// The regularised lower incomplete gamma function: the chance that a gamma variate of shape `x`
    /// and scale 1 is below `y`. The two broadcast.
    ///
    /// It is NaN where either is negative, and where both are 0 or both infinite.
    #[doc(alias("gammainc"))]
    igamma {
        inputs: [x: FLOATS, y: FLOATS], outputs: [z: same_as(x, y)], shape: broadcast::shape(x, y)?,
        in_place: [x -> z as x_z], elementwise: true, gradient: igamma_bp(x, y, upstream(z)) -> [y],
    }
    |launch| zip_values(launch, x_z, y, |shape, limit| incomplete_gamma(shape, limit).0)
}

custom_op! {
    /// The gradient of `igamma` for `y`: `g·yˣ⁻¹·e⁻ʸ / Γ(x)`, summed back to the shape of `y`.
    igamma_bp {
        inputs: [x: FLOATS, y: FLOATS, g: FLOATS], outputs: [dy: same_as(g)],
        shape: broadcast::gradient_shapes(x, y, g).map(|_| y)?,
    }
    |launch| incomplete_gamma_gradient(launch, GammaOperands { shape: x, limit: y }, 1.0, g, dy)
}

custom_op! {
    /// `1 − igamma(x, y)`, accurate where that is small.
    #[doc(alias("gammaincc"))]
    igammac {
        inputs: [x: FLOATS, y: FLOATS], outputs: [z: same_as(x, y)], shape: broadcast::shape(x, y)?,
        in_place: [x -> z as x_z], elementwise: true, gradient: igammac_bp(x, y, upstream(z)) -> [y],
    }
    |launch| zip_values(launch, x_z, y, |shape, limit| incomplete_gamma(shape, limit).1)
}

custom_op! {
    /// The gradient of `igammac` for `y`: `−g·yˣ⁻¹·e⁻ʸ / Γ(x)`, summed back to the shape of `y`.
    igammac_bp {
        inputs: [x: FLOATS, y: FLOATS, g: FLOATS], outputs: [dy: same_as(g)],
        shape: broadcast::gradient_shapes(x, y, g).map(|_| y)?,
    }
    |launch| incomplete_gamma_gradient(launch, GammaOperands { shape: x, limit: y }, -1.0, g, dy)
}
