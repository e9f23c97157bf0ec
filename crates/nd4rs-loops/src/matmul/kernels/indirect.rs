//! The microkernel of convolutions, which reads one factor from an image through tables of offsets.

use nd4rs_array::Element;

use super::offsets::Offsets;
use super::registers::Registers;
use super::tile::Rows;
use crate::simd::prefetch;
use crate::strided::{Block, Extent};

/// `c = clamp(a·b + c_in)`, where one factor lies in `image` and the other is `dense`.
///
/// All are row-major and have the accumulators' type. Their rows reach the extent rounded up to whole
/// registers.
#[derive(Clone, Copy)]
pub(in crate::matmul) struct IndirectArgs<'a> {
    pub(in crate::matmul) indirection: Indirection<'a>,
    pub(in crate::matmul) image: Block,
    /// The offset in `image` of each step along `k`.
    pub(in crate::matmul) along_k: Offsets<'a>,
    pub(in crate::matmul) dense: Block,
    /// As in [`KernelArgs`](super::KernelArgs).
    pub(in crate::matmul) c_in: Block,
    pub(in crate::matmul) c: Block,
    /// The least and the largest value of `c`. NaN stays NaN.
    pub(in crate::matmul) bounds: Option<[f64; 2]>,
    /// The size of `c`.
    pub(in crate::matmul) extent: Extent,
}

/// Which factor lies in the image. Any offsets are those of the rows of `c`.
#[derive(Clone, Copy)]
pub(in crate::matmul) enum Indirection<'a> {
    /// `a[i][p]` is `image[rows[i] + along_k[p]]`.
    A(Offsets<'a>),
    /// `b[p][j]` is `image[along_k[p] + j]`.
    B,
    /// As `A`, but column `j` of `c` has an `a` of its own, `j` values further. This is depthwise.
    LaneByLane(Offsets<'a>),
}

// The variants of `Indirection`, as constants.
const A: u8 = 0;
const B: u8 = 1;
const LANE_BY_LANE: u8 = 2;

pub(super) fn run<R: Registers>(registers: R, args: &IndirectArgs) {
    let &IndirectArgs {
        indirection, ref image, along_k, ref dense, ref c_in, ref c, extent, ..
    } = args;
    let (columns, k) = (extent.columns.next_multiple_of(R::LANES), along_k.len());
    let (of_b, of_c) = (Extent { rows: k, columns }, Extent { columns, ..extent });
    let (rows, reach, of_dense) = match indirection {
        Indirection::A(rows) => (&rows.values[..extent.rows], rows.max + 1, of_b),
        Indirection::B => (&[][..], columns, Extent { columns: k, ..extent }),
        Indirection::LaneByLane(rows) => (&rows.values[..extent.rows], rows.max + columns, of_b),
    };
    let c_in_step = usize::from(c_in.column_stride != 0);
    let of_c_in = if c_in_step == 1 { of_c } else { Extent { columns: R::LANES, ..extent } };
    let product = Product {
        registers,
        image: image.readable_rows(Extent::row(along_k.max + reach)),
        rows,
        along_k: along_k.values,
        dense: Rows::of(dense.readable_rows::<R::Acc>(of_dense), dense),
        c_in: Rows::of(c_in.readable_rows::<R::Acc>(of_c_in), c_in),
        c_in_step,
        c: Rows::of(c.writable_rows::<R::Acc>(of_c), c),
        bounds: args.bounds.map(|bounds| bounds.map(f64::cast)),
        extent: of_c,
    };
    // SAFETY: each arm has the constant that the bounds were checked for.
    unsafe {
        match indirection {
            Indirection::A(_) => product.all_tiles::<A>(),
            Indirection::B => product.all_tiles::<B>(),
            Indirection::LaneByLane(_) => product.all_tiles::<LANE_BY_LANE>(),
        }
    }
}

/// An [`IndirectArgs`] whose bounds are checked.
#[derive(Clone, Copy)]
struct Product<'a, R: Registers> {
    registers: R,
    image: *const R::Acc,
    rows: &'a [u32],
    along_k: &'a [u32],
    dense: Rows<R::Acc>,
    c_in: Rows<R::Acc>,
    /// 1, or 0 where each row of `c_in` is one vector.
    c_in_step: usize,
    c: Rows<R::Acc>,
    bounds: Option<[R::Acc; 2]>,
    extent: Extent,
}

