//! Many tiny matrices at once, one in each lane, so that they share the loops and hide the latency
//! of each other's divisions.
//!
//! These are the textbook's algorithms, with no branch on a value. Each gives up with `None` if any
//! lane needs more care, or must be refused. The matrices are then taken one by one.

use std::ops::{Add, Div, Mul, Sub};

use nd4rs_array::Element;
use nd4rs_loops::blas::Real;

use super::cholesky::MAX_ASYMMETRY;
use super::triangular::{Triangle, is_ordinary_pivot};
use super::vectors::is_accurate;

/// The matrices in a group.
pub(super) const LANES: usize = 16;

/// The values at one place of each matrix.
#[derive(Clone, Copy)]
struct Lanes<T>([T; LANES]);

impl<T: Real> Lanes<T> {
    #[inline(always)]
    fn splat(value: f64) -> Self {
        Lanes([value.cast(); LANES])
    }

    #[inline(always)]
    fn zip(mut self, other: Self, function: impl Fn(T, T) -> T) -> Self {
        for lane in 0..LANES {
            self.0[lane] = function(self.0[lane], other.0[lane]);
        }
        self
    }

    #[inline(always)]
    fn map(self, function: impl Fn(T) -> T) -> Self {
        self.zip(self, |value, _| function(value))
    }

    /// Itself, if `holds` in every lane.
    #[inline(always)]
    fn checked(self, holds: impl Fn(T) -> bool) -> Option<Self> {
        self.0.iter().fold(true, |all, &value| all & holds(value)).then_some(self)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl<T: Real> $trait for Lanes<T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, T::$method)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

/// A group of row-major matrices of one size.
pub(crate) struct Interleaved<'a, T> {
    pub(super) values: &'a mut [[T; LANES]],
    pub(super) rows: usize,
    pub(super) columns: usize,
}

impl<T: Real> Interleaved<'_, T> {
    #[inline(always)]
    fn get(&self, row: usize, column: usize) -> Lanes<T> {
        Lanes(self.values[row * self.columns + column])
    }

    #[inline(always)]
    fn set(&mut self, row: usize, column: usize, lanes: Lanes<T>) {
        self.values[row * self.columns + column] = lanes.0;
    }

    pub(super) fn set_identity(&mut self) {
        self.values.fill([T::zero(); LANES]);
        (0..self.rows.min(self.columns)).for_each(|at| self.set(at, at, Lanes::splat(1.0)));
    }

    /// Takes `weight` times the row `source` from the row `target`, from the column `start` on.
    #[inline(never)]
    fn subtract_row(&mut self, target: usize, weight: &Lanes<T>, source: usize, start: usize) {
        for column in start..self.columns {
            self.set(target, column, self.get(target, column) - *weight * self.get(source, column));
        }
    }

    #[inline(never)]
    fn divide_row(&mut self, row: usize, divisor: &Lanes<T>, start: usize) {
        for column in start..self.columns {
            self.set(row, column, self.get(row, column) / *divisor);
        }
    }

    /// Exchanges two rows from the column `start` on, in the lanes whose `gain` is above 0.
    #[inline(never)]
    fn swap_rows(&mut self, [first, second]: [usize; 2], gain: &Lanes<T>, start: usize) {
        for column in start..self.columns {
            let (mut x, mut y) = (self.get(first, column), self.get(second, column));
            for lane in 0..LANES {
                let pair = (x.0[lane], y.0[lane]);
                (x.0[lane], y.0[lane]) =
                    if gain.0[lane] > T::zero() { (pair.1, pair.0) } else { pair };
            }
            self.set(first, column, x);
            self.set(second, column, y);
        }
    }

    /// Applies the reflection `at` to the rows from `first` on.
    #[inline(never)]
    fn reflect(&mut self, first: usize, vectors: &Interleaved<T>, tau: &Lanes<T>, at: usize) {
        for row in first..self.rows {
            let terms =
                (at..self.columns).map(|column| self.get(row, column) * vectors.get(at, column));
            let weight = *tau * terms.fold(Lanes::splat(0.0), Add::add);
            for column in at..self.columns {
                self.set(row, column, self.get(row, column) - weight * vectors.get(at, column));
            }
        }
    }
}

