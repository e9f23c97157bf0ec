//! The inner loops of a product: tiles whose sums stay in registers.

use nd4rs_array::bf16;
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;

use super::panels::multiplies_pairs;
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
    pub(super) packs_to: Option<Block>,
    /// With a column stride of 0, each row is one vector, which is repeated.
    pub(super) addend: Block,
    pub(super) c: Block,
    pub(super) floor: f64,
    /// The size of `c`.
    pub(super) extent: Extent,
    /// The rows of a panel.
    pub(super) depth: usize,
}

/// The blocks have contiguous rows, and reach the extent with its columns rounded up to whole vectors.
/// `b` is a float, and the others have the type it is computed in, except that with `has_pairs`, `a`
/// is `bf16`.
pub(super) fn sweep(launch: &LaunchContext, strip: &Sweep, has_pairs: bool) {
    if has_pairs {
        assert!(multiplies_pairs(launch));
        return vectorize!(launch, L => if const { L::MAY_MULTIPLY_PAIRS } {
            // SAFETY: the CPU multiplies pairs.
            unsafe { strips::<L, f32, true>(strip) }
        });
    }
    match_dtype!(strip.b.dtype(), B in FLOATS => {
        // SAFETY: there are no pairs.
        vectorize!(launch, L => unsafe { strips::<L, B, false>(strip) })
    }, _ => unreachable!("b is a float"));
}

/// The rows of a checked matrix.
#[derive(Clone, Copy)]
struct Rows<T> {
    first: *mut T,
    /// In bytes.
    stride: isize,
}

impl<T> Rows<T> {
    #[inline(always)]
    fn of<E>(first: *const E, block: &Block) -> Self {
        Rows {
            first: first.cast_mut().cast(),
            stride: block.row_stride.wrapping_mul(size_of::<E>() as isize),
        }
    }

    #[inline(always)]
    fn row(self, row: usize) -> *mut T {
        self.first.wrapping_byte_offset(row as isize * self.stride)
    }
}

/// What is left of a [`Sweep`] whose blocks are checked.
struct Checked<B: Float> {
    a: Rows<B::Work>,
    b: Rows<B>,
    panel_stride: usize,
    packs_to: Option<*mut B::Work>,
    addend: Rows<B::Work>,
    /// 1, or 0 where each row of the addend is one vector.
    addend_step: usize,
    c: Rows<B::Work>,
    floor: f64,
    vectors: usize,
    depth: usize,
}

