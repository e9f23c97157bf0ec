use nd4rs_array::{DType, Element};

use super::{Axis, Span, StridedArray, TILE, TRANSPOSE_ROWS};

/// The size of a [`Block`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Extent {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

impl Extent {
    #[inline(always)]
    pub(crate) const fn row(columns: usize) -> Extent {
        Extent { rows: 1, columns }
    }

    pub(crate) fn len(self) -> usize {
        self.rows * self.columns
    }

    pub(crate) fn transposed(self) -> Extent {
        Extent { rows: self.columns, columns: self.rows }
    }

    /// Parts that each fit a tile, with the row and column at which they start. They are as wide
    /// as can be, unless an operand `is_column_major`.
    pub(crate) fn tiles(
        self,
        is_column_major: bool,
    ) -> impl Iterator<Item = (usize, usize, Extent)> {
        let least_rows =
            if is_column_major { self.rows.min(TRANSPOSE_ROWS).next_power_of_two() } else { 1 };
        let most_columns = self.columns.clamp(1, TILE / least_rows);
        let most_rows = TILE / most_columns;
        let (mut row, mut column) = (0, 0);
        std::iter::from_fn(move || {
            if column >= self.columns {
                (row, column) = (row + most_rows, 0);
            }
            let rows = most_rows.min(self.rows.saturating_sub(row));
            let part = Extent { rows, columns: most_columns.min(self.columns - column) };
            column += most_columns;
            (part.len() > 0).then_some((row, column - most_columns, part))
        })
    }
}

/// Where the values of a matrix lie in a span. The offset and the strides are in elements.
///
/// A block may point anywhere: a loop that takes a pointer from it panics if it would leave the span.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub(crate) span: Span,
    pub(crate) offset: isize,
    pub(crate) row_stride: isize,
    pub(crate) column_stride: isize,
}

impl Block {
    /// Contiguous rows, `columns` apart.
    #[inline(always)]
    pub(crate) fn dense(span: Span, columns: usize) -> Block {
        Block { span, offset: 0, row_stride: columns as isize, column_stride: 1 }
    }

    /// The memory of `buffer`, as [`dense`](Self::dense) rows.
    ///
    /// # Safety
    ///
    /// `buffer` must be plain data that is aligned for `dtype`, and outlive the block's use. See
    /// [`Span::new`] for the rest.
    #[inline(always)]
    pub(crate) unsafe fn over<B: ?Sized>(buffer: &mut B, dtype: DType, columns: usize) -> Block {
        let len = size_of_val(buffer) >> dtype.size().trailing_zeros();
        // SAFETY: the caller's promise.
        Block::dense(unsafe { Span::new((&raw mut *buffer).cast(), len, dtype, true) }, columns)
    }

    /// Any number of zeros, which can only be read.
    #[inline(always)]
    pub(crate) fn zeros(dtype: DType) -> Block {
        Block { span: Span::zero(dtype), offset: 0, row_stride: 0, column_stride: 0 }
    }

    /// The part of `operands[index]` that starts at `offsets` and spans two axes.
    #[inline]
    pub(crate) fn of_operand(
        operands: &[StridedArray],
        index: usize,
        offsets: &[isize],
        axes: [&Axis; 2],
    ) -> Block {
        operands[index].block(offsets[index], axes.map(|axis| axis.strides[index]))
    }

    #[inline(always)]
    pub(crate) fn dtype(self) -> DType {
        self.span.dtype()
    }

    /// The block that starts at `row` and `column` of this one.
    #[inline(always)]
    pub(crate) fn from(self, row: usize, column: usize) -> Block {
        self.shifted(row as isize * self.row_stride + column as isize * self.column_stride)
    }

    /// The block that starts `offset` elements further.
    #[inline(always)]
    pub(crate) fn shifted(self, offset: isize) -> Block {
        Block { offset: self.offset.wrapping_add(offset), ..self }
    }

    /// Takes the next `len` values off a long buffer, as [`dense`](Self::dense) rows that cannot reach the others.
    #[inline]
    pub(crate) fn split_off(&mut self, len: usize, columns: usize) -> Block {
        let part = Block::dense(self.span.part(self.offset, len), columns);
        self.offset += len as isize;
        part
    }

    pub(crate) fn transposed(self) -> Block {
        Block { row_stride: self.column_stride, column_stride: self.row_stride, ..self }
    }

