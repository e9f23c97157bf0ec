use std::fmt;

use crate::descriptor::{Argument, Gradient, Input, Output};
use crate::expansion::Declaration;

/// A declared op: what it takes and gives, and the means to call it.
///
/// Get one from [`op`](crate::op()), or use the static that its declaration makes. It prints as its
/// signature: `lrelu(x, alpha = 0.01) -> z`.
pub struct Op {
    pub(crate) declared: Declaration,
    pub(crate) tally: Tally,
}

/// What a declaration adds up to, worked out at compile time so that a call need not.
#[derive(Clone, Copy)]
pub(crate) struct Tally {
    /// The inputs of each `Arity`.
    pub(crate) inputs: [usize; 3],
    /// The fixed positions of each `ArgumentKind`.
    pub(crate) positions: [usize; 4],
    /// The equal parts that the other positions of each `ArgumentKind` must fall into.
    pub(crate) lists: [usize; 4],
    /// Whether an argument is a `Scalar`.
    pub(crate) takes_any_number: bool,
}

impl Op {
    /// The name.
    pub const fn name(&self) -> &'static str {
        self.declared.name
    }

    /// The other names that find it.
    pub fn synonyms(&self) -> &'static [&'static str] {
        self.declared.synonyms
    }

    /// What NumPy, PyTorch and ONNX call it. These names lead a search to it, but do not call it:
    /// the arguments may differ.
    pub fn aliases(&self) -> &'static [&'static str] {
        self.declared.aliases
    }

    /// The top-level module that declares it, or the crate if it is declared at the root.
    pub fn family(&self) -> &'static str {
        self.module().split("::").take(2).last().unwrap_or(self.module())
    }

    /// The declaration's doc comment, in Markdown. Its first paragraph is a summary.
    pub fn doc(&self) -> String {
        let lines = self.declared.doc.lines().map(|line| line.strip_prefix(' ').unwrap_or(line));
        lines.collect::<Vec<_>>().join("\n")
    }

    /// The inputs, in order.
    #[inline]
    pub fn inputs(&self) -> &'static [Input] {
        self.declared.inputs
    }

    /// The outputs, in order.
    #[inline]
    pub fn outputs(&self) -> &'static [Output] {
        self.declared.outputs
    }

    /// The T, I, B and D arguments, in that order.
    #[inline]
    pub fn arguments(&self) -> &'static [Argument] {
        self.declared.arguments
    }

    /// The pairs of an input and the output that can overwrite it, as indices into
    /// [`inputs`](Self::inputs) and [`outputs`](Self::outputs).
    #[inline]
    pub fn in_place(&self) -> &'static [(usize, usize)] {
        self.declared.in_place
    }

    /// Whether each value of its output comes from the inputs' values at that place alone.
    pub fn is_elementwise(&self) -> bool {
        self.declared.is_elementwise
    }

    /// The input that the output can be a [view](Self::view) of.
    pub fn viewed_input(&self) -> Option<usize> {
        self.declared.view.map(|(input, _)| input)
    }

    /// The outputs that cost no work where a call [leaves them out](crate::Args::without).
    pub fn skippable_outputs(&self) -> &'static [usize] {
        self.declared.skippable
    }

    /// The inputs whose type and shape are read, and never their values.
    pub fn shape_only_inputs(&self) -> &'static [usize] {
        self.declared.shape_only
    }

    /// The inputs that can be weights packed ahead.
    pub fn packed_inputs(&self) -> &'static [usize] {
        self.declared.packed
    }

    /// For an op that draws random values, the argument that seeds them.
    pub fn seed(&self) -> Option<&'static Argument> {
        self.declared.seed.map(|index| &self.arguments()[index])
    }

    /// How to compute the gradient, if the op has one.
    pub fn gradient(&self) -> Option<&Gradient> {
        self.declared.gradient.as_ref()
    }

    /// The inputs whose gradient is 0, as that of `floor` is.
    pub fn zero_gradient_inputs(&self) -> &'static [usize] {
        self.declared.zero_gradient
    }

    /// Why it has no gradient, if it says. An op that is another's gradient need not.
    pub fn why_no_gradient(&self) -> Option<&'static str> {
        let has_this_gradient =
            |op: &Op| op.gradient().is_some_and(|gradient| gradient.name == self.name());
        let is_gradient = || self.gradient().is_none() && crate::all_ops().any(has_this_gradient);
        self.declared.no_gradient.or_else(|| is_gradient().then_some("it is a gradient itself"))
    }

    /// The path of the declaring module.
    #[doc(hidden)]
    pub fn module(&self) -> &'static str {
        self.declared.module
    }

    /// The output that overwrites declared input `input` in place.
    #[inline]
    pub(crate) fn output_over(&self, input: usize) -> Option<usize> {
        self.in_place().iter().find(|pair| pair.0 == input).map(|pair| pair.1)
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_argument = |input: &&Input| {
            self.arguments().iter().any(|argument| argument.name() == input.name())
        };
        let inputs =
            self.inputs().iter().filter(|input| !is_argument(input)).map(ToString::to_string);
        let parameters: Vec<_> =
            inputs.chain(self.arguments().iter().map(ToString::to_string)).collect();
        let outputs: Vec<_> = self.outputs().iter().map(ToString::to_string).collect();
        write!(f, "{}({}) -> {}", self.name(), parameters.join(", "), outputs.join(", "))
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Op").field(&self.name()).finish()
    }
}
