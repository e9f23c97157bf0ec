//! Folds of floats, a vector at a time. Their order of operations is the same at every SIMD level.

use nd4rs_array::Element;

use super::Fold;
use crate::simd::{Level, Several, Work};
use crate::{Mask, Vector};

impl Fold {
    #[inline(always)]
    fn identity(self) -> f64 {
        match self {
            Fold::Sum => 0.0,
            Fold::Product => 1.0,
            Fold::Max => f64::NEG_INFINITY,
            Fold::Min => f64::INFINITY,
        }
    }

    /// A NaN in `b` may be lost.
    #[inline(always)]
    fn combine_numbers<V: Vector>(self, a: V, b: V) -> V {
        match self {
            Fold::Sum => a + b,
            Fold::Product => a * b,
            Fold::Max => a.max(b),
            Fold::Min => a.min(b),
        }
    }

    /// Folds one, two or four more vectors into `total`, lane by lane.
    #[inline(always)]
    pub(super) fn across<V: Vector, const R: usize>(self, total: V, vectors: [V; R]) -> V {
        let (more, has_no_nan) = match vectors[..] {
            [a, b, c, d] => (
                self.combine_numbers(self.combine_numbers(a, b), self.combine_numbers(c, d)),
                a.eq(a) & b.eq(b) & c.eq(c) & d.eq(d),
            ),
            [a, b] => (self.combine_numbers(a, b), a.eq(a) & b.eq(b)),
            [a] => (a, a.eq(a)),
            _ => unreachable!("{R} vectors"),
        };
        match self {
            Fold::Sum | Fold::Product => self.combine_numbers(total, more),
            _ => has_no_nan.select(self.combine_numbers(total, more), f64::NAN),
        }
    }

    /// Folds `values`, which are a vector or more.
    #[inline(always)]
    pub(super) fn of_row<L: Level, T: Work>(self, values: &[T]) -> T {
        let (mut total, mut at) = (T::Vector::<L>::from(self.identity()), 0);
        while values.len() - at >= 4 * T::LANES {
            total = self.across(total, four_at::<L, T>(values, at));
            at += 4 * T::LANES;
        }
        while values.len() - at >= T::LANES {
            total = self.across(total, [vector_at::<L, T>(values, at)]);
            at += T::LANES;
        }
        if let rest @ 1.. = values.len() % T::LANES {
            let last = vector_at::<L, T>(values, values.len() - T::LANES);
            total = self.across(total, [self.without_first::<L, T>(T::LANES - rest, last)]);
        }
        self.total_of::<L, T>(total)
    }

    /// The last vector of a row moves back to end with it, and so must drop what it sees again.
    #[inline(always)]
    pub(super) fn without_first<L: Level, T: Work>(
        self,
        count: usize,
        vector: T::Vector<L>,
    ) -> T::Vector<L> {
        numbered::<L, T>().lt(count as i32 as f64).select(self.identity(), vector)
    }

    /// Folds the lanes of one vector, which may be NaN.
    #[inline(always)]
    fn total_of<L: Level, T: Work>(self, vector: T::Vector<L>) -> T {
        match matches!(self, Fold::Max | Fold::Min) && vector.is_nan().any() {
            true => f64::NAN.cast(),
            false => self.within::<L, T>(vector),
        }
    }

    /// Folds `M` series of `len` values, at least a vector's worth. `several` gives `K` vectors of
    /// each from any place on, and `single` gives one.
    #[inline(always)]
    pub(super) fn along<L: Level, T: Work, const M: usize, const K: usize>(
        self,
        len: usize,
        several: impl Fn(usize) -> [Several<T::Vector<L>, K>; M],
        single: impl Fn(usize) -> [Several<T::Vector<L>, 1>; M],
    ) -> [T; M] {
        let (mut totals, mut at) = ([T::Vector::<L>::from(self.identity()); M], 0);
        while len - at >= K * T::LANES {
            for (total, values) in totals.iter_mut().zip(&several(at)) {
                *total = self.across(*total, values.0);
            }
            at += K * T::LANES;
        }
        while at < len {
            let repeated = T::LANES - T::LANES.min(len - at);
            for (total, values) in totals.iter_mut().zip(&single(at - repeated)) {
                *total = self.across(*total, [self.without_first::<L, T>(repeated, values.0[0])]);
            }
            at += T::LANES;
        }
        let mut results = [T::default(); M];
        for (result, &total) in results.iter_mut().zip(&totals) {
            *result = self.total_of::<L, T>(total);
        }
        results
    }

    /// The largest or the smallest of `values`, which are a vector or more. It gives up as
    /// [`scan`](Self::scan) does on a sum that is NaN.
    #[inline(always)]
    pub(super) fn extreme<L: Level, T: Work>(self, values: &[T]) -> Option<T> {
        let best = match self {
            Fold::Sum | Fold::Product => return None,
            _ if values.len() >= 4 * T::LANES => self.scan::<L, T>(values)?.0,
            _ => {
                let end = values.len() - T::LANES;
                let ([mut best, mut sum], mut at) = ([vector_at::<L, T>(values, end); 2], 0);
                while at < end {
                    let vector = vector_at::<L, T>(values, at);
                    (best, sum, at) =
                        (self.combine_numbers(best, vector), sum + vector, at + T::LANES);
                }
                if sum.is_nan().any() {
                    return None;
                }
                best
            }
        };
        Some(self.within::<L, T>(best))
    }

