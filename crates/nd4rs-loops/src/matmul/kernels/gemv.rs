//! The gemv kernel, for one row of `a` and a row-major `b`.
//!
//! It is bound by reading `b`, so it reads a few whole rows at a time, which the hardware
//! prefetcher follows, and in whole cache lines. The accumulators stay in the L1 cache.

use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;

use super::args::KernelArgs;
use crate::Vector;
use crate::simd::{Float, Level, VectorOf, Work, vectorize};
use crate::strided::{Extent, Tile};

/// The most bytes of accumulators. A [`Tile`] holds them and the vector that aligning adds.
pub(in crate::matmul) const MAX_ACC_BYTES: usize = size_of::<Tile>() / 2;

/// The columns fill at least a vector and at most [`MAX_ACC_BYTES`]. `b` is a float, and the other
/// blocks have its accumulator type.
pub(in crate::matmul) fn run(launch: &LaunchContext, args: &KernelArgs) {
    let mut acc = Tile::new();
    match_dtype!(args.b.dtype(), B in FLOATS => {
        vectorize!(launch, L => Gemv::<L, B>::new(args, &mut acc).compute(args))
    }, _ => unreachable!("b is a float"));
}

/// The vectors start at multiples of their size in `b`. The first and the last are moved inwards,
/// and so overlap their neighbours.
struct Gemv<L: Level, B: Float> {
    acc: *mut VectorOf<B, L>,
    vectors: usize,
    /// The values of `b` between a vector's boundary and its first column.
    misalignment: usize,
    last_column: usize,
}

impl<L: Level, B: Float> Gemv<L, B> {
    #[inline(always)]
    fn new(args: &KernelArgs, acc: &mut Tile) -> Self {
        let misalignment = args.b.address().addr() / size_of::<B>() % B::LANES;
        let vectors = (args.extent.columns + misalignment).div_ceil(B::LANES);
        assert!(
            args.extent.columns >= B::LANES
                && vectors * size_of::<VectorOf<B, L>>() <= size_of::<Tile>()
        );
        Gemv {
            acc: std::ptr::from_mut(acc).cast(),
            vectors,
            misalignment,
            last_column: args.extent.columns - B::LANES,
        }
    }

    #[inline(always)]
    fn column(&self, vector: usize) -> usize {
        (vector * B::LANES).saturating_sub(self.misalignment).min(self.last_column)
    }

    #[inline(always)]
    fn compute(&self, args: &KernelArgs) {
        let row = Extent::row(self.last_column + B::LANES);
        let (c_in, c) =
            (args.c_in.readable_rows::<B::Work>(row), args.c.writable_rows::<B::Work>(row));
        let b = args.b.readable_rows::<B>(Extent { rows: args.k, ..row });
        let (a, stride) = (args.a.readable_rows(Extent::row(args.k)), args.b.row_stride);
        // Narrow values leave time for more rows, which spares loads and stores of the accumulators.
        let unroll = if size_of::<B>() == 2 { 8 } else { 4 };
        let whole = args.k - args.k % unroll;
        // SAFETY: every column is within the checked rows, and every accumulator within the tile.
        unsafe {
            self.acc.write_bytes(0, self.vectors);
            for p in (0..whole).step_by(unroll) {
                if const { size_of::<B>() == 2 } {
                    self.add_rows::<8>(a, b, stride, p)
                } else {
                    self.add_rows::<4>(a, b, stride, p)
                }
            }
            for p in whole..args.k {
                self.add_rows::<1>(a, b, stride, p);
            }
            // `c` may be `c_in`, so all of that is read before any is written.
            for vector in 0..self.vectors {
                let sum = self.acc.add(vector);
                *sum = *sum + B::Work::load::<L>(c_in.add(self.column(vector)));
            }
            for vector in 0..self.vectors {
                B::Work::store::<L>(
                    c.add(self.column(vector)),
                    (*self.acc.add(vector)).max(args.lower_bound),
                );
            }
        }
    }

    /// # Safety
    ///
    /// `ROWS` values of `a` from `first` on must be readable, and so must those rows of `b`, which
    /// are `stride` apart.
    #[inline(always)]
    unsafe fn add_rows<const ROWS: usize>(
        &self,
        a: *const B::Work,
        b: *const B,
        stride: isize,
        first: usize,
    ) {
        let mut rows = [(VectorOf::<B, L>::from(0.0), std::ptr::null::<B>()); ROWS];
        // SAFETY: the caller's promise, and every accumulator is within the tile.
        unsafe {
            for (index, row) in rows.iter_mut().enumerate() {
                *row = (
                    a.add(first + index).read().splat::<L>(),
                    b.offset((first + index) as isize * stride),
                );
            }
            for vector in 0..self.vectors {
                let (column, mut sum) = (self.column(vector), *self.acc.add(vector));
                for (a, b) in rows {
                    sum = a.mul_add(B::load::<L>(b.add(column)), sum);
                }
                *self.acc.add(vector) = sum;
            }
        }
    }
}
