//! The parts of a declaration that are worked out, and checked, at compile time.

use nd4rs_array::{SpecRef, View};

use super::{Inference, Launch};
use crate::descriptor::{Argument, ArgumentKind, Arity, Gradient, GradientInput, Input, Output};
use crate::op::Tally;
use crate::{Op, Result};

/// Where else an argument can be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alternative {
    /// Nowhere.
    None,
    /// In the optional input with this index.
    Input(usize),
    /// As the argument of this other kind after the declared ones.
    Kind(ArgumentKind),
}

/// Makes the one output, whose spec it is given, as a view of an input.
type ViewFunction = for<'i> fn(Launch<'_, 'i, '_>, SpecRef) -> Result<View<'i>>;

/// What a declaration says. Numbers are indices into the inputs, the outputs or the arguments.
#[derive(Debug)]
#[allow(missing_docs, reason = "`Op` documents them")]
pub struct Declaration {
    pub name: &'static str,
    pub module: &'static str,
    pub doc: &'static str,
    pub synonyms: &'static [&'static str],
    pub aliases: &'static [&'static str],
    pub inputs: &'static [Input],
    pub outputs: &'static [Output],
    pub arguments: &'static [Argument],
    pub in_place: &'static [(usize, usize)],
    pub is_elementwise: bool,
    pub view: Option<(usize, ViewFunction)>,
    pub skippable: &'static [usize],
    pub shape_only: &'static [usize],
    pub packed: &'static [usize],
    pub seed: Option<usize>,
    pub zero_gradient: &'static [usize],
    pub gradient: Option<Gradient>,
    pub no_gradient: Option<&'static str>,
    /// Reads the arguments, and reports the spec of each output.
    pub infer: fn(&mut Inference) -> Result,
    pub body: fn(Launch) -> Result,
}

/// `for` is not yet allowed in a `const fn`.
macro_rules! each {
    ($item:pat in $items:expr => $body:block) => {
        let mut rest = $items;
        while let [$item, tail @ ..] = rest {
            rest = tail;
            $body
        }
    };
}

impl Declaration {
    /// The op. A declaration that the framework could not serve does not compile.
    pub const fn build(self) -> Op {
        self.check_outputs();
        assert!(
            self.gradient.is_none() || self.no_gradient.is_none(),
            "an op has a gradient, or a reason for having none"
        );
        Op { tally: self.tally(), declared: self }
    }

    const fn check_outputs(&self) {
        assert!(self.outputs.len() <= 64, "an op declares 64 outputs at most");
        let mut previous = Arity::One;
        each!(output in self.outputs => {
            assert!(
                matches!((previous, output.arity), (Arity::One, _) | (Arity::Optional, Arity::Optional)),
                "optional outputs, or a variadic one, must come last"
            );
            previous = output.arity;
        });

        each!(pair in self.in_place => {
            let arities = (self.inputs[pair.0].arity, self.outputs[pair.1].arity);
            assert!(
                matches!(arities, (Arity::One, Arity::One) | (Arity::Variadic, Arity::Variadic)),
                "an in-place pair is two required operands, or two variadic ones"
            );
        });
    }

    const fn tally(&self) -> Tally {
        let (mut inputs, mut positions, mut lists) = ([0; 3], [0; 4], [0; 4]);
        each!(input in self.inputs => { inputs[input.arity as usize] += 1; });
        assert!(
            matches!(inputs, [_, 0, _] | [_, _, 0]),
            "an op cannot have both optional and variadic inputs"
        );
        assert!(inputs[Arity::Optional as usize] < 64, "an op has fewer than 64 optional inputs");
        let mut takes_any_number = false;
        each!(argument in self.arguments => {
            let kind = argument.kind as usize;
            match argument.width {
                Some(_) if lists[kind] > 0 => panic!("lists must be the last arguments of their kind"),
                Some(width) => positions[kind] += width,
                None if argument.is_counted => lists[kind] = 1,
                None => lists[kind] += 1,
            }
            if let Alternative::Kind(other) = argument.alternative {
                positions[other as usize] += 1;
            }
            if argument.is_any_number {
                takes_any_number = true;
                positions[ArgumentKind::I as usize] += 1;
                positions[ArgumentKind::B as usize] += 1;
            }
            assert!(
                !takes_any_number || matches!(argument.kind, ArgumentKind::T | ArgumentKind::D),
                "a `Scalar` is declared as a T argument, and leaves no place for I or B arguments"
            );
        });
        Tally { inputs, positions, lists, takes_any_number }
    }
}

/// What a gradient op takes unless it is declared: every input, then each output's gradient.
pub const fn default_gradient_inputs<const ALL: usize>(inputs: usize) -> [GradientInput; ALL] {
    let (mut all, mut index) = ([GradientInput::Input(0); ALL], 0);
    while index < ALL {
        all[index] = if index < inputs {
            GradientInput::Input(index)
        } else {
            GradientInput::Upstream(index - inputs)
        };
        index += 1;
    }
    all
}

/// `[0, 1, …]`.
pub const fn indices<const N: usize>() -> [usize; N] {
    let (mut all, mut index) = ([0; N], 0);
    while index < N {
        all[index] = index;
        index += 1;
    }
    all
}

/// Whether `name` is in a list of names that are each followed by a comma. With no list, it is.
pub const fn is_selected(selection: Option<&str>, name: &str) -> bool {
    let Some(selection) = selection else { return true };
    let (name, mut matched, mut length) = (name.as_bytes(), true, 0);
    each!(byte in selection.as_bytes() => {
        if *byte != b',' {
            matched &= length < name.len() && name[length] == *byte;
            length += 1;
        } else if matched && length == name.len() {
            return true;
        } else {
            (matched, length) = (true, 0);
        }
    });
    false
}
