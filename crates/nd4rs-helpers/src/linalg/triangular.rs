//! Triangular systems, by halves.

use std::ops::Range;

use nd4rs_array::ArrayError;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::blas::{Matrix, MatrixMut, Real, Update, gemm, subtract_rows};

use super::vectors::divide;
use crate::Result;

/// The rows or columns that a recursive algorithm takes one by one. It is a vector of `f32`.
pub(super) const PANEL: usize = 16;

/// About half of `len`, in whole panels.
pub(super) fn first_half(len: usize) -> usize {
    (len / 2).next_multiple_of(PANEL)
}

/// The part of a square matrix that is read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Triangle {
    Lower,
    /// What lies below the diagonal, which is taken to be all 1.
    UnitLower,
    Upper,
}

impl Triangle {
    /// The row that is solved in a `step` of a substitution, and those that have been.
    #[inline]
    pub(super) fn step(self, step: usize, order: usize) -> (usize, Range<usize>) {
        match self {
            Triangle::Upper => (order - 1 - step, order - step..order),
            _ => (step, 0..step),
        }
    }
}

/// Whether a pivot is not 0, nor so large that its row times a solution could overflow.
#[inline]
pub(super) fn is_ordinary_pivot<T: Real>(pivot: T) -> bool {
    (pivot != T::zero()) & (pivot.abs() <= T::max_value().sqrt())
}

/// [`solve`] at any scale. It refuses a 0 on the diagonal of `t`, a factor of the operand `name`.
pub(super) fn solve_checked<T: Real>(
    launch: &LaunchContext,
    name: &str,
    mut t: MatrixMut<T>,
    triangle: Triangle,
    mut b: MatrixMut<T>,
) -> Result {
    for at in 0..t.rows() {
        match t[[at, at]] {
            pivot if is_ordinary_pivot(pivot) || pivot.is_infinite() => {}
            pivot if pivot == T::zero() => return Err(singular(name, at)),
            pivot => [t.row_mut(at), b.row_mut(at)].into_iter().for_each(|row| divide(row, pivot)),
        }
    }
    solve(launch, t.view(), triangle, b)
}

#[cold]
fn singular(name: &str, pivot: usize) -> ArrayError {
    ArrayError::Value(format!("{name} is singular: its pivot {pivot} is 0"))
}

/// Replaces `b` by `t⁻¹·b`.
pub(super) fn solve<T: Real>(
    launch: &LaunchContext,
    t: Matrix<T>,
    triangle: Triangle,
    b: MatrixMut<T>,
) -> Result {
    let order = t.rows();
    if order <= PANEL {
        substitute(launch, t, triangle, b);
        return Ok(());
    }
    let half = first_half(order);
    let (top, bottom) = b.split_rows(half);
    let [(first, mut solved), (second, mut rest)] = match triangle {
        Triangle::Upper => [(half..order, bottom), (0..half, top)],
        _ => [(0..half, top), (half..order, bottom)],
    };
    solve(launch, t.part(first.clone(), first.clone()), triangle, solved.view_mut())?;
    gemm(launch, Update::Subtract, rest.view_mut(), t.part(second.clone(), first), solved.view())?;
    solve(launch, t.part(second.clone(), second), triangle, rest)
}

fn substitute<T: Real>(
    launch: &LaunchContext,
    t: Matrix<T>,
    triangle: Triangle,
    mut b: MatrixMut<T>,
) {
    let order = t.rows();
    for step in 0..order {
        let (at, known) = triangle.step(step, order);
        let (above, row, below) = b.around_row(at);
        let solved = if triangle == Triangle::Upper { below } else { above };
        subtract_rows(launch, row, t.part(at..at + 1, known), solved.view());
        if triangle != Triangle::UnitLower {
            divide(row, t[[at, at]]);
        }
    }
}
