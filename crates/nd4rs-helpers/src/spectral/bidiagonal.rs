//! The reduction of a square matrix to an upper bidiagonal one, by reflections from both sides.

use nd4rs_execution::LaunchContext;
use nd4rs_loops::blas::{Matrix, MatrixMut, Real, Update, dot_rows, gemm, subtract_rows};

use crate::Result;
use crate::linalg::householder::Reflections;

/// The pairs of reflections whose updates are put off, and then made by one product.
const BLOCK: usize = 12;

/// An upper bidiagonal matrix `B`, on its way to the diagonal `Uᵀ·B·V`.
pub(super) struct Bidiagonal<'a, T> {
    pub(super) diagonal: &'a mut [T],
    /// The values to the right of those. If there are as many, `B` has a column more than rows.
    pub(super) above: &'a mut [T],
    /// `Uᵀ`. It has no columns if it is not wanted.
    pub(super) left: MatrixMut<'a, T>,
    /// `Vᵀ`, likewise.
    pub(super) right: MatrixMut<'a, T>,
    /// A value this small is lost in the rounding of the whole matrix.
    pub(super) negligible: T,
}

/// The rows and columns of the `buffer` that [`Reduction::run`] needs.
pub(super) fn buffer_size(order: usize) -> [usize; 2] {
    [4 * BLOCK.min(order) + 1, order]
}

/// The reflections of `X = left·B·rightᵀ`. Those on the `right` leave the first axis alone.
pub(super) struct Reduction<'a, T> {
    pub(super) left: Reflections<'a, T>,
    pub(super) right: Reflections<'a, T>,
}

impl<T: Real> Reduction<'_, T> {
    /// Finds the reflections, and the values of `b`, for the `X` whose columns are the rows of `a`.
    pub(super) fn run(
        &mut self,
        launch: &LaunchContext,
        mut a: MatrixMut<T>,
        mut buffer: MatrixMut<T>,
        b: &mut Bidiagonal<T>,
    ) -> Result {
        let order = a.rows();
        let (terms, x, _) = buffer.around_row(buffer.rows() - 1);
        let half = terms.rows() / 2;
        let (mut p, mut q) = terms.split_rows(half);
        for start in (0..order).step_by(BLOCK) {
            let end = order.min(start + BLOCK);
            for at in start..end {
                let (a, next, term) = (a.view(), at + 1, 2 * (at - start));
                let pending = Pending {
                    a: a.part(at..order, at..order),
                    p: p.part_mut(0..term + 1, at..order),
                    q: q.part_mut(0..term + 1, at..order),
                };
                b.diagonal[at] = pending.reflect(launch, &mut self.left, at, &mut x[at..]);
                if next < order {
                    let transposed = Pending {
                        a: a.part(next..order, at..order).transposed(),
                        p: q.part_mut(0..term + 2, at..order),
                        q: p.part_mut(0..term + 2, next..order),
                    };
                    b.above[at] = transposed.reflect(launch, &mut self.right, at, &mut x[next..]);
                }
            }
            let [p, q] = [&p, &q].map(|terms| terms.view().part(0..2 * (end - start), end..order));
            gemm(launch, Update::Subtract, a.part_mut(end..order, end..order), p.transposed(), q)?;
        }
        Ok(())
    }
}

/// The matrix `a − pᵀ·q`. The last rows of `p` and `q` are room for one more term.
struct Pending<'a, T> {
    a: Matrix<'a, T>,
    p: MatrixMut<'a, T>,
    q: MatrixMut<'a, T>,
}

impl<T: Real> Pending<'_, T> {
    /// Annihilates the first row by the reflection `index`, and returns what is left of it. The new
    /// term reflects the other rows. `x` is room for a row.
    fn reflect(
        mut self,
        launch: &LaunchContext,
        reflections: &mut Reflections<T>,
        index: usize,
        x: &mut [T],
    ) -> T {
        let (a, terms) = (self.a, self.p.rows() - 1);
        let ((p, new_p, _), (q, new_q, _)) = (self.p.around_row(terms), self.q.around_row(terms));
        x.iter_mut().enumerate().for_each(|(column, x)| *x = a[[0, column]]);
        subtract_rows(launch, x, p.view().part(0..terms, 0..1).transposed(), q.view());
        let (v, tau) = reflections.annihilate(launch, index, x);
        new_q.iter_mut().zip(v).for_each(|(scaled, &v)| *scaled = tau * v);

        let (below, products) = (1..a.rows(), &mut new_p[1..]);
        multiply(launch, products, a.part(below.clone(), 0..a.columns()), v);
        let weights = &mut [T::zero(); 2 * BLOCK][..terms];
        dot_rows(launch, weights, q.view(), v);
        subtract_rows(launch, products, Matrix::of_row(weights), p.view().part(0..terms, below));
        x[0]
    }
}

/// `z = a·x`.
fn multiply<T: Real>(launch: &LaunchContext, z: &mut [T], a: Matrix<T>, x: &[T]) {
    /// More rows at once would outrun the hardware's prefetching.
    const ROWS: usize = 8;
    if a.has_contiguous_rows() {
        return dot_rows(launch, z, a, x);
    }
    z.fill(T::zero());
    // The rows that the last product ended with are still in the cache.
    for (chunk, weights) in x.chunks(ROWS).enumerate().rev() {
        let rows = a.transposed().part(chunk * ROWS..chunk * ROWS + weights.len(), 0..z.len());
        subtract_rows(launch, z, Matrix::of_row(weights), rows);
    }
    z.iter_mut().for_each(|z| *z = -*z);
}
