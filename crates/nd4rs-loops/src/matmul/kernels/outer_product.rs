//! The kernel that holds an MR × NR tile in registers, and adds to it an outer product for each row
//! of `b`.

use std::mem::MaybeUninit;

use nd4rs_array::{Element, bf16};

use super::args::KernelArgs;
use super::registers::{Registers, load_first};
use super::tile::{Destination, Rows, opaque};
use crate::simd::{Float, prefetch};
use crate::strided::{Block, Extent};

/// The `k` from which a tile takes long enough for a prefetch to arrive.
const MIN_PREFETCH_K: usize = 32;

/// Evaluates an expression with a length as the constant `N`, and compiles it only up to `max`.
macro_rules! with_constant {
    ($len:expr, $max:expr, $N:ident => $body:expr) => {
        with_constant!($len, $max, $N => $body, 6 5 4 3 2 1)
    };
    ($len:expr, $max:expr, $N:ident => $body:expr, $($value:literal)*) => {
        match $len {
            $($value if const { $max >= $value } => {
                const $N: usize = $value;
                $body
            })*
            _ => unreachable!("no tile is that large"),
        }
    };
}

/// Computes `args` from panels of `b` that are `stride` apart.
#[inline]
pub(super) fn multiply_panels<R: Registers>(registers: R, args: &KernelArgs, stride: usize) {
    let panels = Panels::checked::<R>(args.b, stride, args, false);
    // SAFETY: these are the checked bounds.
    unsafe { Product::of(registers, args).by_panels(panels, args.extent) }
}

/// The height of the next tile, with `rows` left. Tiles are as even as can be, because one of one
/// or two rows has too few accumulators to hide the latency of the multiply-adds.
#[inline(always)]
fn next_tile_rows(rows: usize, mr: usize) -> usize {
    match rows {
        _ if rows <= mr => rows,
        _ if rows <= 2 * mr => rows.div_ceil(2),
        _ if rows == 2 * mr + 1 => mr - mr / 4,
        _ => mr,
    }
}

/// Computes `args` from a row-major `b`. See [`LayoutOfB::RowMajor`](super::LayoutOfB::RowMajor).
pub(super) fn multiply_and_pack<R: Registers, B: Float<Work = R::Acc>>(
    registers: R,
    args: &KernelArgs,
    pack_to: Block,
    keeps_panels: bool,
) {
    let (&KernelArgs { extent: Extent { rows, columns }, k, .. }, nr) = (args, R::NR);
    assert!(keeps_panels || rows <= R::MR);
    let product = Product::of(registers, args);
    let b = Rows::<B>::of(args.b.readable_rows::<B>(Extent { rows: k, columns }), &args.b);
    let (pack_to, stride) = (Block { row_stride: nr as isize, ..pack_to }, k * nr);
    let panels = Panels::checked::<R>(pack_to, if keeps_panels { stride } else { 0 }, args, true);
    let whole = Extent { rows: next_tile_rows(rows, R::MR), columns: columns / nr * nr };
    // SAFETY: these parts make up the checked bounds.
    unsafe {
        if whole.len() > 0 {
            product.by_rows_of_b(b, keeps_panels.then_some(panels), whole);
        }
        if whole.columns < columns {
            let (last, rest) = (panels.skip(columns / nr), columns % nr);
            pack_narrow_panel(registers, b.from(0, whole.columns), last.first, k, rest);
            product.from(0, whole.columns).by_panels(last, Extent { columns: rest, ..whole });
        }
        if whole.rows < rows {
            product
                .from(whole.rows, 0)
                .by_panels(panels, Extent { rows: rows - whole.rows, columns });
        }
    }
}

/// Packs `k` rows of fewer than NR `columns`, and pads them with zeros to a whole register.
///
/// # Safety
///
/// They must be readable in `b`, and writable in `panel`.
unsafe fn pack_narrow_panel<R: Registers, B: Float<Work = R::Acc>>(
    registers: R,
    b: Rows<B>,
    panel: Rows<R::Acc>,
    k: usize,
    columns: usize,
) {
    registers.enter(
        #[inline(always)]
        move || {
            for at in (0..columns).step_by(R::LANES) {
                for row in 0..k {
                    let (from, to) = (b.from(row, at).first, panel.from(row, at).first);
                    // SAFETY: the caller's promise.
                    unsafe {
                        let values = match columns - at {
                            len if len < R::LANES => load_first(registers, from, len),
                            _ => registers.load(from),
                        };
                        registers.store(to, values);
                    }
                }
            }
        },
    )
}

