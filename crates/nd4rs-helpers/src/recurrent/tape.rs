//! The records of all steps, and the sweeps over them.

use std::ops::Range;

use nd4rs_array::{DType, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{Fold, LocalStack, Matmul, RepeatedMatmul, copy, fill, fold};

use super::record::{C, DC, DH, Field, H, Record};
use super::schedule::Schedule;
use super::step::Step;
use crate::Result;

/// With fewer examples, a thread would spend its time on reading the weights.
const MIN_EXAMPLES_PER_THREAD: usize = 4;
/// The multiply-adds of a whole sweep that repay waking a thread.
const MIN_WORK_PER_THREAD: usize = 1 << 19;
/// What a value of a record costs beside the products, in multiply-adds.
const WORK_PER_VALUE: usize = 16;

/// What a cell does in one step.
type Visit<'a> = &'a (dyn Fn(&Step) -> Result + Sync);

/// The records are `[steps + 1, batch, values]`, in the order of time. The extra step holds the
/// initial state, at the end where the sweep starts.
pub(super) struct Tape<'a> {
    pub(super) launch: &'a LaunchContext,
    pub(super) schedule: Schedule<'a>,
    pub(super) record: Record,
    dtype: DType,
    records: Scratch,
}

impl<'a> Tape<'a> {
    pub(super) fn new(
        launch: &'a LaunchContext,
        dtype: DType,
        schedule: Schedule<'a>,
        record: Record,
    ) -> Result<Self> {
        let shape = [schedule.steps.saturating_add(1), schedule.batch, record.len()];
        Ok(Tape { launch, schedule, record, dtype, records: launch.scratch(dtype, shape)? })
    }