    /// The extreme of each lane of a vector, and the start of the first chunk that has it.
    ///
    /// It gives up on few values, and on any whose sum is NaN, which is the cheapest test for one.
    #[inline(always)]
    fn scan<L: Level, T: Work>(self, values: &[T]) -> Option<(T::Vector<L>, T::Vector<L>)> {
        let last = values.len().checked_sub(4 * T::LANES)?;
        let [mut best, mut chunks, mut sum] =
            [self.identity().into(), 0.0.into(), T::Vector::<L>::from(0.0)];
        for at in (0..values.len()).step_by(4 * T::LANES) {
            let (at, before) = (at.min(last), best);
            let [a, b, c, d] = four_at::<L, T>(values, at);
            best = self.combine_numbers(
                best,
                self.combine_numbers(self.combine_numbers(a, b), self.combine_numbers(c, d)),
            );
            chunks = best.eq(before).select(chunks, at as i32 as f64);
            sum = Fold::Sum.across(sum, [a, b, c, d]);
        }
        if sum.is_nan().any() { None } else { Some((best, chunks)) }
    }

    /// The [`extreme`](Self::extreme) and its first place, of no more values than `f32` can count.
    #[inline(always)]
    pub(super) fn locate<L: Level, T: Work>(self, values: &[T]) -> Option<(T, usize)> {
        let (best, chunks) = self.scan::<L, T>(values)?;
        let extreme = self.within::<L, T>(best);
        let chunks = best.eq(extreme.splat::<L>()).select(chunks, f64::INFINITY);
        // SAFETY: some lane has the extreme, so both are places among the values.
        let whole = |place: T| unsafe { place.cast::<f32>().to_int_unchecked::<i32>() } as usize;
        let chunk = whole(T::min_of::<L>(chunks));
        let mut places = T::Vector::<L>::from(f64::INFINITY);
        for (index, vector) in four_at::<L, T>(values, chunk).iter().enumerate().rev() {
            places = vector
                .eq(extreme.splat::<L>())
                .select(numbered::<L, T>() + (index * T::LANES) as f64, places);
        }
        Some((extreme, chunk + whole(T::min_of(places))))
    }

    /// Updates the `bests` of all the whole vectors of some rows, and where they were `found`, and
    /// returns their number. The first row is at `position`.
    #[inline(always)]
    pub(super) fn locate_in_columns<'a, L: Level, T: Work>(
        self,
        row: impl Fn(usize) -> &'a [T],
        rows: usize,
        bests: &mut [T],
        found: &mut [i64],
        position: usize,
    ) -> usize {
        /// The rows that are searched between two updates of the positions.
        const ROWS: usize = 32;
        let whole = bests.len() - bests.len() % T::LANES;
        for first in (0..rows).step_by(ROWS) {
            for at in (0..whole).step_by(T::LANES) {
                let (mut best, mut places) =
                    (vector_at::<L, T>(bests, at), T::Vector::<L>::from(-1.0));
                for index in first..rows.min(first + ROWS) {
                    let value = vector_at::<L, T>(row(index), at);
                    let loses = if self == Fold::Max { value.le(best) } else { value.ge(best) }
                        | best.is_nan();
                    best = loses.select(best, value);
                    places = loses.select(places, (index - first) as i32 as f64);
                }
                let mut lanes = [T::default(); 16];
                // SAFETY: the bests have a vector here, and none has more lanes.
                unsafe {
                    T::store::<L>(bests.as_mut_ptr().add(at), best);
                    T::store::<L>(lanes.as_mut_ptr(), places);
                }
                for (found, &place) in found[at..][..T::LANES].iter_mut().zip(&lanes) {
                    // SAFETY: it is a small whole number.
                    let place = i64::from(unsafe { place.cast::<f32>().to_int_unchecked::<i32>() });
                    // Positions only grow, and one that is not found is negative.
                    *found = (*found).max(((position + first) as i64 + place) | place >> 63);
                }
            }
        }
        whole
    }

    /// Folds the lanes of one vector, in which an extreme may lose a NaN.
    #[inline(always)]
    fn within<L: Level, T: Work>(self, vector: T::Vector<L>) -> T {
        match self {
            Fold::Sum => T::sum_of(vector),
            Fold::Product => T::product_of(vector),
            Fold::Max => T::max_of(vector),
            Fold::Min => T::min_of(vector),
        }
    }
}

/// `0, 1, 2, …`.
#[inline(always)]
fn numbered<L: Level, T: Work>() -> T::Vector<L> {
    let numbers: [T; 16] = std::array::from_fn(|lane| (lane as u8).cast());
    // SAFETY: no vector has more lanes.
    unsafe { T::load::<L>(numbers.as_ptr()) }
}

#[inline(always)]
fn vector_at<L: Level, T: Work>(values: &[T], at: usize) -> T::Vector<L> {
    // SAFETY: the slice is that long.
    unsafe { T::load::<L>(values[at..][..T::LANES].as_ptr()) }
}

#[inline(always)]
fn four_at<L: Level, T: Work>(values: &[T], at: usize) -> [T::Vector<L>; 4] {
    // SAFETY: the slice is that long.
    unsafe { T::load_several::<L, 4>(values[at..][..4 * T::LANES].as_ptr()) }.0
}
