//! The trigonometric functions and their inverses. Angles are in radians.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::broadcast::{self, sum_terms_back};
use nd4rs_loops::{formula, math, zip_many};

/// Keeps a square finite for as long as its reciprocal is not 0.
const SCALE: f64 = 1.0 / (1_u128 << 64) as f64;

unary_op! {
    /// The sine of `x` radians.
    sin { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| math::sin(x)));

    /// The gradient of `sin`: `g·cos x`.
    sin_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| g * math::cos(x)));
}

unary_op! {
    /// The cosine of `x` radians.
    cos { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| math::cos(x)));

    /// The gradient of `cos`: `−g·sin x`.
    cos_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| -g * math::sin(x)));
}

unary_op! {
    /// The tangent of `x` radians.
    tan { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| math::tan(x)));

    /// The gradient of `tan`: `g / cos²x`.
    tan_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| g * math::tan_slope(x)));
}

unary_op! {
    /// The arcsine, from −π/2 to π/2, for `−1 ≤ x ≤ 1`.
    #[doc(alias("arcsin"))]
    asin { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| math::asin(x)));

    /// The gradient of `asin`: `g / √(1 − x²)`.
    asin_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| g / ((-x + 1.0) * (x + 1.0)).sqrt()));
}

unary_op! {
    /// The arccosine, from 0 to π, for `−1 ≤ x ≤ 1`.
    #[doc(alias("arccos"))]
    acos { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| math::acos(x)));

    /// The gradient of `acos`: `−g / √(1 − x²)`.
    acos_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| -g / ((-x + 1.0) * (x + 1.0)).sqrt()));
}

unary_op! {
    /// The arctangent, from −π/2 to π/2.
    #[doc(alias("arctan"))]
    atan { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| zip_many(launch, [x_z], [], formula!(|x| math::atan(x)));

    /// The gradient of `atan`: `g / (1 + x²)`.
    atan_bp {}
    |launch, g_dx| zip_many(launch, [g_dx], [x], formula!(|g, x| {
        g * (V::from(SCALE) / (x * SCALE).mul_add(x, SCALE))
    }));
}

custom_op! {
    /// The angle of the point `(x, y)`, from −π to π. `y` comes first, and the two broadcast.
    ///
    /// Signed zeros and infinities give what C99's `atan2` does.
    #[doc(alias("atan2", "arctan2"))]
    tf_atan2 {
        inputs: [y: ANY, x: ANY], outputs: [z: float_of(y, x)],
        shape: broadcast::shape(x, y)?, in_place: [y -> z as y_z], elementwise: true, gradient: tf_atan2_bp,
    }
    |launch| zip_many(launch, [y_z], [x], formula!(|y, x| math::atan2(y, x)))
}

custom_op! {
    /// The gradients of `tf_atan2`: `g·x / (x² + y²)` and `−g·y / (x² + y²)`, each summed back to its
    /// operand's shape. Both are 0 at the origin and at infinity.
    tf_atan2_bp {
        inputs: [y: ANY, x: ANY, g: FLOATS], outputs: [dy: same_as(g), dx: same_as(g)],
        shape: broadcast::gradient_shapes(x, y, g).map(|_| (y, x))?, skippable: [dy, dx],
    }
    |launch| {
        let term = |sign: f64| formula!([sign], |g, own, other| {
            // In this unit, the squares neither overflow nor vanish.
            let unit = own.abs() + other.abs();
            let (own, other) = (own / unit, other / unit);
            let slope = other / own.mul_add(own, other * other) / unit;
            (unit.eq(0.0) | unit.eq(f64::INFINITY)).select(0.0, g * slope * sign)
        });
        sum_terms_back(launch, [g, y, x], dy, term(1.0))?;
        sum_terms_back(launch, [g, x, y], dx, term(-1.0))
    }
}
