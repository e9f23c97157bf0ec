//! What a body is given.
//!
//! A macro cannot tell whether a name is in an in-place pair. So every operand is first bound to a
//! slot, each pair then takes its two slots and leaves [`Paired`] under their names, and `bind`
//! finally turns whatever a name holds into what the body sees.

use std::marker::PhantomData;

use nd4rs_array::{ArrayError, InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::{Binding, One, Optional, Variadic};
use crate::args::ArgReader;
use crate::counts::Counts;
use crate::descriptor::Arity;
use crate::{Args, Error, Op, Result};

/// The state of one call's body.
#[derive(Debug)]
pub struct Launch<'a, 'i, 'o> {
    /// The context.
    pub context: &'a LaunchContext,
    /// The arguments.
    pub args: ArgReader<'a>,
    op: &'static Op,
    /// In place, the paired inputs are not among these.
    inputs: &'a [View<'i>],
    outputs: &'a mut [ViewMut<'o>],
    counts: Counts,
    in_place: bool,
    inputs_bound: usize,
    /// A bit for each declared output that is still to come, set if the body does not get it.
    absent_outputs: u64,
}

impl<'a, 'i, 'o> Launch<'a, 'i, 'o> {
    #[inline]
    pub(crate) fn new(
        op: &'static Op,
        context: &'a LaunchContext,
        inputs: &'a [View<'i>],
        args: &'a Args,
        outputs: &'a mut [ViewMut<'o>],
        counts: Counts,
        in_place: bool,
    ) -> Self {
        Launch {
            context,
            args: ArgReader::new(op, context, args),
            op,
            inputs,
            outputs,
            counts,
            in_place,
            inputs_bound: 0,
            absent_outputs: 0,
        }
    }

    #[inline]
    pub(crate) fn without_outputs(self, absent_outputs: u64) -> Self {
        Launch { absent_outputs, ..self }
    }

    /// The next declared input.
    #[inline]
    pub fn input<B: Binding>(&mut self) -> InputSlot<'a, 'i, B> {
        InputSlot(self.take_inputs(B::ARITY), PhantomData)
    }

    /// The next declared output.
    #[inline]
    pub fn output<B: Binding>(&mut self) -> OutputSlot<'a, 'o, B> {
        OutputSlot(self.take_outputs(B::ARITY), PhantomData)
    }

    #[inline]
    fn take_inputs(&mut self, arity: Arity) -> &'a [View<'i>] {
        let is_overwritten = self.in_place && self.op.output_over(self.inputs_bound).is_some();
        let count = if is_overwritten { 0 } else { self.counts.next(arity) };
        let (views, rest) = self.inputs.split_at(count);
        (self.inputs, self.inputs_bound) = (rest, self.inputs_bound + 1);
        views
    }

    #[inline]
    fn take_outputs(&mut self, arity: Arity) -> &'a mut [ViewMut<'o>] {
        let all = std::mem::take(&mut self.outputs);
        let count = match arity {
            _ if self.absent_outputs & 1 == 1 => 0,
            Arity::Variadic => all.len(),
            _ => all.len().min(1),
        };
        let (views, rest) = all.split_at_mut(count);
        (self.outputs, self.absent_outputs) = (rest, self.absent_outputs >> 1);
        views
    }
}

/// The arrays of a declared input. There are none if an output overwrites it.
#[derive(Debug)]
pub struct InputSlot<'a, 'i, B>(&'a [View<'i>], PhantomData<B>);

/// The arrays of a declared output.
#[derive(Debug)]
pub struct OutputSlot<'a, 'o, B>(&'a mut [ViewMut<'o>], PhantomData<B>);

/// Stands for an operand of an in-place pair. A body reaches it through the name of the pair.
#[derive(Debug)]
pub struct Paired;

impl<'a, 'i, B: Binding> InputSlot<'a, 'i, B> {
    /// What the body sees.
    #[inline]
    pub fn bind(self) -> B::Views<'a, 'i> {
        B::views(self.0)
    }
}

impl<'a, 'o, B: Binding> OutputSlot<'a, 'o, B> {
    /// What the body sees.
    #[inline]
    pub fn bind(self) -> B::ViewsMut<'a, 'o> {
        B::views_mut(self.0)
    }

    /// The slot of a skippable output.
    #[inline]
    pub fn optional(self) -> OutputSlot<'a, 'o, Optional> {
        const { assert!(!matches!(B::ARITY, Arity::Variadic), "a variadic output is not skippable") };
        OutputSlot(self.0, PhantomData)
    }
}

impl Paired {
    /// What the body sees.
    #[inline]
    pub fn bind(self) -> Paired {
        self
    }
}

impl<'a> InputSlot<'a, '_, One> {
    /// The pair.
    #[inline]
    pub fn pair(self, output: OutputSlot<'a, '_, One>) -> InOut<'a> {
        pair(self.0.first(), &mut output.0[0])
    }
}

impl<'a, 'i> InputSlot<'a, 'i, Variadic> {
    /// The pairs.
    pub fn pair<'o>(
        self,
        outputs: OutputSlot<'a, 'o, Variadic>,
    ) -> impl ExactSizeIterator<Item = InOut<'a>> + use<'a, 'i, 'o> {
        outputs.0.iter_mut().enumerate().map(move |(index, output)| pair(self.0.get(index), output))
    }
}

#[inline]
fn pair<'a>(input: Option<&'a View>, output: &'a mut ViewMut) -> InOut<'a> {
    match input {
        Some(input) => InOut::new(input, output),
        None => InOut::in_place(output),
    }
}

/// What a body ends with: a helper's result, an op's, or `Ok(())`.
///
/// The inherent method is tried first, which gives a bare `Ok(())` its error type.
#[derive(Debug)]
pub struct Outcome<E>(pub std::result::Result<(), E>);

impl Outcome<Error> {
    /// The result as it is.
    #[inline]
    pub fn into_result(self) -> Result {
        self.0
    }
}

/// See [`Outcome`].
pub trait OtherOutcome {
    /// The result with its error converted.
    fn into_result(self) -> Result;
}

impl OtherOutcome for Outcome<ArrayError> {
    #[inline]
    fn into_result(self) -> Result {
        Ok(self.0?)
    }
}
