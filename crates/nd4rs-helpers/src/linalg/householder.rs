//! Householder reflections, one at a time and in the compact WY form.
//!
//! A reflection is `I − τ·v·vᵀ`, where `v` starts with 1. The product of a block of them is
//! `I − V·T·Vᵀ`, where `T` is upper triangular. Every vector here is a row, so that it is contiguous:
//! each matrix is the transpose of the textbook's.

use std::ops::Range;

use nd4rs_execution::LaunchContext;
use nd4rs_loops::blas::{Matrix, MatrixMut, Real, Update, dot_rows, gemm, subtract_rows};

use super::vectors::{divide, dot, is_accurate, normalize};
use crate::Result;

/// The most reflections in a block.
const MAX_BLOCK: usize = 32;

/// Finds the reflection that takes `x` to a multiple of the first axis, and returns `τ`. It writes
/// `v`, and leaves the reflected `x`.
#[inline]
pub(crate) fn annihilate<T: Real>(launch: &LaunchContext, x: &mut [T], v: &mut [T]) -> T {
    v.copy_from_slice(x);
    let (tail, mut unit) = (dot(launch, &v[1..], &v[1..]), T::one());
    let mut squares = v[0] * v[0] + tail;
    if !(is_accurate(tail) && is_accurate(squares)) {
        if v[1..].iter().all(|&value| value == T::zero()) {
            v[0] = T::one();
            return T::zero();
        }
        // The reflection does not depend on the scale.
        (unit, squares) = (normalize(launch, v), T::one());
    }
    // With this sign, nothing cancels.
    let (head, reflected) = (v[0], -squares.sqrt().copysign(v[0]));
    divide(&mut v[1..], head - reflected);
    v[0] = T::one();
    x.fill(T::zero());
    x[0] = reflected * unit;
    (reflected - head) / reflected
}

/// Applies one reflection to each of `rows`.
#[inline]
pub(crate) fn reflect<T: Real>(launch: &LaunchContext, v: &[T], tau: T, mut rows: MatrixMut<T>) {
    for row in 0..rows.rows() {
        let x = rows.row_mut(row);
        let weight = [tau * dot(launch, x, v)];
        subtract_rows(launch, x, Matrix::of_row(&weight), Matrix::of_row(v));
    }
}

/// The orthogonal factor `Q` of a QR factorisation.
pub(crate) struct Reflections<'a, T> {
    /// A row for each `v`, which starts on the diagonal.
    pub(crate) vectors: MatrixMut<'a, T>,
    /// The `Tᵀ` of each block, one below the other. Their width is a power of two.
    pub(crate) triangles: MatrixMut<'a, T>,
}

/// The sizes of the `vectors` and the `triangles` of `count` reflections in `len` dimensions.
pub(crate) fn reflection_sizes(count: usize, len: usize) -> [[usize; 2]; 2] {
    let block = match len {
        _ if count <= 4 => 1,
        ..=16 => 1,
        17..=128 => MAX_BLOCK / 2,
        _ => MAX_BLOCK,
    };
    [[count, len], [count, block]]
}

/// Which of `Q` and its inverse is applied.
#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Q,
    QTransposed,
}

