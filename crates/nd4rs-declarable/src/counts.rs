//! Which of a call's arrays stand for which of an op's declared operands.

use crate::descriptor::Arity;
use crate::error::Counted;
use crate::{Args, Error, Op, Result};

/// How a call's arrays are dealt out to the declared inputs and outputs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Counts {
    /// A bit for each optional input that is still to come, set if it is given.
    optional_inputs: u64,
    per_variadic: usize,
    /// A bit for each declared output that the call leaves out.
    pub(crate) omitted_outputs: u64,
    /// A bit for each that the body does not get: the call has none, or skips it.
    pub(crate) absent_outputs: u64,
}

impl Counts {
    /// For a call with `found` inputs.
    #[inline]
    pub(crate) fn new(op: &Op, found: usize, args: &Args) -> Result<Counts> {
        let [one, optional, variadic] = op.tally.inputs;
        let (optional_inputs, per_variadic) = match found.checked_sub(one) {
            Some(rest) if variadic == 0 && rest <= optional => ((1 << rest) - 1, 0),
            Some(rest @ 1..) if rest.is_multiple_of(variadic) => (0, rest / variadic),
            _ => return Err(wrong_count(op, found)),
        };
        let counts =
            Counts { optional_inputs, per_variadic, omitted_outputs: 0, absent_outputs: 0 };
        if args.omitted().is_empty() { Ok(counts) } else { counts.without(op, found, args) }
    }

    #[cold]
    fn without(mut self, op: &Op, found: usize, args: &Args) -> Result<Counts> {
        let optional = || op.inputs().iter().filter(|input| input.arity == Arity::Optional);
        let mut omitted_inputs = 0_u64;
        for name in args.omitted() {
            if let Some(index) = optional().position(|input| input.name == name) {
                omitted_inputs |= 1 << index;
            } else if let Some(index) = op.outputs().iter().position(|output| output.name == name) {
                self.omitted_outputs |= 1 << index;
            } else {
                let outputs = op.outputs().iter().map(|output| output.name);
                let names: Vec<_> = optional().map(|input| input.name).chain(outputs).collect();
                let reason =
                    format!("cannot do without `{name}`, only without {}", names.join(", "));
                return Err(Error::InvalidArgument { op: op.name(), reason });
            }
        }
        let given = self.optional_inputs.count_ones() as usize;
        let places = (0..optional().count()).filter(|index| omitted_inputs >> index & 1 == 0);
        if let missing @ 1.. = given.saturating_sub(places.clone().count()) {
            let most = Counted(found - missing, "input");
            let expected = format!("at most {most} without {}", args.omitted().join(", "));
            return Err(Error::InputCount { op: op.name(), expected, found });
        }
        self.optional_inputs = places.take(given).fold(0, |bits, index| bits | 1 << index);
        Ok(self)
    }

    /// The number of arrays that the next declared input gets.
    #[inline]
    pub(crate) fn next(&mut self, arity: Arity) -> usize {
        match arity {
            Arity::One => 1,
            Arity::Variadic => self.per_variadic,
            Arity::Optional => {
                let is_given = self.optional_inputs & 1;
                self.optional_inputs >>= 1;
                is_given as usize
            }
        }
    }

    /// Whether the call leaves out declared output `output`.
    #[inline]
    pub(crate) fn omits(&self, output: usize) -> bool {
        self.omitted_outputs >> output & 1 == 1
    }
}

#[cold]
fn wrong_count(op: &Op, found: usize) -> Error {
    let count = match op.tally.inputs {
        [one, 0, 0] => Counted(one, "input").to_string(),
        [one, optional, 0] => format!("{one} to {} inputs", one + optional),
        [one, _, 1] => format!("at least {}", Counted(one + 1, "input")),
        [one, _, lists] => format!("{}, {} or so on inputs", one + lists, one + 2 * lists),
    };
    let names: Vec<_> = op.inputs().iter().map(ToString::to_string).collect();
    let expected = if names.is_empty() { count } else { format!("{count} ({})", names.join(", ")) };
    Error::InputCount { op: op.name(), expected, found }
}
