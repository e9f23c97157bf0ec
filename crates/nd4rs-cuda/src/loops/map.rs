//! Element-wise work: by rows, or by tiles where an input is transposed.

use nd4rs_array::{DType, TypeSet};
use nd4rs_loops::{Axes, work_type};

use super::rows::Rows;
use super::tiles::Tiles;
use super::{Formula, Plan};
use crate::Result;
use crate::formulas::COPY;
use crate::operand::Operand;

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
        let rows = Rows { formula, work, operands, row, outer: outer.outwards().collect() };
        if let Some(tiles) = Tiles::of(&rows) {
            return tiles.add_to(self);
        }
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
