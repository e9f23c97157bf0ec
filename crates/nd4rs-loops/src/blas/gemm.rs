//! Products of two matrices, on the driver of [`Matmul`](crate::Matmul).

use nd4rs_execution::LaunchContext;

use super::{Matrix, MatrixMut, Real, dot_rows};
use crate::Result;
use crate::matmul::SingleProduct;
use crate::strided::Extent;

/// What a product does to its result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Update {
    /// `c = a·b`.
    Set,
    /// `c −= a·b`.
    Subtract,
}

/// Updates `c` by `a·b`. It fails only for lack of memory.
pub fn gemm<T: Real>(
    launch: &LaunchContext,
    update: Update,
    c: MatrixMut<T>,
    a: Matrix<T>,
    b: Matrix<T>,
) -> Result {
    assert!([a.rows(), a.columns(), b.columns()] == [c.rows(), b.rows(), c.columns()]);
    if c.rows() == 0 || c.columns() == 0 {
        return Ok(());
    }
    if c.columns() == 1 && a.has_contiguous_rows() && b.transposed().has_contiguous_rows() {
        update_column(launch, update, c, a, b.transposed().row(0));
        return Ok(());
    }
    if update == Update::Set {
        return multiply(launch, c, a, b, false);
    }
    // The microkernels only add, so the smaller factor is negated.
    let negates_a = a.rows() < b.columns();
    let factor = if negates_a { a } else { b };
    let size = [factor.rows(), factor.columns()];
    let mut scratch = launch.scratch(T::DTYPE, size)?;
    let values = scratch.view_mut().into_slice::<T>()?;
    MatrixMut::new(values, size, size[1]).copy_from(launch, factor);
    values.iter_mut().for_each(|value| *value = -*value);
    let negated = MatrixMut::new(values, size, size[1]);
    let [a, b] = if negates_a { [negated.view(), b] } else { [a, negated.view()] };
    multiply(launch, c, a, b, true)
}

fn multiply<T: Real>(
    launch: &LaunchContext,
    c: MatrixMut<T>,
    a: Matrix<T>,
    b: Matrix<T>,
    accumulates: bool,
) -> Result {
    let (extent, k) = (Extent { rows: c.rows(), columns: c.columns() }, a.columns());
    // SAFETY: all are borrowed until the product ends, `c` exclusively.
    let [a, b, c] = unsafe { [a.block(false), b.block(false), c.view().block(true)] };
    SingleProduct { a, b, c, extent, k, accumulates }.run(launch)
}

/// One column would leave most of a microkernel's tile idle.
fn update_column<T: Real>(
    launch: &LaunchContext,
    update: Update,
    mut c: MatrixMut<T>,
    a: Matrix<T>,
    x: &[T],
) {
    const ROWS: usize = 32;
    for start in (0..c.rows()).step_by(ROWS) {
        let rows = start..c.rows().min(start + ROWS);
        let products = &mut [T::zero(); ROWS][..rows.len()];
        dot_rows(launch, products, a.part(rows.clone(), 0..x.len()), x);
        for (row, &product) in rows.zip(&*products) {
            c[[row, 0]] = if update == Update::Set { product } else { c[[row, 0]] - product };
        }
    }
}