/// Panels of `b`, whose bounds have been checked.
#[derive(Clone, Copy)]
struct Panels<T> {
    first: Rows<T>,
    stride: usize,
}

impl<T: Element> Panels<T> {
    #[inline(always)]
    fn checked<R: Registers>(b: Block, stride: usize, args: &KernelArgs, writes: bool) -> Self {
        let columns = args.extent.columns.next_multiple_of(R::LANES);
        let before_last = columns.saturating_sub(1) / R::NR;
        let last = columns - before_last * R::NR;
        // Where the panels overlap, one before the last may reach further.
        let reach = match before_last {
            0 => last,
            _ => (before_last - 1)
                .saturating_mul(stride)
                .saturating_add(stride.saturating_add(last).max(R::NR)),
        };
        let all = Extent { rows: args.k, columns: reach };
        let first = if writes { b.writable_rows::<T>(all) } else { b.readable_rows::<T>(all) };
        Panels { first: Rows::of(first, &b), stride }
    }

    #[inline(always)]
    fn skip(self, panels: usize) -> Self {
        Panels { first: self.first.from(0, panels * self.stride), ..self }
    }
}

/// `a` and `c` from some row and column of a [`KernelArgs`] on, with their bounds checked.
#[derive(Clone, Copy)]
struct Product<R: Registers> {
    registers: R,
    a: Rows<R::Acc>,
    /// From one column of `a` to the next, in bytes.
    a_step: isize,
    k: usize,
    destination: Destination<R::Acc>,
}

/// The most registers in a row of any tile. A `WIDTH` above that of the registers means the latter.
const MAX_WIDTH: usize = 4;

/// The narrow tiles that a single row takes at a time.
const GROUP: usize = 4;

type Accumulators<R, const ROWS: usize, const WIDTH: usize> =
    [[<R as Registers>::Register; WIDTH]; ROWS];

#[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
impl<R: Registers> Product<R> {
    #[inline(always)]
    fn of(registers: R, args: &KernelArgs) -> Self {
        let (&KernelArgs { ref a, extent, k, .. }, size) = (args, size_of::<R::Acc>() as isize);
        let (a, a_step) = match R::IS_VNNI {
            true => {
                (Rows::of(a.readable_rows::<bf16>(Extent { columns: 2 * k, ..extent }), a), size)
            }
            false => (
                Rows::of(a.readable::<R::Acc>(Extent { columns: k, ..extent }), a),
                a.column_stride.wrapping_mul(size),
            ),
        };
        Product { registers, a, a_step, k, destination: Destination::of(args) }
    }

    #[inline(always)]
    fn from(self, row: usize, column: usize) -> Self {
        Product { a: self.a.from(row, 0), destination: self.destination.from(row, column), ..self }
    }

    /// The macrokernel: for each panel of `a`, which stays in L1, a tile for each panel of `b`.
    ///
    /// # Safety
    ///
    /// `extent` must lie within the checked bounds, here and in the `panels`.
    unsafe fn by_panels(self, panels: Panels<R::Acc>, extent: Extent) {
        self.registers.enter(
            #[inline(always)]
            move || {
                let (mut product, mut left) = (self, extent.rows);
                while left > 0 {
                    let rows = next_tile_rows(left, R::MR);
                    // SAFETY: the caller's promise, and that many rows are left.
                    with_constant!(rows, R::MR, ROWS => unsafe {
                        product.row_of_tiles::<ROWS>(panels, extent.columns)
                    });
                    (product, left) = (product.from(rows, 0), left - rows);
                }
            },
        )
    }

