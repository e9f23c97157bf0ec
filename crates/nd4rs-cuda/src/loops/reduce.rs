//! Launches `reduce.cuh`.

use nd4rs_array::DType;
use nd4rs_loops::Axes;

use super::formula::c_type;
use super::walk::Walk;
use super::{Formula, Plan};
use crate::Result;
use crate::formulas::COPY;
use crate::operand::Operand;

/// The most values that a thread folds in one pass. Passes form a tree, so rounding errors grow
/// slowly, and the order of a sum is the same in every run.
const PER_THREAD: usize = 32;

/// It prints as its name in `reduce.cuh`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fold {
    Sum,
    /// A NaN is the largest value.
    Max,
}

impl Plan<'_> {
    /// Folds `formula(inputs)` into a new array of the float type `work` and the shape `kept`.
    ///
    /// `kept` and the other inputs broadcast to the first input. A lane is the values of one result.
    pub(crate) fn reduce(
        &mut self,
        fold: Fold,
        formula: Formula,
        inputs: &[&Operand],
        kept: &[usize],
        work: DType,
    ) -> Result<Operand> {
        let whole = inputs[0].shape();
        for input in inputs {
            input.spec().require_broadcasts_to("an input", whole)?;
        }
        let is_kept = |axis: usize| {
            (axis + kept.len()).checked_sub(whole.len()).is_some_and(|axis| kept[axis] != 1)
        };
        let across = Walk::new(Axes::of(whole, inputs, is_kept).merged().outwards());
        let along = Axes::of(whole, inputs, |axis| !is_kept(axis)).in_order_of(0);
        let along = Walk::new(along.outwards());
        let (lanes, parts) = (across.len(), along.len().div_ceil(PER_THREAD).max(1));

        // Neighbouring threads take whichever lie closer in memory: lanes, or the parts of a lane.
        let by_lanes = across.shortest_step() < along.shortest_step();
        let (shape, of_lanes) =
            if by_lanes { ([parts, lanes], [1, lanes]) } else { ([lanes, parts], [lanes, 1]) };
        let partials = self.scratch(work, &shape)?;
        if lanes > 0 {
            let mut call = vec![formula.parameter_word(work), by_lanes.into(), partials.address];
            call.extend([lanes, parts, along.len()].map(|count| count as u64));
            call.extend(inputs.iter().map(|input| input.address));
            call.extend(across.words(inputs).chain(along.words(inputs)));

            let types: Vec<_> = inputs.iter().map(|input| c_type(input.dtype)).collect();
            let with =
                format!("{fold:?}, {}, {}, {}", across.rank(), along.rank(), types.join(", "));
            let kernel = formula.instance(work, work, "Reduce", &with, call.len());
            self.launch(&kernel, lanes * parts, call)?;
        }
        let results = match parts {
            1 => partials,
            _ => self.reduce(fold, COPY, &[&partials], &of_lanes, work)?,
        };
        Ok(results.reshape(kept)?)
    }
}
