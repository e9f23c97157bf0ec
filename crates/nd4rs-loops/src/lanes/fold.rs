//! The loops that combine a block's values into running totals.

use nd4rs_array::{DType, Element, Scalar};
use nd4rs_execution::LaunchContext;

use crate::simd::{Baseline, Float, Level, vectorize};
use crate::strided::{Block, Extent};

/// How values are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fold {
    /// The sum. Floats are added in nested blocks, so that the error grows with the logarithm of
    /// their number. Integers wrap.
    Sum,
    /// The product. Integers wrap.
    Product,
    /// The largest value, or NaN if there is one. That of no values is the lowest of the type.
    Max,
    /// The smallest value, or NaN if there is one. That of no values is the highest of the type.
    Min,
}

/// One total for each lane, and for a search the position at which each was found.
#[derive(Clone, Copy)]
pub(super) struct Totals {
    pub(super) values: *mut u8,
    pub(super) positions: *mut i64,
}

/// Takes a block with contiguous rows, and the position of its first step.
type Loop = unsafe fn(&LaunchContext, Block, Extent, Totals, usize);

/// The loops of one fold and type.
#[derive(Clone, Copy)]
pub(super) struct Folder {
    pub(super) dtype: DType,
    /// Whether the order of the values can change the total.
    pub(super) rounds: bool,
    identity: Scalar,
    fill: unsafe fn(*mut u8, usize, Scalar),
    /// Adds each row to its own total.
    pub(super) rows: Loop,
    /// Adds each column to its own total.
    pub(super) columns: Loop,
}

/// Evaluates an expression with `T` as the type that values of a `DType` are folded in.
macro_rules! match_folded {
    ($dtype:expr, $T:ident => $body:expr) => {
        nd4rs_dispatch::match_dtype!($dtype, $T in INTEGERS => $body, _ => match $dtype {
            DType::Bool => { type $T = bool; $body }
            DType::F64 => { type $T = f64; $body }
            _ => { type $T = f32; $body }
        })
    };
}

impl Folder {
    /// The half types are folded in `f32`.
    pub(super) fn new(fold: Fold, dtype: DType) -> Folder {
        match_folded!(dtype, T => match fold {
            Fold::Sum => Folder::of::<T, Sum>(),
            Fold::Product => Folder::of::<T, Product>(),
            Fold::Max => Folder::of::<T, Max>(),
            Fold::Min => Folder::of::<T, Min>(),
        })
    }

    /// Finds the first of the largest or of the smallest values. NaN counts as either.
    pub(super) fn search(largest: bool, dtype: DType) -> Folder {
        match_folded!(dtype, T => match largest {
            true => Folder { rows: search_rows::<T, Max>, columns: search_columns::<T, Max>, ..Folder::of::<T, Max>() },
            false => Folder { rows: search_rows::<T, Min>, columns: search_columns::<T, Min>, ..Folder::of::<T, Min>() },
        })
    }

    fn of<T: Number, C: Combine>() -> Folder {
        Folder {
            dtype: T::DTYPE,
            rounds: matches!(C::FOLD, Fold::Sum | Fold::Product) && T::DTYPE.is_float(),
            identity: C::identity::<T>().to_scalar(),
            fill: fill::<T>,
            rows: fold_rows::<T, C>,
            columns: fold_columns::<T, C>,
        }
    }

    /// Sets `len` totals to that of no values.
    pub(super) unsafe fn reset(&self, totals: *mut u8, len: usize) {
        // SAFETY: the caller passes room for them.
        unsafe { (self.fill)(totals, len, self.identity) }
    }
}

unsafe fn fill<T: Element>(totals: *mut u8, len: usize, value: Scalar) {
    let value = T::from_scalar(value);
    // SAFETY: the caller passes room for `len` values.
    (0..len).for_each(|at| unsafe { totals.cast::<T>().add(at).write(value) });
}

trait Number: Element {
    const LOWEST: Self;
    const HIGHEST: Self;

    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;

    #[inline(always)]
    #[allow(clippy::eq_op, reason = "only NaN differs from itself")]
    fn is_nan(self) -> bool {
        self != self
    }

    #[inline(always)]
    fn total_of<L: Level, C: Combine>(values: &[Self]) -> Self {
        one_by_one::<Self, C>(values)
    }

    /// The extreme and its first place, where there is a quick way to both.
    #[inline(always)]
    fn locate<L: Level, C: Combine>(_values: &[Self]) -> Option<(Self, usize)> {
        None
    }

    /// Adds some rows to as many of the `totals` as it can do at once, and returns their number.
    #[inline(always)]
    fn add_rows<L: Level, C: Combine, const R: usize>(
        _totals: &mut [Self],
        _rows: [&[Self]; R],
    ) -> usize {
        0
    }
}