impl<T: Real> Reflections<'_, T> {
    /// Factors the matrix whose columns are the rows of `a`, and leaves those of `R` there.
    pub(crate) fn factor(&mut self, launch: &LaunchContext, mut a: MatrixMut<T>) -> Result {
        for block in self.blocks() {
            let rest = a.part_mut(block.start..a.rows(), block.start..a.columns());
            let (panel, rest) = rest.split_rows(block.len());
            self.factor_panel(launch, block.clone(), panel);
            self.apply_block(launch, block, Direction::QTransposed, rest)?;
        }
        Ok(())
    }

    /// Replaces each of `rows` by `Q` times it.
    pub(crate) fn apply(&self, launch: &LaunchContext, mut rows: MatrixMut<T>) -> Result {
        self.blocks().rev().try_for_each(|block| {
            let rows = rows.part_mut(0..rows.rows(), block.start..rows.columns());
            self.apply_block(launch, block, Direction::Q, rows)
        })
    }

    /// Sets the rows of `q` to the first columns of `Q`.
    pub(crate) fn expand(&self, launch: &LaunchContext, mut q: MatrixMut<T>) -> Result {
        q.set_identity();
        self.blocks().rev().try_for_each(|block| {
            // The rows above are still axes that this block does not move.
            let rows = q.part_mut(block.start..q.rows(), block.start..q.columns());
            self.apply_block(launch, block, Direction::Q, rows)
        })
    }

    fn blocks(&self) -> impl DoubleEndedIterator<Item = Range<usize>> + use<T> {
        let (count, len) = (self.triangles.rows(), self.triangles.columns());
        (0..count.div_ceil(len)).map(move |block| block * len..count.min((block + 1) * len))
    }

    /// `panel` starts at the diagonal.
    #[inline]
    fn factor_panel(
        &mut self,
        launch: &LaunchContext,
        block: Range<usize>,
        mut panel: MatrixMut<T>,
    ) {
        let (start, width) = (block.start, self.triangles.columns());
        for at in 0..block.len() {
            let x = panel.row_mut(at);
            if at > 0 {
                let v = self.vectors.view().part(start..start + at, start..start + x.len());
                let t = self.triangles.view().part(start..start + at, 0..width);
                let [mut products, mut weights] = [[T::zero(); MAX_BLOCK]; 2];
                dot_rows(launch, &mut products[..at], v, x);
                dot_rows(launch, &mut weights[..at], t, &products[..width]);
                subtract_rows(launch, x, Matrix::of_row(&weights[..at]), v);
            }
            self.annihilate(launch, start + at, &mut x[at..]);
        }
    }

    /// Makes the reflection `index` the one that [`annihilate`]s `x`, and returns its `v` and `τ`. Those
    /// before it must have been made.
    #[inline]
    pub(crate) fn annihilate(
        &mut self,
        launch: &LaunchContext,
        index: usize,
        x: &mut [T],
    ) -> (&[T], T) {
        let width = self.triangles.columns();
        let at = index & (width - 1);
        let (start, (earlier, v, _)) = (index - at, self.vectors.around_row(index));
        let tau = annihilate(launch, x, &mut v[index..]);
        let (t, t_row, _) = self.triangles.around_row(index);
        if width > 1 {
            v[start..index].fill(T::zero());
            t_row.fill(T::zero());
            let weights = &mut [T::zero(); MAX_BLOCK][..at];
            dot_rows(
                launch,
                weights,
                earlier.view().part(start..index, start..v.len()),
                &v[start..],
            );
            weights.iter_mut().for_each(|weight| *weight *= tau);
            subtract_rows(
                launch,
                t_row,
                Matrix::of_row(weights),
                t.view().part(start..index, 0..width),
            );
        }
        t_row[at] = tau;
        (&v[index..], tau)
    }

    /// `rows` start at the column of the block's first reflection.
    #[inline]
    fn apply_block(
        &self,
        launch: &LaunchContext,
        block: Range<usize>,
        direction: Direction,
        rows: MatrixMut<T>,
    ) -> Result {
        let v = self.vectors.view().part(block.clone(), block.start..self.vectors.columns());
        let t = self.triangles.view().part(block.clone(), 0..block.len());
        if block.len() == 1 {
            reflect(launch, v.row(0), t[[0, 0]], rows);
            return Ok(());
        }
        apply_wy(launch, v, if direction == Direction::Q { t } else { t.transposed() }, rows)
    }
}

/// `rows −= rows·vᵀ·t·v`.
fn apply_wy<T: Real>(
    launch: &LaunchContext,
    v: Matrix<T>,
    t: Matrix<T>,
    rows: MatrixMut<T>,
) -> Result {
    let (count, len) = (rows.rows(), v.rows());
    let mut scratch = launch.scratch(T::DTYPE, [2 * count, len])?;
    let both = MatrixMut::new(scratch.view_mut().into_slice()?, [2 * count, len], len);
    let (mut products, mut weights) = both.split_rows(count);
    gemm(launch, Update::Set, products.view_mut(), rows.view(), v.transposed())?;
    gemm(launch, Update::Set, weights.view_mut(), products.view(), t)?;
    gemm(launch, Update::Subtract, rows, weights.view(), v)
}
