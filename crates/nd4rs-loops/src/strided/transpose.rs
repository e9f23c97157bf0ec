//! Transposes squares of values in registers.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u16x16, u32x8, u32x16, u64x4, u64x8};
use nd4rs_execution::LaunchContext;

use super::{Block, Extent};
use crate::simd::{Level, vectorize};

/// Copies as many whole squares as fit `extent`, and returns the part that they cover.
///
/// # Safety
///
/// As for [`Block::copy_to`]. The blocks must have one type, `source` contiguous columns, and
/// `target` contiguous rows.
pub(super) unsafe fn transpose_squares(
    launch: &LaunchContext,
    source: Block,
    target: Block,
    extent: Extent,
) -> Extent {
    // SAFETY: the caller's promise, and each vector has elements of the blocks' size.
    vectorize!(launch, L => unsafe {
        // A square of whole cache lines needs registers of that size.
        match source.dtype.size() {
            1 => squares::<L, u8x16<L>, 16>(source, target, extent),
            2 => squares::<L, u16x16<L>, 16>(source, target, extent),
            4 if const { <L as Simd>::u8s::LEN == 64 } => squares::<L, u32x16<L>, 16>(source, target, extent),
            4 => squares::<L, u32x8<L>, 8>(source, target, extent),
            _ if const { <L as Simd>::u8s::LEN == 64 } => squares::<L, u64x8<L>, 8>(source, target, extent),
            _ => squares::<L, u64x4<L>, 4>(source, target, extent),
        }
    })
}

#[inline(always)]
unsafe fn squares<L: Level, V: SimdBase<L>, const N: usize>(
    source: Block,
    target: Block,
    extent: Extent,
) -> Extent {
    let covered = Extent { rows: extent.rows / N * N, columns: extent.columns / N * N };
    for column in (0..covered.columns).step_by(N) {
        for row in (0..covered.rows).step_by(N) {
            let from = source.from(row, column).first.cast::<V::Element>();
            let to = target.from(row, column).first.cast::<V::Element>();
            let mut lines = [V::splat(L::proof(), Default::default()); N];
            for (index, line) in lines.iter_mut().enumerate() {
                // SAFETY: this is one column of a square within the extent.
                let values = unsafe {
                    from.offset(index as isize * source.column_stride).cast::<V::Array>().read()
                };
                *line = V::load_array(L::proof(), values);
            }
            // Each perfect shuffle turns the bits of an index by one place.
            lines = shuffle(shuffle(lines));
            if N >= 8 {
                lines = shuffle(lines);
            }
            if N >= 16 {
                lines = shuffle(lines);
            }
            for (index, line) in lines.into_iter().enumerate() {
                // SAFETY: this is one row of that square.
                unsafe {
                    to.offset(index as isize * target.row_stride)
                        .cast::<V::Array>()
                        .write(line.to_array())
                };
            }
        }
    }
    covered
}

#[inline(always)]
pub(crate) fn shuffle<L: Level, V: SimdBase<L>, const N: usize>(lines: [V; N]) -> [V; N] {
    let mut shuffled = lines;
    for index in 0..N / 2 {
        (shuffled[2 * index], shuffled[2 * index + 1]) =
            lines[index].interleave(lines[index + N / 2]);
    }
    shuffled
}