#[inline(always)]
fn one_by_one<T: Number, C: Combine>(values: &[T]) -> T {
    values.iter().fold(C::identity(), |total, &value| C::combine(total, value))
}

macro_rules! by_vectors {
    (false) => {};
    (true) => {
        #[inline(always)]
        fn total_of<L: Level, C: Combine>(values: &[Self]) -> Self {
            if values.len() < Self::LANES {
                return one_by_one::<Self, C>(values);
            } else if let Some(extreme) = C::FOLD.extreme::<L, Self>(values) {
                return extreme;
            }
            // SAFETY: the fold asks only for whole vectors of the values.
            unsafe {
                C::FOLD.along::<L, Self, 1, 4>(
                    values.len(),
                    #[inline(always)]
                    |at| [Self::load_several(values.as_ptr().add(at))],
                    #[inline(always)]
                    |at| [Self::load_several(values.as_ptr().add(at))],
                )[0]
            }
        }

        #[inline(always)]
        fn locate<L: Level, C: Combine>(values: &[Self]) -> Option<(Self, usize)> {
            C::FOLD.locate::<L, Self>(values)
        }

        #[inline(always)]
        fn add_rows<L: Level, C: Combine, const R: usize>(
            totals: &mut [Self],
            rows: [&[Self]; R],
        ) -> usize {
            let whole = totals.len() - totals.len() % Self::LANES;
            for at in (0..whole).step_by(Self::LANES) {
                // SAFETY: the rows are as long as the totals, which have a vector here.
                unsafe {
                    let (total, mut vectors) = (totals.as_mut_ptr().add(at), [0.0.into(); R]);
                    for (vector, row) in vectors.iter_mut().zip(&rows) {
                        *vector = Self::load::<L>(row.as_ptr().add(at));
                    }
                    Self::store::<L>(total, C::FOLD.across(Self::load::<L>(total), vectors));
                }
            }
            whole
        }
    };
}

macro_rules! numbers {
    ($($type:ident)*: $lowest:expr, $highest:expr, $plus:path, $times:path, $more:tt) => {$(
        impl Number for $type {
            const LOWEST: Self = $lowest;
            const HIGHEST: Self = $highest;

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                $times(self, other)
            }

            by_vectors!($more);
        }
    )*};
}

numbers!(i8 i16 i32 i64 u8 u16 u32 u64: Self::MIN, Self::MAX, Self::wrapping_add, Self::wrapping_mul, false);
numbers!(f32 f64: Self::NEG_INFINITY, Self::INFINITY, std::ops::Add::add, std::ops::Mul::mul, true);
numbers!(bool: false, true, std::ops::BitOr::bitor, std::ops::BitAnd::bitand, false);

trait Combine {
    const FOLD: Fold;

    fn identity<T: Number>() -> T;
    fn combine<T: Number>(a: T, b: T) -> T;
}

macro_rules! combiners {
    ($($name:ident: $identity:expr, |$a:ident, $b:ident| $combine:expr;)*) => {$(
        struct $name;

        impl Combine for $name {
            const FOLD: Fold = Fold::$name;

            #[inline(always)]
            fn identity<T: Number>() -> T {
                $identity
            }

            #[inline(always)]
            fn combine<T: Number>($a: T, $b: T) -> T {
                $combine
            }
        }
    )*};
}

combiners! {
    Sum: T::default(), |a, b| a.plus(b);
    Product: 1.cast(), |a, b| a.times(b);
    Max: T::LOWEST, |a, b| unless_nan(a, if a > b { a } else { b });
    Min: T::HIGHEST, |a, b| unless_nan(a, if a < b { a } else { b });
}

#[inline(always)]
fn unless_nan<T: Number>(value: T, otherwise: T) -> T {
    if value.is_nan() { value } else { otherwise }
}

/// Compiles an expression at every SIMD level for floats, and at the baseline for other types.
macro_rules! vectorize_floats {
    ($launch:ident, $T:ident, $L:ident => $body:expr) => {
        if const { $T::DTYPE.is_float() } {
            vectorize!($launch, $L => $body)
        } else {
            type $L = Baseline;
            $body
        }
    };
}

/// # Safety
///
/// The block must have a contiguous row of `T` there.
#[inline(always)]
unsafe fn row<'a, T>(block: Block, index: usize, extent: Extent) -> &'a [T] {
    // SAFETY: the caller's promise.
    unsafe {
        std::slice::from_raw_parts(
            block.first.cast::<T>().offset(index as isize * block.row_stride),
            extent.columns,
        )
    }
}