impl<B: Float> Checked<B> {
    #[inline(always)]
    fn of<L: Level, const PAIRS: bool>(sweep: &Sweep) -> Self {
        let &Sweep {
            ref a,
            ref b,
            panel_stride,
            packs_to,
            ref addend,
            ref c,
            floor,
            extent,
            depth,
        } = sweep;
        let (vectors, width) = (extent.columns.div_ceil(B::LANES), L::PRODUCT_TILE.1 * B::LANES);
        let of_c = Extent { columns: vectors * B::LANES, ..extent };
        let whole_panels = of_c.columns.saturating_sub(1) / width;
        let of_b = Extent {
            rows: depth,
            columns: of_c.columns + whole_panels * panel_stride.saturating_sub(width),
        };
        let addend_step = usize::from(addend.column_stride != 0);
        let of_addend =
            if addend_step == 1 { of_c } else { Extent { columns: B::LANES, ..extent } };
        Checked {
            a: match PAIRS {
                true => {
                    Rows::of(a.readable_rows::<bf16>(Extent { columns: 2 * depth, ..extent }), a)
                }
                false => {
                    Rows::of(a.readable_rows::<B::Work>(Extent { columns: depth, ..extent }), a)
                }
            },
            b: Rows::of(b.readable_rows::<B>(of_b), b),
            panel_stride,
            packs_to: packs_to.map(|panels| {
                panels.writable_rows(Extent::row((whole_panels + 1) * width * depth))
            }),
            addend: Rows::of(addend.readable_rows::<B::Work>(of_addend), addend),
            addend_step,
            c: Rows::of(c.writable_rows::<B::Work>(of_c), c),
            floor,
            vectors,
            depth,
        }
    }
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

/// # Safety
///
/// With `PAIRS`, the CPU must multiply pairs.
#[inline(always)]
unsafe fn strips<L: Level, B: Float, const PAIRS: bool>(sweep: &Sweep) {
    let (mut strip, mut rows_left) = (Checked::<B>::of::<L, PAIRS>(sweep), sweep.extent.rows);
    while rows_left > 0 {
        let rows = strip_height(rows_left, L::PRODUCT_TILE.0);
        // SAFETY: the caller's promise, and that many rows are left.
        unsafe {
            // The constant conditions keep a level from compiling tiles that it never uses.
            match rows {
                6 if const { L::PRODUCT_TILE.0 >= 6 } => panels::<L, B, PAIRS, 6>(&strip),
                5 if const { L::PRODUCT_TILE.0 >= 5 } => panels::<L, B, PAIRS, 5>(&strip),
                4 if const { L::PRODUCT_TILE.0 >= 4 } => panels::<L, B, PAIRS, 4>(&strip),
                3 if const { L::PRODUCT_TILE.0 >= 3 } => panels::<L, B, PAIRS, 3>(&strip),
                2 => panels::<L, B, PAIRS, 2>(&strip),
                1 => panels::<L, B, PAIRS, 1>(&strip),
                _ => unreachable!("no tile has that many rows"),
            }
        }
        for matrix in [&mut strip.a, &mut strip.addend, &mut strip.c] {
            matrix.first = matrix.row(rows);
        }
        rows_left -= rows;
    }
}

/// # Safety
///
/// As for [`strips`], and `ROWS` rows must be left.
#[inline(always)]
unsafe fn panels<L: Level, B: Float, const PAIRS: bool, const ROWS: usize>(strip: &Checked<B>) {
    let per_panel = L::PRODUCT_TILE.1;
    for panel in 0..strip.vectors.div_ceil(per_panel) {
        let b = strip.b.first.wrapping_add(panel * strip.panel_stride);
        let column = panel * per_panel * B::LANES;
        // SAFETY: the tile lies within the sweep.
        unsafe {
            match per_panel.min(strip.vectors - panel * per_panel) {
                4 if const { L::PRODUCT_TILE.1 >= 4 } => {
                    tile::<L, B, PAIRS, ROWS, 4>(strip, b, column)
                }
                3 if const { L::PRODUCT_TILE.1 >= 3 } => {
                    tile::<L, B, PAIRS, ROWS, 3>(strip, b, column)
                }
                2 if const { L::PRODUCT_TILE.1 >= 2 } => {
                    tile::<L, B, PAIRS, ROWS, 2>(strip, b, column)
                }
                1 => tile::<L, B, PAIRS, ROWS, 1>(strip, b, column),
                _ => unreachable!("no tile has that many vectors"),
            }
        }
    }
}

/// # Safety
///
/// As for [`panels`]. `b` must be the panel that starts at `column`, and have `VECTORS` vectors.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
unsafe fn tile<L: Level, B: Float, const PAIRS: bool, const ROWS: usize, const VECTORS: usize>(
    strip: &Checked<B>,
    b: *const B,
    column: usize,
) {
    let mut sums = [[VectorOf::<B, L>::from(0.0); VECTORS]; ROWS];
    // A large `c` has left the cache since the last block, and is needed only after the loop.
    for row in (0..ROWS).filter(|_| strip.depth >= WORTH_FETCHING) {
        for vector in 0..=VECTORS {
            prefetch(strip.c.row(row).wrapping_add(column + vector * B::LANES));
        }
    }
    // SAFETY: the caller passes a tile within the sweep.
    unsafe {
        // Each arm is a loop of its own. Pairs are always packed beforehand.
        match strip.packs_to {
            Some(panels) if const { !PAIRS } => {
                let panel = panels.wrapping_add(column * strip.depth);
                add_products::<L, B, PAIRS, ROWS, VECTORS>(strip, b, Some(panel), &mut sums);
            }
            _ => add_products::<L, B, PAIRS, ROWS, VECTORS>(strip, b, None, &mut sums),
        }
        let (addend, c, floor) = (strip.addend, strip.c, VectorOf::<B, L>::from(strip.floor));
        for row in 0..ROWS {
            for vector in 0..VECTORS {
                let at = column + vector * B::LANES;
                let start = addend.row(row).add(at * strip.addend_step);
                let sum = sums[row][vector] + B::Work::load::<L>(start);
                B::Work::store::<L>(c.row(row).add(at), sum.max(floor));
            }
        }
    }
}

/// # Safety
///
/// As for [`tile`], and `packs_to` must have room for the panel.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
unsafe fn add_products<
    L: Level,
    B: Float,
    const PAIRS: bool,
    const ROWS: usize,
    const VECTORS: usize,
>(
    &Checked { a, b: Rows { stride, .. }, depth, .. }: &Checked<B>,
    mut b: *const B,
    packs_to: Option<*mut B::Work>,
    sums: &mut [[VectorOf<B, L>; VECTORS]; ROWS],
) {
    let width = L::PRODUCT_TILE.1 * B::LANES;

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
            b = b.wrapping_byte_offset(stride);
            for row in 0..ROWS {
                // A pair is aligned only as its halves are.
                let a = a.row(row).add(step).read_unaligned().splat::<L>();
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
