//! The gradients of a layer.

use nd4rs_array::{DType, InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, fill, work_type};

use super::add;
use super::call::{Call, Purpose};
use super::cells::{Cell, lstm};
use super::layer::Layer;
use super::operands::{Gradients, Operands, States};
use super::record::{DC, DH, Field};
use super::tape::Tape;
use crate::Result;
use crate::reshaped::ReshapedMut;

impl Layer {
    /// Writes the gradients that are wanted, each in its operand's shape. A result with no `upstream`
    /// gradient adds nothing. The gradient of `lengths` is a copy of them.
    pub fn backward(
        &self,
        launch: &LaunchContext,
        operands: Operands<&View>,
        upstream: States<&View>,
        gradients: Gradients<&mut ViewMut>,
    ) -> Result {
        self.backward_with_gates(launch, operands, upstream, &[], gradients)
    }

    /// [`backward`](Self::backward) with further upstream gradients, each a sequence for a field.
    pub(super) fn backward_with_gates(
        &self,
        launch: &LaunchContext,
        operands: Operands<&View>,
        upstream: States<&View>,
        of_gates: &[(Field, &View)],
        gradients: Gradients<&mut ViewMut>,
    ) -> Result {
        let given =
            [upstream.h, upstream.c, upstream.h_last, upstream.c_last].into_iter().flatten();
        let purpose = Purpose::Gradients(work_type(given.map(View::dtype)));
        let call = Call::new(launch, self, operands, purpose)?;
        let Operands { x, wx, wr, b, lengths, h0, c0, peepholes, projection, recurrent_bias } =
            gradients;
        let x = x.map(|x| self.format.time_major(x.view_mut())).transpose()?;
        let [wx, wr, b, h0, c0, peepholes, projection, recurrent_bias] =
            [wx, wr, b, h0, c0, peepholes, projection, recurrent_bias]
                .map(|output| output.map(ViewMut::view_mut));
        let outputs = [x, wx, wr, b, h0, c0, peepholes, projection, recurrent_bias];
        staged(launch, call.dtype, outputs, &mut |[x, mut parts @ ..]| {
            let mut dx = x.map(|x| x.reshape(call.x.view().shape())).transpose()?;
            if let Some(dx) = &mut dx {
                fill(launch, dx, 0.0_f32)?;
            }
            for side in 0..self.direction.count() {
                let mut own = [const { None }; 8];
                for (own, whole) in own.iter_mut().zip(&mut parts) {
                    *own = whole
                        .as_mut()
                        .map(|whole| call.sizes.part_of(whole.view_mut(), side))
                        .transpose()?;
                }
                let [wx, wr, b, h0, c0, peepholes, projection, recurrent_bias] = own;
                let (x, lengths) = (dx.as_mut().map(ViewMut::view_mut), None);
                let own = Gradients {
                    x,
                    wx,
                    wr,
                    b,
                    h0,
                    c0,
                    peepholes,
                    projection,
                    recurrent_bias,
                    lengths,
                };
                self.one_direction(&call, side, upstream, of_gates, own)?;
            }
            Ok(())
        })?;
        operands.lengths.zip(lengths).map_or(Ok(()), |(given, output)| copy(launch, given, output))
    }

    /// Adds to the gradient of `x`, and sets the others.
    fn one_direction(
        &self,
        call: &Call,
        side: usize,
        upstream: States<&View>,
        of_gates: &[(Field, &View)],
        mut gradients: Gradients<ViewMut>,
    ) -> Result {
        let (operands, mut tape) = (call.operands(side)?, call.tape(side)?);
        let (launch, schedule, gates) = (tape.launch, tape.schedule, self.cell.gates());
        set_upstream(call, side, upstream, &mut tape)?;
        for &(field, sequence) in of_gates {
            tape.set(field, Some(&call.sizes.steps_of(sequence.view(), side)?))?;
        }
        self.cell.backward(&mut tape, &operands, gradients.wr.as_mut())?;

        for (field, gradient) in [(DH, &mut gradients.h0), (DC, &mut gradients.c0)] {
            let Some(gradient) = gradient else { continue };
            let mut initial = tape.initial_mut(field)?;
            if !self.keeps_initial {
                schedule.clear_empty(launch, &mut initial)?;
            }
            copy(launch, &initial.view(), &mut gradient.view_mut().reshape(initial.shape())?)?;
        }
        let own = match self.cell {
            Cell::Gru(gru) => (gru.product(), &mut gradients.recurrent_bias),
            _ => (lstm::PEEPHOLES, &mut gradients.peepholes),
        };
        for (field, gradient) in [(gates, &mut gradients.b), own] {
            gradient.as_mut().map_or(Ok(()), |gradient| tape.bias_gradient(field, gradient))?;
        }
        if let Some(dprojection) = &mut gradients.projection {
            tape.weight_gradient(&tape.rows(lstm::unprojected(tape.record)[0])?, DH, dprojection)?;
        }
        gradients
            .wx
            .map_or(Ok(()), |mut dwx| tape.weight_gradient(&operands.x, gates, &mut dwx))?;
        gradients.x.map_or(Ok(()), |mut dx| tape.add_input_gradient(gates, &operands.wx, &mut dx))
    }
}

fn set_upstream(call: &Call, side: usize, upstream: States<&View>, tape: &mut Tape) -> Result {
    let (launch, schedule, sizes) = (tape.launch, tape.schedule, &call.sizes);
    for (field, sequence, last) in
        [(DH, upstream.h, upstream.h_last), (DC, upstream.c, upstream.c_last)]
    {
        let steps = sequence.map(|sequence| sizes.steps_of(sequence.view(), side)).transpose()?;
        tape.set_initial(field, None)?;
        tape.set(field, steps.as_ref())?;
        schedule.clear_padding(launch, &mut tape.steps_mut(field)?)?;
        if let Some(last) = last {
            add(
                launch,
                InOut::in_place(&mut tape.last_mut(field)?),
                &sizes.part_of(last.view(), side)?,
            )?;
        }
    }
    Ok(())
}

/// Has `compute` write contiguous arrays of `dtype`, and then copies those to the `outputs`. So the
/// outputs are rounded once, and are untouched if `compute` runs out of memory.
pub(super) fn staged<const N: usize>(
    launch: &LaunchContext,
    dtype: DType,
    outputs: [Option<ViewMut>; N],
    compute: &mut dyn FnMut([Option<ViewMut>; N]) -> Result,
) -> Result {
    let mut stages = [const { None }; N];
    for (stage, output) in stages.iter_mut().zip(outputs) {
        let Some(output) = output else { continue };
        *stage = Some(ReshapedMut::Copy(launch.scratch(dtype, output.shape())?, output));
    }
    compute(stages.each_mut().map(|stage| stage.as_mut().map(ReshapedMut::view_mut)))?;
    stages.into_iter().flatten().try_for_each(|stage| stage.finish(launch))
}
