//! The singular values of a bidiagonal matrix, by QR steps with implicit shifts.

use std::ops::Range;

use nd4rs_array::{ArrayError, Element};
use nd4rs_loops::blas::Real;

use super::bidiagonal::Bidiagonal;
use super::rotation::Rotation;
use crate::Result;

/// Two or three are usual.
const MAX_STEPS_PER_VALUE: usize = 60;

impl<T: Real> Bidiagonal<'_, T> {
    /// Leaves the singular values on the diagonal, in any order, and rotates the vectors to match.
    pub(super) fn iterate(&mut self) -> Result {
        let order = self.diagonal.len();
        if self.above.len() == order {
            self.clear_column(0, order);
        }
        let (mut end, mut steps) = (order, 0);
        while end > 1 {
            let splits = |at: &usize| self.above[at - 1].abs() <= self.negligible;
            let start = (1..end).rfind(splits).unwrap_or(0);
            if start > 0 {
                self.above[start - 1] = T::zero();
            }
            if start + 1 == end {
                end = start;
                continue;
            }
            steps += 1;
            if steps > MAX_STEPS_PER_VALUE * order {
                return Err(ArrayError::Value("the singular values of x do not converge".into()));
            }
            // A step cannot pass a 0 on the diagonal, but the matrix can be split there.
            match (start..end).rfind(|&at| self.diagonal[at].abs() <= self.negligible) {
                Some(at) if at + 1 == end => {
                    self.diagonal[at] = T::zero();
                    self.clear_column(start, at);
                }
                Some(at) => self.clear_row(at, end),
                None => self.step(start..end),
            }
        }
        for (at, value) in self.diagonal.iter_mut().enumerate() {
            if value.is_sign_negative() {
                *value = -*value;
                self.right.row_mut(at).iter_mut().for_each(|value| *value = -*value);
            }
        }
        Ok(())
    }

    /// Rotates the only value of `column` up and out of the block that begins at `start`.
    fn clear_column(&mut self, start: usize, column: usize) {
        let mut bulge = std::mem::take(&mut self.above[column - 1]);
        for at in (start..column).rev() {
            let rotation;
            (rotation, self.diagonal[at]) = Rotation::annihilating(self.diagonal[at], bulge);
            rotation.apply_to_rows(&mut self.right, at, column);
            if at > start {
                (self.above[at - 1], bulge) = rotation.apply(self.above[at - 1], T::zero());
            }
        }
    }

    /// Rotates the only value of `row` to the right and out of the block that stops at `end`.
    fn clear_row(&mut self, row: usize, end: usize) {
        self.diagonal[row] = T::zero();
        let mut bulge = std::mem::take(&mut self.above[row]);
        for at in row + 1..end {
            let rotation;
            (rotation, self.diagonal[at]) = Rotation::annihilating(self.diagonal[at], bulge);
            rotation.apply_to_rows(&mut self.left, at, row);
            if at + 1 < end {
                (self.above[at], bulge) = rotation.apply(self.above[at], T::zero());
            }
        }
    }

    /// Starts a bulge by the shift, and chases it down a `block` that has no 0.
    fn step(&mut self, block: Range<usize>) {
        let (d, e, last) = (&mut *self.diagonal, &mut *self.above, block.end - 1);
        let shift = smaller_singular_value(d[last - 1], e[last - 1], d[last]);
        let first = d[block.start];
        let (mut value, mut bulge) = ((first - shift) * (first + shift) / first, e[block.start]);
        for at in block.start..last {
            let (rotation, length) = Rotation::annihilating(value, bulge);
            if at > block.start {
                e[at - 1] = length;
            }
            (value, e[at]) = rotation.apply(d[at], e[at]);
            (bulge, d[at + 1]) = rotation.apply(T::zero(), d[at + 1]);
            rotation.apply_to_rows(&mut self.right, at, at + 1);

            let rotation;
            (rotation, d[at]) = Rotation::annihilating(value, bulge);
            (value, d[at + 1]) = rotation.apply(e[at], d[at + 1]);
            if at + 1 < last {
                (bulge, e[at + 1]) = rotation.apply(T::zero(), e[at + 1]);
            }
            rotation.apply_to_rows(&mut self.left, at, at + 1);
        }
        e[last - 1] = value;
    }
}

/// That of `[[a, b], [0, c]]`, from the sum of the two, their difference and their product.
fn smaller_singular_value<T: Real>(a: T, b: T, c: T) -> T {
    let (a, c) = (a.abs(), c.abs());
    let [sum, difference] = [a + c, a - c].map(|side| (side * side + b * b).sqrt());
    a * c / ((sum + difference) * 0.5.cast())
}
