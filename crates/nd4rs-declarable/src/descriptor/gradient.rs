use crate::{Op, Result};

/// How to call the gradient of an op. It takes the forward op's arguments.
///
/// Where it takes no [upstream gradient](GradientInput::Upstream) for an output, as that of a loss
/// does not, it is the gradient of that output's sum.
#[derive(Clone, Copy, Debug)]
pub struct Gradient {
    pub(crate) name: &'static str,
    pub(crate) inputs: &'static [GradientInput],
    pub(crate) with_respect_to: &'static [usize],
}

/// What to pass as one input of a gradient op. Indices are into the forward op's declared inputs
/// and outputs, so each stands for as many arrays as the forward call had there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GradientInput {
    /// A forward input.
    Input(usize),
    /// A forward output.
    Output(usize),
    /// The upstream gradient of a forward output.
    Upstream(usize),
}

impl Gradient {
    #[doc(hidden)]
    pub const fn new(
        name: &'static str,
        inputs: &'static [GradientInput],
        with_respect_to: &'static [usize],
    ) -> Gradient {
        Gradient { name, inputs, with_respect_to }
    }

    /// The name of the gradient op.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Looks the gradient op up.
    pub fn op(&self) -> Result<&'static Op> {
        crate::op(self.name)
    }

    /// The inputs of the gradient op, in order.
    pub fn inputs(&self) -> &'static [GradientInput] {
        self.inputs
    }

    /// For each output of the gradient op, the forward input that it differentiates.
    pub fn with_respect_to(&self) -> &'static [usize] {
        self.with_respect_to
    }
}
