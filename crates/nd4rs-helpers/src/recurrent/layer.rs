//! A layer's settings, its checks, and the layouts of its sequences.

use nd4rs_array::{ArrayError, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;

use super::call::{Call, Purpose};
use super::cells::Cell;
use super::operands::{Operands, States};
use crate::Result;
use crate::views::AnyView;

/// A cell that runs over sequences.
///
/// Padding gives zeros, and takes no part in anything else.
#[derive(Clone, Copy, Debug)]
pub struct Layer {
    /// What it does in a step.
    pub cell: Cell,
    /// The layout of its inputs and outputs.
    pub format: Format,
    /// The order of its steps.
    pub direction: Direction,
    /// Whether an example of length 0 ends in its initial state, and not in one of zeros.
    pub keeps_initial: bool,
}

/// The axes of a sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// `[time, batch, features]`.
    TimeMajor,
    /// `[batch, time, features]`.
    BatchMajor,
    /// `[batch, features, time]`.
    TimeLast,
    /// One step: `[batch, features]`, or `[features]`.
    Step,
}

/// The order of the steps, and for two directions how their outputs are joined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the first step.
    Forward,
    /// From the last step of each example.
    Reverse,
    /// From the last step, with the padding before each example.
    ReversePaddedFirst,
    /// Both, added.
    Sum,
    /// Both, side by side as features.
    Concat,
    /// Both, as `[time, 2, batch, features]`.
    Stack,
}

impl Direction {
    pub(super) fn count(self) -> usize {
        if matches!(self, Direction::Sum | Direction::Concat | Direction::Stack) { 2 } else { 1 }
    }
}

impl Format {
    /// Which axes are the time, the batch and the features.
    fn axes(self) -> [usize; 3] {
        match self {
            Format::TimeMajor | Format::Step => [0, 1, 2],
            Format::BatchMajor => [1, 0, 2],
            Format::TimeLast => [2, 0, 1],
        }
    }

    /// The steps, the batch and the features of `x`.
    pub(super) fn lengths(self, x: SpecRef) -> Result<[usize; 3]> {
        let lengths = match (self, x.shape()) {
            (Format::Step, &[features]) => Some([1, 1, features]),
            (Format::Step, &[batch, features]) => Some([1, batch, features]),
            (Format::Step, _) => None,
            (_, shape) => (shape.len() == 3).then(|| self.axes().map(|axis| shape[axis])),
        };
        let expected = match self {
            Format::TimeMajor => "[time, batch, features]",
            Format::BatchMajor => "[batch, time, features]",
            Format::TimeLast => "[batch, features, time]",
            Format::Step => "[batch, features] or [features]",
        };
        lengths.ok_or_else(|| ArrayError::Shape(format!("x must be {expected}, but is {x}")))
    }

    /// A sequence as `[time, batch, features]`.
    #[inline(never)]
    pub(super) fn time_major<V: AnyView>(self, sequence: V) -> Result<V> {
        match *sequence.lengths() {
            [features] => sequence.reshaped(&[1, 1, features]),
            [batch, features] => sequence.reshaped(&[1, batch, features]),
            _ => sequence.permuted(&self.axes()),
        }
    }
}

/// The sizes of a call whose operands fit together.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    format: Format,
    direction: Direction,
    /// Whether `x` has a batch axis.
    is_batched: bool,
    pub(super) steps: usize,
    pub(super) batch: usize,
    pub(super) inputs: usize,
    pub(super) units: usize,
    pub(super) outputs: usize,
}

impl Sizes {
    /// The shape of the outputs of all steps.
    pub fn h(&self) -> Shape {
        self.sequence(self.outputs)
    }

    /// The shape of the cell states of all steps.
    pub fn c(&self) -> Shape {
        self.sequence(self.units)
    }

    /// The shape of an initial or a last output.
    pub fn h_last(&self) -> Shape {
        self.state(self.outputs)
    }

    /// Refuses upstream gradients that are not shaped like the results.
    pub fn require_upstream(&self, upstream: States<SpecRef>) -> Result {
        require_if_given("g", upstream.h, &self.h())?;
        require_if_given("g_c", upstream.c, &self.c())?;
        require_if_given("g_h_last", upstream.h_last, &self.h_last())?;
        require_if_given("g_c_last", upstream.c_last, &self.state(self.units))
    }

