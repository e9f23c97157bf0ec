//! The smooth S-shaped activations.

use super::activation;

activation! {
    /// The logistic function: `1 / (1 + e⁻ˣ)`.
    sigmoid -> float_of = sigmoid;
    /// The gradient of `sigmoid`: `g·sigmoid(x)·sigmoid(−x)`.
    sigmoid_bp = sigmoid_derivative;
}

activation! {
    /// The hyperbolic tangent.
    tanh -> float_of = tanh;
    /// The gradient of `tanh`: `g·(1 − tanh²x)`.
    tanh_bp or TanhGrad = tanh_derivative;
}

activation! {
    /// The positive half of tanh: `max(0, tanh x)`.
    rectifiedtanh -> float_of = rectified_tanh;
    /// The gradient of `rectifiedtanh`: `g·(1 − tanh²x)` where `x > 0`, else 0.
    rectifiedtanh_bp = rectified_tanh_derivative;
}

activation! {
    /// A slowly saturating sign: `x / (1 + abs(x))`.
    softsign -> float_of = softsign;
    /// The gradient of `softsign`: `g / (1 + abs(x))²`.
    softsign_bp or SoftsignGrad = softsign_derivative;
}
