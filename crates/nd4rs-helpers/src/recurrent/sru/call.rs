//! From the operands of each form to a tape for each direction, and back to their gradients.

use std::ops::Range;

use nd4rs_array::{DType, InOut, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{Matmul, copy, formula, work_type, zip_many};

use super::{Sru, SruGradients, SruOperands, SruUpstream};
use crate::Result;
use crate::recurrent::add;
use crate::recurrent::cells::sru::{self, GATES, HIGHWAY, MASK};
use crate::recurrent::record::{C, DC, DH, Record};
use crate::recurrent::schedule::Schedule;
use crate::recurrent::tape::Tape;
use crate::views::AnyView;

pub(super) struct SruCall<'a> {
    launch: &'a LaunchContext,
    form: Sru,
    operands: SruOperands<&'a View<'a>>,
    pub(super) dtype: DType,
    has_gradients: bool,
    /// `[time, batch, features]`, with its mask applied.
    x: Scratch,
    features: usize,
}

impl<'a> SruCall<'a> {
    /// `upstream` is the type of a gradient's further operands.
    pub(super) fn new(
        launch: &'a LaunchContext,
        form: Sru,
        operands @ SruOperands { x, w, b, c0, mask }: SruOperands<&'a View<'a>>,
        upstream: Option<DType>,
    ) -> Result<Self> {
        let dtype =
            work_type([x, w, b, c0].into_iter().chain(mask).map(View::dtype).chain(upstream));
        let steps = form.format().time_major(x.view())?;
        let (mut x, features) = (launch.scratch(dtype, steps.shape())?, steps.shape()[2]);
        copy(launch, &steps, &mut x.view_mut())?;
        mask.map_or(Ok(()), |mask| multiply(launch, &mut x.view_mut(), mask))?;
        Ok(SruCall {
            launch,
            form,
            operands,
            dtype,
            has_gradients: upstream.is_some(),
            x,
            features,
        })
    }

    /// The features of one direction.
    fn own(&self, side: usize) -> Range<usize> {
        let units = self.features / self.form.directions();
        side * units..(side + 1) * units
    }

    pub(super) fn steps_of<V: AnyView>(&self, sequence: V, side: usize) -> Result<V> {
        self.form.format().time_major(sequence)?.sliced(2, self.own(side))
    }

    /// One gate's part of `w`, or of a stack of its gradients, as `[stack, features, units]`.
    fn weights_of<V: AnyView>(&self, w: V, gate: usize, side: usize) -> Result<V> {
        let (stack, features) =
            (if w.lengths().len() == 3 { w.lengths()[0] } else { 1 }, self.features);
        let weights = match self.form {
            Sru::Cell => w.reshaped(&[stack, features, 3, features])?.indexed(2, gate)?,
            Sru::Layer => w
                .reshaped(&[stack, 3, features, features])?
                .indexed(1, gate)?
                .permuted(&[0, 2, 1])?,
            Sru::Bidirectional => w.reshaped(&[stack, features, features, 3])?.indexed(3, gate)?,
        };
        weights.sliced(2, self.own(side))
    }

    /// One gate's part of `b`, which `z` has none of.
    fn bias_of<V: AnyView>(&self, b: V, gate: usize, side: usize) -> Result<Option<V>> {
        let Some(row) = gate.checked_sub(1) else { return Ok(None) };
        b.reshaped(&[2, self.features])?.indexed(0, row)?.sliced(0, self.own(side)).map(Some)
    }

    /// A tape that is ready for either sweep, but for the states and their gradients.
    pub(super) fn tape(&self, side: usize) -> Result<Tape<'a>> {
        let (SruOperands { w, b, c0, mask, .. }, x, own) =
            (self.operands, self.x.view(), self.own(side));
        let (steps, batch, units) = (x.shape()[0], x.shape()[1], own.len());
        let schedule = Schedule { is_reversed: side == 1, ..Schedule::full(steps, batch) };
        let (blocks, has_gradients) = (sru::BLOCKS, self.has_gradients);
        let record = Record { units, blocks, outputs: units, has_cell_state: true, has_gradients };
        let mut tape = Tape::new(self.launch, self.dtype, schedule, record)?;
        let rows = x.reshape([steps * batch, self.features])?;
        for (gate, field) in GATES.into_iter().enumerate() {
            let w = self.weights_of(w.view(), gate, side)?.index_axis(0, 0)?;
            tape.project(&rows, &w, self.bias_of(b.view(), gate, side)?.as_ref(), field)?;
        }
        let mask = match mask.filter(|_| self.form == Sru::Bidirectional) {
            Some(mask) => mask.slice(1, own.clone())?,
            None => View::from_slice(&[1.0_f32], [])?,
        };
        tape.set(MASK, Some(&mask))?;
        tape.set(HIGHWAY, Some(&x.slice(2, own.clone())?))?;
        tape.set_initial(C, Some(&c0.slice(1, own)?))?;
        Ok(tape)
    }

    /// Adds to the gradient of the masked `x`, and sets this direction's part of the others.
    pub(super) fn one_direction_back(
        &self,
        side: usize,
        SruUpstream { c, g_c, g }: SruUpstream<&View>,
        gradients: &mut SruGradients<ViewMut>,
    ) -> Result {
        let (launch, own, mut tape) = (self.launch, self.own(side), self.tape(side)?);
        tape.set(C, Some(&self.steps_of(c.view(), side)?))?;
        tape.set(DH, Some(&self.steps_of(g.view(), side)?))?;
        tape.set_initial(DC, None)?;
        if g_c.rank() == c.rank() {
            tape.set(DC, Some(&self.steps_of(g_c.view(), side)?))?;
        } else {
            tape.set(DC, None)?;
            copy(launch, &g_c.slice(1, own.clone())?, &mut tape.last_mut(DC)?)?;
        }
        tape.backward(&sru::backward)?;

        copy(
            launch,
            &tape.initial_mut(DC)?.view(),
            &mut gradients.c0.view_mut().slice(1, own.clone())?,
        )?;
        add(
            launch,
            InOut::in_place(&mut gradients.x.view_mut().slice(2, own)?),
            &tape.steps(HIGHWAY)?,
        )?;
        let mut dx = gradients.x.view_mut().reshape([tape.rows(C)?.shape()[0], self.features])?;
        // The first axis of the caller's `x` is the one that a stack of gradients keeps.
        let [kept, summed] = if self.form == Sru::Layer { [1, 0] } else { [0, 1] };
        let x = self.x.view().permute([kept, 2, summed])?;
        for (gate, field) in GATES.into_iter().enumerate() {
            let w = self.weights_of(self.operands.w.view(), gate, side)?.index_axis(0, 0)?;
            tape.add_input_gradient(field, &w, &mut dx)?;
            let mut dw = self.weights_of(gradients.w.view_mut(), gate, side)?;
            Matmul::new(launch, &x, &tape.steps(field)?.permute([kept, summed, 2])?, &mut dw)?
                .run();
            if let Some(mut db) = self.bias_of(gradients.b.view_mut(), gate, side)? {
                tape.bias_gradient(field, &mut db)?;
            }
        }
        Ok(())
    }
}

pub(super) fn multiply(launch: &LaunchContext, values: &mut ViewMut, mask: &View) -> Result {
    zip_many(launch, [InOut::in_place(values)], [mask], formula!(|x, mask| x * mask))
}
