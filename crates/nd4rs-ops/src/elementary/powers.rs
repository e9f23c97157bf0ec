//! Powers and roots.

use nd4rs_helpers::broadcast::sum_terms_back;
use nd4rs_helpers::elementary::{integers, pow};
use nd4rs_loops::{formula, math, zip_many};

use super::keeping_type;

unary_op! {
    /// `x²`. Integers wrap.
    square { inputs: [x: ANY], outputs: [z: same_as(x)] }
    |launch, x_z| keeping_type(launch, x_z, formula!(|x| x * x), integers::square);

    /// The gradient of `square`: `2x·g`.
    square_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| g * x * 2.0));
}

unary_op! {
    /// `1 / x`.
    reciprocal { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| V::from(1.0) / x));

    /// The gradient of `reciprocal`: `−g / x²`.
    reciprocal_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| -g / x / x));
}

unary_op! {
    /// The square root, for `x ≥ 0`.
    sqrt { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| x.sqrt()));

    /// The gradient of `sqrt`: `g / (2√x)`.
    sqrt_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| g / (x.sqrt().abs() * 2.0)));
}

unary_op! {
    /// `1 / √x`, for `x ≥ 0`.
    rsqrt { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| V::from(1.0) / x.sqrt()));

    /// The gradient of `rsqrt`: `−g / (2x√x)`.
    rsqrt_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| g / (x.sqrt() * -2.0) / x));
}

broadcastable_op! {
    /// `xʸ`. The two broadcast.
    ///
    /// Of two float types, the result has that of `x`: `bf16` with `f32` gives `bf16`. For
    /// PyTorch's `f32`, `cast` `x` first.
    ///
    /// Floats have the special cases of C99: `x⁰` and `1ʸ` are 1, even for NaN, and a negative `x`
    /// gives NaN unless `y` is whole. Integers are exact and wrap. A negative `y` gives their quotient
    /// rounded towards 0, which is an error where `x` is 0.
    #[doc(alias("power"))]
    Pow { inputs: [x: NUMERIC, y: NUMERIC], outputs: [z: same_as(x, y)] }
    |launch, x_z| pow(launch, x_z, y);

    /// The gradients of `Pow`: `g·y·xʸ⁻¹` and `g·xʸ·ln x`, each summed back to its operand's shape.
    ///
    /// That for `x` is 0 where `y` is. That for `y` is 0 where `x` is negative, or `xʸ` is 0 or `0⁰`.
    Pow_bp {}
    |launch, g, dx, dy| {
        let for_x = formula!(|g, x, y| y.eq(0.0).select(0.0, g * math::pow_slope(x, y)));
        let for_y = formula!(|g, x, y| {
            let power = math::pow(x.abs(), y);
            (x.lt(0.0) | power.eq(0.0) | (x.eq(0.0) & y.eq(0.0))).select(0.0, g * math::log(x) * power)
        });
        sum_terms_back(launch, [g, x, y], dx, for_x)?;
        sum_terms_back(launch, [g, x, y], dy, for_y)
    };
}
