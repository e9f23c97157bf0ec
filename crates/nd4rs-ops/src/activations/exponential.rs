//! Activations that follow `x` on one side and an exponential on the other.

use nd4rs_helpers as helpers;

unary_op! {
    /// The exponential linear unit: `alpha·(eˣ − 1)` where `x < 0`, else `x`.
    elu { inputs: [x: ANY], outputs: [z: float_of(x)], t_args: [alpha = 1.0] }
    |launch, x_z| helpers::elu(launch, x_z, alpha);

    /// The gradient of `elu`: `g·alpha·eˣ` where `x < 0`, else `g`.
    elu_bp { t_args: [alpha = 1.0] }
    |launch, g_dx| helpers::elu_derivative(launch, x, g_dx, alpha);
}

unary_op! {
    /// The self-normalising unit: `λx` where `x > 0`, else `λα(eˣ − 1)`.
    ///
    /// `λ` is 1.0507009873554805 and `α` is 1.6732632423543772.
    selu { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| helpers::selu(launch, x_z);

    /// The gradient of `selu`: `gλ` where `x > 0`, else `gλαeˣ`.
    selu_bp {}
    |launch, g_dx| helpers::selu_derivative(launch, x, g_dx);
}

unary_op! {
    /// The smooth rectifier: `ln(1 + eˣ)`.
    softplus { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| helpers::softplus(launch, x_z);

    /// The gradient of `softplus`: `g·sigmoid(x)`.
    softplus_bp { synonyms: [SoftplusGrad] }
    |launch, g_dx| helpers::softplus_derivative(launch, x, g_dx);
}

unary_op! {
    /// The logarithm of the logistic function: `−ln(1 + e⁻ˣ)`.
    logsigmoid { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| helpers::log_sigmoid(launch, x_z);

    /// The gradient of `logsigmoid`: `g·sigmoid(−x)`.
    logsigmoid_bp {}
    |launch, g_dx| helpers::log_sigmoid_derivative(launch, x, g_dx);
}
