//! Launches `rows.cuh`.

use nd4rs_array::DType;
use nd4rs_loops::Axis;

use super::formula::c_type;
use super::walk::Walk;
use super::{Formula, Plan};
use crate::Result;
use crate::operand::Operand;

/// The most that one instruction loads or stores.
const PACK_BYTES: usize = 16;

/// A map, as rows along the axis on which its output is densest.
pub(super) struct Rows<'a> {
    pub(super) formula: Formula,
    pub(super) work: DType,
    /// The output, then the inputs.
    pub(super) operands: &'a [&'a Operand],
    pub(super) row: Axis,
    /// Innermost first.
    pub(super) outer: Vec<Axis>,
}

impl Rows<'_> {
    /// How many neighbours in a row a thread can load and store at once.
    pub(super) fn pack_width(&self) -> usize {
        let fits = |at| self.has_packs(at, &self.row, &self.outer);
        if (0..self.operands.len()).all(fits) { self.widest_pack() } else { 1 }
    }

    pub(super) fn widest_pack(&self) -> usize {
        let sizes = self.operands.iter().map(|operand| operand.dtype.size());
        PACK_BYTES / sizes.max().unwrap_or(PACK_BYTES)
    }

    /// Whether operand `at` gives the widest packs along `line`, wherever the `others` start one.
    pub(super) fn has_packs(&self, at: usize, line: &Axis, others: &[Axis]) -> bool {
        let (operand, width) = (self.operands[at], self.widest_pack());
        let is_aligned = operand.address.is_multiple_of((width * operand.dtype.size()) as u64)
            && others.iter().all(|axis| axis.strides[at] % width as isize == 0);
        line.strides[at] == 0 || (line.strides[at] == 1 && is_aligned)
    }

    /// How the kernel moves `width` elements of a row of operand `at`.
    pub(super) fn access(&self, at: usize, width: usize) -> String {
        let access = if self.row.strides[at] == 0 && width > 1 { "Repeated" } else { "Packed" };
        format!("{access}<{}, {width}>", c_type(self.operands[at].dtype))
    }

    /// Adds the kernel for `packs` packs of `width` elements in each row, from element `start` on.
    pub(super) fn add_to(
        &self,
        plan: &mut Plan,
        start: usize,
        packs: usize,
        width: usize,
    ) -> Result {
        if packs == 0 {
            return Ok(());
        }
        let steps = self.row.strides;
        let row = Axis { len: packs, strides: steps.map(|step| step * width as isize) };
        let walk = Walk::new([row].into_iter().chain(self.outer.iter().copied()));
        let operands = self.operands.iter().zip(steps);

        let mut call = vec![self.formula.parameter_word(self.work), walk.len() as u64];
        call.extend(operands.map(|(operand, step)| operand.address_at(start as isize * step)));
        call.extend(walk.words(self.operands));

        // A thread has several loads in flight, to hide the memory's latency.
        let per_thread = if width == 1 { 4 } else { 2 };
        let access: Vec<_> = (0..self.operands.len()).map(|at| self.access(at, width)).collect();
        let with = format!("{}, {per_thread}, {}", walk.rank(), access.join(", "));
        let kernel =
            self.formula.instance(self.work, self.operands[0].dtype, "Rows", &with, call.len());
        plan.launch(&kernel, walk.len().div_ceil(per_thread), call)
    }
}
