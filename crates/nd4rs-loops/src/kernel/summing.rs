//! The loop that sums the results of a [`Formula`] in registers.
//!
//! It adds series of whole vectors, lane by lane. A series can run along a row or down a column, so
//! one loop for each formula serves both.

use nd4rs_array::DType;
use nd4rs_execution::LaunchContext;

use super::pointers::advance;
use super::vectorized::lanes;
use super::{LINE, Pointers, Signature};
use crate::Formula;
use crate::simd::{Level, Several, Work, at_level, step};
use crate::strided::{Extent, MAX_OPERANDS};

/// The terms that are summed apart, and then added to the total. That keeps the error down, and
/// lets the additions of one block overlap those of the last.
const BLOCK: usize = 32;

/// How a formula of `N` operands and `M` results is compiled for sums. It pairs with the formula as
/// a [`Compact`](super::Compact) does.
pub(crate) struct Summing<const N: usize, const M: usize>;

/// A summing loop with its types erased.
#[derive(Clone, Copy)]
pub(crate) struct SumKernel<'a> {
    /// That of its inputs, which are `f32` or `f64`.
    pub(crate) signature: Signature,
    pub(crate) results: usize,
    body: &'a dyn SumLoop,
}

/// Consecutive vectors for the sums of each result, one for each series.
#[derive(Clone, Copy)]
pub(crate) struct Sums {
    pub(crate) first: *mut u8,
    /// From those of one result to those of the next.
    pub(crate) result_bytes: usize,
    /// Whether they have values to add to.
    pub(crate) accumulates: bool,
}

struct Series<'a> {
    first: &'a [*mut u8; MAX_OPERANDS],
    count: usize,
    series_bytes: &'a [isize; MAX_OPERANDS],
    terms: usize,
    term_bytes: &'a [isize; MAX_OPERANDS],
    sums: Sums,
}

trait SumLoop: Sync {
    /// # Safety
    ///
    /// Each input must have a vector of `dtype` at each term, and the sums have room apart from them.
    unsafe fn run(&self, launch: &LaunchContext, dtype: DType, series: &Series);
}

impl<'a> SumKernel<'a> {
    #[inline]
    pub(crate) fn new<F: Formula<N, M>, const N: usize, const M: usize>(
        body: &'a (F, Summing<N, M>),
        dtype: DType,
    ) -> Self {
        const { assert!(N < MAX_OPERANDS, "a sum has 7 operands at most") };
        let (types, step) = ([dtype; MAX_OPERANDS], lanes(dtype));
        let signature = Signature { types, outputs: 0, operands: N, step, interleaved: 1 };
        SumKernel { signature, results: M, body }
    }

    /// Sums the vectors of each row. The columns of `vectors` count those.
    ///
    /// # Safety
    ///
    /// `at` must reach the vectors, and `sums` have room for one a row and result.
    #[inline]
    pub(crate) unsafe fn sum_rows(
        &self,
        launch: &LaunchContext,
        at: &Pointers,
        vectors: Extent,
        sums: Sums,
    ) {
        let (series_bytes, term_bytes) = (&at.row_bytes, &at.column_bytes(LINE));
        let Extent { rows: count, columns: terms } = vectors;
        let series = Series { first: &at.first, count, series_bytes, terms, term_bytes, sums };
        // SAFETY: the caller's promise.
        unsafe { self.body.run(launch, self.signature.dtype(), &series) }
    }

    /// Sums each column of vectors.
    ///
    /// # Safety
    ///
    /// As for [`sum_rows`](Self::sum_rows), with room for a vector a column and result.
    #[inline]
    pub(crate) unsafe fn sum_columns(
        &self,
        launch: &LaunchContext,
        at: &Pointers,
        vectors: Extent,
        sums: Sums,
    ) {
        let (series_bytes, term_bytes) = (&at.column_bytes(LINE), &at.row_bytes);
        let Extent { rows: terms, columns: count } = vectors;
        let series = Series { first: &at.first, count, series_bytes, terms, term_bytes, sums };
        // SAFETY: the caller's promise.
        unsafe { self.body.run(launch, self.signature.dtype(), &series) }
    }
}

impl<F: Formula<N, M>, const N: usize, const M: usize> SumLoop for (F, Summing<N, M>) {
    unsafe fn run(&self, launch: &LaunchContext, dtype: DType, series: &Series) {
        // SAFETY: the caller's promise.
        at_level!(launch, L => unsafe {
            match dtype {
                DType::F64 => run_in::<L, f64, F, N, M>(&self.0, series),
                _ => run_in::<L, f32, F, N, M>(&self.0, series),
            }
        })
    }
}

/// # Safety
///
/// As for [`SumLoop::run`], with operands of the type `T`.
#[inline(always)]
unsafe fn run_in<L: Level, T: Work, F: Formula<N, M>, const N: usize, const M: usize>(
    formula: &F,
    series: &Series,
) {
    // SAFETY: the caller's promise.
    L::enter(
        #[inline(always)]
        || unsafe {
            // Copies, which no store of a sum could change.
            let (formula, mut first) = (*formula, *series.first);
            let (series_bytes, term_bytes) = (*series.series_bytes, *series.term_bytes);
            let Series { mut count, terms, mut sums, .. } = *series;
            while count > 0 {
                let (mut totals, mut at, mut left) = (Several::from(0.0), first, terms);
                if sums.accumulates {
                    totals = load::<L, T, M>(&sums.places());
                }
                while left > 0 {
                    let (mut block, end) = (Several::from(0.0), left.saturating_sub(BLOCK));
                    while left > end {
                        block = block + Several(formula.apply(load::<L, T, N>(&at).0));
                        advance(&mut at, &term_bytes, N);
                        left -= 1;
                    }
                    totals = totals + block;
                }
                store::<L, T, M>(&sums.places(), &totals);
                advance(&mut first, &series_bytes, N);
                (sums.first, count) = (sums.first.wrapping_add(LINE), count - 1);
            }
        },
    )
}

impl Sums {
    /// Where the first sum of each result lies.
    #[inline(always)]
    fn places(self) -> [*mut u8; MAX_OPERANDS] {
        std::array::from_fn(|result| self.first.wrapping_add(result * self.result_bytes))
    }
}

/// # Safety
///
/// A vector must be readable at each of the first `K` places.
#[inline(always)]
unsafe fn load<L: Level, T: Work, const K: usize>(
    places: &[*mut u8; MAX_OPERANDS],
) -> Several<T::Vector<L>, K> {
    step!(for T::Vector<L>, {
        let mut vectors = Several::from(0.0);
        for (vector, place) in vectors.0.iter_mut().zip(places) {
            // SAFETY: the caller's promise.
            *vector = unsafe { T::load::<L>(place.cast()) };
        }
        vectors
    })
}

/// # Safety
///
/// A vector must be writable at each of the first `K` places.
#[inline(always)]
unsafe fn store<L: Level, T: Work, const K: usize>(
    places: &[*mut u8; MAX_OPERANDS],
    vectors: &Several<T::Vector<L>, K>,
) {
    step!(for T::Vector<L>, for (vector, place) in vectors.0.iter().zip(places) {
        // SAFETY: the caller's promise.
        unsafe { T::store::<L>(place.cast(), *vector) };
    })
}