    /// `field` in every step, as `[steps, batch, _]`.
    #[inline(never)]
    pub(super) fn steps(&self, field: Field) -> Result<View<'_>> {
        self.records.view().slice(0, self.slots(field))?.slice(2, self.record.columns(field))
    }

    #[inline(never)]
    pub(super) fn steps_mut(&mut self, field: Field) -> Result<ViewMut<'_>> {
        let (slots, columns) = (self.slots(field), self.record.columns(field));
        self.records.view_mut().slice(0, slots)?.slice(2, columns)
    }

    /// `field` in every step, as `[steps·batch, _]`.
    #[inline(never)]
    pub(super) fn rows(&self, field: Field) -> Result<View<'_>> {
        self.steps(field)?.reshape(self.shape_of_rows(field))
    }

    /// `field` before the first step, as `[batch, _]`.
    pub(super) fn initial_mut(&mut self, field: Field) -> Result<ViewMut<'_>> {
        self.slot_mut(if self.schedule.is_reversed { self.schedule.steps } else { 0 }, field)
    }

    /// `field` after the last step, as `[batch, _]`.
    pub(super) fn last_mut(&mut self, field: Field) -> Result<ViewMut<'_>> {
        self.slot_mut(if self.schedule.is_reversed { 0 } else { self.schedule.steps }, field)
    }

    /// Sets `field` in every step to `values`, which broadcast, or to 0.
    #[inline(never)]
    pub(super) fn set(&mut self, field: Field, values: Option<&View>) -> Result {
        copy_or_clear(self.launch, values, &mut self.steps_mut(field)?)
    }

    /// Sets `field` before the first step to `values`, or to 0.
    #[inline(never)]
    pub(super) fn set_initial(&mut self, field: Field, values: Option<&View>) -> Result {
        copy_or_clear(self.launch, values, &mut self.initial_mut(field)?)
    }

    /// Sets `field` in every step to `x·w + b`, where `x` is `[steps·batch, _]`.
    pub(super) fn project(&mut self, x: &View, w: &View, b: Option<&View>, field: Field) -> Result {
        let (launch, shape) = (self.launch, self.shape_of_rows(field));
        let mut rows = self.steps_mut(field)?.reshape(shape)?;
        let product = Matmul::new(launch, x, w, &mut rows)?;
        match b {
            Some(b) => product.bias(b)?.run(),
            None => product.run(),
        }
        Ok(())
    }

    /// Prepares the product of each step with some columns of `w`.
    #[inline(never)]
    pub(super) fn weights<'w>(
        &self,
        w: &'w View,
        columns: Range<usize>,
    ) -> Result<RepeatedMatmul<'w>> {
        RepeatedMatmul::new(self.launch, self.dtype, w, columns, self.schedule.batch)
    }

    /// Visits the steps in the schedule's order. The state passes unchanged through padding.
    pub(super) fn forward(&mut self, visit: Visit) -> Result {
        let carry =
            |step: &Step| [H, C].into_iter().for_each(|state| step.copy(state.previous(), state));
        self.sweep(false, visit, Padding { before: &|_| {}, after: &carry })
    }

    /// Visits the steps in the other order. The state's gradient passes unchanged through padding,
    /// whose blocks are left as zeros. Padding must have held finite inputs.
    pub(super) fn backward(&mut self, visit: Visit) -> Result {
        let pass_on = |step: &Step| {
            for gradient in [DH, DC] {
                step.add(1.0, gradient, gradient.previous());
                step.clear(gradient);
            }
        };
        let clear = |step: &Step| step.clear(Field::blocks(0..step.record.blocks));
        self.sweep(true, visit, Padding { before: &pass_on, after: &clear })
    }

    /// Adds `gradient·wᵀ` to `dx`, which is `[steps·batch, _]`.
    pub(super) fn add_input_gradient(&self, gradient: Field, w: &View, dx: &mut ViewMut) -> Result {
        Matmul::new(self.launch, &self.rows(gradient)?, &w.transpose(), dx)?.accumulate().run();
        Ok(())
    }

    /// `dw = xᵀ·gradient`, where `x` is `[steps·batch, _]`.
    #[inline(never)]
    pub(super) fn weight_gradient(&self, x: &View, gradient: Field, dw: &mut ViewMut) -> Result {
        Matmul::new(self.launch, &x.transpose(), &self.rows(gradient)?, dw).map(Matmul::run)
    }

    /// Sums `gradient` over the steps and the examples.
    #[inline(never)]
    pub(super) fn bias_gradient(&self, gradient: Field, db: &mut ViewMut) -> Result {
        fold(self.launch, Fold::Sum, &self.rows(gradient)?, db)
    }

    /// The examples are independent, so each thread takes its own through all steps.
    fn sweep(&mut self, goes_back: bool, visit: Visit, padding: Padding) -> Result {
        let (shares, Tape { launch, schedule, record, .. }) = (self.shares(), &*self);
        let (launch, schedule, record) = (*launch, *schedule, *record);
        let threads = launch.threads() / shares;
        LocalStack::share_out(launch, &mut self.records.view_mut(), shares, &|stack| {
            let examples = stack.rows();
            for turn in 0..schedule.steps {
                let time = if goes_back == schedule.is_reversed {
                    turn
                } else {
                    schedule.steps - 1 - turn
                };
                let [earlier, later] = [stack.matrix(time), stack.matrix(time + 1)];
                let (previous, current) =
                    if schedule.is_reversed { (later, earlier) } else { (earlier, later) };
                let step = Step { launch, record, current, previous, threads };
                match schedule.lengths {
                    None => visit(&step)?,
                    Some(_) => {
                        let is_active =
                            |row: usize| schedule.active(examples.start + row).contains(&time);
                        padding.around(visit, &step, examples.len(), &is_active)?;
                    }
                }
            }
            Ok(())
        })
    }

    /// The threads among which the examples are divided.
    fn shares(&self) -> usize {
        let (Schedule { steps, batch, .. }, record) = (self.schedule, self.record);
        let work = (steps * batch * record.len()).saturating_mul(record.outputs + WORK_PER_VALUE);
        (batch / MIN_EXAMPLES_PER_THREAD)
            .min(work / MIN_WORK_PER_THREAD)
            .clamp(1, self.launch.threads())
    }

    fn slots(&self, field: Field) -> Range<usize> {
        let first = usize::from(field.is_previous == self.schedule.is_reversed);
        first..first + self.schedule.steps
    }

    #[inline(never)]
    fn slot_mut(&mut self, slot: usize, field: Field) -> Result<ViewMut<'_>> {
        self.records.view_mut().index_axis(0, slot)?.slice(1, self.record.columns(field))
    }

    fn shape_of_rows(&self, field: Field) -> [usize; 2] {
        [self.schedule.steps * self.schedule.batch, self.record.columns(field).len()]
    }
}

/// What is done to an example in a step that is padding, before and after the cell's visit.
#[derive(Clone, Copy)]
struct Padding<'a> {
    before: &'a (dyn Fn(&Step) + Sync),
    after: &'a (dyn Fn(&Step) + Sync),
}

impl Padding<'_> {
    /// The visit spans the active rows and any between them, since one product beats several.
    fn around(
        self,
        visit: Visit,
        step: &Step,
        rows: usize,
        is_active: &dyn Fn(usize) -> bool,
    ) -> Result {
        let for_padding = |action: &dyn Fn(&Step)| {
            (0..rows)
                .filter(|&row| !is_active(row))
                .for_each(|row| action(&step.rows(row..row + 1)));
        };
        for_padding(self.before);
        let mut active = (0..rows).filter(|&row| is_active(row));
        if let Some(first) = active.next() {
            visit(&step.rows(first..active.next_back().unwrap_or(first) + 1))?;
        }
        for_padding(self.after);
        Ok(())
    }
}

fn copy_or_clear(launch: &LaunchContext, values: Option<&View>, target: &mut ViewMut) -> Result {
    match values {
        Some(values) => copy(launch, values, target),
        None => fill(launch, target, 0.0_f32),
    }
}
