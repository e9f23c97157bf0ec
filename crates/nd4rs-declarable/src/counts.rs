//! Which of a call's inputs stand for which of an op's declared ones.

use crate::descriptor::Arity;
use crate::error::Counted;
use crate::{Args, Error, Op, Result};

/// How a call's arrays are dealt out to the declared inputs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Counts {
    /// A bit for each optional input that is still to come, set if it is given.
    optional_inputs: u64,
    per_variadic: usize,
}

impl Counts {
    /// For a call with `found` inputs.
    #[inline(always)]
    pub(crate) fn new(op: &Op, found: usize, args: &Args) -> Result<Counts> {
        let [one, optional, variadic] = op.tally.inputs;
        let (optional_inputs, per_variadic) = match found.checked_sub(one) {
            Some(rest) if variadic == 0 && rest <= optional && args.omitted().is_empty() => {
                ((1 << rest) - 1, 0)
            }
            Some(rest) if variadic == 0 && rest <= optional => {
                (among_remaining(op, rest, args)?, 0)
            }
            Some(rest @ 1..) if rest.is_multiple_of(variadic) => (0, rest / variadic),
            _ => return Err(wrong_count(op, found)),
        };
        Ok(Counts { optional_inputs, per_variadic })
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
}

/// A bit for each of the first `given` optional inputs that `args` does not leave out.
#[cold]
fn among_remaining(op: &Op, given: usize, args: &Args) -> Result<u64> {
    let optional = op.inputs().iter().filter(|input| input.arity == Arity::Optional);
    let places = optional.enumerate().filter(|(_, input)| !args.omits(input.name));
    let (one, room) = (op.tally.inputs[Arity::One as usize], places.clone().count());
    if given > room {
        let most = Counted(one + room, "input");
        let expected = format!("at most {most} without {}", args.omitted().join(", "));
        return Err(Error::InputCount { op: op.name(), expected, found: one + given });
    }
    Ok(places.take(given).fold(0, |bits, (index, _)| bits | 1 << index))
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
