//! The inner loops of a product: tiles whose sums stay in registers.

use nd4rs_execution::LaunchContext;

use crate::Vector;
use crate::simd::{Level, Work, vectorize};
use crate::strided::{Block, Extent};

/// `c = max(a·b + addend, floor)` for one tile's rows. Every block has contiguous rows.
pub(super) struct Sweep {
    pub(super) a: Block,
    /// The first panel.
    pub(super) b: Block,
    /// From one panel to the next, in elements.
    pub(super) panel_stride: usize,
    pub(super) addend: Block,
    pub(super) c: Block,
    pub(super) floor: f64,
    pub(super) extent: Extent,
    pub(super) depth: usize,
}

/// # Safety
///
/// The blocks must be of `T`, and reach the extent with its columns rounded up to whole vectors.
pub(super) unsafe fn sweep<T: Work>(launch: &LaunchContext, strip: &Sweep) {
    // SAFETY: the caller's promise.
    vectorize!(launch, L => unsafe {
        // The constant conditions keep a level from compiling tiles that it never uses.
        match strip.extent.rows {
            6 if const { L::PRODUCT_TILE.0 >= 6 } => sweep_rows::<L, T, 6>(strip),
            5 if const { L::PRODUCT_TILE.0 >= 5 } => sweep_rows::<L, T, 5>(strip),
            4 if const { L::PRODUCT_TILE.0 >= 4 } => sweep_rows::<L, T, 4>(strip),
            3 if const { L::PRODUCT_TILE.0 >= 3 } => sweep_rows::<L, T, 3>(strip),
            2 => sweep_rows::<L, T, 2>(strip),
            _ => sweep_rows::<L, T, 1>(strip),
        }
    });
}

#[inline(always)]
unsafe fn sweep_rows<L: Level, T: Work, const ROWS: usize>(strip: &Sweep) {
    let (vectors, per_panel) = (strip.extent.columns.div_ceil(T::LANES), L::PRODUCT_TILE.1);
    for panel in 0..vectors.div_ceil(per_panel) {
        let b = strip.b.first.cast::<T>().wrapping_add(panel * strip.panel_stride);
        let column = panel * per_panel * T::LANES;
        // SAFETY: the tile lies within the sweep.
        unsafe {
            match per_panel.min(vectors - panel * per_panel) {
                4 if const { L::PRODUCT_TILE.1 >= 4 } => tile::<L, T, ROWS, 4>(strip, b, column),
                3 if const { L::PRODUCT_TILE.1 >= 3 } => tile::<L, T, ROWS, 3>(strip, b, column),
                2 if const { L::PRODUCT_TILE.1 >= 2 } => tile::<L, T, ROWS, 2>(strip, b, column),
                _ => tile::<L, T, ROWS, 1>(strip, b, column),
            }
        }
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
unsafe fn tile<L: Level, T: Work, const ROWS: usize, const VECTORS: usize>(
    strip: &Sweep,
    mut b: *const T,
    column: usize,
) {
    let row_of = |block: &Block, row: usize| {
        block.first.cast::<T>().wrapping_offset(row as isize * block.row_stride)
    };
    let zero = T::Vector::<L>::from(0.0);
    let mut sums = [[zero; VECTORS]; ROWS];
    // SAFETY: the caller passes a tile within the sweep.
    unsafe {
        for step in 0..strip.depth {
            let mut factors = [zero; VECTORS];
            for vector in 0..VECTORS {
                factors[vector] = T::load::<L>(b.add(vector * T::LANES));
            }
            b = b.wrapping_offset(strip.b.row_stride);
            for row in 0..ROWS {
                let a = row_of(&strip.a, row).add(step).read().splat::<L>();
                for vector in 0..VECTORS {
                    sums[row][vector] = a.mul_add(factors[vector], sums[row][vector]);
                }
            }
        }
        for row in 0..ROWS {
            let (addend, c) = (row_of(&strip.addend, row), row_of(&strip.c, row));
            for vector in 0..VECTORS {
                let at = column + vector * T::LANES;
                let sum = sums[row][vector] + T::load::<L>(addend.add(at));
                T::store::<L>(c.add(at), sum.max(strip.floor));
            }
        }
    }
}
