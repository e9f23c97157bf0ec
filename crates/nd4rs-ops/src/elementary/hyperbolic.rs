//! The hyperbolic functions and their inverses. `tanh` is among the activations.

use nd4rs_loops::{formula, math, zip_many};

unary_op! {
    /// The hyperbolic sine.
    sinh { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| math::sinh(x)));

    /// The gradient of `sinh`: `g·cosh x`.
    sinh_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| g * math::cosh(x)));
}

unary_op! {
    /// The hyperbolic cosine.
    cosh { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| math::cosh(x)));

    /// The gradient of `cosh`: `g·sinh x`.
    cosh_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| g * math::sinh(x)));
}

unary_op! {
    /// The inverse hyperbolic sine.
    #[doc(alias("arcsinh"))]
    asinh { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| math::asinh(x)));

    /// The gradient of `asinh`: `g / √(x² + 1)`.
    asinh_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| {
        g / x.abs().gt(1e18).select(x.abs(), x.mul_add(x, 1.0).sqrt())
    }));
}

unary_op! {
    /// The inverse hyperbolic cosine, for `x ≥ 1`.
    #[doc(alias("arccosh"))]
    acosh { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| math::acosh(x)));

    /// The gradient of `acosh`: `g / √(x² − 1)`.
    acosh_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| {
        g / x.gt(1e18).select(x, ((x - 1.0) * (x.abs() + 1.0)).sqrt())
    }));
}

unary_op! {
    /// The inverse hyperbolic tangent, for `−1 ≤ x ≤ 1`.
    #[doc(alias("arctanh"))]
    atanh { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| math::atanh(x)));

    /// The gradient of `atanh`: `g / (1 − x²)`.
    atanh_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| {
        x.abs().gt(1.0).select(f64::NAN, g / ((-x + 1.0) * (x + 1.0)))
    }));
}
