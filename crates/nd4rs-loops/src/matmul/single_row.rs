//! The inner loop for one row of `a` and a `b` whose rows are contiguous.
//!
//! Its speed is that of reading `b`, so it reads a few whole rows at a time, which the CPU can
//! foresee, and in whole cache lines. The sums wait in the L1 cache.

use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;

use super::tile::Sweep;
use crate::Vector;
use crate::simd::{Float, Level, VectorOf, Work, vectorize};
use crate::strided::{Extent, Tile};

/// The most bytes of sums. A tile holds them and the vector that aligning adds.
pub(super) const MOST_BYTES: usize = size_of::<Tile>() / 2;

/// The columns fill at least a vector and at most [`MOST_BYTES`]. `b` is a float, and the other blocks
/// have the type it is computed in.
pub(super) fn single_row(launch: &LaunchContext, strip: &Sweep) {
    let mut sums = Tile::new();
    match_dtype!(strip.b.dtype(), B in FLOATS => {
        vectorize!(launch, L => Row::<L, B>::new(strip, &mut sums).compute(strip))
    }, _ => unreachable!("b is a float"));
}

/// The vectors start at multiples of their size in `b`. The first and the last are moved inwards,
/// and so overlap their neighbours.
struct Row<L: Level, B: Float> {
    sums: *mut VectorOf<B, L>,
    vectors: usize,
    /// The values of `b` between a vector's boundary and its first column.
    misalignment: usize,
    last_column: usize,
}

impl<L: Level, B: Float> Row<L, B> {
    #[inline(always)]
    fn new(strip: &Sweep, sums: &mut Tile) -> Self {
        let misalignment = strip.b.address().addr() / size_of::<B>() % B::LANES;
        let vectors = (strip.extent.columns + misalignment).div_ceil(B::LANES);
        assert!(
            strip.extent.columns >= B::LANES
                && vectors * size_of::<VectorOf<B, L>>() <= size_of::<Tile>()
        );
        Row {
            sums: std::ptr::from_mut(sums).cast(),
            vectors,
            misalignment,
            last_column: strip.extent.columns - B::LANES,
        }
    }

    #[inline(always)]
    fn column(&self, vector: usize) -> usize {
        (vector * B::LANES).saturating_sub(self.misalignment).min(self.last_column)
    }

    #[inline(always)]
    fn compute(&self, strip: &Sweep) {
        let row = Extent::row(self.last_column + B::LANES);
        let (addend, c) =
            (strip.addend.readable_rows::<B::Work>(row), strip.c.writable_rows::<B::Work>(row));
        let b = strip.b.readable_rows::<B>(Extent { rows: strip.depth, ..row });
        let factors = (strip.a.readable_rows(Extent::row(strip.depth)), b, strip.b.row_stride);
        // Narrow values leave time for more rows, which spares loads and stores of the sums.
        let together = if size_of::<B>() == 2 { 8 } else { 4 };
        let whole = strip.depth - strip.depth % together;
        // SAFETY: every column is within the checked rows, and every sum within the tile.
        unsafe {
            self.sums.write_bytes(0, self.vectors);
            for step in (0..whole).step_by(together) {
                if const { size_of::<B>() == 2 } {
                    self.add::<8>(factors, step)
                } else {
                    self.add::<4>(factors, step)
                }
            }
            for step in whole..strip.depth {
                self.add::<1>(factors, step);
            }
            // `c` may be the addend, so all of that is read before any is written.
            for vector in 0..self.vectors {
                let sum = self.sums.add(vector);
                *sum = *sum + B::Work::load::<L>(addend.add(self.column(vector)));
            }
            for vector in 0..self.vectors {
                B::Work::store::<L>(
                    c.add(self.column(vector)),
                    (*self.sums.add(vector)).max(strip.floor),
                );
            }
        }
    }

    /// # Safety
    ///
    /// The steps must be readable in `a`, and as rows of `b` that lie `stride` apart.
    #[inline(always)]
    unsafe fn add<const STEPS: usize>(
        &self,
        (a, b, stride): (*const B::Work, *const B, isize),
        first: usize,
    ) {
        let mut steps = [(VectorOf::<B, L>::from(0.0), std::ptr::null::<B>()); STEPS];
        // SAFETY: the caller's promise, and every sum lies within the tile.
        unsafe {
            for (index, step) in steps.iter_mut().enumerate() {
                *step = (
                    a.add(first + index).read().splat::<L>(),
                    b.offset((first + index) as isize * stride),
                );
            }
            for vector in 0..self.vectors {
                let (column, mut sum) = (self.column(vector), *self.sums.add(vector));
                for (factor, b) in steps {
                    sum = factor.mul_add(B::load::<L>(b.add(column)), sum);
                }
                *self.sums.add(vector) = sum;
            }
        }
    }
}
