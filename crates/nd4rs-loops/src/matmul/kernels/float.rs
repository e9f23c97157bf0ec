//! The float microkernel, which accumulates an MR × NR tile in registers, and the macrokernel,
//! which runs it over the panels of `a` and `b`.

use nd4rs_array::bf16;
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;

use super::args::KernelArgs;
use crate::Vector;
use crate::matmul::packing::has_bf16_dot;
use crate::simd::{Float, Level, VectorOf, Work, prefetch, vectorize};
use crate::strided::{Block, Extent};

/// The `k` from which a tile takes long enough for a prefetch to arrive.
const MIN_PREFETCH_K: usize = 32;

/// The blocks are row-major, and reach the extent with its columns rounded up to whole vectors. `b`
/// is a float, and the others have its accumulator type, except that with `is_vnni`, `a` is `bf16`.
pub(in crate::matmul) fn run(launch: &LaunchContext, args: &KernelArgs, is_vnni: bool) {
    if is_vnni {
        assert!(has_bf16_dot(launch));
        return vectorize!(launch, L => if const { L::MAY_HAVE_BF16_DOT } {
            // SAFETY: the CPU has the `bf16` dot product.
            unsafe { macrokernel::<L, f32, true>(args) }
        });
    }
    match_dtype!(args.b.dtype(), B in FLOATS => {
        // SAFETY: `VNNI` is false.
        vectorize!(launch, L => unsafe { macrokernel::<L, B, false>(args) })
    }, _ => unreachable!("b is a float"));
}

/// A row-major matrix whose bounds are checked.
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

/// The rows that are left of a [`KernelArgs`], with their bounds checked.
struct Checked<B: Float> {
    a: Rows<B::Work>,
    b: Rows<B>,
    panel_stride: usize,
    pack_to: Option<*mut B::Work>,
    c_in: Rows<B::Work>,
    /// 1, or 0 where each row of `c_in` is one vector.
    c_in_step: usize,
    c: Rows<B::Work>,
    lower_bound: f64,
    vectors: usize,
    k: usize,
}

impl<B: Float> Checked<B> {
    #[inline(always)]
    fn of<L: Level, const VNNI: bool>(args: &KernelArgs) -> Self {
        let &KernelArgs {
            ref a,
            ref b,
            panel_stride,
            pack_to,
            ref c_in,
            ref c,
            lower_bound,
            extent,
            k,
        } = args;
        let (vectors, nr) = (extent.columns.div_ceil(B::LANES), L::NR_VECTORS * B::LANES);
        let of_c = Extent { columns: vectors * B::LANES, ..extent };
        let whole_panels = of_c.columns.saturating_sub(1) / nr;
        let of_b = Extent {
            rows: k,
            columns: of_c.columns + whole_panels * panel_stride.saturating_sub(nr),
        };
        let c_in_step = usize::from(c_in.column_stride != 0);
        let of_c_in = if c_in_step == 1 { of_c } else { Extent { columns: B::LANES, ..extent } };
        Checked {
            a: match VNNI {
                true => Rows::of(a.readable_rows::<bf16>(Extent { columns: 2 * k, ..extent }), a),
                false => Rows::of(a.readable_rows::<B::Work>(Extent { columns: k, ..extent }), a),
            },
            b: Rows::of(b.readable_rows::<B>(of_b), b),
            panel_stride,
            pack_to: pack_to
                .map(|panels| panels.writable_rows(Extent::row((whole_panels + 1) * nr * k))),
            c_in: Rows::of(c_in.readable_rows::<B::Work>(of_c_in), c_in),
            c_in_step,
            c: Rows::of(c.writable_rows::<B::Work>(of_c), c),
            lower_bound,
            vectors,
            k,
        }
    }
}

/// The height of the next tile, with `rows` left. Tiles are as even as can be, because one of one
/// or two rows has too few accumulators to hide the latency of the multiply-adds.
#[inline(always)]
pub(in crate::matmul) fn next_tile_rows(rows: usize, mr: usize) -> usize {
    match rows {
        _ if rows <= mr => rows,
        _ if rows >= mr * mr => mr,
        _ => rows.div_ceil(rows.div_ceil(mr)),
    }
}

/// The loop over the panels of `a`.
///
/// # Safety
///
/// With `VNNI`, the CPU must have the `bf16` dot product.
#[inline(always)]
unsafe fn macrokernel<L: Level, B: Float, const VNNI: bool>(args: &KernelArgs) {
    let mut rows_left = args.extent.rows;
    let mut args = Checked::<B>::of::<L, VNNI>(args);
    while rows_left > 0 {
        let rows = next_tile_rows(rows_left, L::MR);
        // SAFETY: the caller's promise, and that many rows are left.
        unsafe {
            // The constant conditions keep a level from compiling tiles that it never uses.
            match rows {
                6 if const { L::MR >= 6 } => for_each_b_panel::<L, B, VNNI, 6>(&args),
                5 if const { L::MR >= 5 } => for_each_b_panel::<L, B, VNNI, 5>(&args),
                4 if const { L::MR >= 4 } => for_each_b_panel::<L, B, VNNI, 4>(&args),
                3 if const { L::MR >= 3 } => for_each_b_panel::<L, B, VNNI, 3>(&args),
                2 => for_each_b_panel::<L, B, VNNI, 2>(&args),
                1 => for_each_b_panel::<L, B, VNNI, 1>(&args),
                _ => unreachable!("no tile has that many rows"),
            }
        }
        for matrix in [&mut args.a, &mut args.c_in, &mut args.c] {
            matrix.first = matrix.row(rows);
        }
        rows_left -= rows;
    }
}

