//! Chooses how one block is copied to another.

use nd4rs_execution::LaunchContext;

use super::convert::convert;
use super::transpose::transpose_squares;
use super::{Block, Extent, Tile};

impl Block {
    /// Copies the values to `target`, and casts them to its type.
    pub(crate) fn copy_to(self, launch: &LaunchContext, target: Block, extent: Extent) {
        /// Shorter rows are cheaper to gather than to convert one by one.
        const LONG_ROW: usize = 16;
        let is_row_major = self.column_stride == 1 && target.column_stride == 1;
        let is_one_short_row =
            self.row_stride == 0 && self.column_stride != 0 && extent.columns < 4 * LONG_ROW;
        if self.is_contiguous(extent) && target.is_contiguous(extent) {
            convert(launch, self, target, extent.len());
        } else if is_one_short_row && extent.rows > 1 && target.is_contiguous(extent) {
            self.repeat_row(launch, target, extent);
        } else if is_row_major && extent.columns >= LONG_ROW {
            for row in 0..extent.rows {
                convert(launch, self.from(row, 0), target.from(row, 0), extent.columns);
            }
        } else if self.dtype() != target.dtype() && self.row_stride == 0 && self.column_stride == 0
        {
            let mut value = 0_u64;
            // SAFETY: it has room for a value of any type, and is used only here.
            let value =
                Block { column_stride: 0, ..unsafe { Block::over(&mut value, target.dtype(), 0) } };
            convert(launch, self, value, 1);
            value.move_to(target, extent);
        } else if self.dtype() != target.dtype() {
            self.convert_in_tiles(launch, target, extent);
        } else if self.row_stride == 1 && target.column_stride == 1 {
            self.cross_to(launch, target, extent);
        } else if self.column_stride == 1 && target.row_stride == 1 {
            self.transposed().cross_to(launch, target.transposed(), extent.transposed());
        } else {
            self.move_to(target, extent);
        }
    }

    /// Copies the first row, and then doubles what the contiguous `target` has.
    fn repeat_row(self, launch: &LaunchContext, target: Block, extent: Extent) {
        self.copy_to(launch, target, Extent::row(extent.columns));
        let mut done = extent.columns;
        while done < extent.len() {
            convert(launch, target, target.shifted(done as isize), done.min(extent.len() - done));
            done *= 2;
        }
    }

    /// Moves contiguous columns to contiguous rows: whole squares by vectors, then the two edges.
    fn cross_to(self, launch: &LaunchContext, target: Block, extent: Extent) {
        let Extent { rows, columns } = transpose_squares(launch, self, target, extent);
        self.from(0, columns)
            .move_to(target.from(0, columns), Extent { rows, columns: extent.columns - columns });
        self.from(rows, 0)
            .move_to(target.from(rows, 0), Extent { rows: extent.rows - rows, ..extent });
    }

    /// Gathers, converts and scatters, so that only contiguous values are converted.
    #[inline(never)]
    fn convert_in_tiles(self, launch: &LaunchContext, target: Block, extent: Extent) {
        let (mut gathered, mut converted) = (Tile::new(), Tile::new());
        for (row, column, part) in extent.tiles(self.is_column_major() || target.is_column_major())
        {
            // SAFETY: each tile is filled before it is read.
            let [gathered, converted] = [(&mut gathered, self), (&mut converted, target)]
                .map(|(tile, like)| unsafe { Block::over(tile, like.dtype(), part.columns) });
            self.from(row, column).copy_to(launch, gathered, part);
            convert(launch, gathered, converted, part.len());
            converted.copy_to(launch, target.from(row, column), part);
        }
    }
}
