//! Cholesky factorisation, as `Uᵀ·U`: the rows of `U` are contiguous where the columns of `L` are not.

use nd4rs_array::{ArrayError, Element, InOut, Shape, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::blas::{MatrixMut, Real, Update, gemm, subtract_rows};
use nd4rs_loops::{formula_type, work_type};

use super::interleaved::{self, Interleaved};
use super::shapes::Matrices;
use super::triangular::{self, PANEL, Triangle};
use super::vectors::divide;
use super::workspace::{Routine, Workspace};
use crate::Result;

/// The heights of the bands of rows that take their updates together, from the outermost.
const BANDS: &[usize] = &[6 * PANEL, PANEL];

/// Up to this order, a matrix stays in the L1 cache, and products cost more to start than they save.
const MAX_UNBLOCKED: usize = 4 * PANEL;

/// How far two mirrored values may differ, as a share of the largest on the diagonal. It lets the
/// rounding of any type pass.
pub(super) const MAX_ASYMMETRY: f64 = 0.01;

/// The lower triangular `L` for which `L·Lᵀ` is `x`.
pub fn cholesky(launch: &LaunchContext, x_z: InOut) -> Result {
    struct Factor;

    impl Routine<1> for Factor {
        const INTERLEAVES: bool = true;

        fn run<T: Real>(&self, launch: &LaunchContext, [a]: [MatrixMut<T>; 1]) -> Result {
            factor(launch, a)
        }

        fn run_interleaved<T: Real>(&self, [a]: [Interleaved<T>; 1]) -> Option<()> {
            interleaved::cholesky(a)
        }
    }

    let shape = Shape::from(x_z.input_spec().shape());
    let x = SpecRef::new(x_z.input_spec().dtype(), &shape);
    let Matrices { batch, rows: n, .. } = Matrices::square("x", x)?;
    let (mut workspace, [a]) = Workspace::new(launch, formula_type([x.dtype()]), batch, [[n, n]])?;
    workspace.items.load(a, &x_z.input())?;
    workspace.run(&Factor)?;
    workspace.items.store_transposed(a, &mut x_z.into_output())
}

/// Replaces the symmetric, positive definite `a` by `U`.
#[inline]
pub(super) fn factor<T: Real>(launch: &LaunchContext, mut a: MatrixMut<T>) -> Result {
    symmetrize(a.view_mut())?;
    match a.rows() {
        ..=MAX_UNBLOCKED => by_rows(launch, a, 0),
        _ => by_bands(launch, a, 0, BANDS),
    }
}

/// Replaces each value above the diagonal by the mean of it and its mirror image, and that by 0.
fn symmetrize<T: Real>(mut a: MatrixMut<T>) -> Result {
    let order = a.rows();
    let largest = (0..order).fold(T::zero(), |largest, at| largest.max(a[[at, at]].abs()));
    let (bound, half) = (largest * MAX_ASYMMETRY.cast(), 0.5.cast::<T>());
    for row in 0..order {
        let (_, values, mut below) = a.around_row(row);
        for (at, value) in values[row + 1..].iter_mut().enumerate() {
            let gap = std::mem::take(&mut below[[at, row]]) - *value;
            if gap.abs() > bound {
                return Err(asymmetric(row, row + 1 + at));
            }
            *value += gap * half;
        }
    }
    Ok(())
}

/// Factors some rows, from their diagonal on. They have had the updates of the `first` rows above.
fn by_bands<T: Real>(
    launch: &LaunchContext,
    mut a: MatrixMut<T>,
    first: usize,
    heights: &[usize],
) -> Result {
    let [height, lower_heights @ ..] = heights else { return by_rows(launch, a, first) };
    for start in (0..a.rows()).step_by(*height) {
        let end = a.rows().min(start + height);
        let (done, mut band) = a.part_mut(0..end, start..a.columns()).split_rows(start);
        if start > 0 {
            let weights = done.view().part(0..start, 0..band.rows()).transposed();
            gemm(launch, Update::Subtract, band.view_mut(), weights, done.view())?;
        }
        // The product has also written below the diagonal.
        (0..band.rows()).for_each(|row| band.row_mut(row)[..row].fill(T::zero()));
        by_bands(launch, band, first + start, lower_heights)?;
    }
    Ok(())
}

fn by_rows<T: Real>(launch: &LaunchContext, mut a: MatrixMut<T>, first: usize) -> Result {
    for at in 0..a.rows() {
        let (done, row, _) = a.around_row(at);
        // Whole vectors are quicker, though they start before the diagonal.
        let (start, end) = ((at - at % PANEL).min(row.len().saturating_sub(PANEL)), row.len());
        let weights = done.view().part(0..at, at..at + 1).transposed();
        subtract_rows(launch, &mut row[start..], weights, done.view().part(0..at, start..end));
        row[start..at].fill(T::zero());
        let row = &mut row[at..];
        if row[0] <= T::zero() {
            return Err(indefinite(first + at));
        }
        row[0] = row[0].sqrt();
        let (root, rest) = row.split_at_mut(1);
        divide(rest, root[0]);
    }
    Ok(())
}

#[cold]
fn asymmetric(row: usize, column: usize) -> ArrayError {
    ArrayError::Value(format!(
        "x is not symmetric: its values [{row},{column}] and [{column},{row}] differ"
    ))
}

#[cold]
fn indefinite(pivot: usize) -> ArrayError {
    ArrayError::Value(format!("x is not positive definite: its pivot {pivot} is not above 0"))
}

/// The gradient of [`cholesky`] from its result: `L⁻ᵀ·M·L⁻¹`, where the symmetric `M` has half of the
/// lower triangle of `Lᵀ·g`.
pub fn cholesky_gradient(launch: &LaunchContext, l: &View, g: &View, dx: &mut ViewMut) -> Result {
    struct Gradient;

    impl Routine<3> for Gradient {
        fn run<T: Real>(&self, launch: &LaunchContext, matrices: [MatrixMut<T>; 3]) -> Result {
            let [u, mut g, mut m] = matrices;
            (0..g.rows()).for_each(|row| g.row_mut(row)[row + 1..].fill(T::zero()));
            gemm(launch, Update::Set, m.view_mut(), u.view(), g.view())?;
            for row in 0..m.rows() {
                for column in 0..=row {
                    m[[row, column]] *= 0.5.cast();
                    m[[column, row]] = m[[row, column]];
                }
            }
            triangular::solve(launch, u.view(), Triangle::Upper, m.view_mut())?;
            g.copy_from(launch, m.view().transposed());
            triangular::solve(launch, u.view(), Triangle::Upper, g)
        }
    }

    let Matrices { batch, rows: n, .. } = Matrices::square("l", l.spec())?;
    let dtype = work_type([l.dtype(), g.dtype()]);
    let (mut workspace, [u, gradient, _]) = Workspace::new(launch, dtype, batch, [[n, n]; 3])?;
    workspace.items.load_transposed(u, l)?;
    workspace.items.load(gradient, g)?;
    workspace.run(&Gradient)?;
    workspace.items.store(gradient, dx)
}