unsafe fn fold_rows<T: Number, C: Combine>(
    launch: &LaunchContext,
    block: Block,
    extent: Extent,
    totals: Totals,
    _: usize,
) {
    // SAFETY: there is a total for each row.
    let totals = unsafe { std::slice::from_raw_parts_mut(totals.values.cast::<T>(), extent.rows) };
    vectorize_floats!(launch, T, L => for (index, total) in totals.iter_mut().enumerate() {
        // SAFETY: the caller passes this row.
        *total = C::combine(*total, T::total_of::<L, C>(unsafe { row(block, index, extent) }));
    });
}

unsafe fn fold_columns<T: Number, C: Combine>(
    launch: &LaunchContext,
    block: Block,
    extent: Extent,
    totals: Totals,
    _: usize,
) {
    // SAFETY: there is a total for each column, and the caller passes each row.
    let (totals, row) = unsafe {
        (std::slice::from_raw_parts_mut(totals.values.cast::<T>(), extent.columns), |index| {
            row::<T>(block, index, extent)
        })
    };
    vectorize_floats!(launch, T, L => {
        let fours = if const { T::DTYPE.is_float() } { extent.rows - extent.rows % 4 } else { 0 };
        for first in (0..fours).step_by(4) {
            let [a, b, c, d] = [row(first), row(first + 1), row(first + 2), row(first + 3)];
            let done = T::add_rows::<L, C, 4>(totals, [a, b, c, d]);
            for (at, total) in totals.iter_mut().enumerate().skip(done) {
                *total = C::combine(*total, C::combine(C::combine(a[at], b[at]), C::combine(c[at], d[at])));
            }
        }
        for index in fours..extent.rows {
            let done = T::add_rows::<L, C, 1>(totals, [row(index)]);
            for (total, &value) in totals[done..].iter_mut().zip(&row(index)[done..]) {
                *total = C::combine(*total, value);
            }
        }
    });
}

/// Whether `value` comes before `best`, which was found earlier.
#[inline(always)]
fn beats<T: Number, C: Combine>(value: T, best: T) -> bool {
    !best.is_nan() & (C::combine(value, best) != best)
}

#[inline(always)]
unsafe fn bests<'a, T>(totals: Totals, len: usize) -> impl Iterator<Item = (&'a mut T, &'a mut i64)>
where
    T: 'a,
{
    // SAFETY: the caller passes `len` of each.
    unsafe {
        std::slice::from_raw_parts_mut(totals.values.cast::<T>(), len)
            .iter_mut()
            .zip(std::slice::from_raw_parts_mut(totals.positions, len))
    }
}

/// Takes the extreme of each row, and looks for it only if it is the best so far.
unsafe fn search_rows<T: Number, C: Combine>(
    launch: &LaunchContext,
    block: Block,
    extent: Extent,
    totals: Totals,
    position: usize,
) {
    // SAFETY: there is a total for each row, and the caller passes each row.
    vectorize_floats!(launch, T, L => for (index, (best, found)) in unsafe { bests::<T>(totals, extent.rows) }.enumerate() {
        // SAFETY: as above.
        let values = unsafe { row::<T>(block, index, extent) };
        let (extreme, place) = match T::locate::<L, C>(values) {
            Some((extreme, place)) => (extreme, Some(place)),
            None => (T::total_of::<L, C>(values), None),
        };
        if beats::<T, C>(extreme, *best) {
            let place = place.unwrap_or_else(|| first_place_of(extreme, values));
            (*best, *found) = (extreme, (position + place) as i64);
        }
    });
}

/// A row that holds a NaN has it as its extreme.
#[inline(always)]
fn first_place_of<T: Number>(extreme: T, values: &[T]) -> usize {
    const CHUNK: usize = 32;
    let is_it = |value: T| (value == extreme) | value.is_nan();
    let mut start = 0;
    for chunk in values.as_chunks::<CHUNK>().0 {
        if chunk.iter().fold(false, |any, &value| any | is_it(value)) {
            break;
        }
        start += CHUNK;
    }
    start + values[start..].iter().position(|&value| is_it(value)).unwrap_or(0)
}

unsafe fn search_columns<T: Number, C: Combine>(
    launch: &LaunchContext,
    block: Block,
    extent: Extent,
    totals: Totals,
    position: usize,
) {
    vectorize_floats!(launch, T, _L => for index in 0..extent.rows {
        // SAFETY: there is a total for each column, and the caller passes this row.
        let (bests, values) = unsafe { (bests::<T>(totals, extent.columns), row::<T>(block, index, extent)) };
        for ((best, found), &value) in bests.zip(values) {
            let wins = beats::<T, C>(value, *best);
            *best = if wins { value } else { *best };
            *found = if wins { (position + index) as i64 } else { *found };
        }
    });
}
