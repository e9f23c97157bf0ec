//! Launches `map.cuh`.

use nd4rs_array::{DType, TypeSet};
use nd4rs_loops::{Axes, Axis, work_type};

use super::formula::c_type;
use super::walk::Walk;
use super::{Formula, Plan};
use crate::Result;
use crate::formulas::COPY;
use crate::operand::Operand;

/// The most that one instruction loads or stores.
const PACK_BYTES: usize = 16;

impl Plan<'_> {
    /// `output = formula(inputs)`, for a float output that the inputs broadcast to. An input may be
    /// the output itself, and must not overlap it otherwise.
    pub(crate) fn map(
        &mut self,
        formula: Formula,
        inputs: &[&Operand],
        output: &Operand,
    ) -> Result {
        output.spec().require_type("the output", TypeSet::FLOATS)?;
        self.map_keeping_integers(formula, inputs, output)
    }

    /// [`map`](Self::map), where an integer output is computed in its own type, and a bool in `u8`.
    pub(crate) fn map_keeping_integers(
        &mut self,
        formula: Formula,
        inputs: &[&Operand],
        output: &Operand,
    ) -> Result {
        let operands = &[&[output], inputs].concat();
        let work = match output.dtype {
            DType::Bool => DType::U8,
            dtype if dtype.is_float() => work_type(operands.iter().map(|operand| operand.dtype)),
            integer => integer,
        };
        for input in inputs {
            input.spec().require_broadcasts_to("an input", output.shape())?;
        }
        if output.layout.is_empty() {
            return Ok(());
        }

        let mut outer = Axes::of(output.shape(), operands, |_| true).in_order_of(0);
        let row = outer.take_innermost();
        let rows = Rows { formula, work, operands, row, outer: &outer };
        let width = rows.pack_width();
        let packs = row.len / width;
        rows.add_to(self, 0, packs, width)?;
        rows.add_to(self, packs * width, row.len % width, 1)
    }

    /// Converts `source` to a float `target`, or copies its bits to a `target` of its own type.
    pub(crate) fn copy(&mut self, source: &Operand, target: &Operand) -> Result {
        if source.dtype != target.dtype {
            return self.map(COPY, &[source], target);
        }
        if std::ptr::eq(source, target) {
            return Ok(());
        }
        let dtype = match source.dtype.size() {
            1 => DType::U8,
            2 => DType::U16,
            4 => DType::U32,
            _ => DType::U64,
        };
        let [source, target] = [source, target].map(|array| Operand { dtype, ..array.clone() });
        self.map_keeping_integers(COPY, &[&source], &target)
    }
}

/// A map, as rows along the axis on which its output is densest.
struct Rows<'a> {
    formula: Formula,
    work: DType,
    /// The output, then the inputs.
    operands: &'a [&'a Operand],
    row: Axis,
    outer: &'a Axes,
}

impl Rows<'_> {
    /// How many neighbours in a row a thread can load and store at once.
    fn pack_width(&self) -> usize {
        let sizes = self.operands.iter().map(|operand| operand.dtype.size());
        let width = PACK_BYTES / sizes.max().unwrap_or(PACK_BYTES);
        let is_aligned = |at: usize, operand: &Operand| {
            operand.address.is_multiple_of((width * operand.dtype.size()) as u64)
                && self.outer.outwards().all(|axis| axis.strides[at] % width as isize == 0)
        };
        let fits = |(at, operand): (usize, &&Operand)| match self.row.strides[at] {
            0 => true,
            1 => is_aligned(at, operand),
            _ => false,
        };
        if self.operands.iter().enumerate().all(fits) { width } else { 1 }
    }

    /// Adds the kernel for `packs` packs of `width` elements in each row, from element `start` on.
    fn add_to(&self, plan: &mut Plan, start: usize, packs: usize, width: usize) -> Result {
        if packs == 0 {
            return Ok(());
        }
        let steps = self.row.strides;
        let row = Axis { len: packs, strides: steps.map(|step| step * width as isize) };
        let walk = Walk::new([row].into_iter().chain(self.outer.outwards()));
        let operands = || self.operands.iter().zip(steps);

        let mut call = vec![self.formula.parameter_word(self.work), walk.len() as u64];
        call.extend(operands().map(|(operand, step)| operand.address_at(start as isize * step)));
        call.extend(walk.words(self.operands));

        // A thread has several loads in flight, to hide the memory's latency.
        let per_thread = if width == 1 { 4 } else { 2 };
        let access = operands().map(|(operand, step)| {
            let access = if step == 0 && width > 1 { "Repeated" } else { "Packed" };
            format!("{access}<{}, {width}>", c_type(operand.dtype))
        });
        let with =
            format!("{}, {per_thread}, {}", walk.rank(), access.collect::<Vec<_>>().join(", "));
        let kernel = self.formula.instance(self.work, "Map", &with, call.len());
        plan.launch(&kernel, walk.len().div_ceil(per_thread), call)
    }
}
