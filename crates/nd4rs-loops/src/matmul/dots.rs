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
        let (Sweep { extent, depth, .. }, together) = (*strip, strip.extent.columns / TOGETHER * TOGETHER);
        let firsts = Firsts::<B> {
            a: strip.a.readable_rows(Extent { columns: depth, ..extent }),
            b: strip.b.transposed().readable_rows(Extent { rows: extent.columns, columns: depth }),
            addend: strip.addend.readable_rows(extent),
            c: strip.c.writable_rows(extent),
        };
        // SAFETY: the blocks are checked, and the columns lie within the extent.
        unsafe {
            for column in (0..together).step_by(TOGETHER) {
                columns::<L, B, TOGETHER>(strip, &firsts, column);
            }
            for column in together..extent.columns {
                columns::<L, B, 1>(strip, &firsts, column);
            }
        }
    }), _ => unreachable!("b is a float"));
}

/// Where the blocks of a sweep start.
struct Firsts<B: Float> {
    a: *const B::Work,
    b: *const B,
    addend: *const B::Work,
    c: *mut B::Work,
}

/// # Safety
///
/// `firsts` must be checked for the sweep, which must have `COLUMNS` columns from `first` on.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
unsafe fn columns<L: Level, B: Float, const COLUMNS: usize>(
    strip: &Sweep,
    firsts: &Firsts<B>,
    first: usize,
) {
    let b: [_; COLUMNS] = std::array::from_fn(|column| {
        firsts.b.wrapping_offset((first + column) as isize * strip.b.column_stride)
    });
    let (whole, floor) = (strip.depth - strip.depth % B::LANES, strip.floor.cast::<B::Work>());
    for row in 0..strip.extent.rows as isize {
        let a = firsts.a.wrapping_offset(row * strip.a.row_stride);
        let addend = firsts.addend.wrapping_offset(row * strip.addend.row_stride);
        let c = firsts.c.wrapping_offset(row * strip.c.row_stride);
        let mut sums = [VectorOf::<B, L>::from(0.0); COLUMNS];
        // SAFETY: the caller's promise.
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
