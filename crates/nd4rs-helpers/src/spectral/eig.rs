//! Eigenvalues and eigenvectors, from the Schur form.

use nd4rs_array::{DType, Shape, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::blas::{MatrixMut, Update, gemm};
use num_complex::Complex64;

use super::complex_schur::{ComplexMatrix, blocks, complex};
use super::scale::{balance, scale_to_one};
use super::schur::Schur;
use crate::Result;
use crate::linalg::shapes::Matrices;
use crate::linalg::vectors::normalize;
use crate::linalg::workspace::Workspace;

/// The results of [`eig`]. Each has a last axis of the real and the imaginary part.
#[derive(Debug)]
pub struct Eigenpairs<T> {
    /// The eigenvalues.
    pub values: T,
    /// A column for each of them.
    pub vectors: T,
}

/// The shapes of the values and of the vectors.
pub fn eig_shapes(x: SpecRef) -> Result<(Shape, Shape)> {
    let x = Matrices::square("x", x)?;
    Ok((x.with_items(&[x.rows, 2]), x.with_items(&[x.rows, x.rows, 2])))
}

/// Decomposes each matrix of `x`, in `f64`.
pub fn eig(
    launch: &LaunchContext,
    x: &View,
    Eigenpairs { values, vectors }: Eigenpairs<&mut ViewMut>,
) -> Result {
    let Matrices { batch, rows: n, .. } = Matrices::square("x", x.spec())?;
    let sizes = [[n, n], [n, 2], [n, 2 * n], [n, 2 * n], [n, n], [3, n], [1, 2 * n], [1, n]];
    let (mut workspace, [a, found_values, found_vectors, ..]) =
        Workspace::new(launch, DType::F64, batch, sizes)?;
    workspace.items.load(a, x)?;
    workspace.for_each(|matrices| decompose(launch, matrices))?;
    workspace.items.store(found_values, values)?;
    workspace.items.store(found_vectors, vectors)
}

fn decompose(launch: &LaunchContext, matrices: [MatrixMut<f64>; 8]) -> Result {
    let [mut a, mut values, vectors, own_vectors, mut z, buffer, mut vector, mut scales] = matrices;
    let is_balanced = balance(a.view_mut(), scales.row_mut(0));
    let Some(unit) = scale_to_one(a.view_mut()) else {
        [values, vectors].iter_mut().for_each(|result| result.fill(f64::NAN));
        return Ok(());
    };
    let Schur { t, z } = Schur::of(launch, a.view_mut(), z.view_mut(), buffer)?;
    // The triangle lies where the vectors go in the end.
    let (mut triangle, mut y) = (ComplexMatrix(vectors), ComplexMatrix(own_vectors));
    triangle.triangularize(t.view());
    let vector = vector.row_mut(0);
    for column in 0..t.rows() {
        let value = triangle.get([column, column]);
        values.row_mut(column).copy_from_slice(&[value.re * unit, value.im * unit]);
        if value.im < 0.0 {
            // The vector is still that of the conjugate.
            vector.as_chunks_mut().0.iter_mut().for_each(|[_, im]| *im = -*im);
        } else {
            back_substitute(launch, &triangle, column, vector);
            blocks(t.view()).for_each(|block| block.rotate(vector.as_chunks_mut().0));
            if value.im == 0.0 {
                make_real(vector.as_chunks_mut().0);
            }
            normalize(launch, vector);
        }
        let parts = vector.as_chunks().0.iter().enumerate();
        parts.for_each(|(row, parts)| y.set([row, column], complex(parts)));
    }
    gemm(launch, Update::Set, triangle.0.view_mut(), z.view().transposed(), y.0.view())?;
    if is_balanced {
        unbalance(launch, &mut triangle, scales.row(0), vector);
    }
    Ok(())
}

/// Multiplies each row of `vectors` by its scale, and gives each column a norm of 1 again.
fn unbalance(
    launch: &LaunchContext,
    vectors: &mut ComplexMatrix,
    scales: &[f64],
    room: &mut [f64],
) {
    for column in 0..scales.len() {
        for (row, parts) in room.as_chunks_mut().0.iter_mut().enumerate() {
            let value = vectors.get([row, column]) * scales[row];
            *parts = [value.re, value.im];
        }
        normalize(launch, room);
        let parts = room.as_chunks().0.iter().enumerate();
        parts.for_each(|(row, parts)| vectors.set([row, column], complex(parts)));
    }
}

/// Sets `vector` to the eigenvector of `triangle` that ends at `column`.
fn back_substitute(
    launch: &LaunchContext,
    triangle: &ComplexMatrix,
    column: usize,
    vector: &mut [f64],
) {
    /// The vector is scaled down from here on. One step cannot take it past the largest `f64`.
    const LARGE: f64 = 1e100;
    let value = triangle.get([column, column]);
    // A repeated eigenvalue is taken to differ by its rounding.
    let least_gap = (f64::EPSILON * value.l1_norm()).max(1.0 / LARGE);
    vector.fill(0.0);
    vector[2 * column] = 1.0;
    for row in (0..column).rev() {
        let (x, known) = (vector.as_chunks_mut().0, row + 1..column + 1);
        let terms = triangle.row(row)[known.clone()].iter().zip(&x[known]);
        let sum: Complex64 = terms.map(|(t, x)| complex(t) * complex(x)).sum();
        let gap = value - triangle.get([row, row]);
        let next = sum / if gap.l1_norm() < least_gap { least_gap.into() } else { gap };
        x[row] = [next.re, next.im];
        if next.l1_norm() > LARGE {
            normalize(launch, vector);
        }
    }
}

/// Both parts of a real eigenvalue's vector are eigenvectors. The larger one is kept.
fn make_real(vector: &mut [[f64; 2]]) {
    let size = |part: usize| vector.iter().map(|parts| parts[part].abs()).sum::<f64>();
    let larger = usize::from(size(1) > size(0));
    vector.iter_mut().for_each(|parts| *parts = [parts[larger], 0.0]);
}
