//! Matrices for a long chain of small steps, each of which reads what the last one wrote.
//!
//! A driver takes views, and spends about a hundred nanoseconds on their strides, types and threads.
//! Here the threads share out the rows once, and a step costs little more than its loop.

mod zip;

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Range;

use nd4rs_array::{ArrayError, DType, ViewMut};
use nd4rs_execution::LaunchContext;

use crate::strided::{Block, Extent, StridedArray, Tile};
use crate::{Result, Tasks};
pub use zip::zip_local;

/// Contiguous rows of `f32` or `f64` that belong to one thread.
///
/// Like a `&Cell`, it is written through any of its copies, and its parts may overlap.
#[derive(Clone, Copy, Debug)]
pub struct LocalMatrix<'a> {
    pub(crate) block: Block,
    pub(crate) extent: Extent,
    borrow: PhantomData<&'a Cell<u8>>,
}

/// The same rows of each matrix in a stack.
#[derive(Debug)]
pub struct LocalStack<'a> {
    first: LocalMatrix<'a>,
    rows: Range<usize>,
    len: usize,
    stride: usize,
}

impl<'a> LocalStack<'a> {
    /// Divides the rows of a contiguous `[matrices, rows, columns]` array among `threads`, and runs
    /// `body` on each share.
    pub fn share_out(
        launch: &LaunchContext,
        stack: &mut ViewMut,
        threads: usize,
        body: &(dyn Fn(LocalStack) -> Result + Sync),
    ) -> Result {
        let is_plain =
            matches!(stack.dtype(), DType::F32 | DType::F64) && stack.layout().is_contiguous();
        let (&[len, rows, columns], true) = (stack.shape(), is_plain) else {
            let fault = format!("{} is no contiguous stack of matrices", stack.spec());
            return Err(ArrayError::Layout(fault));
        };
        if stack.is_empty() {
            return Ok(());
        }
        // SAFETY: the array is borrowed, and each row is one task's, whose matrices cannot leave it.
        let whole = unsafe { StridedArray::new(stack.raw(), true) }.as_rows(columns);
        let per_share = rows.div_ceil(threads.max(1));
        let tasks = Tasks::new(launch, rows.div_ceil(per_share), usize::MAX);
        tasks.run::<u8, u8>(&mut [], &mut [], |share, _, _| {
            let own = share * per_share..rows.min((share + 1) * per_share);
            let (block, extent) = (whole.from(own.start, 0), Extent { rows: own.len(), columns });
            let first = LocalMatrix { block, extent, borrow: PhantomData };
            body(LocalStack { first, rows: own, len, stride: rows * columns })
        })
    }

    /// Which rows of the whole array these are.
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    /// Its rows of one matrix.
    #[inline]
    pub fn matrix(&self, index: usize) -> LocalMatrix<'a> {
        assert!(index < self.len);
        LocalMatrix {
            block: self.first.block.shifted((index * self.stride) as isize),
            ..self.first
        }
    }
}

impl LocalMatrix<'_> {
    /// Some of its rows.
    #[inline]
    #[must_use]
    pub fn rows(self, rows: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.extent.rows);
        let extent = Extent { rows: rows.len(), ..self.extent };
        LocalMatrix { block: self.block.from(rows.start, 0), extent, ..self }
    }

    /// Some of its columns.
    #[inline]
    #[must_use]
    pub fn columns(self, columns: Range<usize>) -> Self {
        assert!(columns.start <= columns.end && columns.end <= self.extent.columns);
        let extent = Extent { columns: columns.len(), ..self.extent };
        LocalMatrix { block: self.block.shifted(columns.start as isize), extent, ..self }
    }

    /// Sets every value to 0.
    pub fn clear(self) {
        (0..self.extent.rows).for_each(|row| self.block.from(row, 0).zero_run(self.extent.columns));
    }

    /// Runs `update` on views of copies of the `inputs`, a tile at a time. What it leaves in the
    /// first of them is written to this matrix.
    pub fn assign_by_views<const N: usize>(
        self,
        launch: &LaunchContext,
        inputs: [LocalMatrix; N],
        update: &dyn Fn([ViewMut; N]) -> Result,
    ) -> Result {
        assert!(inputs.iter().all(|input| input.extent == self.extent));
        let (dtype, mut tiles) = (self.block.dtype(), [const { Tile::new() }; N]);
        for (row, column, part) in self.extent.tiles(false) {
            // SAFETY: the tiles outlive the blocks, and are filled before they are read.
            let copies =
                tiles.each_mut().map(|tile| unsafe { Block::over(tile, dtype, part.columns) });
            for (input, copy) in inputs.iter().zip(copies) {
                input.block.from(row, column).copy_to(launch, copy, part);
            }
            update(copies.map(|copy| {
                let first = copy.writable_rows::<u8>(part);
                // SAFETY: these values are checked and filled, and only the view reaches them meanwhile.
                let bytes =
                    unsafe { std::slice::from_raw_parts_mut(first, part.len() * dtype.size()) };
                ViewMut::from_bytes(bytes, dtype, [part.len()]).expect("a tile is aligned")
            }))?;
            copies[0].copy_to(launch, self.block.from(row, column), part);
        }
        Ok(())
    }

    /// Whether one of the two ends before the other starts.
    pub(crate) fn lies_apart_from(self, other: LocalMatrix) -> bool {
        let end = |LocalMatrix { block, extent, .. }| {
            block.from(extent.rows.saturating_sub(1), extent.columns).address()
        };
        end(self) <= other.block.address() || end(other) <= self.block.address()
    }
}
