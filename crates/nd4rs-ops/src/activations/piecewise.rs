//! Activations made of straight lines.

use super::activation;

activation! {
    /// The rectifier: `max(x, cutoff)`.
    relu(cutoff = 0.0) -> same_as = relu;
    /// The gradient of `relu`: `g` where `x > cutoff`, else 0.
    relu_bp(cutoff = 0.0) or ReluGrad = relu_derivative;
}

activation! {
    /// Clamps `x` to `[cutoff, 6]`.
    relu6(cutoff) -> same_as = relu6;
    /// The gradient of `relu6`: `g` where `cutoff < x < 6`, else 0.
    relu6_bp(cutoff = 0.0) = relu6_derivative;
}

activation! {
    /// The thresholded rectifier: 0 where `x ≤ theta`, else `x`.
    thresholdedrelu(theta = 0.0) -> same_as = thresholded_relu;
    /// The gradient of `thresholdedrelu`: `g` where `x > theta`, else 0.
    thresholdedrelu_bp(theta = 0.0) = relu_derivative;
}

activation! {
    /// The leaky rectifier: `alpha·x` where `x < 0`, else `x`.
    lrelu(alpha = 0.01) -> float_of = leaky_relu;
    /// The gradient of `lrelu`: `alpha·g` where `x < 0`, else `g`.
    lrelu_bp(alpha = 0.01) = leaky_relu_derivative;
}

activation! {
    /// Clamps `x` to `[−1, 1]`.
    hardtanh -> float_of = hard_tanh;
    /// The gradient of `hardtanh`: `g` where `−1 ≤ x ≤ 1`, else 0.
    hardtanh_bp = hard_tanh_derivative;
}

activation! {
    /// Clamps `0.2x + 0.5` to `[0, 1]`.
    hardsigmoid -> float_of = hard_sigmoid;
    /// The gradient of `hardsigmoid`: `0.2g` where `−2.5 ≤ x ≤ 2.5`, else 0.
    hardsigmoid_bp = hard_sigmoid_derivative;
}
