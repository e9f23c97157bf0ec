//! Transposes squares of values in registers.

use std::mem::MaybeUninit;

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u16x16, u32x8, u32x16, u64x4, u64x8};
use nd4rs_execution::LaunchContext;

use super::{Block, Extent, SQUARE_SIDE, TRANSPOSE_ROWS};
use crate::simd::{Level, vectorize};

/// Rows that are a multiple of this apart share a few cache sets, and evict each other half written.
/// Their squares are collected on a stage, and go from there in whole rows: that is twice as fast.
const CROWDED_BYTES: usize = 2048;
/// The most that the stage holds of one row.
const STAGED_ROW_BYTES: usize = 512;
/// The room for that. The margin keeps the stage itself from crowding.
const STAGED_PITCH: usize = STAGED_ROW_BYTES + 8;

#[repr(align(64))]
struct Stage(MaybeUninit<[u8; SQUARE_SIDE * STAGED_PITCH]>);

/// Copies as many whole squares as fit `extent`, and returns the part that they cover. The blocks
/// have one type, `source` contiguous columns, and `target` contiguous rows.
pub(super) fn transpose_squares(
    launch: &LaunchContext,
    source: Block,
    target: Block,
    extent: Extent,
) -> Extent {
    let row_bytes = target.row_stride.unsigned_abs() * target.dtype().size();
    let is_crowded = row_bytes.is_multiple_of(CROWDED_BYTES)
        && extent.rows.min(extent.columns) >= TRANSPOSE_ROWS;
    if is_crowded {
        by_stage(launch, source, target, extent)
    } else {
        by_size(launch, source, target, extent, None)
    }
}

/// A frame this large is probed page by page, so it is entered only where it is needed.
#[inline(never)]
fn by_stage(launch: &LaunchContext, source: Block, target: Block, extent: Extent) -> Extent {
    by_size(launch, source, target, extent, Some(&mut Stage(MaybeUninit::uninit())))
}

fn by_size(
    launch: &LaunchContext,
    source: Block,
    target: Block,
    extent: Extent,
    stage: Option<&mut Stage>,
) -> Extent {
    vectorize!(launch, L => // A square of whole cache lines needs registers of that size.
    match source.dtype().size() {
        1 => squares::<L, u8x16<L>, 16>(source, target, extent, stage),
        2 => squares::<L, u16x16<L>, 16>(source, target, extent, stage),
        4 if const { <L as Simd>::u8s::LEN == 64 } => squares::<L, u32x16<L>, 16>(source, target, extent, stage),
        4 => squares::<L, u32x8<L>, 8>(source, target, extent, stage),
        _ if const { <L as Simd>::u8s::LEN == 64 } => squares::<L, u64x8<L>, 8>(source, target, extent, stage),
        _ => squares::<L, u64x4<L>, 4>(source, target, extent, stage),
    })
}

#[inline(always)]
fn squares<L: Level, V: SimdBase<L>, const N: usize>(
    source: Block,
    target: Block,
    extent: Extent,
    stage: Option<&mut Stage>,
) -> Extent {
    let covered = Extent { rows: extent.rows / N * N, columns: extent.columns / N * N };
    let from = source.transposed().readable_rows::<V::Element>(covered.transposed());
    let (to, stage) =
        (target.writable_rows::<V::Element>(covered), stage.map(|stage| stage.0.as_mut_ptr()));
    let (most_rows, most_columns) = match stage {
        Some(_) => (SQUARE_SIDE, SQUARE_SIDE.min(STAGED_ROW_BYTES / size_of::<V::Element>())),
        None => (TRANSPOSE_ROWS, covered.columns.max(1)),
    };
    for row in (0..covered.rows).step_by(most_rows) {
        for column in (0..covered.columns).step_by(most_columns) {
            let (down, across) = (
                most_rows.min(covered.rows - row) / N,
                most_columns.min(covered.columns - column) / N,
            );
            let from =
                from.wrapping_add(row).wrapping_offset(column as isize * source.column_stride);
            let to = to.wrapping_add(column).wrapping_offset(row as isize * target.row_stride);
            let (side, band) = (N as isize, (STAGED_PITCH * N / size_of::<V::Element>()) as isize);
            let (first, steps) = match stage {
                Some(stage) => {
                    (stage.cast(), Steps { line: side, down: band, across: side * side })
                }
                None => (
                    to,
                    Steps { line: target.row_stride, down: side * target.row_stride, across: side },
                ),
            };
            // SAFETY: the squares lie within the checked extent, and fit the stage.
            unsafe {
                turn::<L, V, N>(from, source.column_stride, first, steps, [down, across]);
                if stage.is_some() {
                    unstage::<L, V, N>(first, steps, to, target.row_stride, [down, across]);
                }
            }
        }
    }
    covered
}

