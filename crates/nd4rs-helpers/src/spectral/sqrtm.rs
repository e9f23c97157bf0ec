//! The principal square root of a matrix, from the Schur form (Björck and Hammarling).

use nd4rs_array::{ArrayError, DType, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::blas::{MatrixMut, Update, gemm};
use nd4rs_loops::formula_type;
use num_complex::Complex64;

use super::complex_schur::{ComplexMatrix, blocks, complex};
use super::scale::scale_to_one;
use super::schur::Schur;
use crate::Result;
use crate::linalg::algebra::undefined;
use crate::linalg::shapes::Matrices;
use crate::linalg::vectors::dot;
use crate::linalg::workspace::Workspace;

/// Takes the root of each matrix of `x`, in `f64`, or refuses one that has no real principal root.
pub fn sqrtm(launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
    let Matrices { batch, rows: n, .. } = Matrices::square("x", x.spec())?;
    let sizes = [[n, n], [n, n], [n, n], [n, 2 * n], [3, n]];
    let (mut workspace, [a, ..]) = Workspace::new(launch, DType::F64, batch, sizes)?;
    let epsilon = match formula_type([x.dtype()]) {
        DType::F64 => f64::EPSILON * 4.0 * (n as f64).sqrt(),
        _ => f64::from(f32::EPSILON) * 4.0,
    };
    workspace.items.load(a, x)?;
    workspace.for_each(|matrices| take_root(launch, epsilon, matrices))?;
    workspace.items.store(a, z)
}

/// Rounding has changed `a` by up to `epsilon` of its norm.
fn take_root(launch: &LaunchContext, epsilon: f64, matrices: [MatrixMut<f64>; 5]) -> Result {
    let [mut a, mut residual, mut z, triangle, buffer] = matrices;
    let Some(unit) = scale_to_one(a.view_mut()) else {
        a.fill(f64::NAN);
        return Ok(());
    };
    let order = a.rows();
    let norm_of = |a: &MatrixMut<f64>| {
        (0..order).map(|row| dot(launch, a.row(row), a.row(row))).sum::<f64>().sqrt()
    };
    let norm = norm_of(&a);
    residual.copy_from(launch, a.view());
    let Schur { mut t, z } = Schur::of(launch, a.view_mut(), z.view_mut(), buffer)?;
    let mut root = ComplexMatrix(triangle);
    root.triangularize(t.view());
    for row in (0..order).rev() {
        replace_row(&mut root, row, epsilon * norm)?;
    }
    for block in blocks(t.view()) {
        root.rotate_rows(block);
        root.rotate_columns(block.inverse());
    }
    for row in 0..order {
        let parts = t.row_mut(row).iter_mut().zip(root.row(row));
        parts.for_each(|(value, [real, _])| *value = *real);
    }
    let mut half = root.0.part_mut(0..order, 0..order);
    gemm(launch, Update::Set, half.view_mut(), t.view(), z.view())?;
    gemm(launch, Update::Set, t.view_mut(), z.view().transposed(), half.view())?;

    // Rounding splits a repeated eigenvalue, often into a complex pair, which has roots.
    gemm(launch, Update::Subtract, residual.view_mut(), t.view(), t.view())?;
    let is_root = norm_of(&residual) <= epsilon.sqrt() * norm;
    if !is_root {
        return Err(refusal("it lies within rounding of a matrix that has none"));
    }
    (0..order).for_each(|row| t.row_mut(row).iter_mut().for_each(|value| *value *= unit.sqrt()));
    Ok(())
}

fn refusal(reason: &str) -> ArrayError {
    ArrayError::Value(format!("x has no real principal root: {reason}"))
}

/// Replaces a row of a triangle by that of its root, which the rows below are already. Values up to
/// `noise` may be 0 but for rounding.
fn replace_row(root: &mut ComplexMatrix, row: usize, noise: f64) -> Result {
    let own = match root.get([row, row]) {
        value if value.im != 0.0 => value.sqrt(),
        value if value.re >= -noise => value.re.max(0.0).sqrt().into(),
        _ => return Err(refusal("it has a negative eigenvalue")),
    };
    root.set([row, row], own);
    let (_, values, below) = root.0.around_row(row);
    let (values, below) = (values.as_chunks_mut().0, ComplexMatrix(below));
    for (at, column) in (row + 1..values.len()).enumerate() {
        let (rest, sum) = (complex(&values[column]), own + below.get([at, column]));
        let value = match rest.l1_norm() {
            // Between eigenvalues of 0, noise must not be divided by noise.
            size if size <= noise && size >= sum.l1_norm() * noise.sqrt() => Complex64::ZERO,
            _ if sum.norm_sqr() == 0.0 => {
                return Err(refusal("its eigenvalue 0 lacks an eigenvector"));
            }
            _ => rest / sum,
        };
        values[column] = [value.re, value.im];
        for (later, factor) in values.iter_mut().zip(below.row(at)).skip(column + 1) {
            let rest = complex(later) - value * complex(factor);
            *later = [rest.re, rest.im];
        }
    }
    Ok(())
}

/// The gradient of [`sqrtm`] from its result: the solution of Sylvester's `zᵀ·dx + dx·zᵀ = g`.
pub fn sqrtm_gradient(launch: &LaunchContext, z: &View, g: &View, dx: &mut ViewMut) -> Result {
    let Matrices { batch, rows: n, .. } = Matrices::square("z", z.spec())?;
    let sizes = [[n, n], [n, n], [n, n], [n, n], [n, 2 * n], [n, 2 * n], [3, n]];
    let (mut workspace, [a, right, ..]) = Workspace::new(launch, DType::F64, batch, sizes)?;
    workspace.items.load_transposed(a, z)?;
    workspace.items.load(right, g)?;
    workspace.for_each(|matrices| solve_sylvester(launch, matrices))?;
    workspace.items.store(right, dx)
}

/// Replaces `c` by the `y` for which `a·y + y·a = c`, by substitution in the Schur basis of `a`
/// (Bartels and Stewart).
fn solve_sylvester(launch: &LaunchContext, matrices: [MatrixMut<f64>; 7]) -> Result {
    let [mut a, mut c, mut z, mut half, triangle, y, buffer] = matrices;
    let Some(unit) = scale_to_one(a.view_mut()) else {
        c.fill(f64::NAN);
        return Ok(());
    };
    let (order, Schur { t, z }) =
        (a.rows(), Schur::of(launch, a.view_mut(), z.view_mut(), buffer)?);
    let (mut triangle, mut y) = (ComplexMatrix(triangle), ComplexMatrix(y));
    let places = || (0..order).rev().flat_map(|row| (0..order).map(move |column| [row, column]));
    triangle.triangularize(t.view());
    gemm(launch, Update::Set, half.view_mut(), z.view(), c.view())?;
    gemm(launch, Update::Set, c.view_mut(), half.view(), z.view().transposed())?;
    places().for_each(|place| y.set(place, c[place].into()));
    for block in blocks(t.view()) {
        y.rotate_rows(block.inverse());
        y.rotate_columns(block);
    }
    for [row, column] in places() {
        let below = (row + 1..order).map(|at| triangle.get([row, at]) * y.get([at, column]));
        let before = (0..column).map(|at| y.get([row, at]) * triangle.get([at, column]));
        let rest = y.get([row, column]) - below.chain(before).sum::<Complex64>();
        let sum = triangle.get([row, row]) + triangle.get([column, column]);
        if sum == Complex64::ZERO {
            return Err(undefined("z is singular"));
        }
        y.set([row, column], rest / sum);
    }
    for block in blocks(t.view()) {
        y.rotate_rows(block);
        y.rotate_columns(block.inverse());
    }
    places().for_each(|place| c[place] = y.get(place).re / unit);
    gemm(launch, Update::Set, half.view_mut(), c.view(), z.view())?;
    gemm(launch, Update::Set, c, z.view().transposed(), half.view())
}
