//! Activations that are `x` times a gate, which rises from 0 to 1.

use nd4rs_declarable::choice;
use nd4rs_helpers as helpers;

choice! {
    /// The gate of `gelu`.
    #[non_exhaustive]
    pub enum GeluForm {
        /// The exact `(1 + erf(x/√2))/2`.
        Erf = 0,
        /// `(1 + tanh(√(2/π)·(x + 0.044715x³)))/2`.
        Tanh = 1,
        /// `sigmoid(1.702x)`, as in libnd4j.
        Sigmoid = 2,
    }
}

unary_op! {
    /// The Gaussian error linear unit: `x` times the standard normal distribution function.
    ///
    /// `form` picks that gate or an approximation of it:
    ///
    /// - `erf` (0): `(1 + erf(x/√2))/2`;
    /// - `tanh` (1): `(1 + tanh(√(2/π)·(x + 0.044715x³)))/2`;
    /// - `sigmoid` (2): `sigmoid(1.702x)`, as in libnd4j.
    gelu { inputs: [x: ANY], outputs: [z: float_of(x)], i_args: [form: GeluForm = GeluForm::Erf] }
    |launch, x_z| match form {
        GeluForm::Erf => helpers::gelu(launch, x_z),
        GeluForm::Tanh => helpers::tanh_gelu(launch, x_z),
        GeluForm::Sigmoid => helpers::sigmoid_gelu(launch, x_z),
    };

    /// The gradient of `gelu`: `g` times its derivative, in the same `form`.
    gelu_bp { i_args: [form: GeluForm = GeluForm::Erf] }
    |launch, g_dx| match form {
        GeluForm::Erf => helpers::gelu_derivative(launch, x, g_dx),
        GeluForm::Tanh => helpers::tanh_gelu_derivative(launch, x, g_dx),
        GeluForm::Sigmoid => helpers::sigmoid_gelu_derivative(launch, x, g_dx),
    };
}

unary_op! {
    /// The sigmoid linear unit, also known as SiLU: `x·sigmoid(x)`.
    #[doc(alias("silu"))]
    swish { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| helpers::swish(launch, x_z);

    /// The gradient of `swish`: `g·sigmoid(x)·(1 + x·sigmoid(−x))`.
    swish_bp {}
    |launch, g_dx| helpers::swish_derivative(launch, x, g_dx);
}

unary_op! {
    /// `x·tanh(softplus(x))`.
    mish { inputs: [x: ANY], outputs: [z: float_of(x)] }
    |launch, x_z| helpers::mish(launch, x_z);

    /// The gradient of `mish`: `g` times its derivative.
    mish_bp {}
    |launch, g_dx| helpers::mish_derivative(launch, x, g_dx);
}
