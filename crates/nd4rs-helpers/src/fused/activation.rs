//! The activations that a layer can end with. Each runs the loop of the helper of its name.

use nd4rs_array::{ArrayError, View};
use nd4rs_loops::{self as loops, PostOps, UnaryFormula};

use crate::Result;
use crate::activations::{
    HardSigmoid, HardSwish, gelu_formula, leaky_relu_formula, sigmoid_formula, swish_formula,
    tanh_formula, tanh_gelu_formula,
};

/// The last step of a fused layer.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each has the name of its helper")]
pub enum Activation {
    /// Either bound may be infinite, so this is also the identity and the ReLU.
    Clip {
        min: f64,
        max: f64,
    },
    LeakyRelu {
        alpha: f64,
    },
    HardSigmoid(HardSigmoid),
    HardSwish(HardSwish),
    Gelu,
    TanhGelu,
    Swish,
    Sigmoid,
    Tanh,
}

impl Activation {
    pub(crate) fn check(self) -> Result {
        match self {
            Activation::Clip { min, max } if min > max => Err(ArrayError::Value(format!(
                "alpha must not be above beta in a clip, but they are {min:?} and {max:?}"
            ))),
            Activation::HardSigmoid(gate) | Activation::HardSwish(HardSwish(gate)) => gate.check(),
            _ => Ok(()),
        }
    }

    /// Lends `run` this activation after that residual, as the loops take them.
    pub(crate) fn after(
        self,
        residual: Option<&View>,
        run: &mut dyn FnMut(PostOps) -> Result,
    ) -> Result {
        let formula: &dyn UnaryFormula = match self {
            Activation::Clip { min, max } => {
                return run(PostOps {
                    residual,
                    activation: loops::Activation::Clamp { min, max },
                });
            }
            Activation::LeakyRelu { alpha } => &leaky_relu_formula(alpha),
            Activation::HardSigmoid(line) => &line.formula(),
            Activation::HardSwish(gated) => &gated.formula(),
            Activation::Gelu => &gelu_formula(),
            Activation::TanhGelu => &tanh_gelu_formula(),
            Activation::Swish => &swish_formula(),
            Activation::Sigmoid => &sigmoid_formula(),
            Activation::Tanh => &tanh_formula(),
        };
        run(PostOps { residual, activation: loops::Activation::Formula(formula) })
    }
}
