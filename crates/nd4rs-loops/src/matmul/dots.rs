//! The inner loop for a few rows of `a` and a `b` whose columns are contiguous.

use nd4rs_array::Element;
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;

use super::tile::Sweep;
use crate::Vector;
use crate::simd::{Float, Level, VectorOf, Work, vectorize};
use crate::strided::Extent;

/// The columns that share each load of `a`.
const TOGETHER: usize = 4;

/// `b` is a float, and the other blocks have the type it is computed in.
pub(super) fn dots(launch: &LaunchContext, strip: &Sweep) {
    match_dtype!(strip.b.dtype(), B in FLOATS => vectorize!(launch, L => {
        let together = strip.extent.columns / TOGETHER * TOGETHER;
        for column in (0..together).step_by(TOGETHER) {
                columns::<L, B, TOGETHER>(strip, column);
            }
            for column in together..strip.extent.columns {
                columns::<L, B, 1>(strip, column);
            }
    }), _ => unreachable!("b is a float"));
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
fn columns<L: Level, B: Float, const COLUMNS: usize>(strip: &Sweep, first: usize) {
    let columns = strip.b.transposed().from(first, 0);
    let b = columns.readable_rows::<B>(Extent { rows: COLUMNS, columns: strip.depth });
    let b: [_; COLUMNS] =
        std::array::from_fn(|column| b.wrapping_offset(column as isize * columns.row_stride));
    let (whole, floor) = (strip.depth - strip.depth % B::LANES, strip.floor.cast::<B::Work>());
    for row in 0..strip.extent.rows {
        let a = strip.a.from(row, 0).readable_rows::<B::Work>(Extent::row(strip.depth));
        let addend = strip.addend.from(row, first).readable_rows::<B::Work>(Extent::row(COLUMNS));
        let c = strip.c.from(row, first).writable_rows::<B::Work>(Extent::row(COLUMNS));
        let mut sums = [VectorOf::<B, L>::from(0.0); COLUMNS];
        // SAFETY: the rows and the columns are checked.
        unsafe {
            for step in (0..whole).step_by(B::LANES) {
                let factor = B::Work::load::<L>(a.add(step));
                for column in 0..COLUMNS {
                    sums[column] = factor.mul_add(B::load::<L>(b[column].add(step)), sums[column]);
                }
            }
            for column in 0..COLUMNS {
                let mut sum = B::Work::sum_of::<L>(sums[column]);
                for step in whole..strip.depth {
                    sum = sum + *a.add(step) * (*b[column].add(step)).cast();
                }
                sum = sum + *addend.add(column);
                *c.add(column) = if sum < floor { floor } else { sum };
            }
        }
    }
}
