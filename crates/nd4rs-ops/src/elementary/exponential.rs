//! Exponentials and logarithms.

use nd4rs_loops::{formula, math, zip_many};

unary_op! {
    /// `eˣ`.
    exp { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| math::exp(x)));

    /// The gradient of `exp`: `g·eˣ`.
    exp_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| g * math::exp(x)));
}

unary_op! {
    /// `eˣ − 1`, accurate near 0.
    expm1 { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| math::expm1(x)));

    /// The gradient of `expm1`: `g·eˣ`.
    expm1_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| g * math::exp(x)));
}

unary_op! {
    /// The natural logarithm: −∞ at 0, and NaN below.
    log { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| math::log(x)));

    /// The gradient of `log`: `g / x`.
    log_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| x.lt(0.0).select(f64::NAN, g / x.abs())));
}

unary_op! {
    /// `ln(1 + x)`, accurate near 0.
    log1p { inputs: [x: ANY], outputs: [z: float_of(x)], synonyms: [Log1p] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| math::log1p(x)));

    /// The gradient of `log1p`: `g / (1 + x)`.
    log1p_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| x.lt(-1.0).select(f64::NAN, g / (x + 1.0))));
}
