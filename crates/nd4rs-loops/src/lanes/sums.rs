//! Adds the results of a formula over a block to the totals of its rows or of its columns.

use std::mem::MaybeUninit;

use nd4rs_array::DType;
use nd4rs_execution::LaunchContext;

use super::fold::Folder;
use super::totals::Totals;
use crate::Fold;
use crate::kernel::{LINE, Pointers, SumKernel, Sums};
use crate::simd::{Level, Work, vectorize};
use crate::strided::{Band, Block, Extent, MAX_OPERANDS, TILE, Tile, for_each_band};

/// The most results of a formula.
pub(super) const MOST_RESULTS: usize = 3;
/// The rows whose sums are kept as vectors at a time.
const ROWS: usize = 32;
/// Columns are summed over this many rows at a time, because the CPU follows only so many streams.
/// Short rows are one stream, and go a tile at a time.
const STREAMS: usize = 8;

#[repr(align(64))]
struct Vectors<const N: usize>(MaybeUninit<[[[u8; LINE]; N]; MOST_RESULTS]>);

impl<const N: usize> Vectors<N> {
    fn new() -> Self {
        Vectors(MaybeUninit::uninit())
    }

    fn as_sums(&mut self) -> Sums {
        Sums { first: self.0.as_mut_ptr().cast(), result_bytes: N * LINE, accumulates: false }
    }
}

/// The sums of one pass.
pub(super) struct Summation<'a> {
    pub(super) launch: &'a LaunchContext,
    pub(super) kernel: &'a SumKernel<'a>,
    /// Whether each column has a total, and not each row.
    pub(super) is_column_major: bool,
}

