//! Launches `tiles.cuh`.

use nd4rs_loops::Axis;

use super::Plan;
use super::rows::Rows;
use super::walk::{Walk, axis_words};
use crate::Result;
use crate::driver::BLOCK;

/// Along a shorter axis most threads of a tile would idle, and the cache does as well.
const SHORTEST_SIDE: usize = 16;

/// A map with an input that is denser down the columns than along the rows.
pub(super) struct Tiles<'a> {
    rows: &'a Rows<'a>,
    column: Axis,
    outer: Vec<Axis>,
}

impl<'a> Tiles<'a> {
    /// `None` if no input is transposed.
    pub(super) fn of(rows: &'a Rows) -> Option<Self> {
        let long = rows.outer.iter().enumerate().filter(|(_, axis)| axis.len >= SHORTEST_SIDE);
        let denser = long.flat_map(|(index, axis)| {
            let inputs = (1..rows.operands.len()).filter(|&at| is_denser(at, axis, &rows.row));
            inputs.map(move |at| (axis.strides[at].unsigned_abs(), index))
        });
        let (_, index) = denser.min().filter(|_| rows.row.len >= SHORTEST_SIDE)?;
        let mut outer = rows.outer.clone();
        Some(Tiles { rows, column: outer.remove(index), outer })
    }

    pub(super) fn add_to(&self, plan: &mut Plan) -> Result {
        let Rows { formula, work, operands, row, .. } = *self.rows;
        let staged = (0..operands.len()).filter(|&at| self.is_staged(at)).count();
        // A block may have 48 KiB of shared memory.
        let side = if staged * work.size() <= 8 { 64 } else { 32 };
        let grid = [row, self.column].map(|axis| Axis {
            len: axis.len.div_ceil(side),
            strides: axis.strides.map(|stride| stride * side as isize),
        });
        let walk = Walk::new(grid.into_iter().chain(self.outer.iter().copied()));

        let mut call = vec![formula.parameter_word(work)];
        call.extend(operands.iter().map(|operand| operand.address));
        call.extend([&row, &self.column].into_iter().flat_map(|axis| axis_words(axis, operands)));
        call.extend(walk.words(operands));

        let width = self.pack_width();
        let access = (0..operands.len()).map(|at| match self.rows.access(at, width) {
            access if self.is_staged(at) => format!("Staged<{access}>"),
            access => access,
        });
        let with = format!("{}, {side}, {}", walk.rank(), access.collect::<Vec<_>>().join(", "));
        let kernel = formula.instance(work, operands[0].dtype, "Tiles", &with, call.len());
        plan.launch(&kernel, walk.len() * BLOCK as usize, call)
    }

    /// Whether operand `at` is read column-major. The output never is, being densest along the
    /// rows.
    fn is_staged(&self, at: usize) -> bool {
        is_denser(at, &self.column, &self.rows.row)
    }

    fn pack_width(&self) -> usize {
        let (row, width) = (self.rows.row, self.rows.widest_pack());
        let fits = |at| {
            let [line, across] =
                if self.is_staged(at) { [self.column, row] } else { [row, self.column] };
            line.len.is_multiple_of(width)
                && self.rows.has_packs(at, &line, &[&[across], &self.outer[..]].concat())
        };
        if (0..self.rows.operands.len()).all(fits) { width } else { 1 }
    }
}

fn is_denser(operand: usize, axis: &Axis, than: &Axis) -> bool {
    (1..than.strides[operand].unsigned_abs()).contains(&axis.strides[operand].unsigned_abs())
}
