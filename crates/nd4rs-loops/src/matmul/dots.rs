//! The inner loop for a few rows of `a` and a `b` whose columns are contiguous.

use nd4rs_array::Element;
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;

use super::tile::Sweep;
use crate::Vector;
use crate::simd::{Float, Level, VectorOf, Work, vectorize};

/// The columns that share each load of `a`.
const TOGETHER: usize = 4;

/// # Safety
///
/// The blocks must reach the extent. `b` is a float, and the others have the type it is computed in.
pub(super) unsafe fn dots(launch: &LaunchContext, strip: &Sweep) {
    match_dtype!(strip.b.dtype, B in FLOATS => vectorize!(launch, L => {
        let together = strip.extent.columns / TOGETHER * TOGETHER;
        // SAFETY: the caller's promise, for each column once.
        unsafe {
            for column in (0..together).step_by(TOGETHER) {
                columns::<L, B, TOGETHER>(strip, column);
            }
            for column in together..strip.extent.columns {
                columns::<L, B, 1>(strip, column);
            }
        }
    }), _ => unreachable!("b is a float"));
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
unsafe fn columns<L: Level, B: Float, const COLUMNS: usize>(strip: &Sweep, first: usize) {
    let b: [*mut B; COLUMNS] =
        std::array::from_fn(|column| strip.b.from(0, first + column).first.cast());
    let (whole, floor) = (strip.depth - strip.depth % B::LANES, strip.floor.cast::<B::Work>());
    for row in 0..strip.extent.rows {
        let [a, addend, c] = [strip.a, strip.addend, strip.c]
            .map(|block| block.from(row, 0).first.cast::<B::Work>());
        let mut sums = [VectorOf::<B, L>::from(0.0); COLUMNS];
        // SAFETY: the caller passes columns within the sweep.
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
                sum = sum + *addend.add(first + column);
                *c.add(first + column) = if sum < floor { floor } else { sum };
            }
        }
    }
}
