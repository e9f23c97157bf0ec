//! The cross product.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::linalg;

custom_op! {
    /// The cross product `a × b` along the last axis, whose length is 3. Integers wrap.
    cross {
        inputs: [a: NUMERIC, b: NUMERIC], outputs: [z: same_as(a, b)],
        shape: linalg::cross_shape(a, b)?, gradient: cross_bp,
    }
    |launch| linalg::cross(launch, a, b, z)
}

custom_op! {
    /// The gradients of `cross`: `b × g` and `g × a`.
    cross_bp {
        inputs: [a: FLOATS, b: FLOATS, g: FLOATS], outputs: [da: same_as(g), db: same_as(g)],
        shape: {
            g.require_shape("g", linalg::cross_shape(a, b)?)?;
            (a, b)
        },
    }
    |launch| linalg::cross_gradients(launch, a, b, g, (da, db))
}
