//! Borrowed matrices, and their parts.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut, Range};
use std::slice;

use nd4rs_execution::LaunchContext;

use super::Real;
use crate::strided::{Block, Extent, Span};

/// A matrix that can be read. It is row-major, or the transpose of one that is.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a, T> {
    first: *mut T,
    extent: Extent,
    row_stride: usize,
    column_stride: usize,
    borrow: PhantomData<&'a [T]>,
}

impl<'a, T: Real> Matrix<'a, T> {
    /// The matrix whose only row is `values`.
    #[inline]
    pub fn of_row(values: &'a [T]) -> Self {
        let (first, extent) = (values.as_ptr().cast_mut(), Extent::row(values.len()));
        Matrix { first, extent, row_stride: values.len(), column_stride: 1, borrow: PhantomData }
    }

    /// The number of rows.
    #[inline]
    pub fn rows(self) -> usize {
        self.extent.rows
    }

    /// The number of columns.
    #[inline]
    pub fn columns(self) -> usize {
        self.extent.columns
    }

    /// The same values, with rows for columns.
    #[inline]
    #[must_use]
    pub fn transposed(self) -> Self {
        let extent = Extent { rows: self.columns(), columns: self.rows() };
        Matrix { extent, row_stride: self.column_stride, column_stride: self.row_stride, ..self }
    }

    /// The values in these `rows` and `columns`.
    #[inline]
    #[must_use]
    pub fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.rows());
        assert!(columns.start <= columns.end && columns.end <= self.columns());
        let extent = Extent { rows: rows.len(), columns: columns.len() };
        Matrix { first: self.address(rows.start, columns.start), extent, ..self }
    }

    /// A row, which must be contiguous.
    #[inline]
    pub fn row(self, row: usize) -> &'a [T] {
        assert!(row < self.rows() && self.has_contiguous_rows());
        if self.columns() == 0 {
            return &[];
        }
        // SAFETY: the row is checked, and is borrowed for `'a`.
        unsafe { slice::from_raw_parts(self.address(row, 0), self.columns()) }
    }

    /// Whether it is row-major.
    #[inline]
    pub fn has_contiguous_rows(self) -> bool {
        self.column_stride == 1 || self.columns() <= 1
    }

    /// Where a value would lie, unchecked.
    #[inline(always)]
    pub(super) fn address(self, row: usize, column: usize) -> *mut T {
        self.first.wrapping_add(row * self.row_stride + column * self.column_stride)
    }

    /// # Safety
    ///
    /// The block must not outlive `'a`. If it `is_writable`, this must be that of a [`MatrixMut`]
    /// which is borrowed exclusively.
    pub(super) unsafe fn block(self, is_writable: bool) -> Block {
        let len = match self.extent {
            Extent { rows: 0, .. } | Extent { columns: 0, .. } => 0,
            Extent { rows, columns } => {
                (rows - 1) * self.row_stride + (columns - 1) * self.column_stride + 1
            }
        };
        // SAFETY: the caller's promise.
        let span = unsafe { Span::new(self.first.cast(), len, T::DTYPE, is_writable) };
        let [row_stride, column_stride] = [self.row_stride as isize, self.column_stride as isize];
        Block { span, offset: 0, row_stride, column_stride }
    }
}

impl<T: Real> Index<[usize; 2]> for Matrix<'_, T> {
    type Output = T;

    #[inline]
    fn index(&self, [row, column]: [usize; 2]) -> &T {
        assert!(row < self.rows() && column < self.columns());
        // SAFETY: the place is checked.
        unsafe { &*self.address(row, column) }
    }
}

/// A row-major matrix that can be written. The methods that take a part consume it: call
/// [`view_mut`](Self::view_mut) first to keep the whole.
#[derive(Debug)]
pub struct MatrixMut<'a, T> {
    inner: Matrix<'a, T>,
    borrow: PhantomData<&'a mut [T]>,
}

impl<'a, T: Real> MatrixMut<'a, T> {
    /// `rows` of `columns` values, which start `stride` apart in `values`.
    #[inline]
    pub fn new(values: &'a mut [T], [rows, columns]: [usize; 2], stride: usize) -> Self {
        assert!(columns <= stride && rows.checked_mul(stride).is_some_and(|n| n <= values.len()));
        let (first, extent) = (values.as_mut_ptr(), Extent { rows, columns });
        Self::of(Matrix {
            first,
            extent,
            row_stride: stride,
            column_stride: 1,
            borrow: PhantomData,
        })
    }

