//! Givens rotations.

use nd4rs_loops::blas::{MatrixMut, Real};

use crate::linalg::vectors::is_accurate;

/// Takes `(x, y)` to `(cos·x + sin·y, cos·y − sin·x)`.
#[derive(Clone, Copy)]
pub(super) struct Rotation<T> {
    pub(super) cos: T,
    pub(super) sin: T,
}

impl<T: Real> Rotation<T> {
    /// The rotation that takes `(x, y)` to `(length, 0)`, and that length.
    #[inline]
    pub(super) fn annihilating(x: T, y: T) -> (Self, T) {
        let squares = x * x + y * y;
        if !is_accurate(squares) {
            return Self::annihilating_tiny(x, y);
        }
        let length = squares.sqrt();
        (Rotation { cos: x / length, sin: y / length }, length)
    }

    #[cold]
    fn annihilating_tiny(x: T, y: T) -> (Self, T) {
        let unit = x.abs().max(y.abs());
        if unit == T::zero() {
            return (Rotation { cos: T::one(), sin: T::zero() }, unit);
        }
        let (x, y) = (x / unit, y / unit);
        let length = x.hypot(y);
        (Rotation { cos: x / length, sin: y / length }, length * unit)
    }

    #[inline]
    pub(super) fn apply(self, x: T, y: T) -> (T, T) {
        (self.cos * x + self.sin * y, self.cos * y - self.sin * x)
    }

    /// Takes the values of one row as `x`, and those of another as `y`.
    pub(super) fn apply_to_rows(self, matrix: &mut MatrixMut<T>, x: usize, y: usize) {
        let (mut before, later, _) = matrix.around_row(x.max(y));
        let earlier = before.row_mut(x.min(y));
        let (xs, ys) = if x < y { (earlier, later) } else { (later, earlier) };
        xs.iter_mut().zip(ys).for_each(|(x, y)| (*x, *y) = self.apply(*x, *y));
    }
}
