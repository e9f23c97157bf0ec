//! Activations that follow `x` on one side and an exponential on the other.

use super::activation;

activation! {
    /// The exponential linear unit: `alpha·(eˣ − 1)` where `x < 0`, else `x`.
    elu(alpha = 1.0) -> float_of = elu;
    /// The gradient of `elu`: `g·alpha·eˣ` where `x < 0`, else `g`.
    elu_bp(alpha = 1.0) = elu_derivative;
}

activation! {
    /// The self-normalising unit: `λx` where `x > 0`, else `λα(eˣ − 1)`.
    ///
    /// `λ` is 1.0507009873554805 and `α` is 1.6732632423543772.
    selu -> float_of = selu;
    /// The gradient of `selu`: `gλ` where `x > 0`, else `gλαeˣ`.
    selu_bp = selu_derivative;
}

activation! {
    /// The smooth rectifier: `ln(1 + eˣ)`.
    softplus -> float_of = softplus;
    /// The gradient of `softplus`: `g·sigmoid(x)`.
    softplus_bp or SoftplusGrad = softplus_derivative;
}

activation! {
    /// The logarithm of the logistic function: `−ln(1 + e⁻ˣ)`.
    logsigmoid -> float_of = log_sigmoid;
    /// The gradient of `logsigmoid`: `g·sigmoid(−x)`.
    logsigmoid_bp = log_sigmoid_derivative;
}
