//! Activations made of straight lines.

use nd4rs_helpers as helpers;

unary_op! {
    /// The rectifier: `max(x, cutoff)`.
    relu { inputs: [x: ANY], outputs: [z: same_as(x)], t_args: [cutoff = 0.0] }
    |launch, x_z| helpers::relu(launch, x_z, cutoff);

    /// The gradient of `relu`: `g` where `x > cutoff`, else 0.
    relu_bp { t_args: [cutoff = 0.0], synonyms: [ReluGrad] }
    |launch, g_dx| helpers::relu_derivative(launch, x, g_dx, cutoff);
}

unary_op! {
    /// Clamps `x` to `[cutoff, 6]`.
    relu6 { inputs: [x: ANY], outputs: [z: same_as(x)], t_args: [cutoff] }
    |launch, x_z| helpers::relu6(launch, x_z, cutoff);

    /// The gradient of `relu6`: `g` where `cutoff < x < 6`, else 0.
    relu6_bp { t_args: [cutoff = 0.0] }
    |launch, g_dx| helpers::relu6_derivative(launch, x, g_dx, cutoff);
}

unary_op! {
    /// The thresholded rectifier: 0 where `x ≤ theta`, else `x`.
    thresholdedrelu { inputs: [x: ANY], outputs: [z: same_as(x)], t_args: [theta = 0.0] }
    |launch, x_z| helpers::thresholded_relu(launch, x_z, theta);

    /// The gradient of `thresholdedrelu`: `g` where `x > theta`, else 0.
    thresholdedrelu_bp { t_args: [theta = 0.0] }
    |launch, g_dx| helpers::relu_derivative(launch, x, g_dx, theta);
}

unary_op! {
    /// The leaky rectifier: `alpha·x` where `x < 0`, else `x`.
    #[doc(alias("leaky_relu"))]
    lrelu { inputs: [x: ANY], outputs: [z: float_of(x)], t_args: [alpha = 0.01] }
    |launch, x_z| helpers::leaky_relu(launch, x_z, alpha);

    /// The gradient of `lrelu`: `alpha·g` where `x < 0`, else `g`.
    lrelu_bp { t_args: [alpha = 0.01] }
    |launch, g_dx| helpers::leaky_relu_derivative(launch, x, g_dx, alpha);
}

unary_op! {
    /// Clamps `x` to `[−1, 1]`.
    hardtanh { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| helpers::hard_tanh(launch, x_z);

    /// The gradient of `hardtanh`: `g` where `−1 ≤ x ≤ 1`, else 0.
    hardtanh_bp {}
    |launch, g_dx| helpers::hard_tanh_derivative(launch, x, g_dx);
}

unary_op! {
    /// Clamps `alpha·x + beta` to `[0, 1]`. PyTorch's has an `alpha` of 1/6.
    hardsigmoid { inputs: [x: ANY], outputs: [z: float_of(x)], t_args: [alpha = 0.2, beta = 0.5] }
    |launch, x_z| helpers::HardSigmoid { alpha, beta }.forward(launch, x_z);

    /// The gradient of `hardsigmoid`: `alpha·g` where `0 ≤ alpha·x + beta ≤ 1`, else 0.
    hardsigmoid_bp { t_args: [alpha = 0.2, beta = 0.5] }
    |launch, g_dx| helpers::HardSigmoid { alpha, beta }.backward(launch, x, g_dx);
}