    /// A column-major `bf16` block with each two rows as one row of `f32`, if those are aligned.
    pub(crate) fn pairs_of_rows(self) -> Option<Block> {
        let has_pairs =
            self.row_stride == 1 && self.column_stride >= 0 && self.column_stride % 2 == 0;
        let span = self.span.as_pairs(self.offset).filter(|_| has_pairs)?;
        Some(Block { span, offset: 0, row_stride: 1, column_stride: self.column_stride / 2 })
    }

    /// Whether its values lie closer together down the columns than along the rows.
    #[inline]
    pub(crate) fn is_column_major(self) -> bool {
        (1..self.column_stride.unsigned_abs()).contains(&self.row_stride.unsigned_abs())
    }

    /// Whether each row is contiguous.
    #[inline]
    pub(crate) fn has_contiguous_rows(self, extent: Extent) -> bool {
        self.column_stride == 1 || extent.columns == 1
    }

    /// Whether all the values are one contiguous run.
    #[inline]
    pub(crate) fn is_contiguous(self, extent: Extent) -> bool {
        self.has_contiguous_rows(extent)
            && (extent.rows == 1 || self.row_stride == extent.columns as isize)
    }

    /// The first value, from which every one within `extent` can be read.
    #[inline(always)]
    pub(crate) fn readable<T>(self, extent: Extent) -> *const T {
        self.checked(extent, false)
    }

    /// The first value, from which every one within `extent` can be read and written.
    #[inline(always)]
    pub(crate) fn writable<T>(self, extent: Extent) -> *mut T {
        self.checked(extent, true)
    }

    /// [`readable`](Self::readable) for a loop that takes the rows to be contiguous.
    #[inline(always)]
    pub(crate) fn readable_rows<T>(self, extent: Extent) -> *const T {
        Block { column_stride: 1, ..self }.readable(extent)
    }

    /// [`writable`](Self::writable) for a loop that takes the rows to be contiguous.
    #[inline(always)]
    pub(crate) fn writable_rows<T>(self, extent: Extent) -> *mut T {
        Block { column_stride: 1, ..self }.writable(extent)
    }

    #[inline(always)]
    fn checked<T>(self, Extent { rows, columns }: Extent, writes: bool) -> *mut T {
        let axes = [(rows, self.row_stride), (columns, self.column_stride)];
        self.span.checked(self.offset, axes, writes)
    }

    /// Where the first value would lie, unchecked.
    #[inline(always)]
    pub(crate) fn address(self) -> *mut u8 {
        self.span.address(self.offset)
    }

    /// The first value.
    #[inline(always)]
    pub(crate) fn get<T: Element>(self) -> T {
        assert!(self.dtype() == T::DTYPE);
        // SAFETY: its place and its type are checked.
        unsafe { self.readable::<T>(Extent::row(1)).read() }
    }

    /// Sets the first value.
    #[inline(always)]
    pub(crate) fn set<T: Element>(self, value: T) {
        assert!(self.dtype() == T::DTYPE);
        // SAFETY: its place and its type are checked.
        unsafe { self.writable::<T>(Extent::row(1)).write(value) }
    }

    /// Gives each contiguous row of `extent` by its index.
    ///
    /// # Safety
    ///
    /// The values must be of the type `T`, and stay unchanged while the rows are in use.
    #[inline(always)]
    pub(crate) unsafe fn rows<'a, T: 'a>(self, extent: Extent) -> impl Fn(usize) -> &'a [T] {
        let first = self.readable_rows::<T>(extent);
        #[inline(always)]
        move |row| {
            assert!(row < extent.rows);
            // SAFETY: the caller's promise, and the row is checked.
            unsafe {
                std::slice::from_raw_parts(
                    first.wrapping_offset(row as isize * self.row_stride),
                    extent.columns,
                )
            }
        }
    }

    /// `len` consecutive values.
    ///
    /// # Safety
    ///
    /// They must be of the type `T`, and be reached in no other way while the slice is in use.
    #[inline(always)]
    pub(crate) unsafe fn run_mut<'a, T>(self, len: usize) -> &'a mut [T] {
        // SAFETY: the caller's promise, and the run is checked.
        unsafe { std::slice::from_raw_parts_mut(self.writable_rows(Extent::row(len)), len) }
    }

    /// Sets `len` consecutive values to 0.
    #[inline]
    pub(crate) fn zero_run(self, len: usize) {
        // SAFETY: the run is checked, and zero bytes are the 0 of every type.
        unsafe {
            self.writable_rows::<u8>(Extent::row(len)).write_bytes(0, len * self.dtype().size())
        }
    }
}
