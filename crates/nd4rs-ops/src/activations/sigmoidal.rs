//! The smooth S-shaped activations.

use nd4rs_helpers as helpers;

unary_op! {
    /// The logistic function: `1 / (1 + e⁻ˣ)`.
    #[doc(alias("expit"))]
    sigmoid { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| helpers::sigmoid(launch, x_z);

    /// The gradient of `sigmoid`: `g·sigmoid(x)·sigmoid(−x)`.
    sigmoid_bp {}
    |launch, g_dx| helpers::sigmoid_derivative(launch, x, g_dx);
}

unary_op! {
    /// The hyperbolic tangent.
    tanh { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| helpers::tanh(launch, x_z);

    /// The gradient of `tanh`: `g·(1 − tanh²x)`.
    tanh_bp { synonyms: [TanhGrad] }
    |launch, g_dx| helpers::tanh_derivative(launch, x, g_dx);
}

unary_op! {
    /// The positive half of tanh: `max(0, tanh x)`.
    rectifiedtanh { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| helpers::rectified_tanh(launch, x_z);

    /// The gradient of `rectifiedtanh`: `g·(1 − tanh²x)` where `x > 0`, else 0.
    rectifiedtanh_bp {}
    |launch, g_dx| helpers::rectified_tanh_derivative(launch, x, g_dx);
}

unary_op! {
    /// A slowly saturating sign: `x / (1 + abs(x))`.
    softsign { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| helpers::softsign(launch, x_z);

    /// The gradient of `softsign`: `g / (1 + abs(x))²`.
    softsign_bp { synonyms: [SoftsignGrad] }
    |launch, g_dx| helpers::softsign_derivative(launch, x, g_dx);
}