    pub(super) fn sequence(&self, features: usize) -> Shape {
        let features = match self.direction {
            _ if self.format == Format::Step => return self.state(features),
            Direction::Stack => return Shape::from([self.steps, 2, self.batch, features]),
            Direction::Concat => features.saturating_mul(2),
            _ => features,
        };
        let mut shape = [0; 3];
        for (axis, len) in self.format.axes().into_iter().zip([self.steps, self.batch, features]) {
            shape[axis] = len;
        }
        Shape::from(shape)
    }

    fn state(&self, features: usize) -> Shape {
        self.for_each_direction(&[self.batch, features][usize::from(!self.is_batched)..])
    }

    fn for_each_direction(&self, shape: &[usize]) -> Shape {
        let directions = (self.direction.count() == 2).then_some(2);
        directions.into_iter().chain(shape.iter().copied()).collect()
    }

    /// The part of a sequence of results that is one direction's, as `[time, batch, features]`.
    #[inline(never)]
    pub(super) fn steps_of<V: AnyView>(&self, sequence: V, side: usize) -> Result<V> {
        if self.direction == Direction::Stack {
            return sequence.indexed(1, side);
        }
        let steps = self.format.time_major(sequence)?;
        let half = steps.lengths()[2] / 2;
        match self.direction {
            Direction::Concat => steps.sliced(2, side * half..(side + 1) * half),
            _ => Ok(steps),
        }
    }

    /// The part of a parameter or a state that is one direction's.
    #[inline(never)]
    pub(super) fn part_of<V: AnyView>(&self, operand: V, side: usize) -> Result<V> {
        if self.direction.count() == 2 { operand.indexed(0, side) } else { Ok(operand) }
    }

    /// [`part_of`](Self::part_of) a state, as `[batch, features]`.
    pub(super) fn state_of<V: AnyView>(&self, state: V, side: usize) -> Result<V> {
        let state = self.part_of(state, side)?;
        match *state.lengths() {
            [features] => state.reshaped(&[1, features]),
            _ => Ok(state),
        }
    }
}

impl Layer {
    /// One that runs forward.
    pub const fn new(cell: Cell, format: Format) -> Layer {
        Layer { cell, format, direction: Direction::Forward, keeps_initial: false }
    }

    /// Checks the shapes of the operands. `wx` gives the number of units.
    pub fn sizes(&self, operands: &Operands<SpecRef>) -> Result<Sizes> {
        let &Layer { cell, format, direction, .. } = self;
        let (Operands { x, wx, wr, .. }, gates) = (*operands, cell.gate_count());
        let [steps, batch, inputs] = format.lengths(x)?;
        let columns = |w: SpecRef| w.shape().last().copied().unwrap_or(0);
        require_shape!(
            columns(wx).is_multiple_of(gates),
            "wx must have the same number of columns for each of {gates} gates, but is {wx}"
        );
        let units = columns(wx) / gates;
        let outputs = operands.projection.map_or(units, columns);
        let is_batched = x.rank() > 1;
        let sizes = Sizes { format, direction, is_batched, steps, batch, inputs, units, outputs };

        let require = |name, operand, shape: &[usize]| match operand {
            Some(operand) => {
                SpecRef::require_shape(operand, name, &sizes.for_each_direction(shape))
            }
            None => Ok(()),
        };
        require("wx", Some(wx), &[inputs, gates * units])?;
        require("projection", operands.projection, &[units, outputs])?;
        require("wr", Some(wr), &[outputs, gates * units])?;
        require("b", operands.b, &[gates * units])?;
        require("peepholes", operands.peepholes, &[units.saturating_mul(3)])?;
        require("recurrent_bias", operands.recurrent_bias, &[units])?;
        require_if_given("lengths", operands.lengths, &[batch])?;
        require_if_given("h0", operands.h0, &sizes.state(outputs))?;
        require_if_given("c0", operands.c0, &sizes.state(units))?;
        Ok(sizes)
    }

    /// Writes the results that are wanted, which have the shapes that [`Sizes`] gives.
    pub fn forward(
        &self,
        launch: &LaunchContext,
        operands: Operands<&View>,
        results: States<&mut ViewMut>,
    ) -> Result {
        Call::new(launch, self, operands, Purpose::Results)?.write(results)
    }
}

pub(super) fn require_if_given(name: &str, operand: Option<SpecRef>, shape: &[usize]) -> Result {
    operand.map_or(Ok(()), |operand| operand.require_shape(name, shape))
}