    /// # Safety
    ///
    /// As for [`Self::by_panels`], with an extent of `ROWS` by `columns`.
    #[inline(always)]
    unsafe fn row_of_tiles<const ROWS: usize>(self, mut panels: Panels<R::Acc>, columns: usize) {
        let (a, mut column) = (self.a.starts(), 0);
        if const { ROWS == 1 && R::NR_REGISTERS == 2 } {
            while columns - column >= GROUP * R::NR {
                // SAFETY: the caller's promise, and that many panels are left.
                unsafe { self.from(0, column).group_of_tiles(panels) };
                (panels, column) = (panels.skip(GROUP), column + GROUP * R::NR);
            }
        }
        while column < columns {
            let (tile, len) = (self.from(0, column), R::NR.min(columns - column));

            // SAFETY: the caller's promise.
            with_constant!(len.div_ceil(R::LANES), R::NR_REGISTERS, WIDTH => unsafe {
                let sums = tile.sums::<R::Acc, ROWS, WIDTH>(a, panels.first, None);
                if len == WIDTH * R::LANES { tile.write(sums) } else { tile.write_ragged(sums, len) }
            });
            (panels, column) = (panels.skip(1), column + len);
        }
    }

    /// [`GROUP`] tiles of one row together. One alone would wait for its two accumulators.
    ///
    /// # Safety
    ///
    /// They must be whole, and lie within the checked bounds, here and in the `panels`.
    #[inline(always)]
    unsafe fn group_of_tiles(self, panels: Panels<R::Acc>) {
        let Product { registers, a, a_step, k, .. } = self;
        let mut sums = [[registers.splat(R::Acc::default()); 2]; GROUP];
        // SAFETY: the caller's promise.
        unsafe {
            for p in 0..k {
                let factor =
                    registers.splat(a.first.byte_offset(p as isize * a_step).read_unaligned());
                for tile in 0..GROUP {
                    for at in 0..2 {
                        let b =
                            registers.load(panels.skip(tile).first.from(p, at * R::LANES).first);
                        sums[tile][at] = registers.multiply_add(factor, b, sums[tile][at]);
                    }
                }
            }
            for tile in 0..GROUP {
                self.from(0, tile * R::NR).write([sums[tile]]);
            }
        }
    }

    /// One row of tiles, straight from the rows of `b`.
    ///
    /// # Safety
    ///
    /// `extent` is at most MR rows of whole panels. It must lie within the checked bounds, here, in
    /// `b` and in `pack_to`.
    unsafe fn by_rows_of_b<B: Float<Work = R::Acc>>(
        self,
        b: Rows<B>,
        pack_to: Option<Panels<R::Acc>>,
        extent: Extent,
    ) {
        self.registers.enter(
            #[inline(always)]
            move || {
                with_constant!(extent.rows, R::MR, ROWS => {
                    let a = self.a.starts();
                    for panel in 0..extent.columns / R::NR {
                        let (tile, b) = (self.from(0, panel * R::NR), b.from(0, panel * R::NR));
                        // SAFETY: the caller's promise. Each arm is a loop of its own.
                        unsafe {
                            tile.write::<ROWS, MAX_WIDTH>(match pack_to {
                                Some(to) => tile.sums(a, b, Some(to.skip(panel).first.first)),
                                None => tile.sums(a, b, None),
                            })
                        }
                    }
                })
            },
        )
    }

