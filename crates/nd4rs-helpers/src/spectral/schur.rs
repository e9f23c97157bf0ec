//! The real Schur form, by Francis's QR steps with a pair of implicit shifts.

use std::ops::Range;

use nd4rs_array::ArrayError;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::blas::{Matrix, MatrixMut, subtract_rows};

use super::rotation::Rotation;
use crate::Result;
use crate::linalg::householder::{annihilate, reflect};
use crate::linalg::vectors::subtract_multiple;

/// The steps without progress after which the shifts are disturbed, to break a cycle.
const PATIENCE: usize = 10;
const MAX_STEPS_PER_VALUE: usize = 30 * PATIENCE;

/// A matrix of about norm 1, as `zᵀ·t·z` for an orthogonal `z`.
pub(super) struct Schur<'a> {
    /// Upper triangular, but for a 2 × 2 block on the diagonal for each pair of complex eigenvalues.
    pub(super) t: MatrixMut<'a, f64>,
    pub(super) z: MatrixMut<'a, f64>,
}

impl<'a> Schur<'a> {
    /// Works in `a` and `z`. `buffer` has room for three rows.
    pub(super) fn of(
        launch: &LaunchContext,
        a: MatrixMut<'a, f64>,
        mut z: MatrixMut<'a, f64>,
        buffer: MatrixMut<f64>,
    ) -> Result<Self> {
        z.set_identity();
        let mut schur = Schur { t: a, z };
        schur.reduce_to_hessenberg(launch, buffer);
        let (mut end, mut steps) = (schur.t.rows(), 0);
        while end > 0 {
            let start = schur.split(end, steps);
            match end - start {
                1 => {}
                2 => schur.split_real_pair(start),
                _ if steps == MAX_STEPS_PER_VALUE => {
                    return Err(ArrayError::Value("the eigenvalues of x do not converge".into()));
                }
                _ => {
                    steps += 1;
                    schur.step(start..end, steps);
                    continue;
                }
            }
            (end, steps) = (start, 0);
        }
        Ok(schur)
    }

    /// Leaves one diagonal below the main one.
    fn reduce_to_hessenberg(&mut self, launch: &LaunchContext, mut buffer: MatrixMut<f64>) {
        let order = self.t.rows();
        let (mut x, v, mut sums) = buffer.around_row(1);
        for next in 1..order.saturating_sub(1) {
            let (x, v) = (&mut x.row_mut(0)[next..], &mut v[next..]);
            x.iter_mut().zip(next..).for_each(|(x, row)| *x = self.t[[row, next - 1]]);
            let tau = annihilate(launch, x, v);
            x.iter().zip(next..).for_each(|(&x, row)| self.t[[row, next - 1]] = x);
            reflect(launch, v, tau, self.t.part_mut(0..order, next..order));
            for mut rows in
                [self.t.part_mut(next..order, next..order), self.z.part_mut(next..order, 0..order)]
            {
                let sums = &mut sums.row_mut(0)[..rows.columns()];
                sums.fill(0.0);
                subtract_rows(launch, sums, Matrix::of_row(v), rows.view());
                for (row, v) in v.iter().enumerate() {
                    subtract_multiple(rows.row_mut(row), -tau * v, sums);
                }
            }
        }
    }

    /// Where the last block before `end` starts that has no negligible value below its diagonal.
    fn split(&mut self, end: usize, steps: usize) -> usize {
        // Beside small values, only a smaller one is negligible, as long as the steps converge.
        let floor = if steps < PATIENCE { 1e-100 } else { 1.0 };
        let t = &mut self.t;
        let is_negligible = |&at: &usize| {
            let neighbours = t[[at - 1, at - 1]].abs() + t[[at, at]].abs();
            t[[at, at - 1]].abs() <= f64::EPSILON * neighbours.max(floor)
        };
        (1..end).rfind(is_negligible).inspect(|&at| t[[at, at - 1]] = 0.0).unwrap_or(0)
    }

    /// Makes the 2 × 2 block at `at` triangular, if its eigenvalues are real.
    fn split_real_pair(&mut self, at: usize) {
        let Pair { half_gap, discriminant, .. } = Pair::at(self.t.view(), at);
        if discriminant >= 0.0 {
            // The first axis becomes an eigenvector.
            let x = half_gap + discriminant.sqrt().copysign(half_gap);
            self.rotate(Rotation::annihilating(x, self.t[[at + 1, at]]).0, at, at, at + 2);
            self.t[[at + 1, at]] = 0.0;
        }
    }

    /// Starts a bulge by the shifts, and chases it down the `block`.
    fn step(&mut self, block: Range<usize>, steps: usize) {
        let (t, Range { start, end }) = (self.t.view(), block);
        let Pair { mut mean, mut discriminant, .. } = Pair::at(t, end - 2);
        if steps.is_multiple_of(PATIENCE) {
            let size = t[[end - 1, end - 2]].abs() + t[[end - 2, end - 3]].abs();
            let (sin, cos) = (steps as f64).sin_cos();
            (mean, discriminant) = (t[[end - 1, end - 1]] + size * cos, -(size * sin).powi(2));
        }
        // The first column of `(t − mean)² − discriminant`.
        let (first, below) = (t[[start, start]] - mean, t[[start + 1, start]]);
        let mut bulge = [
            first * first - discriminant + t[[start, start + 1]] * below,
            below * (first + (t[[start + 1, start + 1]] - mean)),
            below * t[[start + 2, start + 1]],
        ];
        for at in start..end - 1 {
            let height = (end - at).min(3);
            if at > start {
                (0..height)
                    .for_each(|row| bulge[row] = std::mem::take(&mut self.t[[at + row, at - 1]]));
            }
            for row in (0..height - 1).rev() {
                let rotation;
                (rotation, bulge[row]) = Rotation::annihilating(bulge[row], bulge[row + 1]);
                self.rotate(rotation, at + row, at, end.min(at + 4));
            }
            if at > start {
                self.t[[at, at - 1]] = bulge[0];
            }
        }
    }

    /// Rotates the axis `at` and the next. Their rows are 0 before `first_column`, and their columns
    /// from `end_row` on.
    fn rotate(&mut self, rotation: Rotation<f64>, at: usize, first_column: usize, end_row: usize) {
        let order = self.t.rows();
        rotation.apply_to_rows(&mut self.t.part_mut(at..at + 2, first_column..order), 0, 1);
        for row in 0..end_row {
            let pair = &mut self.t.row_mut(row)[at..at + 2];
            (pair[0], pair[1]) = rotation.apply(pair[0], pair[1]);
        }
        rotation.apply_to_rows(&mut self.z, at, at + 1);
    }
}

/// A 2 × 2 block on the diagonal, whose eigenvalues are `mean ± √discriminant`.
pub(super) struct Pair {
    pub(super) mean: f64,
    /// Half of the first value of its diagonal less the second.
    pub(super) half_gap: f64,
    pub(super) discriminant: f64,
}

impl Pair {
    pub(super) fn at(t: Matrix<f64>, at: usize) -> Pair {
        let (first, second) = (t[[at, at]], t[[at + 1, at + 1]]);
        let half_gap = (first - second) / 2.0;
        let discriminant = half_gap * half_gap + t[[at, at + 1]] * t[[at + 1, at]];
        Pair { mean: (first + second) / 2.0, half_gap, discriminant }
    }
}
