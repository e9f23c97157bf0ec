//! Shares the blocks of a product's results out among the threads.

use std::ops::Range;

use nd4rs_array::{DType, Element, View, ViewMut, require_shape};
use nd4rs_execution::{LaunchContext, Scratch};

use super::{Lanes, PANEL};
use crate::parallel::{for_each_task, workers_for};
use crate::strided::{Block, Extent, StridedArray};
use crate::{PostOps, Result, copy};

/// The columns of a task: the widest panel of any float kernel.
pub(super) const TASK_COLUMNS: usize = 4 * PANEL;
/// The most rows of any kernel's tile.
pub(super) const TALLEST: usize = 64;

/// Checks that `x` is a matrix and `z` a contiguous one with its rows, and gives `[m, k, n]`.
pub(super) fn lengths(x: &View, z: &ViewMut) -> Result<[usize; 3]> {
    let fits = x.rank() == 2
        && z.rank() == 2
        && x.shape()[0] == z.shape()[0]
        && z.layout().is_contiguous();
    require_shape!(
        fits,
        "x and z must be row-major matrices with the same rows, but are {} and {}",
        x.spec(),
        z.spec()
    );
    Ok([x.shape()[0], x.shape()[1], z.shape()[1]])
}

/// One value or `len` of them as a vector of `T`, which is padded to whole panels.
pub(super) fn vector<T: Element>(
    launch: &LaunchContext,
    values: Option<&View>,
    len: usize,
    default: T,
) -> Result<Scratch> {
    let mut vector = launch.scratch(T::DTYPE, [len.next_multiple_of(PANEL)])?;
    vector.view_mut().as_slice_mut()?.fill(default);
    if let Some(values) = values {
        copy(launch, &values.broadcast([len])?, &mut vector.view_mut().slice(0, 0..len)?)?;
    }
    Ok(vector)
}

/// Some rows and some panels of the results.
pub(super) struct Task {
    pub(super) worker: usize,
    pub(super) rows: Range<usize>,
    pub(super) panels: Range<usize>,
    /// From its first row and column on.
    pub(super) z: Block,
    pub(super) columns: usize,
}

impl Task {
    /// Writes some rows of one panel, without its padding.
    #[inline(always)]
    pub(super) fn write<T: Copy>(&self, first_row: usize, panel: usize, rows: &[Lanes<T>]) {
        let column = (panel - self.panels.start) * PANEL;
        let (z, columns) =
            (self.z.from(first_row - self.rows.start, column), PANEL.min(self.columns - column));
        let first = z.writable_rows::<T>(Extent { rows: rows.len(), columns });
        for row in 0..rows.len() {
            // SAFETY: the block is checked and the task's alone, and any bits are valid in it.
            unsafe {
                let to = first.offset(row as isize * z.row_stride);
                match columns {
                    PANEL => to.cast::<Lanes<T>>().write(rows[row]),
                    _ => to.copy_from_nonoverlapping(rows[row].as_ptr(), columns),
                }
            }
        }
    }
}

pub(super) struct Grid {
    task_rows: usize,
    pub(super) workers: usize,
}

impl Grid {
    /// A task has a multiple of `height` rows, which at `row_bytes` each stay in its L2 cache.
    pub(super) fn new(
        launch: &LaunchContext,
        [m, k, n]: [usize; 3],
        height: usize,
        row_bytes: usize,
    ) -> Grid {
        /// Reading a weight takes as long as multiplying it with this many rows.
        const COST_OF_READING: usize = 4;
        const PRODUCTS_PER_THREAD: usize = 1 << 17;
        let products = (m + COST_OF_READING).saturating_mul(k.max(1)).saturating_mul(n);
        let workers = workers_for(launch, products, PRODUCTS_PER_THREAD);
        let fitting = launch.l2_cache_bytes() / 2 / row_bytes.max(4 * TASK_COLUMNS);
        let blocks = m
            .div_ceil(fitting.max(height))
            .max((4 * workers - 3).div_ceil(n.div_ceil(TASK_COLUMNS).max(1)));
        Grid { task_rows: m.div_ceil(blocks).max(1).next_multiple_of(height), workers }
    }

    /// Has `compute` write each block of `z`, and applies the `post_ops` if it has floats.
    pub(super) fn run(
        &self,
        launch: &LaunchContext,
        z: &mut ViewMut,
        post_ops: PostOps,
        compute: &(dyn Fn(&Task) + Sync),
    ) -> Result {
        let has_floats = z.dtype() == DType::F32;
        let hook = if has_floats { post_ops.hook(z)? } else { None };
        let ([m, n], workers) = ([z.shape()[0], z.shape()[1]], self.workers);
        // SAFETY: it is borrowed, and each block is one task's.
        let results = unsafe { StridedArray::new(z.raw(), true) }.as_matrix();
        let across = n.div_ceil(TASK_COLUMNS);
        for_each_task(launch, workers, m.div_ceil(self.task_rows) * across, &|worker, index| {
            let (row, column) = (index / across * self.task_rows, index % across * TASK_COLUMNS);
            let extent =
                Extent { rows: self.task_rows.min(m - row), columns: TASK_COLUMNS.min(n - column) };
            let (z, panels) = (
                results.from(row, column),
                column / PANEL..(column + extent.columns).div_ceil(PANEL),
            );
            compute(&Task {
                worker,
                rows: row..row + extent.rows,
                panels,
                z,
                columns: extent.columns,
            });
            if let Some(hook) = &hook {
                hook.apply(launch, z, extent);
            }
        });
        if has_floats && hook.is_none() { post_ops.apply(launch, z) } else { Ok(()) }
    }
}
