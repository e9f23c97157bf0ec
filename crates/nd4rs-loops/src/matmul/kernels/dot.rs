//! The dot-product kernel, for a few rows of `a` and a column-major `b`, which it need not pack.
//!
//! Each accumulator holds the partial sums of one value of `c`, and is summed across at the end.

use super::args::KernelArgs;
use super::registers::{Registers, load_first};
use super::tile::{Destination, Rows, opaque};
use crate::simd::{Float, prefetch};
use crate::strided::Extent;

/// The columns of a tile. With three rows, they and their operands fill 16 registers.
const COLUMNS: usize = 4;
/// So much of `b` stays in the L1 cache, from one row of tiles to the next.
const BLOCK_BYTES: usize = 8 << 10;
/// The hardware prefetcher takes some lines to find each column, so this much is asked for ahead.
const PREFETCHED_BYTES: usize = 512;

pub(super) fn multiply<R: Registers, B: Float<Work = R::Acc>>(registers: R, args: &KernelArgs) {
    let (&KernelArgs { ref a, extent, k, .. }, b) = (args, &args.b.transposed());
    let a = Rows::of(a.readable_rows::<R::Acc>(Extent { columns: k, ..extent }), a);
    let b = Rows::<B>::of(b.readable_rows::<B>(Extent { rows: extent.columns, columns: k }), b);
    let destination = Destination::of(args);
    let column_bytes = (k * size_of::<B>()).next_power_of_two();
    let per_block = (BLOCK_BYTES >> column_bytes.trailing_zeros()).max(COLUMNS);
    registers.enter(
        #[inline(always)]
        move || {
            let mut column = 0;
            while column < extent.columns {
                let (columns, mut row) = (per_block.min(extent.columns - column), 0);
                while row < extent.rows {
                    let tiles = RowOfTiles {
                        registers,
                        a: a.from(row, 0),
                        b: b.from(column, 0),
                        destination: destination.from(row, column),
                        columns,
                        k,
                        prefetched: if row == 0 {
                            (k * size_of::<B>()).min(PREFETCHED_BYTES)
                        } else {
                            0
                        },
                    };
                    // SAFETY: the blocks are checked, and that many rows are left.
                    row += unsafe {
                        match extent.rows - row {
                            3 | 5.. if const { R::MR >= 3 } => tiles.compute::<3>(),
                            2.. if const { R::MR >= 3 } => tiles.compute::<2>(),
                            _ => tiles.compute::<1>(),
                        }
                    };
                }
                column += columns;
            }
        },
    )
}

struct RowOfTiles<R: Registers, B> {
    registers: R,
    a: Rows<R::Acc>,
    /// It has a row for each column.
    b: Rows<B>,
    destination: Destination<R::Acc>,
    columns: usize,
    k: usize,
    /// The bytes to ask for of each later column.
    prefetched: usize,
}

#[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
impl<R: Registers, B: Float<Work = R::Acc>> RowOfTiles<R, B> {
    /// Returns `ROWS`.
    ///
    /// # Safety
    ///
    /// Those rows and the columns must lie within the checked bounds.
    #[inline(always)]
    unsafe fn compute<const ROWS: usize>(self) -> usize {
        let RowOfTiles { registers, a, b, destination, columns, k, prefetched } = self;
        let (zero, whole) = (registers.splat(R::Acc::default()), k - k % R::LANES);
        let mut column = 0;
        while column < columns {
            // A last tile that is narrower takes its last column several times.
            let len = COLUMNS.min(columns - column);
            let start = |at: usize| b.row(column + at.min(len - 1));
            let starts = [start(0), start(1), start(2), start(3)];
            for at in 0..COLUMNS {
                let (later, mut line) = (b.row(column + 2 * COLUMNS + at), 0);
                while line < prefetched {
                    prefetch(later.wrapping_byte_add(line));
                    line = opaque(line + 64);
                }
            }
            let (mut sums, mut p) = ([[zero; COLUMNS]; ROWS], 0);
            // SAFETY: the caller's promise.
            unsafe {
                while p + R::LANES < whole {
                    add_products::<R, B, ROWS, true>(registers, a, starts, p, R::LANES, &mut sums);
                    add_products::<R, B, ROWS, true>(
                        registers,
                        a,
                        starts,
                        p + R::LANES,
                        R::LANES,
                        &mut sums,
                    );
                    p = opaque(p + 2 * R::LANES);
                }
                if p < whole {
                    add_products::<R, B, ROWS, true>(registers, a, starts, p, R::LANES, &mut sums);
                }
                if whole < k {
                    add_products::<R, B, ROWS, false>(
                        registers,
                        a,
                        starts,
                        whole,
                        k - whole,
                        &mut sums,
                    );
                }
                for row in 0..ROWS {
                    destination.from(row, column).write_values(registers.sum_each(sums[row]), len);
                }
            }
            column += COLUMNS;
        }
        ROWS
    }
}

/// Adds the products of `len` values from `p` on, which fill a register if it `IS_WHOLE`.
///
/// # Safety
///
/// They must be readable in the rows of `a` and in the `columns`.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
unsafe fn add_products<
    R: Registers,
    B: Float<Work = R::Acc>,
    const ROWS: usize,
    const IS_WHOLE: bool,
>(
    registers: R,
    a: Rows<R::Acc>,
    columns: [*mut B; COLUMNS],
    p: usize,
    len: usize,
    sums: &mut [[R::Register; COLUMNS]; ROWS],
) {
    let mut factors = [sums[0][0]; ROWS];
    // SAFETY: the caller's promise.
    unsafe {
        for row in 0..ROWS {
            let from = a.row(row).add(p);
            factors[row] =
                if IS_WHOLE { registers.load(from) } else { registers.load_first(from, len) };
        }
        for column in 0..COLUMNS {
            let from = columns[column].add(p);
            let values =
                if IS_WHOLE { registers.load(from) } else { load_first(registers, from, len) };
            for row in 0..ROWS {
                sums[row][column] = registers.multiply_add(factors[row], values, sums[row][column]);
            }
        }
    }
}