#[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
impl<R: Registers> Product<'_, R> {
    /// Whether a tile's accumulators fit the registers, beside a row of `b` and a value of `a`.
    const fn fits(rows: usize, width: usize) -> bool {
        (rows + 1) * width <= (R::MR + 1) * R::NR_REGISTERS
    }

    /// # Safety
    ///
    /// `MODE` must be the indirection that the bounds were checked for.
    unsafe fn all_tiles<const MODE: u8>(&self) {
        self.registers.enter(
            #[inline(always)]
            move || {
                let mut row = 0;
                while row < self.extent.rows {
                    // Only a few heights are compiled, so the last rows are split with care.
                    // SAFETY: the caller's promise, and each arm has that many rows left.
                    row += unsafe {
                        match self.extent.rows - row {
                            6 | 9.. if const { R::MR >= 6 } => self.row_of_tiles::<MODE, 6>(row),
                            4 | 7.. if const { R::MR >= 4 } => self.row_of_tiles::<MODE, 4>(row),
                            3.. if const { R::MR >= 3 } => self.row_of_tiles::<MODE, 3>(row),
                            2.. => self.row_of_tiles::<MODE, 2>(row),
                            _ => self.row_of_tiles::<MODE, 1>(row),
                        }
                    };
                }
            },
        )
    }

    /// Computes `ROWS` rows of `c`, and returns that number. Where the rows are a few filters, the
    /// tiles are wider, to have enough accumulators.
    ///
    /// # Safety
    ///
    /// As for [`Self::all_tiles`], and those rows must exist.
    #[inline(always)]
    unsafe fn row_of_tiles<const MODE: u8, const ROWS: usize>(&self, row: usize) -> usize {
        let mut column = 0;
        while column < self.extent.columns {
            // SAFETY: the caller's promise, and each arm has that many registers left.
            column += unsafe {
                match (self.extent.columns - column) / R::LANES {
                    4.. if const {
                        Self::fits(ROWS, 4) && (MODE == B || MODE == A && R::NR_REGISTERS == 4)
                    } =>
                    {
                        self.tile::<MODE, ROWS, 4>(row, column)
                    }
                    3 | 5.. if const { MODE == B && Self::fits(ROWS, 3) && !Self::fits(ROWS, 4) } => {
                        self.tile::<MODE, ROWS, 3>(row, column)
                    }
                    2.. if const { R::NR_REGISTERS >= 2 } => {
                        self.tile::<MODE, ROWS, 2>(row, column)
                    }
                    _ => self.tile::<MODE, ROWS, 1>(row, column),
                }
            };
        }
        ROWS
    }

    /// Computes one tile, and returns its columns.
    ///
    /// # Safety
    ///
    /// As for [`Self::all_tiles`], and the tile must lie within the extent.
    #[inline(always)]
    unsafe fn tile<const MODE: u8, const ROWS: usize, const WIDTH: usize>(
        &self,
        row: usize,
        column: usize,
    ) -> usize {
        let registers = self.registers;
        let mut sums = [[registers.splat(R::Acc::default()); WIDTH]; ROWS];
        let image = if MODE == A { self.image } else { self.image.wrapping_add(column) };
        let mut dense =
            if MODE == B { self.dense.from(row, 0) } else { self.dense.from(0, column) };
        if MODE != LANE_BY_LANE {
            // `c` is often the results, which are not in the cache. A short sum must look further ahead.
            let ahead = if MODE == B {
                self.c.from(row, column + 2 * WIDTH * R::LANES)
            } else {
                self.c.from(row + ROWS, column)
            };
            for i in 0..ROWS {
                for line in 0..(WIDTH * size_of::<R::Register>()).div_ceil(64) {
                    prefetch(ahead.row(i).wrapping_byte_add(64 * line));
                }
            }
        }
        // SAFETY: the caller's promise.
        unsafe {
            let mut a = [image; ROWS];
            for i in 0..ROWS {
                a[i] = match MODE {
                    B => dense.row(i),
                    _ => image.add(*self.rows.get_unchecked(row + i) as usize),
                };
            }
            for (p, &offset) in self.along_k.iter().enumerate() {
                let (a_at, b) = match MODE {
                    B => (p, image.add(offset as usize)),
                    _ => (offset as usize, dense.first.cast_const()),
                };
                let mut b_row = sums[0];
                for j in 0..WIDTH {
                    b_row[j] = registers.load(b.add(j * R::LANES));
                }
                dense = dense.from(1, 0);
                for i in 0..ROWS {
                    for j in 0..WIDTH {
                        let a = match MODE {
                            LANE_BY_LANE => registers.load(a[i].add(a_at + j * R::LANES)),
                            _ => registers.splat(a[i].add(a_at).read()),
                        };
                        sums[i][j] = registers.multiply_add(a, b_row[j], sums[i][j]);
                    }
                }
            }
            let (c_in, c) =
                (self.c_in.from(row, column * self.c_in_step), self.c.from(row, column));
            // Unlike an addition, a comparison competes with the multiply-adds.
            if let Some([min, max]) = self.bounds {
                let (min, max) = (registers.splat(min), registers.splat(max));
                for i in 0..ROWS {
                    for j in 0..WIDTH {
                        let start = registers.load(c_in.row(i).add(j * R::LANES * self.c_in_step));
                        let raised = registers.add_and_clamp(sums[i][j], start, min);
                        registers.store(c.row(i).add(j * R::LANES), registers.at_most(raised, max));
                    }
                }
                return WIDTH * R::LANES;
            }
            for i in 0..ROWS {
                for j in 0..WIDTH {
                    let start = registers.load(c_in.row(i).add(j * R::LANES * self.c_in_step));
                    registers.store(c.row(i).add(j * R::LANES), registers.add(sums[i][j], start));
                }
            }
        }
        WIDTH * R::LANES
    }
}