impl Summation<'_> {
    /// `totals` has a row for each result.
    pub(super) fn add(&self, inputs: &[Block], extent: Extent, totals: Block) {
        let signature = &self.kernel.signature;
        assert!(self.kernel.results <= MOST_RESULTS && totals.dtype() == signature.dtype());
        for_each_band(self.launch, signature, inputs, extent, &|band| {
            let totals = totals.from(0, if self.is_column_major { band.column } else { band.row });
            match (band.extent.columns < signature.step, self.is_column_major) {
                (true, _) => self.add_short_rows(band, totals),
                (_, true) => self.add_columns(band, totals),
                (_, false) => self.add_rows(band, totals),
            }
        });
    }

    /// The whole vectors in a row of `len` values, and how many values remain.
    fn vectors_in(&self, len: usize) -> (usize, usize) {
        let step = self.kernel.signature.step;
        (len >> step.trailing_zeros(), len & (step - 1))
    }

    /// The last vector of rows of `len` values, which must be a vector or more.
    fn last_vector(&self, at: Pointers, len: usize) -> Pointers {
        at.from(0, len * self.kernel.signature.dtype().size() - LINE)
    }

    fn add_rows(&self, band: &Band, totals: Block) {
        let Extent { rows, columns } = band.extent;
        let (whole, rest) = self.vectors_in(columns);
        let (mut bodies, mut tails) = (Vectors::<ROWS>::new(), Vectors::<ROWS>::new());
        let (bodies, tails) = (bodies.as_sums(), tails.as_sums());
        for row in (0..rows).step_by(ROWS) {
            let (at, rows) = (band.at.from(row, 0), ROWS.min(rows - row));
            let totals = (0..self.kernel.results).map(|result| totals.from(result, row));
            // SAFETY: the band has these rows, and each sum is written before it is read.
            unsafe {
                self.kernel.sum_rows(self.launch, &at, Extent { rows, columns: whole }, bodies);
                if rest > 0 {
                    let last = self.last_vector(at, columns);
                    self.kernel.sum_rows(self.launch, &last, Extent { rows, columns: 1 }, tails);
                }
                for (result, totals) in totals.enumerate() {
                    let [bodies, tails] =
                        [bodies, tails].map(|sums| sums.first.add(result * ROWS * LINE));
                    vectorize!(self.launch, L => match totals.dtype() {
                        DType::F64 => add_lanes::<L, f64>(bodies, tails, rest, totals.run_mut(rows)),
                        _ => add_lanes::<L, f32>(bodies, tails, rest, totals.run_mut(rows)),
                    });
                }
            }
        }
    }

    fn add_columns(&self, band: &Band, totals: Block) {
        let (Extent { rows, columns }, dtype) = (band.extent, totals.dtype());
        let (whole, rest) = self.vectors_in(columns);
        let sums = Sums {
            first: totals.writable_rows(Extent { rows: self.kernel.results, columns }),
            result_bytes: totals.row_stride as usize * dtype.size(),
            accumulates: true,
        };
        let most_rows = STREAMS.max(TILE / columns);
        for row in (0..rows).step_by(most_rows) {
            let vectors = Extent { rows: most_rows.min(rows - row), columns: whole };
            // SAFETY: the band has these rows, and the totals are checked.
            unsafe { self.kernel.sum_columns(self.launch, &band.at.from(row, 0), vectors, sums) };
        }
        if rest > 0 {
            let (last, step) = (self.last_vector(band.at, columns), self.kernel.signature.step);
            let mut tails = Vectors::<1>::new();
            // SAFETY: the band has these vectors, and their sums are written before they are read.
            let tails = unsafe {
                self.kernel.sum_columns(
                    self.launch,
                    &last,
                    Extent { rows, columns: 1 },
                    tails.as_sums(),
                );
                Block::over(&mut tails, dtype, step)
            };
            for result in 0..self.kernel.results {
                let totals = totals.from(result, columns - rest);
                self.fold(tails.from(result, step - rest), Extent::row(rest), totals);
            }
        }
    }

    /// Rows of less than a vector are computed as one run, and folded from a tile.
    #[inline(never)]
    fn add_short_rows(&self, band: &Band, totals: Block) {
        let (Extent { rows, columns }, dtype) = (band.extent, totals.dtype());
        let mut tiles = [const { Tile::new() }; MOST_RESULTS];
        // SAFETY: a row of terms is written before it is read.
        let terms = unsafe { Block::over(&mut tiles, dtype, TILE) };
        let most_rows = if band.runs().rows == 1 { TILE / columns } else { 1 };
        for row in (0..rows).step_by(most_rows) {
            let part = Extent { rows: most_rows.min(rows - row), columns };
            // SAFETY: the part is one run of the band.
            unsafe { self.write_terms(band.at.from(row, 0), part.len(), terms) };
            for result in 0..self.kernel.results {
                let terms = Block { row_stride: columns as isize, ..terms.from(result, 0) };
                self.fold(
                    terms,
                    part,
                    totals.from(result, if self.is_column_major { 0 } else { row }),
                );
            }
        }
    }

    /// Writes each result for a run of `len` values to a row of `terms`, as sums of one term.
    ///
    /// # Safety
    ///
    /// `at` must reach the run.
    unsafe fn write_terms(&self, at: Pointers, len: usize, terms: Block) {
        let (signature, size) = (&self.kernel.signature, terms.dtype().size());
        let (whole, rest) = self.vectors_in(len);
        let padded =
            Extent { rows: self.kernel.results, columns: len.next_multiple_of(signature.step) };
        let sums = Sums {
            first: terms.writable_rows(padded),
            result_bytes: TILE * size,
            accumulates: false,
        };
        // SAFETY: the caller's promise. The terms are checked, and the copies are whole vectors.
        unsafe {
            self.kernel.sum_columns(self.launch, &at, Extent::row(whole), sums);
            if rest > 0 {
                let mut copies = [[0_u64; LINE / 8]; MAX_OPERANDS];
                let last = at.from(0, whole * LINE).copied(
                    0..signature.operands,
                    rest * size,
                    &mut copies,
                );
                let sums = Sums { first: sums.first.add(whole * LINE), ..sums };
                self.kernel.sum_columns(self.launch, &last, Extent::row(1), sums);
            }
        }
    }

    fn fold(&self, terms: Block, extent: Extent, totals: Block) {
        let (folder, totals) = (Folder::new(Fold::Sum, terms.dtype()), Totals::of(totals));
        match self.is_column_major {
            true => folder.add_columns(self.launch, terms, extent, &totals, 0),
            false => (folder.rows)(self.launch, terms, extent, &totals, 0),
        }
    }
}

/// Adds to each total the lanes of its body, and the last `rest` lanes of its tail.
///
/// # Safety
///
/// There must be a vector for each total at `bodies`, and at `tails` unless `rest` is 0.
#[inline(always)]
unsafe fn add_lanes<L: Level, T: Work>(
    bodies: *const u8,
    tails: *const u8,
    rest: usize,
    totals: &mut [T],
) {
    for (row, total) in totals.iter_mut().enumerate() {
        // SAFETY: the caller's promise.
        unsafe {
            let mut sums = T::load::<L>(bodies.add(row * LINE).cast());
            if rest > 0 {
                let tail = T::load::<L>(tails.add(row * LINE).cast());
                sums = sums + Fold::Sum.without_first::<L, T>(T::LANES - rest, tail);
            }
            *total = *total + T::sum_of(sums);
        }
    }
}