/// From one line of a square to the next, and from one square to those below and beside it.
#[derive(Clone, Copy)]
struct Steps {
    line: isize,
    down: isize,
    across: isize,
}

/// Transposes `down` times `across` squares, whose columns are `stride` apart.
///
/// # Safety
///
/// The squares must be readable at `source`, and writable at `target`.
#[inline(always)]
unsafe fn turn<L: Level, V: SimdBase<L>, const N: usize>(
    source: *const V::Element,
    stride: isize,
    target: *mut V::Element,
    steps: Steps,
    [down, across]: [usize; 2],
) {
    for column in 0..across as isize {
        let mut from = source.wrapping_offset(column * N as isize * stride);
        let mut to = target.wrapping_offset(column * steps.across);
        for _ in 0..down {
            // SAFETY: the caller passes that many squares.
            unsafe { turn_one::<L, V, N>(from, stride, to, steps.line) };
            (from, to) = (from.wrapping_add(N), to.wrapping_offset(steps.down));
        }
    }
}

/// # Safety
///
/// `N` lines of `N` values, a stride apart, must be readable at `from` and writable at `to`.
#[inline(always)]
unsafe fn turn_one<L: Level, V: SimdBase<L>, const N: usize>(
    from: *const V::Element,
    from_stride: isize,
    to: *mut V::Element,
    to_stride: isize,
) {
    #[cfg(target_arch = "x86_64")]
    if const { <L as Simd>::u8s::LEN == 32 && size_of::<V::Element>() == 4 && N == 8 } {
        // SAFETY: the caller passes such a square, and the level with these registers is AVX2.
        return unsafe {
            turn_half(from.cast(), from_stride, to.cast(), to_stride);
            turn_half(from.add(4).cast(), from_stride, to.offset(4 * to_stride).cast(), to_stride);
        };
    }
    let mut lines = [V::splat(L::proof(), Default::default()); N];
    for (index, line) in lines.iter_mut().enumerate() {
        // SAFETY: this is one column of a square.
        let values = unsafe { from.offset(index as isize * from_stride).cast::<V::Array>().read() };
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
    for (index, line) in lines.iter().enumerate() {
        // SAFETY: this is one row of that square.
        unsafe { to.offset(index as isize * to_stride).cast::<V::Array>().write(line.to_array()) };
    }
}

/// AVX2 is slow to shuffle across the halves of a register, so here the loads cross them.
///
/// # Safety
///
/// 8 lines of 4 values, a stride apart, must be readable at `from`, and 4 lines of 8 writable at `to`.
/// The CPU must have AVX2.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) unsafe fn turn_half(
    from: *const f32,
    from_stride: isize,
    to: *mut f32,
    to_stride: isize,
) {
    use std::arch::x86_64::*;

    // SAFETY: the caller's promise.
    unsafe {
        let mut lines = [_mm256_setzero_ps(); 4];
        for (index, line) in lines.iter_mut().enumerate() {
            let low = from.offset(index as isize * from_stride);
            *line = _mm256_loadu2_m128(low.offset(4 * from_stride), low);
        }
        for _ in 0..2 {
            let [a, b, c, d] = lines;
            lines = [
                _mm256_unpacklo_ps(a, c),
                _mm256_unpackhi_ps(a, c),
                _mm256_unpacklo_ps(b, d),
                _mm256_unpackhi_ps(b, d),
            ];
        }
        for (index, &line) in lines.iter().enumerate() {
            _mm256_storeu_ps(to.offset(index as isize * to_stride), line);
        }
    }
}

/// Copies squares to the rows of `target`, which are `stride` apart, one whole row at a time.
///
/// # Safety
///
/// [`turn`] must have written the squares to `stage`, and they must be writable at `target`.
#[inline(always)]
unsafe fn unstage<L: Level, V: SimdBase<L>, const N: usize>(
    stage: *const V::Element,
    steps: Steps,
    target: *mut V::Element,
    stride: isize,
    [down, across]: [usize; 2],
) {
    for row in 0..down * N {
        let from = stage.wrapping_offset((row / N) as isize * steps.down).wrapping_add(row % N * N);
        let to = target.wrapping_offset(row as isize * stride);
        for square in 0..across {
            // SAFETY: this is one row of a square.
            unsafe { to.add(square * N).copy_from_nonoverlapping(from.add(square * N * N), N) };
        }
    }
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