/// Replaces `b` by `a⁻¹·b`, by elimination with partial pivoting.
pub(super) fn solve<T: Real>(mut a: Interleaved<T>, mut b: Interleaved<T>) -> Option<()> {
    for at in 0..a.rows {
        for row in at + 1..a.rows {
            let gain = a.get(row, at).map(T::abs) - a.get(at, at).map(T::abs);
            a.swap_rows([at, row], &gain, at);
            b.swap_rows([at, row], &gain, 0);
        }
        // Rows of extreme size must be scaled first.
        let pivot = a.get(at, at).checked(|pivot| is_accurate(pivot * pivot))?;
        for row in at + 1..a.rows {
            let multiplier = a.get(row, at) / pivot;
            a.subtract_row(row, &multiplier, at, at + 1);
            b.subtract_row(row, &multiplier, at, 0);
        }
    }
    substitute(a, Triangle::Upper, b)
}

/// Replaces `b` by `t⁻¹·b`.
pub(super) fn substitute<T: Real>(
    t: Interleaved<T>,
    triangle: Triangle,
    mut b: Interleaved<T>,
) -> Option<()> {
    for step in 0..t.rows {
        let (at, solved) = triangle.step(step, t.rows);
        solved.for_each(|row| b.subtract_row(at, &t.get(at, row), row, 0));
        b.divide_row(at, &t.get(at, at).checked(is_ordinary_pivot)?, 0);
    }
    Some(())
}

/// Replaces `a` by the `U` of `Uᵀ·U`.
pub(super) fn cholesky<T: Real>(mut a: Interleaved<T>) -> Option<()> {
    let larger =
        |largest: Lanes<T>, at| largest.zip(a.get(at, at), |x, y| if y > x { y } else { x });
    let bound = (0..a.rows).fold(Lanes::splat(0.0), larger) * Lanes::splat(MAX_ASYMMETRY);
    for at in 0..a.rows {
        for column in at + 1..a.rows {
            let gap = a.get(column, at) - a.get(at, column);
            (bound - gap.map(T::abs)).checked(|slack| slack >= T::zero())?;
            a.set(at, column, a.get(at, column) + gap * Lanes::splat(0.5));
            a.set(column, at, Lanes::splat(0.0));
        }
        (0..at).for_each(|row| a.subtract_row(at, &a.get(row, at), row, at));
        let root = a.get(at, at).checked(|pivot| pivot > T::zero())?.map(T::sqrt);
        a.set(at, at, root);
        a.divide_row(at, &root, at + 1);
    }
    Some(())
}

/// The QR factorisation by reflections, of matrices whose columns are the rows of `a`. It leaves
/// those of `R` there, and those of `Q` in `q`.
pub(super) fn qr<T: Real>(
    [mut a, mut q, mut vectors, mut taus]: [Interleaved<T>; 4],
) -> Option<()> {
    // A column of one value is as it should be.
    let count = vectors.rows.min(a.columns - 1);
    for at in 0..count {
        let (head, below) = (a.get(at, at), at + 1..a.columns);
        let squares = below.clone().map(|column| a.get(at, column).map(|value| value * value));
        let tail = squares.fold(Lanes::splat(0.0), Add::add).checked(is_accurate)?;
        let squares = (head * head + tail).checked(is_accurate)?;
        let reflected = squares.zip(head, |squares, head| -squares.sqrt().copysign(head));
        for column in below {
            vectors.set(at, column, a.get(at, column) / (head - reflected));
            a.set(at, column, Lanes::splat(0.0));
        }
        vectors.set(at, at, Lanes::splat(1.0));
        a.set(at, at, reflected);
        taus.set(at, 0, (reflected - head) / reflected);
        a.reflect(at + 1, &vectors, &taus.get(at, 0), at);
    }
    q.set_identity();
    (0..count).rev().for_each(|at| q.reflect(at, &vectors, &taus.get(at, 0), at));
    Some(())
}
