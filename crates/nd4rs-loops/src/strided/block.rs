use nd4rs_array::{DType, RawView};
use nd4rs_execution::LaunchContext;

use super::convert::convert;
use super::transpose::transpose_squares;
use super::{Axis, CROSSED_ROWS, TILE, Tile};

/// The size of a [`Block`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Extent {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

impl Extent {
    pub(crate) fn len(self) -> usize {
        self.rows * self.columns
    }

    pub(crate) fn transposed(self) -> Extent {
        Extent { rows: self.columns, columns: self.rows }
    }

    /// Parts that each fit a tile, with the row and column at which they start. They are as wide
    /// as can be, unless an operand `is_crossed`.
    pub(crate) fn tiles(self, is_crossed: bool) -> impl Iterator<Item = (usize, usize, Extent)> {
        let least_rows =
            if is_crossed { self.rows.min(CROSSED_ROWS).next_power_of_two() } else { 1 };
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

/// Where the values of a matrix lie. Strides are in elements.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub(crate) first: *mut u8,
    pub(crate) dtype: DType,
    pub(crate) row_stride: isize,
    pub(crate) column_stride: isize,
}

// SAFETY: it only describes memory. Using it takes an unsafe block with its own reason.
unsafe impl Sync for Block {}

impl Block {
    /// Contiguous rows, `columns` apart.
    pub(crate) fn dense(first: *mut u8, dtype: DType, columns: usize) -> Block {
        Block { first, dtype, row_stride: columns as isize, column_stride: 1 }
    }

    /// An array of rank 2 at most, broadcast to a matrix.
    pub(crate) fn of_matrix(matrix: RawView) -> Block {
        let stride = |axis| matrix.layout.broadcast_stride(axis, 2);
        Block {
            first: matrix.first,
            dtype: matrix.dtype,
            row_stride: stride(0),
            column_stride: stride(1),
        }
    }

    /// The part of `operands[index]` that starts at `offsets` and spans two axes.
    #[inline]
    pub(crate) fn of_operand(
        operands: &[RawView],
        index: usize,
        offsets: &[isize],
        [rows, columns]: [&Axis; 2],
    ) -> Block {
        let RawView { first, dtype, .. } = operands[index.min(operands.len() - 1)];
        Block {
            first: first.wrapping_offset(offsets[index] * dtype.size() as isize),
            dtype,
            row_stride: rows.strides[index],
            column_stride: columns.strides[index],
        }
    }

    /// The block that starts at `row` and `column` of this one.
    #[inline]
    pub(crate) fn from(self, row: usize, column: usize) -> Block {
        let offset = row as isize * self.row_stride + column as isize * self.column_stride;
        Block { first: self.first.wrapping_offset(offset * self.dtype.size() as isize), ..self }
    }

    pub(crate) fn transposed(self) -> Block {
        Block { row_stride: self.column_stride, column_stride: self.row_stride, ..self }
    }

    /// Whether its values lie closer together down the columns than along the rows.
    #[inline]
    pub(crate) fn is_crossed(self) -> bool {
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

    /// Copies the values to `target`, and casts them to its type.
    ///
    /// # Safety
    ///
    /// Within `extent`, `self` must be readable, and `target` writable and apart from it.
    pub(crate) unsafe fn copy_to(self, launch: &LaunchContext, target: Block, extent: Extent) {
        /// Shorter rows are cheaper to gather than to convert one by one.
        const LONG_ROW: usize = 16;
        let by_rows = self.column_stride == 1 && target.column_stride == 1;
        // SAFETY: the caller's promise.
        unsafe {
            if self.is_contiguous(extent) && target.is_contiguous(extent) {
                convert(launch, self, target, extent.len());
            } else if by_rows && extent.columns >= LONG_ROW {
                for row in 0..extent.rows {
                    convert(launch, self.from(row, 0), target.from(row, 0), extent.columns);
                }
            } else if self.dtype != target.dtype && self.row_stride == 0 && self.column_stride == 0
            {
                let mut value = 0_u64;
                let value = Block { first: (&raw mut value).cast(), dtype: target.dtype, ..self };
                convert(launch, self, value, 1);
                value.move_to(target, extent);
            } else if self.dtype != target.dtype {
                self.convert_in_tiles(launch, target, extent);
            } else if self.row_stride == 1 && target.column_stride == 1 {
                self.cross_to(launch, target, extent);
            } else if self.column_stride == 1 && target.row_stride == 1 {
                self.transposed().cross_to(launch, target.transposed(), extent.transposed());
            } else {
                self.move_to(target, extent);
            }
        }
    }

    /// Moves contiguous columns to contiguous rows: whole squares by vectors, then the two edges.
    unsafe fn cross_to(self, launch: &LaunchContext, target: Block, extent: Extent) {
        // SAFETY: the squares and the edges cover the extent once.
        unsafe {
            let Extent { rows, columns } = transpose_squares(launch, self, target, extent);
            self.from(0, columns).move_to(
                target.from(0, columns),
                Extent { rows, columns: extent.columns - columns },
            );
            self.from(rows, 0)
                .move_to(target.from(rows, 0), Extent { rows: extent.rows - rows, ..extent });
        }
    }

    /// Gathers, converts and scatters, so that only contiguous values are converted.
    #[inline(never)]
    unsafe fn convert_in_tiles(self, launch: &LaunchContext, target: Block, extent: Extent) {
        let (mut gathered, mut converted) = (Tile::new(), Tile::new());
        for (row, column, part) in extent.tiles(self.is_crossed() || target.is_crossed()) {
            let gathered = Block::dense(gathered.as_mut_ptr(), self.dtype, part.columns);
            let converted = Block::dense(converted.as_mut_ptr(), target.dtype, part.columns);
            // SAFETY: the part lies within the extent, and fits a tile.
            unsafe {
                self.from(row, column).copy_to(launch, gathered, part);
                convert(launch, gathered, converted, part.len());
                converted.copy_to(launch, target.from(row, column), part);
            }
        }
    }
}
