//! The inner loops of a product: tiles whose sums stay in registers.

use nd4rs_array::{DType, Element};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;

use crate::Vector;
use crate::simd::{Float, Level, VectorOf, Work, prefetch, vectorize};
use crate::strided::{Block, Extent};

/// The depth from which a tile takes long enough for a fetch to arrive.
const WORTH_FETCHING: usize = 32;

/// `c = max(a·b + addend, floor)` for some rows of `a` and one block of the sum.
#[derive(Clone, Copy)]
pub(super) struct Sweep {
    pub(super) a: Block,
    /// The first panel.
    pub(super) b: Block,
    /// From one panel to the next, in elements.
    pub(super) panel_stride: usize,
    /// Where to pack the panels while they are read, by a sweep of one strip.
    pub(super) packs_to: Option<*mut u8>,
    /// With a column stride of 0, each row is one vector, which is repeated.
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
    if has_pairs {
        return vectorize!(launch, L => if const { L::MAY_MULTIPLY_PAIRS } {
            // SAFETY: the caller's promise.
            unsafe { strips::<L, f32, true>(strip) }
        });
    }
    match_dtype!(strip.b.dtype, B in FLOATS => {
        // SAFETY: the caller's promise.
        vectorize!(launch, L => unsafe { strips::<L, B, false>(strip) })
    }, _ => unreachable!("b is a float"));
}

/// The rows in the first strip of `rows`. Strips are as even as can be, because one of one or two
/// rows has too few sums to keep the multipliers busy.
#[inline(always)]
pub(super) fn strip_height(rows: usize, tallest: usize) -> usize {
    match rows {
        _ if rows <= tallest => rows,
        _ if rows >= tallest * tallest => tallest,
        _ => rows.div_ceil(rows.div_ceil(tallest)),
    }
}

#[inline(always)]
unsafe fn strips<L: Level, B: Float, const PAIRS: bool>(sweep: &Sweep) {
    // The compiler cannot tell that stores to `c` leave the original as it is.
    let (mut strip, mut rows_left) = (*sweep, sweep.extent.rows);
    let dtype = <B::Work as Element>::DTYPE;
    // Constant types make the steps below cheap.
    (strip.a.dtype, strip.addend.dtype, strip.c.dtype) =
        (if PAIRS { DType::BF16 } else { dtype }, dtype, dtype);
    while rows_left > 0 {
        let rows = strip_height(rows_left, L::PRODUCT_TILE.0);
        (strip.extent.rows, rows_left) = (rows, rows_left - rows);
        // SAFETY: the strip lies within the sweep.
        unsafe { any_height::<L, B, PAIRS>(&strip) };
        (strip.a, strip.addend, strip.c) =
            (strip.a.from(rows, 0), strip.addend.from(rows, 0), strip.c.from(rows, 0));
    }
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
    b: *const B,
    column: usize,
) {
    let row_of = |block: &Block, row: usize| {
        block.first.cast::<B::Work>().wrapping_offset(row as isize * block.row_stride)
    };
    let mut sums = [[VectorOf::<B, L>::from(0.0); VECTORS]; ROWS];
    // A large `c` has left the cache since the last block, and is needed only after the loop.
    for row in (0..ROWS).filter(|_| strip.depth >= WORTH_FETCHING) {
        for vector in 0..=VECTORS {
            prefetch(row_of(&strip.c, row).wrapping_add(column + vector * B::LANES));
        }
    }
    // SAFETY: the caller passes a tile within the sweep.
    unsafe {
        // Each arm is a loop of its own. Pairs are always packed beforehand.
        match strip.packs_to {
            Some(panels) if const { !PAIRS } => {
                let panel = panels.cast::<B::Work>().add(column * strip.depth);
                add_products::<L, B, PAIRS, ROWS, VECTORS>(strip, b, Some(panel), &mut sums);
            }
            _ => add_products::<L, B, PAIRS, ROWS, VECTORS>(strip, b, None, &mut sums),
        }
        let (addend, c, floor) = (strip.addend, strip.c, VectorOf::<B, L>::from(strip.floor));
        for row in 0..ROWS {
            for vector in 0..VECTORS {
                let at = column + vector * B::LANES;
                let start = row_of(&addend, row).add(at * addend.column_stride as usize);
                let sum = sums[row][vector] + B::Work::load::<L>(start);
                B::Work::store::<L>(row_of(&c, row).add(at), sum.max(floor));
            }
        }
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
unsafe fn add_products<
    L: Level,
    B: Float,
    const PAIRS: bool,
    const ROWS: usize,
    const VECTORS: usize,
>(
    &Sweep { a, b: Block { row_stride, .. }, depth, .. }: &Sweep,
    mut b: *const B,
    packs_to: Option<*mut B::Work>,
    sums: &mut [[VectorOf<B, L>; VECTORS]; ROWS],
) {
    let width = L::PRODUCT_TILE.1 * B::LANES;
    let a_stride = a.row_stride * if PAIRS { 2 } else { size_of::<B::Work>() as isize };
    // SAFETY: the caller passes a tile within the sweep, and room for its panel.
    unsafe {
        for step in 0..depth {
            let mut factors = sums[0];
            for vector in 0..VECTORS {
                let at = vector * B::LANES;
                factors[vector] = B::load::<L>(b.add(at));
                if let Some(panel) = packs_to {
                    B::Work::store::<L>(panel.add(step * width + at), factors[vector]);
                    // The CPU does not foresee reads that lie a page apart, so fetch the next panel.
                    prefetch(b.wrapping_add(width + at + B::LANES - 1));
                }
            }
            b = b.wrapping_offset(row_stride);
            for row in 0..ROWS {
                // A pair is aligned only as its halves are.
                let a = a.first.offset(row as isize * a_stride).cast::<B::Work>().add(step);
                let a = a.read_unaligned().splat::<L>();
                for (sum, factor) in sums[row].iter_mut().zip(factors) {
                    *sum = match PAIRS {
                        true => B::Work::add_pair_products::<L>(a, factor, *sum),
                        false => a.mul_add(factor, *sum),
                    };
                }
            }
        }
    }
}