/// The loop over the panels of `b`, for one panel of `a`.
///
/// # Safety
///
/// As for [`macrokernel`], and `MR` rows must be left.
#[inline(always)]
unsafe fn for_each_b_panel<L: Level, B: Float, const VNNI: bool, const MR: usize>(
    args: &Checked<B>,
) {
    let per_panel = L::NR_VECTORS;
    for panel in 0..args.vectors.div_ceil(per_panel) {
        let b = args.b.first.wrapping_add(panel * args.panel_stride);
        let column = panel * per_panel * B::LANES;
        // SAFETY: the tile is within the checked bounds.
        unsafe {
            match per_panel.min(args.vectors - panel * per_panel) {
                4 if const { L::NR_VECTORS >= 4 } => {
                    microkernel::<L, B, VNNI, MR, 4>(args, b, column)
                }
                3 if const { L::NR_VECTORS >= 3 } => {
                    microkernel::<L, B, VNNI, MR, 3>(args, b, column)
                }
                2 if const { L::NR_VECTORS >= 2 } => {
                    microkernel::<L, B, VNNI, MR, 2>(args, b, column)
                }
                1 => microkernel::<L, B, VNNI, MR, 1>(args, b, column),
                _ => unreachable!("no tile has that many vectors"),
            }
        }
    }
}

/// Computes one tile of `MR` rows and `VECTORS` vectors, and applies the epilogue.
///
/// # Safety
///
/// As for [`for_each_b_panel`]. `b` must be the panel that starts at `column`, and have `VECTORS`
/// vectors.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
unsafe fn microkernel<
    L: Level,
    B: Float,
    const VNNI: bool,
    const MR: usize,
    const VECTORS: usize,
>(
    args: &Checked<B>,
    b: *const B,
    column: usize,
) {
    let mut acc = [[VectorOf::<B, L>::from(0.0); VECTORS]; MR];
    // A large `c` has left the cache since the last KC block, and is needed only after the loop.
    for row in (0..MR).filter(|_| args.k >= MIN_PREFETCH_K) {
        for vector in 0..=VECTORS {
            prefetch(args.c.row(row).wrapping_add(column + vector * B::LANES));
        }
    }
    // SAFETY: the caller passes a tile within the checked bounds.
    unsafe {
        // Each arm is a loop of its own. VNNI panels are always packed beforehand.
        match args.pack_to {
            Some(panels) if const { !VNNI } => {
                let panel = panels.wrapping_add(column * args.k);
                accumulate::<L, B, VNNI, MR, VECTORS>(args, b, Some(panel), &mut acc);
            }
            _ => accumulate::<L, B, VNNI, MR, VECTORS>(args, b, None, &mut acc),
        }
        let (c_in, c, lower_bound) = (args.c_in, args.c, VectorOf::<B, L>::from(args.lower_bound));
        for row in 0..MR {
            for vector in 0..VECTORS {
                let at = column + vector * B::LANES;
                let start = c_in.row(row).add(at * args.c_in_step);
                let sum = acc[row][vector] + B::Work::load::<L>(start);
                B::Work::store::<L>(c.row(row).add(at), sum.max(lower_bound));
            }
        }
    }
}

/// The microkernel's loop over `k`: a rank-1 update of the accumulators for each row of `b`.
///
/// # Safety
///
/// As for [`microkernel`], and `pack_to` must have room for the panel.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
unsafe fn accumulate<
    L: Level,
    B: Float,
    const VNNI: bool,
    const MR: usize,
    const VECTORS: usize,
>(
    &Checked { a, b: Rows { stride, .. }, k, .. }: &Checked<B>,
    mut b: *const B,
    pack_to: Option<*mut B::Work>,
    acc: &mut [[VectorOf<B, L>; VECTORS]; MR],
) {
    let nr = L::NR_VECTORS * B::LANES;

    // SAFETY: the caller passes a tile within the checked bounds, and room for its panel.
    unsafe {
        for p in 0..k {
            let mut b_row = acc[0];
            for vector in 0..VECTORS {
                let at = vector * B::LANES;
                b_row[vector] = B::load::<L>(b.add(at));
                if let Some(panel) = pack_to {
                    B::Work::store::<L>(panel.add(p * nr + at), b_row[vector]);
                    // The hardware prefetcher does not follow reads a page apart.
                    prefetch(b.wrapping_add(nr + at + B::LANES - 1));
                }
            }
            b = b.wrapping_byte_offset(stride);
            for row in 0..MR {
                // A pair is aligned only as its halves are.
                let a = a.row(row).add(p).read_unaligned().splat::<L>();
                for (sum, b) in acc[row].iter_mut().zip(b_row) {
                    *sum = match VNNI {
                        true => B::Work::bf16_dot::<L>(a, b, *sum),
                        false => a.mul_add(b, *sum),
                    };
                }
            }
        }
    }
}
