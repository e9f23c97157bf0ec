//! The types that are folded, with the vector loops of the floats, and the ways to combine them.

use nd4rs_array::Element;

use super::Fold;
use crate::simd::{Float, Level};
use crate::strided::TILE;

pub(super) trait Number: Element {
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

    /// Updates as many of the `bests` as it can do at once, and where they were `found`, and returns
    /// their number. The first row is at `position`.
    #[inline(always)]
    fn locate_in_columns<'a, L: Level, C: Combine>(
        _row: impl Fn(usize) -> &'a [Self],
        _rows: usize,
        _bests: &mut [Self],
        _found: &mut [i64],
        _position: usize,
    ) -> usize {
        0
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
            // A long row is summed in blocks. Each leaves the last a vector or more.
            let (mut total, mut rest) = (C::identity(), values);
            while !rest.is_empty() {
                let len = if rest.len() < TILE + Self::LANES { rest.len() } else { TILE };
                total = C::combine(total, C::FOLD.of_row::<L, Self>(&rest[..len]));
                rest = &rest[len..];
            }
            total
        }

        #[inline(always)]
        fn locate_in_columns<'a, L: Level, C: Combine>(
            row: impl Fn(usize) -> &'a [Self],
            rows: usize,
            bests: &mut [Self],
            found: &mut [i64],
            position: usize,
        ) -> usize {
            C::FOLD.locate_in_columns::<L, Self>(row, rows, bests, found, position)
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

pub(super) trait Combine {
    const FOLD: Fold;

    fn identity<T: Number>() -> T;
    fn combine<T: Number>(a: T, b: T) -> T;
}

macro_rules! combiners {
    ($($name:ident: $identity:expr, |$a:ident, $b:ident| $combine:expr;)*) => {$(
        pub(super) struct $name;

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
