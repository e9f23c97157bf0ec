//! A checked call of a layer: from its operands to a tape for each direction, and on to its results.

use nd4rs_array::{DType, InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, work_type};

use super::add;
use super::cells::Cell;
use super::layer::{Direction, Layer, Sizes};
use super::operands::{Operands, States};
use super::record::{C, H, Record};
use super::schedule::Schedule;
use super::tape::Tape;
use crate::Result;
use crate::indices::Indices;
use crate::reshaped::Reshaped;

/// What a call is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Results,
    /// From upstream gradients of this type.
    Gradients(DType),
}

pub(super) struct Call<'a> {
    launch: &'a LaunchContext,
    layer: &'a Layer,
    operands: Operands<&'a View<'a>>,
    purpose: Purpose,
    pub(super) sizes: Sizes,
    pub(super) dtype: DType,
    lengths: Option<Indices<'a>>,
    /// `[steps·batch, inputs]`.
    pub(super) x: Reshaped<'a>,
}

impl<'a> Call<'a> {
    pub(super) fn new(
        launch: &'a LaunchContext,
        layer: &'a Layer,
        operands: Operands<&'a View<'a>>,
        purpose: Purpose,
    ) -> Result<Self> {
        let sizes @ Sizes { steps, batch, inputs, .. } = layer.sizes(&operands.map(View::spec))?;
        let lengths =
            operands.lengths.map(|lengths| Indices::of_numbers(launch, "lengths", lengths));
        let lengths = lengths.transpose()?;
        if let Some(lengths) = &lengths {
            lengths.below(steps.saturating_add(1), format_args!("{steps} steps"))?;
        }
        let Operands { x, wx, wr, .. } = operands;
        let optional = Operands { lengths: None, ..operands }.optional().into_iter().flatten();
        let types = [x, wx, wr].into_iter().chain(optional).map(View::dtype);
        let upstream = if let Purpose::Gradients(dtype) = purpose { Some(dtype) } else { None };
        let dtype = work_type(types.chain(upstream));

        let (x, shape) =
            (layer.format.time_major(x.clone())?, [steps.saturating_mul(batch), inputs]);
        let x = match lengths.as_ref().filter(|_| upstream.is_some()) {
            None => Reshaped::new(launch, &x, &shape)?,
            // Padding has a gradient of 0, which would still give NaN with an input of NaN.
            Some(lengths) => {
                let mut scratch = launch.scratch(x.dtype(), shape)?;
                let mut cleared = scratch.view_mut().reshape(x.shape())?;
                copy(launch, &x, &mut cleared)?;
                schedule(layer, &sizes, Some(lengths), 0).clear_padding(launch, &mut cleared)?;
                Reshaped::Copy(scratch)
            }
        };
        Ok(Call { launch, layer, operands, purpose, sizes, dtype, lengths, x })
    }

    /// The parameters and the initial states of one direction.
    pub(super) fn operands(&self, side: usize) -> Result<Operands<View<'_>>> {
        let Call { operands: all, sizes, .. } = self;
        let part = |operand: &'a View| sizes.part_of(operand.clone(), side);
        let optional = |operand: Option<&'a View>| operand.map(part).transpose();
        Ok(Operands {
            b: optional(all.b)?,
            h0: optional(all.h0)?,
            c0: optional(all.c0)?,
            peepholes: optional(all.peepholes)?,
            projection: optional(all.projection)?,
            recurrent_bias: optional(all.recurrent_bias)?,
            ..Operands::new(self.x.view(), part(all.wx)?, part(all.wr)?)
        })
    }

    /// Runs one direction.
    pub(super) fn tape(&self, side: usize) -> Result<Tape<'_>> {
        let (&Call { launch, layer, purpose, .. }, operands) = (self, self.operands(side)?);
        let (cell, schedule) =
            (&layer.cell, schedule(layer, &self.sizes, self.lengths.as_ref(), side));
        let record = Record {
            units: self.sizes.units,
            blocks: cell.blocks(&operands),
            outputs: self.sizes.outputs,
            has_cell_state: matches!(cell, Cell::Lstm(_)),
            has_gradients: matches!(purpose, Purpose::Gradients(_)),
        };
        let mut tape = Tape::new(launch, self.dtype, schedule, record)?;
        for (state, initial) in [(H, &operands.h0), (C, &operands.c0)] {
            tape.set_initial(state, initial.as_ref())?;
            if !layer.keeps_initial {
                schedule.clear_empty(launch, &mut tape.initial_mut(state)?)?;
            }
        }
        tape.project(&operands.x, &operands.wx, operands.b.as_ref(), cell.gates())?;
        cell.forward(&mut tape, &operands)?;
        Ok(tape)
    }

    /// Runs every direction, and then writes the results.
    pub(super) fn write(&self, results: States<&mut ViewMut>) -> Result {
        let first = self.tape(0)?;
        match self.layer.direction.count() {
            1 => self.write_from(&mut [first], results),
            _ => self.write_from(&mut [first, self.tape(1)?], results),
        }
    }

    /// Writes the results from a tape for each direction.
    pub(super) fn write_from(&self, tapes: &mut [Tape], results: States<&mut ViewMut>) -> Result {
        let Call { launch, layer, sizes, .. } = self;
        let States { h, c, h_last, c_last } = results;
        for (state, mut sequence, mut last) in [(H, h, h_last), (C, c, c_last)] {
            for side in 0..tapes.len() {
                if let Some(last) = &mut last {
                    let mut last = sizes.state_of(last.view_mut(), side)?;
                    copy(launch, &tapes[side].last_mut(state)?.view(), &mut last)?;
                }
                let Some(sequence) = &mut sequence else { continue };
                let (own, mut steps) =
                    (tapes[side].steps(state)?, sizes.steps_of(sequence.view_mut(), side)?);
                match (layer.direction, side) {
                    (Direction::Sum, 0) => continue,
                    (Direction::Sum, _) => {
                        add(launch, InOut::new(&own, &mut steps), &tapes[0].steps(state)?)?
                    }
                    _ => copy(launch, &own, &mut steps)?,
                }
                tapes[side].schedule.clear_padding(launch, &mut steps)?;
            }
        }
        Ok(())
    }
}

fn schedule<'a>(
    layer: &Layer,
    sizes: &Sizes,
    lengths: Option<&'a Indices>,
    side: usize,
) -> Schedule<'a> {
    let is_padded_first = layer.direction == Direction::ReversePaddedFirst;
    Schedule {
        lengths: lengths.map(Indices::unchecked),
        is_reversed: side == 1 || is_padded_first || layer.direction == Direction::Reverse,
        is_padded_first,
        ..Schedule::full(sizes.steps, sizes.batch)
    }
}
