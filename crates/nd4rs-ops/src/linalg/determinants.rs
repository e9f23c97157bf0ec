//! Determinants and their logarithms.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::linalg::Determinant;

custom_op! {
    /// The determinant of each matrix of `x`. That of a singular one is 0, but for rounding.
    #[doc(alias("det", "Det"))]
    matrix_determinant {
        inputs: [x: ANY], outputs: [z: float_of(x)],
        shape: Determinant::output_shape(x)?, gradient: matrix_determinant_bp,
    }
    |launch| Determinant::Value.forward(launch, x, z)
}

custom_op! {
    /// The gradient of `matrix_determinant`: `g·det(x)·x⁻ᵀ`. It refuses a singular matrix.
    matrix_determinant_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        shape: g.require_shape("g", Determinant::output_shape(x)?).map(|()| x)?,
    }
    |launch| Determinant::Value.backward(launch, x, g, dx)
}

custom_op! {
    /// `log(abs(det(x)))` for each matrix, also where the determinant would not fit the type. That of a
    /// singular one is −∞.
    #[doc(alias("slogdet"))]
    log_matrix_determinant {
        inputs: [x: ANY], outputs: [z: float_of(x)],
        shape: Determinant::output_shape(x)?, gradient: log_matrix_determinant_bp,
    }
    |launch| Determinant::LogOfMagnitude.forward(launch, x, z)
}

custom_op! {
    /// The gradient of `log_matrix_determinant`: `g·x⁻ᵀ`. It refuses a singular matrix.
    log_matrix_determinant_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        shape: g.require_shape("g", Determinant::output_shape(x)?).map(|()| x)?,
    }
    |launch| Determinant::LogOfMagnitude.backward(launch, x, g, dx)
}

custom_op! {
    /// `log(det(x))` for each symmetric, positive definite matrix. It refuses what `cholesky` does.
    logdet {
        inputs: [x: ANY], outputs: [z: float_of(x)],
        shape: Determinant::output_shape(x)?, gradient: logdet_bp,
    }
    |launch| Determinant::LogOfPositiveDefinite.forward(launch, x, z)
}

custom_op! {
    /// The gradient of `logdet`: `g·x⁻ᵀ`. It refuses a singular matrix.
    logdet_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        shape: g.require_shape("g", Determinant::output_shape(x)?).map(|()| x)?,
    }
    |launch| Determinant::LogOfPositiveDefinite.backward(launch, x, g, dx)
}
