//! Activations that are `x` times a gate, which rises from 0 to 1.

use nd4rs_declarable::{choice, configurable_op};
use nd4rs_helpers as helpers;

use super::activation;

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

configurable_op! {
    /// The Gaussian error linear unit: `x` times the standard normal distribution function.
    ///
    /// `form` picks that gate or an approximation of it:
    ///
    /// - `erf` (0): `(1 + erf(x/√2))/2`;
    /// - `tanh` (1): `(1 + tanh(√(2/π)·(x + 0.044715x³)))/2`;
    /// - `sigmoid` (2): `sigmoid(1.702x)`, as in libnd4j.
    gelu {
        inputs: [x: ANY], outputs: [z: float_of(x)], i_args: [form: GeluForm = GeluForm::Erf],
        in_place: [x -> z as x_z], gradient: gelu_bp,
    }
    |launch| match form {
        GeluForm::Erf => helpers::gelu(launch, x_z),
        GeluForm::Tanh => helpers::tanh_gelu(launch, x_z),
        GeluForm::Sigmoid => helpers::sigmoid_gelu(launch, x_z),
    }
}

configurable_op! {
    /// The gradient of `gelu`: `g` times its derivative, in the same `form`.
    gelu_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)], i_args: [form: GeluForm = GeluForm::Erf],
        in_place: [g -> dx as g_dx],
    }
    |launch| match form {
        GeluForm::Erf => helpers::gelu_derivative(launch, x, g_dx),
        GeluForm::Tanh => helpers::tanh_gelu_derivative(launch, x, g_dx),
        GeluForm::Sigmoid => helpers::sigmoid_gelu_derivative(launch, x, g_dx),
    }
}

activation! {
    /// The sigmoid linear unit, also known as SiLU: `x·sigmoid(x)`.
    swish -> float_of = swish;
    /// The gradient of `swish`: `g·sigmoid(x)·(1 + x·sigmoid(−x))`.
    swish_bp = swish_derivative;
}

activation! {
    /// `x·tanh(softplus(x))`.
    mish -> float_of = mish;
    /// The gradient of `mish`: `g` times its derivative.
    mish_bp = mish_derivative;
}
