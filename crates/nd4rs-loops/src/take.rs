//! Copies slices by their indices.

use nd4rs_array::{ArrayError, RawView, Shape, View, ViewMut, resolve_axis};
use nd4rs_execution::LaunchContext;

use crate::Result;
use crate::parallel::{VALUES_PER_THREAD, for_each_task, workers_for};
use crate::strided::{Axes, Axis, Block, Extent, Offsets};

const VALUES_PER_TASK: usize = 1 << 13;

/// Copies slice `indices[i]` of `x` along `axis` to slice `i` of `z`.
#[doc(hidden)]
pub fn take(
    launch: &LaunchContext,
    x: &View,
    axis: usize,
    indices: &[u64],
    z: &mut ViewMut,
) -> Result {
    let mut shape = Shape::from(x.shape());
    let available =
        std::mem::replace(&mut shape[resolve_axis(axis as i64, x.rank())?], indices.len());
    z.spec().require_shape("the output", &shape)?;
    if indices.iter().max().is_some_and(|&index| index >= available as u64) {
        return Err(ArrayError::Value(format!("an index is out of range for {available} slices")));
    }
    if z.is_empty() {
        return Ok(());
    }

    let operands = [z.raw(), x.raw()];
    let outer = Axes::of(&shape, &operands, |other| other < axis).merged();
    let mut inner = Axes::of(&shape, &operands, |other| other > axis).in_order_of(0);
    let slice_len = inner.len();
    let (columns, rows) = (inner.take_innermost(), inner.take_innermost());
    let slices = Slices {
        launch,
        operands,
        steps: operands.map(|array| array.layout.strides()[axis]),
        inner,
        rows,
        columns,
    };
    let per_task = VALUES_PER_TASK.div_ceil(slice_len).min(indices.len());
    let (outer_per_task, down) =
        (VALUES_PER_TASK.div_ceil(slice_len * indices.len()), indices.len().div_ceil(per_task));
    let workers = workers_for(launch, z.len(), VALUES_PER_THREAD);
    for_each_task(launch, workers, outer.len().div_ceil(outer_per_task) * down, &|_, task| {
        let (first_outer, first) = (task / down * outer_per_task, task % down * per_task);
        for position in first_outer..outer.len().min(first_outer + outer_per_task) {
            let part = &indices[first..indices.len().min(first + per_task)];
            // SAFETY: the indices are in range, and no other task has these slices of `z`.
            unsafe { slices.copy(outer.advance(Offsets::default(), position), first, part) };
        }
    });
    Ok(())
}

struct Slices<'a> {
    launch: &'a LaunchContext,
    /// The output, then the input.
    operands: [RawView<'a>; 2],
    /// From one slice of each to the next.
    steps: [isize; 2],
    inner: Axes,
    rows: Axis,
    columns: Axis,
}

impl Slices<'_> {
    /// Fills the output's slices from `first` on.
    unsafe fn copy(&self, start: Offsets, first: usize, indices: &[u64]) {
        let extent = Extent { rows: self.rows.len, columns: self.columns.len };
        for position in 0..self.inner.len() {
            let start = self.inner.advance(start, position);
            let [to, from] = [0, 1].map(|at| {
                Block::of_operand(&self.operands, at, &start, [&self.rows, &self.columns])
            });
            let slice = |block: Block, step: isize, index: usize| {
                Block { row_stride: step, ..block }.from(index, 0).first
            };
            let pairs = (first..).zip(indices).map(|(at, &index)| {
                (slice(to, self.steps[0], at), slice(from, self.steps[1], index as usize))
            });
            let is_run =
                to.dtype == from.dtype && to.is_contiguous(extent) && from.is_contiguous(extent);
            // SAFETY: the caller's promise.
            unsafe {
                match extent.len() * to.dtype.size() {
                    _ if !is_run => pairs.for_each(|(target, source)| {
                        Block { first: source, ..from }.copy_to(
                            self.launch,
                            Block { first: target, ..to },
                            extent,
                        );
                    }),
                    1 => copy_runs(pairs, 1),
                    2 => copy_runs(pairs, 2),
                    4 => copy_runs(pairs, 4),
                    8 => copy_runs(pairs, 8),
                    bytes => copy_runs(pairs, bytes),
                }
            }
        }
    }
}

/// Inlined so that a constant size is one move.
#[inline(always)]
unsafe fn copy_runs(pairs: impl Iterator<Item = (*mut u8, *mut u8)>, bytes: usize) {
    for (target, source) in pairs {
        // SAFETY: the caller passes runs of that size in two arrays.
        unsafe { target.copy_from_nonoverlapping(source, bytes) };
    }
}
