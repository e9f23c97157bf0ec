//! The error function and the incomplete gamma function.

use nd4rs_helpers::elementary::incomplete_gamma;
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

broadcastable_op! {
    /// The regularised lower incomplete gamma function: the chance that a gamma variate of shape `x`
    /// and scale 1 is below `y`. The two broadcast.
    ///
    /// It is NaN where either is negative, and where both are 0 or both infinite.
    #[doc(alias("gammainc"))]
    igamma { inputs: [x: FLOATS, y: FLOATS], outputs: [z: same_as(x, y)] }
    |launch, x_z| zip_values(launch, x_z, y, |shape, limit| incomplete_gamma(shape, limit).0);
}

broadcastable_op! {
    /// `1 − igamma(x, y)`, accurate where that is small.
    #[doc(alias("gammaincc"))]
    igammac { inputs: [x: FLOATS, y: FLOATS], outputs: [z: same_as(x, y)] }
    |launch, x_z| zip_values(launch, x_z, y, |shape, limit| incomplete_gamma(shape, limit).1);
}
