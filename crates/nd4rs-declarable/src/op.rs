use std::fmt;

use crate::Result;
use crate::descriptor::{Argument, Gradient, Input, Output};
use crate::expansion::{Inference, Launch};

/// A declared op: what it takes and gives, and the means to call it.
///
/// Get one from [`op`](crate::op()), or use the static that its declaration makes. It prints as its
/// signature: `lrelu(x, alpha = 0.01) -> z`.
pub struct Op {
    pub(crate) name: &'static str,
    pub(crate) module: &'static str,
    pub(crate) doc: &'static str,
    pub(crate) synonyms: &'static [&'static str],
    pub(crate) inputs: &'static [Input],
    pub(crate) outputs: &'static [Output],
    pub(crate) arguments: &'static [Argument],
    /// Indices of an input and an output.
    pub(crate) in_place: &'static [(usize, usize)],
    pub(crate) gradient: Option<Gradient>,
    pub(crate) tally: Tally,
    /// Reads the arguments, and reports the spec of each output.
    pub(crate) infer: fn(&mut Inference) -> Result,
    pub(crate) body: fn(Launch) -> Result,
}

/// What a declaration adds up to, worked out at compile time so that a call need not.
#[derive(Clone, Copy)]
pub(crate) struct Tally {
    /// The inputs of each `Arity`.
    pub(crate) inputs: [usize; 3],
    /// The fixed positions of each `ArgumentKind`.
    pub(crate) positions: [usize; 4],
    /// The lists of each `ArgumentKind`.
    pub(crate) lists: [usize; 4],
    /// Whether an argument is a `Scalar`.
    pub(crate) takes_any_number: bool,
}

impl Op {
    /// The name.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The other names that find it.
    pub fn synonyms(&self) -> &'static [&'static str] {
        self.synonyms
    }

    /// The top-level module that declares it, or the crate if it is declared at the root.
    pub fn family(&self) -> &'static str {
        self.module.split("::").take(2).last().unwrap_or(self.module)
    }

    /// The declaration's doc comment, in Markdown. Its first paragraph is a summary.
    pub fn doc(&self) -> String {
        let lines = self.doc.lines().map(|line| line.strip_prefix(' ').unwrap_or(line));
        lines.collect::<Vec<_>>().join("\n")
    }

    /// The inputs, in order.
    pub fn inputs(&self) -> &'static [Input] {
        self.inputs
    }

    /// The outputs, in order.
    pub fn outputs(&self) -> &'static [Output] {
        self.outputs
    }

    /// The T, I, B and D arguments, in that order.
    pub fn arguments(&self) -> &'static [Argument] {
        self.arguments
    }

    /// The pairs of an input and the output that can overwrite it, as indices into
    /// [`inputs`](Self::inputs) and [`outputs`](Self::outputs).
    pub fn in_place(&self) -> &'static [(usize, usize)] {
        self.in_place
    }

    /// How to compute the gradient, if the op has one.
    pub fn gradient(&self) -> Option<&Gradient> {
        self.gradient.as_ref()
    }

    /// The path of the declaring module.
    #[doc(hidden)]
    pub fn module(&self) -> &'static str {
        self.module
    }

    /// The output that overwrites declared input `input` in place.
    #[inline]
    pub(crate) fn output_over(&self, input: usize) -> Option<usize> {
        self.in_place.iter().find(|pair| pair.0 == input).map(|pair| pair.1)
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_argument =
            |input: &&Input| self.arguments.iter().any(|argument| argument.name() == input.name());
        let inputs =
            self.inputs.iter().filter(|input| !is_argument(input)).map(ToString::to_string);
        let parameters: Vec<_> =
            inputs.chain(self.arguments.iter().map(ToString::to_string)).collect();
        let outputs: Vec<_> = self.outputs.iter().map(ToString::to_string).collect();
        write!(f, "{}({}) -> {}", self.name, parameters.join(", "), outputs.join(", "))
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Op").field(&self.name).finish()
    }
}