    /// The microkernel's loop over `k`.
    ///
    /// # Safety
    ///
    /// The tile must lie within the checked bounds, here and in `b`, and `pack_to` have room for
    /// its panel.
    #[inline(always)]
    unsafe fn sums<B: Float<Work = R::Acc>, const ROWS: usize, const WIDTH: usize>(
        self,
        a: [*mut R::Acc; ROWS],
        mut b: Rows<B>,
        pack_to: Option<*mut R::Acc>,
    ) -> Accumulators<R, ROWS, WIDTH> {
        let Product { registers, a_step, k, destination, .. } = self;
        let mut sums = [[registers.splat(R::Acc::default()); WIDTH]; ROWS];
        if k >= MIN_PREFETCH_K {
            // A large `c` has left the cache since the last KC block, and is needed after the loop.
            for row in 0..ROWS {
                for line in 0..(WIDTH.min(R::NR_REGISTERS) * size_of::<R::Register>()).div_ceil(64)
                {
                    prefetch(destination.c.row(row).wrapping_byte_add(64 * line + 63));
                }
            }
        }
        // SAFETY: the caller's promise.
        unsafe {
            let mut a_offset = 0_usize;
            for p in 0..k {
                let mut b_row = sums[0];
                for at in 0..WIDTH.min(R::NR_REGISTERS) {
                    b_row[at] = registers.load(b.first.add(at * R::LANES));
                    if let Some(panel) = pack_to {
                        registers.store(panel.add(p * R::NR + at * R::LANES), b_row[at]);
                        if (at * R::LANES * size_of::<B>()).is_multiple_of(64) {
                            // The hardware prefetcher does not follow reads a page apart.
                            prefetch(b.first.wrapping_add(2 * R::NR - 1 - at * R::LANES));
                        }
                    }
                }
                for row in 0..ROWS {
                    // A pair of `bf16` is aligned only as its halves are.
                    let factor =
                        registers.splat(a[row].byte_offset(a_offset as isize).read_unaligned());
                    for at in 0..WIDTH.min(R::NR_REGISTERS) {
                        sums[row][at] = registers.multiply_add(factor, b_row[at], sums[row][at]);
                    }
                }
                (a_offset, b.first) = (opaque(a_offset.wrapping_add_signed(a_step)), b.row(1));
            }
        }
        sums
    }

    /// # Safety
    ///
    /// The tile must lie within the checked bounds.
    #[inline(always)]
    unsafe fn write<const ROWS: usize, const WIDTH: usize>(
        self,
        sums: Accumulators<R, ROWS, WIDTH>,
    ) {
        let Product { registers, destination, .. } = self;
        // SAFETY: the caller's promise.
        unsafe {
            // With a small `k`, an epilogue that does nothing would still take much of the time.
            if destination.is_identity {
                return self.store(sums, destination.c);
            }
            for row in 0..ROWS {
                for at in 0..WIDTH.min(R::NR_REGISTERS) {
                    destination.from(row, at * R::LANES).write(registers, sums[row][at]);
                }
            }
        }
    }

    /// # Safety
    ///
    /// The tile must be writable at `to`.
    #[inline(always)]
    unsafe fn store<const ROWS: usize, const WIDTH: usize>(
        self,
        sums: Accumulators<R, ROWS, WIDTH>,
        to: Rows<R::Acc>,
    ) {
        for row in 0..ROWS {
            for at in 0..WIDTH.min(R::NR_REGISTERS) {
                // SAFETY: the caller's promise.
                unsafe { self.registers.store(to.from(row, at * R::LANES).first, sums[row][at]) };
            }
        }
    }

    /// Writes a tile whose last register reaches past its `columns`.
    ///
    /// # Safety
    ///
    /// Those columns must lie within the checked bounds.
    #[inline(always)]
    unsafe fn write_ragged<const ROWS: usize, const WIDTH: usize>(
        self,
        sums: Accumulators<R, ROWS, WIDTH>,
        columns: usize,
    ) {
        // Passing the accumulators themselves would keep them in memory all along.
        let mut copy = MaybeUninit::<Accumulators<R, ROWS, WIDTH>>::uninit();
        let stride = (WIDTH * size_of::<R::Register>()) as isize;
        let rows = Rows::<R::Acc> { first: copy.as_mut_ptr().cast(), stride };
        // SAFETY: the copy has room for each register, and the rest is the caller's promise.
        unsafe {
            self.store(sums, rows);
            write_tile(self.registers, self.destination, rows, Extent { rows: ROWS, columns });
        }
    }
}

/// [`Destination::write_tile`], compiled once for all sizes of tile.
///
/// # Safety
///
/// As for that.
#[inline(never)]
unsafe fn write_tile<R: Registers>(
    registers: R,
    to: Destination<R::Acc>,
    sums: Rows<R::Acc>,
    extent: Extent,
) {
    // SAFETY: the caller's promise.
    registers.enter(
        #[inline(always)]
        move || unsafe { to.write_tile(registers, sums, extent) },
    )
}