    #[inline]
    fn of(inner: Matrix<'a, T>) -> Self {
        MatrixMut { inner, borrow: PhantomData }
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.inner.rows()
    }

    /// The number of columns.
    #[inline]
    pub fn columns(&self) -> usize {
        self.inner.columns()
    }

    /// The same matrix, to be read.
    #[inline]
    pub fn view(&self) -> Matrix<'_, T> {
        self.inner
    }

    /// The same matrix, for a shorter time.
    #[inline]
    pub fn view_mut(&mut self) -> MatrixMut<'_, T> {
        MatrixMut::of(self.inner)
    }

    /// The values in these `rows` and `columns`, for a shorter time.
    #[inline]
    pub fn part_mut(&mut self, rows: Range<usize>, columns: Range<usize>) -> MatrixMut<'_, T> {
        MatrixMut::of(self.inner.part(rows, columns))
    }

    /// The rows before `row`, and those from it on.
    #[inline]
    pub fn split_rows(self, row: usize) -> (Self, Self) {
        let part = |rows| Self::of(self.inner.part(rows, 0..self.columns()));
        (part(0..row), part(row..self.rows()))
    }

    /// The columns before `column`, and those from it on.
    #[inline]
    pub fn split_columns(self, column: usize) -> (Self, Self) {
        let part = |columns| Self::of(self.inner.part(0..self.rows(), columns));
        (part(0..column), part(column..self.columns()))
    }

    /// The rows before `row`, that row, and those after it.
    #[inline]
    pub fn around_row(&mut self, row: usize) -> (MatrixMut<'_, T>, &mut [T], MatrixMut<'_, T>) {
        let (before, rest) = self.view_mut().split_rows(row);
        let (row, after) = rest.split_rows(1);
        (before, row.into_row(0), after)
    }

    /// A row.
    #[inline]
    pub fn row(&self, row: usize) -> &[T] {
        self.view().row(row)
    }

    /// A row, to be written.
    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        self.view_mut().into_row(row)
    }

    #[inline]
    fn into_row(self, row: usize) -> &'a mut [T] {
        assert!(row < self.rows());
        // SAFETY: the row is checked, and its exclusive borrow passes to the slice.
        unsafe { slice::from_raw_parts_mut(self.inner.address(row, 0), self.columns()) }
    }

    /// All the values, if there is nothing between the rows.
    #[inline]
    pub fn as_slice_mut(&mut self) -> Option<&mut [T]> {
        let (rows, columns) = (self.rows(), self.columns());
        let is_contiguous = rows <= 1 || self.inner.row_stride == columns;
        // SAFETY: these are then the matrix's own values, which `self` lends.
        is_contiguous
            .then(|| unsafe { slice::from_raw_parts_mut(self.inner.first, rows * columns) })
    }

    /// Exchanges the row `first` and a row `second` that is not before it.
    #[inline]
    pub fn swap_rows(&mut self, first: usize, second: usize) {
        if first != second {
            let (mut before, mut rest) = self.view_mut().split_rows(second);
            before.row_mut(first).swap_with_slice(rest.row_mut(0));
        }
    }

    /// Sets every value.
    pub fn fill(&mut self, value: T) {
        (0..self.rows()).for_each(|row| self.row_mut(row).fill(value));
    }

    /// Sets the diagonal to 1, and the rest to 0.
    pub fn set_identity(&mut self) {
        self.fill(T::zero());
        (0..self.rows().min(self.columns())).for_each(|at| self[[at, at]] = T::one());
    }

    /// Takes the values of `source`, which has its size.
    pub fn copy_from(&mut self, launch: &LaunchContext, source: Matrix<T>) {
        assert!(self.inner.extent == source.extent);
        if source.extent.len() > 0 {
            // SAFETY: both are borrowed, `self` exclusively.
            unsafe { source.block(false).copy_to(launch, self.inner.block(true), source.extent) }
        }
    }
}

impl<T: Real> Index<[usize; 2]> for MatrixMut<'_, T> {
    type Output = T;

    #[inline]
    fn index(&self, [row, column]: [usize; 2]) -> &T {
        &self.row(row)[column]
    }
}

impl<T: Real> IndexMut<[usize; 2]> for MatrixMut<'_, T> {
    #[inline]
    fn index_mut(&mut self, [row, column]: [usize; 2]) -> &mut T {
        &mut self.row_mut(row)[column]
    }
}
