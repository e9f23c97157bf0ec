//! LU factorisation with partial pivoting, by halves of the columns.

use std::ops::Range;

use nd4rs_array::{DType, Element, Shape, SpecRef, TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::blas::{Matrix, MatrixMut, Real, Update, gemm, subtract_rows};
use nd4rs_loops::work_type;

use super::shapes::Matrices;
use super::triangular::{self, PANEL, Triangle, first_half};
use super::vectors::{divide, is_accurate, largest_magnitude, subtract_multiple};
use super::workspace::{Routine, Workspace};
use crate::Result;

/// The results of [`lu`].
#[derive(Debug)]
pub struct LuFactors<T> {
    /// `U`, and below the diagonal `L`.
    pub lu: T,
    /// The row of `x` that each row of `L·U` is.
    pub permutation: T,
}

/// The shapes of `lu` and of a `permutation` of `index_type`.
pub fn lu_shapes(x: SpecRef, index_type: DType) -> Result<(Shape, Shape)> {
    SpecRef::new(index_type, &[]).require_type("dtype", TypeSet::of(&[DType::I32, DType::I64]))?;
    let matrices = Matrices::square("x", x)?;
    Ok((x.shape().into(), matrices.with_items(&[matrices.rows])))
}

/// Factors each matrix of `x`, singular or not.
pub fn lu(launch: &LaunchContext, x: &View, z: LuFactors<&mut ViewMut>) -> Result {
    struct Factor;

    impl Routine<2> for Factor {
        fn run<T: Real>(&self, launch: &LaunchContext, [a, mut rows]: [MatrixMut<T>; 2]) -> Result {
            (0..rows.rows()).for_each(|row| rows[[row, 0]] = (row as f64).cast());
            factor(launch, a, rows).map(drop)
        }
    }

    let Matrices { batch, rows: n, .. } = Matrices::square("x", x.spec())?;
    let (mut workspace, [factors, rows]) =
        Workspace::new(launch, work_type([x.dtype()]), batch, [[n, n], [n, 1]])?;
    workspace.items.load(factors, x)?;
    workspace.run(&Factor)?;
    workspace.items.store(factors, z.lu)?;
    workspace.items.store(rows, z.permutation)
}

/// Replaces `a` by its factors, and exchanges the rows of `companion` as it does those of `a`. It
/// returns the number of exchanges.
#[inline]
pub(super) fn factor<T: Real>(
    launch: &LaunchContext,
    a: MatrixMut<T>,
    companion: MatrixMut<T>,
) -> Result<usize> {
    let order = a.rows();
    let mut elimination = Elimination { launch, a, companion, exchanges: 0 };
    if order <= PANEL {
        elimination.by_rows();
    } else {
        let mut buffer = launch.scratch(T::DTYPE, [PANEL, order + PANEL])?;
        elimination.by_halves(0..order, buffer.view_mut().into_slice()?)?;
    }
    Ok(elimination.exchanges)
}

/// Divides each row of extreme size by a power of 2, which it hands to `scaled` with the row's index.
/// Otherwise a pivot could overflow, or a multiplier underflow.
pub(super) fn equilibrate<T: Real>(mut a: MatrixMut<T>, scaled: &mut dyn FnMut(usize, T)) {
    const EXPONENT: u64 = 0x7ff << 52;
    for index in 0..a.rows() {
        let row = a.row_mut(index);
        let largest = largest_magnitude(row);
        if is_accurate(largest * largest) || largest == T::zero() || largest.is_infinite() {
            continue;
        }
        // Midway between the ends of the row, so that its small values survive.
        let sizes = row.iter().map(|value| value.abs()).filter(|&size| size > T::zero());
        let middle =
            (largest.sqrt() * sizes.fold(largest, T::min).sqrt()).max(T::min_positive_value());
        let unit = f64::from_bits(middle.cast::<f64>().to_bits() & EXPONENT).cast::<T>();
        divide(row, unit);
        scaled(index, unit);
    }
}

struct Elimination<'a, 'b, T> {
    launch: &'a LaunchContext,
    a: MatrixMut<'a, T>,
    companion: MatrixMut<'b, T>,
    exchanges: usize,
}

impl<T: Real> Elimination<'_, '_, T> {
    #[inline]
    fn exchange(&mut self, row: usize, later: usize) {
        self.a.swap_rows(row, later);
        self.companion.swap_rows(row, later);
        self.exchanges += usize::from(row != later);
    }

    /// The textbook's elimination, for a matrix too small to repay turning a panel.
    fn by_rows(&mut self) {
        let order = self.a.rows();
        for at in 0..order {
            let size = |row: usize| self.a[[row, at]].abs();
            let larger = |best, row| if size(row) > size(best) { row } else { best };
            self.exchange(at, (at + 1..order).fold(at, larger));
            let (_, pivot_row, mut below) = self.a.around_row(at);
            let (pivot, pivot_row) = (divisor(pivot_row[at]), &pivot_row[at + 1..]);
            for row in 0..below.rows() {
                let (done, rest) = below.row_mut(row).split_at_mut(at + 1);
                done[at] /= pivot;
                subtract_multiple(rest, done[at], pivot_row);
            }
        }
    }

    /// Factors `columns`, which have had the updates of all before them.
    fn by_halves(&mut self, columns: Range<usize>, buffer: &mut [T]) -> Result {
        if columns.len() <= PANEL {
            self.panel(columns, buffer);
            return Ok(());
        }
        let (Range { start, end }, half) = (columns.clone(), first_half(columns.len()));
        self.by_halves(start..start + half, buffer)?;
        let (top, bottom) = self.a.part_mut(start..self.a.rows(), columns).split_rows(half);
        let ((l11, mut u12), (l21, a22)) = (top.split_columns(half), bottom.split_columns(half));
        triangular::solve(self.launch, l11.view(), Triangle::UnitLower, u12.view_mut())?;
        gemm(self.launch, Update::Subtract, a22, l21.view(), u12.view())?;
        self.by_halves(start + half..end, buffer)
    }

    /// Factors a few `columns` in a transposed copy, where each is contiguous.
    fn panel(&mut self, columns: Range<usize>, buffer: &mut [T]) {
        let (launch, rows) = (self.launch, columns.start..self.a.rows());
        let (stride, height) = (buffer.len() / PANEL, rows.len());
        let mut panel = MatrixMut::new(buffer, [columns.len(), height], stride);
        panel.copy_from(launch, self.a.view().part(rows.clone(), columns.clone()).transposed());
        for at in 0..columns.len() {
            let (done, column, _) = panel.around_row(at);
            let (u, l) = column.split_at_mut(at);
            for earlier in 0..at {
                let (known, rest) = u.split_at_mut(earlier + 1);
                subtract_multiple(rest, known[earlier], &done.row(earlier)[earlier + 1..]);
            }
            subtract_rows(launch, l, Matrix::of_row(u), done.view().part(0..at, at..height));
            let largest = largest_magnitude(l);
            let pivot = at + l.iter().position(|value| value.abs() == largest).unwrap_or(0);
            (0..columns.len()).for_each(|column| panel.row_mut(column).swap(at, pivot));
            self.exchange(rows.start + at, rows.start + pivot);
            let (u, l) = panel.row_mut(at).split_at_mut(at + 1);
            divide(l, divisor(u[at]));
        }
        self.a.part_mut(rows, columns).copy_from(launch, panel.view().transposed());
    }
}

/// Below a pivot of 0 there is nothing to eliminate.
#[inline]
fn divisor<T: Real>(pivot: T) -> T {
    if pivot == T::zero() { T::one() } else { pivot }
}
