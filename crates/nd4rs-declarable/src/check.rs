//! The one step that enforces a declaration, from specs and arguments alone.

use std::ops::Range;

use nd4rs_array::{Array, ArrayError, Spec, SpecRef, ViewMut};
use smallvec::SmallVec;

use crate::descriptor::Arity;
use crate::error::Counted;
use crate::expansion::Inference;
use crate::{Args, Error, Op, Result};

pub(crate) type Specs<'a> = SmallVec<[SpecRef<'a>; 8]>;

/// Bounds the work of a call that asks for any number of empty outputs.
const MAX_OUTPUTS: usize = 1 << 20;

/// What output number `at` costs a call that allocates it, beside its values. The first few are free,
/// so that an ordinary call needs just the bytes of its arrays.
pub(crate) fn listing_bytes(at: usize, spec: SpecRef) -> usize {
    const FREE: usize = 8;
    // A list that grows can have room for twice its specs, and holds them once more while it moves.
    const EACH: usize = 3 * size_of::<Spec>() + size_of::<Array>() + 2 * size_of::<ViewMut>();
    if at < FREE { 0 } else { EACH + 4 * size_of_val(spec.shape()) }
}

impl Op {
    #[inline]
    pub(crate) fn check(
        &'static self,
        inputs: &[SpecRef],
        args: &Args,
        target: Target,
    ) -> Result<Counts> {
        let counts = Counts::new(self, inputs.len())?;
        let mut outputs = Outputs { op: self, target, count: 0, listed: 0 };
        self.check_inputs(inputs, counts)
            .and_then(|()| args.check_against(self))
            .and_then(|()| {
                (self.infer)(&mut Inference::new(self, inputs, args, counts, &mut outputs))
            })
            .and_then(|()| outputs.finish())
            .map_err(|error| error.within(self.name))?;
        Ok(counts)
    }

    /// Which of `count` inputs each declared input stands for.
    #[doc(hidden)]
    pub fn input_ranges(&self, count: usize) -> Result<Vec<Range<usize>>> {
        let (mut counts, mut end) = (Counts::new(self, count)?, 0);
        let ranges = self.inputs.iter().map(|input| {
            let start = end;
            end += counts.next(input.arity);
            start..end
        });
        Ok(ranges.collect())
    }

    #[inline]
    fn check_inputs(&self, inputs: &[SpecRef], mut counts: Counts) -> Result {
        let mut inputs = inputs.iter();
        for declared in self.inputs {
            for input in inputs.by_ref().take(counts.next(declared.arity)) {
                input.require_type(declared.name, declared.types)?;
                // A spec, or a view from ndarray, can be past the limits on rank and size.
                input.byte_size()?;
            }
        }
        Ok(())
    }
}

/// How a call's inputs are dealt out to the declared ones.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Counts {
    optional_left: usize,
    per_variadic: usize,
}

impl Counts {
    #[inline]
    pub(crate) fn new(op: &Op, found: usize) -> Result<Counts> {
        let [one, optional, variadic] = op.tally.inputs;
        match found.checked_sub(one) {
            Some(rest) if variadic == 0 && rest <= optional => {
                Ok(Counts { optional_left: rest, per_variadic: 0 })
            }
            Some(rest @ 1..) if rest.is_multiple_of(variadic) => {
                Ok(Counts { optional_left: 0, per_variadic: rest / variadic })
            }
            _ => Err(wrong_count(op, found)),
        }
    }

    /// The number of arrays that the next declared input gets.
    #[inline]
    pub(crate) fn next(&mut self, arity: Arity) -> usize {
        match arity {
            Arity::One => 1,
            Arity::Variadic => self.per_variadic,
            Arity::Optional => {
                let count = self.optional_left.min(1);
                self.optional_left -= count;
                count
            }
        }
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
    let names: Vec<_> = op.inputs.iter().map(ToString::to_string).collect();
    let expected = if names.is_empty() { count } else { format!("{count} ({})", names.join(", ")) };
    Error::InputCount { op: op.name, expected, found }
}

/// What becomes of the specs that a shape function reports.
#[derive(Debug)]
pub(crate) enum Target<'a> {
    /// With the bytes that the list may take.
    Collect(&'a mut SmallVec<[Spec; 3]>, usize),
    Compare(&'a [ViewMut<'a>]),
    InPlace(&'a [ViewMut<'a>]),
    /// `Compare` or `InPlace`, for outputs that the host cannot view.
    Remote {
        given: &'a [SpecRef<'a>],
        in_place: bool,
    },
}

/// Takes the specs of a call's outputs, one by one. Comparing them builds none.
#[derive(Debug)]
pub(crate) struct Outputs<'a> {
    op: &'static Op,
    target: Target<'a>,
    count: usize,
    /// The bytes that the collected specs cost.
    listed: usize,
}

impl Outputs<'_> {
    /// The declared output that the next spec is for, and its place in a variadic one.
    #[inline]
    pub(crate) fn position(&self) -> (usize, Option<usize>) {
        let declared = self.count.min(self.op.outputs.len() - 1);
        let is_variadic = self.op.outputs[declared].arity == Arity::Variadic;
        (declared, is_variadic.then_some(self.count - declared))
    }

    #[inline]
    pub(crate) fn push(&mut self, spec: SpecRef) -> Result {
        if self.count == MAX_OUTPUTS {
            return Err(ArrayError::Value(format!(
                "a call may have {MAX_OUTPUTS} outputs at most"
            ))
            .into());
        }
        let given = match &mut self.target {
            Target::Collect(specs, allowed) => {
                spec.byte_size()?;
                self.listed += listing_bytes(self.count, spec);
                if self.listed > *allowed {
                    return Err(ArrayError::memory_limit(self.listed, *allowed).into());
                }
                specs.push(spec.into());
                None
            }
            Target::Compare(given) | Target::InPlace(given) => {
                given.get(self.count).map(ViewMut::spec)
            }
            Target::Remote { given, .. } => given.get(self.count).copied(),
        };
        if let Some(given) = given
            && !(given.dtype() == spec.dtype() && given.has_shape(spec.shape()))
        {
            return self.refuse(given, spec);
        }
        self.count += 1;
        Ok(())
    }

    #[cold]
    fn refuse(&self, given: SpecRef, needed: SpecRef) -> Result {
        let (declared, _) = self.position();
        let name = self.op.outputs[declared].name;
        if let Target::InPlace(_) | Target::Remote { in_place: true, .. } = self.target
            && let Some(&(input, _)) = self.op.in_place.iter().find(|pair| pair.1 == declared)
        {
            let reason =
                format!("{} is {given} but {name} is {needed}", self.op.inputs[input].name);
            return Err(Error::NotInPlace { op: self.op.name, reason });
        }
        given.require_type(name, needed.dtype())?;
        Ok(given.require_shape(name, needed.shape())?)
    }

    #[inline]
    fn finish(&self) -> Result {
        let found = match self.target {
            Target::Collect(..) => self.count,
            Target::Compare(given) | Target::InPlace(given) => given.len(),
            Target::Remote { given, .. } => given.len(),
        };
        if found == self.count {
            return Ok(());
        }
        Err(Error::OutputCount { op: self.op.name, expected: self.count, found })
    }
}
