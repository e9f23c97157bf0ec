//! The inner loops of a product: tiles whose sums stay in registers.

use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;

use crate::Vector;
use crate::simd::{Float, Level, VectorOf, Work, vectorize};
use crate::strided::{Block, Extent};

/// `c = max(a·b + addend, floor)` for one strip of `a` and one block of the sum.
#[derive(Clone, Copy)]
pub(super) struct Sweep {
    pub(super) a: Block,
    /// The first panel.
    pub(super) b: Block,
    /// From one panel to the next, in elements.
    pub(super) panel_stride: usize,
    pub(super) addend: Block,
    pub(super) c: Block,
    pub(super) floor: f64,
    /// The size of `c`.
    pub(super) extent: Extent,
    /// The rows of a panel.
    pub(super) depth: usize,
}

/// # Safety
///
/// The blocks must have contiguous rows, and reach the extent with its columns rounded up to whole
/// vectors. `b` is a float, and the others have the type it is computed in, except that with
/// `has_pairs`, which the CPU must support, `a` is `bf16`.
pub(super) unsafe fn sweep(launch: &LaunchContext, strip: &Sweep, has_pairs: bool) {
    #[cfg(target_arch = "x86_64")]
    if has_pairs {
        // SAFETY: the caller's promise.
        return vectorize!(@at Avx512, L, unsafe { any_height::<L, f32, true>(strip) });
    }
    debug_assert!(!has_pairs);
    match_dtype!(strip.b.dtype, B in FLOATS => {
        // SAFETY: the caller's promise.
        vectorize!(launch, L => unsafe { any_height::<L, B, false>(strip) })
    }, _ => unreachable!("b is a float"));
}

#[inline(always)]
unsafe fn any_height<L: Level, B: Float, const PAIRS: bool>(strip: &Sweep) {
    // SAFETY: the caller's promise.
    unsafe {
        // The constant conditions keep a level from compiling tiles that it never uses.
        match strip.extent.rows {
            6 if const { L::PRODUCT_TILE.0 >= 6 } => panels::<L, B, PAIRS, 6>(strip),
            5 if const { L::PRODUCT_TILE.0 >= 5 } => panels::<L, B, PAIRS, 5>(strip),
            4 if const { L::PRODUCT_TILE.0 >= 4 } => panels::<L, B, PAIRS, 4>(strip),
            3 if const { L::PRODUCT_TILE.0 >= 3 } => panels::<L, B, PAIRS, 3>(strip),
            2 => panels::<L, B, PAIRS, 2>(strip),
            _ => panels::<L, B, PAIRS, 1>(strip),
        }
    }
}

#[inline(always)]
unsafe fn panels<L: Level, B: Float, const PAIRS: bool, const ROWS: usize>(strip: &Sweep) {
    let (vectors, per_panel) = (strip.extent.columns.div_ceil(B::LANES), L::PRODUCT_TILE.1);
    for panel in 0..vectors.div_ceil(per_panel) {
        let b = strip.b.first.cast::<B>().wrapping_add(panel * strip.panel_stride);
        let column = panel * per_panel * B::LANES;
        // SAFETY: the tile lies within the sweep.
        unsafe {
            match per_panel.min(vectors - panel * per_panel) {
                4 if const { L::PRODUCT_TILE.1 >= 4 } => {
                    tile::<L, B, PAIRS, ROWS, 4>(strip, b, column)
                }
                3 if const { L::PRODUCT_TILE.1 >= 3 } => {
                    tile::<L, B, PAIRS, ROWS, 3>(strip, b, column)
                }
                2 if const { L::PRODUCT_TILE.1 >= 2 } => {
                    tile::<L, B, PAIRS, ROWS, 2>(strip, b, column)
                }
                _ => tile::<L, B, PAIRS, ROWS, 1>(strip, b, column),
            }
        }
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
unsafe fn tile<L: Level, B: Float, const PAIRS: bool, const ROWS: usize, const VECTORS: usize>(
    strip: &Sweep,
    mut b: *const B,
    column: usize,
) {
    let row_of = |block: &Block, row: usize| {
        block.first.cast::<B::Work>().wrapping_offset(row as isize * block.row_stride)
    };
    let a_stride = strip.a.row_stride * if PAIRS { 2 } else { size_of::<B::Work>() as isize };
    let zero = VectorOf::<B, L>::from(0.0);
    let mut sums = [[zero; VECTORS]; ROWS];
    // SAFETY: the caller passes a tile within the sweep.
    unsafe {
        for step in 0..strip.depth {
            let mut factors = [zero; VECTORS];
            for vector in 0..VECTORS {
                factors[vector] = B::load::<L>(b.add(vector * B::LANES));
            }
            b = b.wrapping_offset(strip.b.row_stride);
            for row in 0..ROWS {
                // A pair is aligned only as its halves are.
                let a = strip
                    .a
                    .first
                    .offset(row as isize * a_stride)
                    .cast::<B::Work>()
                    .add(step)
                    .read_unaligned()
                    .splat::<L>();
                for (sum, factor) in sums[row].iter_mut().zip(factors) {
                    *sum = if PAIRS {
                        B::Work::add_pair_products::<L>(a, factor, *sum)
                    } else {
                        a.mul_add(factor, *sum)
                    };
                }
            }
        }
        let (addend, c, floor) = (strip.addend, strip.c, VectorOf::<B, L>::from(strip.floor));
        for row in 0..ROWS {
            for vector in 0..VECTORS {
                let at = column + vector * B::LANES;
                let sum = sums[row][vector] + B::Work::load::<L>(row_of(&addend, row).add(at));
                B::Work::store::<L>(row_of(&c, row).add(at), sum.max(floor));
            }
        }
    }
}
