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

/// A row with a total for each lane, and for a search one of the positions at which they were found.
#[derive(Clone, Copy)]
pub(super) struct Totals {
    pub(super) values: Block,
    pub(super) positions: Option<Block>,
}

/// Takes a block with contiguous rows, and the position of its first step.
type Loop = fn(&LaunchContext, Block, Extent, &Totals, usize);

/// The loops of one fold and type.
#[derive(Clone, Copy)]
pub(super) struct Folder {
    pub(super) dtype: DType,
    /// Whether the order of the values can change the total.
    pub(super) rounds: bool,
    identity: Scalar,
    fill: fn(Block, usize, Scalar),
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
    pub(super) fn reset(&self, totals: Block, len: usize) {
        (self.fill)(totals, len, self.identity);
    }
}

fn fill<T: Element>(totals: Block, len: usize, value: Scalar) {
    let (totals, value) = (totals.writable_rows::<T>(Extent::row(len)), T::from_scalar(value));
    // SAFETY: the row is checked. It may have no values yet, so it is no slice.
    (0..len).for_each(|at| unsafe { totals.add(at).write(value) });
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

/// The rows of a block, and `len` of the totals that they are added to.
#[inline(always)]
fn operands<'a, T: Number>(
    block: Block,
    extent: Extent,
    totals: Block,
    len: usize,
) -> (impl Fn(usize) -> &'a [T], &'a mut [T]) {
    assert!([block.dtype(), totals.dtype()] == [T::DTYPE; 2]);
    // SAFETY: the types are checked, and totals are kept apart from what is folded.
    unsafe { (block.rows(extent), totals.run_mut(len)) }
}

fn fold_rows<T: Number, C: Combine>(
    launch: &LaunchContext,
    block: Block,
    extent: Extent,
    totals: &Totals,
    _: usize,
) {
    let (row, totals) = operands::<T>(block, extent, totals.values, extent.rows);
    vectorize_floats!(launch, T, L => for (index, total) in totals.iter_mut().enumerate() {
        *total = C::combine(*total, T::total_of::<L, C>(row(index)));
    });
}

fn fold_columns<T: Number, C: Combine>(
    launch: &LaunchContext,
    block: Block,
    extent: Extent,
    totals: &Totals,
    _: usize,
) {
    let (row, totals) = operands::<T>(block, extent, totals.values, extent.columns);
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

/// Takes the extreme of each row, and looks for it only if it is the best so far.
fn search_rows<T: Number, C: Combine>(
    launch: &LaunchContext,
    block: Block,
    extent: Extent,
    totals: &Totals,
    position: usize,
) {
    let (row, bests) = operands::<T>(block, extent, totals.values, extent.rows);
    // SAFETY: the positions are a slot of their own.
    let found =
        unsafe { totals.positions.expect("a search has positions").run_mut::<i64>(extent.rows) };
    vectorize_floats!(launch, T, L => for (index, (best, found)) in bests.iter_mut().zip(found).enumerate() {
        let values = row(index);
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

fn search_columns<T: Number, C: Combine>(
    launch: &LaunchContext,
    block: Block,
    extent: Extent,
    totals: &Totals,
    position: usize,
) {
    let (row, bests) = operands::<T>(block, extent, totals.values, extent.columns);
    // SAFETY: the positions are a slot of their own.
    let found =
        unsafe { totals.positions.expect("a search has positions").run_mut::<i64>(extent.columns) };
    vectorize_floats!(launch, T, _L => for index in 0..extent.rows {
        for ((best, found), &value) in bests.iter_mut().zip(&mut *found).zip(row(index)) {
            let wins = beats::<T, C>(value, *best);
            *best = if wins { value } else { *best };
            *found = if wins { (position + index) as i64 } else { *found };
        }
    });
}
