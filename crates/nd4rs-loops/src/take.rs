//! Copies slices by their indices.

use nd4rs_array::{ArrayError, RawView, Shape, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;

use crate::Result;
use crate::parallel::{VALUES_PER_THREAD, for_each_task, workers_for};
use crate::scatter::for_each_batch;
use crate::strided::{Axes, Axis, Block, Extent, Offsets, StridedArray, move_run};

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
    require_shape!(axis < x.rank(), "{} has no axis {axis}", x.spec());
    let mut shape = Shape::from(x.shape());
    let available = std::mem::replace(&mut shape[axis], indices.len());
    z.spec().require_shape("the output", &shape)?;
    require_below(indices, available)?;
    if z.is_empty() {
        return Ok(());
    }

    let operands = [z.raw(), x.raw()];
    let outer = Axes::of(&shape, &operands, |other| other < axis).merged();
    let [to_step, from_step] = operands.map(|array| in_bytes(array.layout.strides()[axis], array));
    // SAFETY: both are borrowed, and each slice of `z` is one task's.
    let slices = Slices::new(launch, unsafe { arrays(operands) }, axis + 1);
    let per_task = VALUES_PER_TASK.div_ceil(slices.len).min(indices.len());
    let (outer_per_task, down) =
        (VALUES_PER_TASK.div_ceil(slices.len * indices.len()), indices.len().div_ceil(per_task));
    let workers = workers_for(launch, z.len(), VALUES_PER_THREAD);
    for_each_task(launch, workers, outer.len().div_ceil(outer_per_task) * down, &|_, task| {
        let (first_outer, first) = (task / down * outer_per_task, task % down * per_task);
        let moves = (first..indices.len().min(first + per_task))
            .zip(&indices[first..])
            .map(move |(at, &index)| [at as isize * to_step, index as isize * from_step]);
        for position in first_outer..outer.len().min(first_outer + outer_per_task) {
            // SAFETY: the indices are in range.
            unsafe { slices.copy(outer.advance(Offsets::default(), position), moves.clone()) };
        }
    });
    Ok(())
}

/// Copies row `indices[i]` of `table` to row `i` of `list`.
///
/// The first `depth` axes of `table` number its rows, in row-major order, and its others are the
/// shape of a row. `list` ends in that shape.
#[doc(hidden)]
pub fn take_rows(
    launch: &LaunchContext,
    table: &View,
    depth: usize,
    indices: &[u64],
    list: &mut ViewMut,
) -> Result {
    let Some([from, to]) = Rows::of_pair(table.raw(), depth, indices, list.raw())? else {
        return Ok(());
    };
    // SAFETY: both are borrowed, and each row of `list` is one task's.
    let slices = Slices::new(launch, unsafe { arrays([list.raw(), table.raw()]) }, to.depth);
    let per_task = VALUES_PER_TASK.div_ceil(slices.len);
    let workers = workers_for(launch, list.len(), VALUES_PER_THREAD);
    for_each_task(launch, workers, indices.len().div_ceil(per_task), &|_, task| {
        let first = task * per_task;
        let moves = (first..indices.len().min(first + per_task))
            .zip(&indices[first..])
            .map(|(at, &index)| [to.offset(at), from.offset(index as usize)]);
        // SAFETY: the indices are in range.
        unsafe { slices.copy(Offsets::default(), moves) };
    });
    Ok(())
}

/// The reverse of [`take_rows`]. The last of repeated indices wins.
#[doc(hidden)]
pub fn put_rows(
    launch: &LaunchContext,
    list: &View,
    indices: &[u64],
    table: &mut ViewMut,
    depth: usize,
) -> Result {
    let Some([to, from]) = Rows::of_pair(table.raw(), depth, indices, list.raw())? else {
        return Ok(());
    };
    // SAFETY: both are borrowed, and each row of `table` is one task's.
    let slices = Slices::new(launch, unsafe { arrays([table.raw(), list.raw()]) }, depth);
    for_each_batch(launch, table.raw(), slices.len, 1, indices, &|_, batch| {
        let moves = batch.iter().map(|&[row, at]| [to.offset(row), from.offset(at)]);
        // SAFETY: the rows are in range.
        unsafe { slices.copy(Offsets::default(), moves) };
    });
    Ok(())
}

/// # Safety
///
/// As for [`StridedArray::new`].
unsafe fn arrays<'a>([output, input]: [RawView<'a>; 2]) -> [StridedArray<'a>; 2] {
    // SAFETY: the caller's promise.
    unsafe { [StridedArray::new(output, true), StridedArray::new(input, false)] }
}

/// The stride of an axis of length 1 can be anything, and is never taken.
fn in_bytes(stride: isize, array: RawView) -> isize {
    stride.wrapping_mul(array.dtype.size() as isize)
}

fn require_below(indices: &[u64], available: usize) -> Result {
    if indices.iter().any(|&index| index >= available as u64) {
        return Err(ArrayError::Value(format!("an index is out of range for {available} slices")));
    }
    Ok(())
}

/// The leading axes of an array, which number its rows.
struct Rows {
    depth: usize,
    outer: Option<Axes>,
    innermost: Axis,
    /// The bytes of an element, and from one row to the next along the innermost axis.
    size: isize,
    step: isize,
}

impl Rows {
    /// Those of a table and of a list that has a row for each index, unless the list is empty.
    fn of_pair(
        table: RawView,
        depth: usize,
        indices: &[u64],
        list: RawView,
    ) -> Result<Option<[Rows; 2]>> {
        if list.layout.is_empty() {
            return Ok(None);
        }
        let (all, given) = (table.layout.shape(), list.layout.shape());
        let (numbered, row) = all.split_at(depth.min(all.len()));
        require_shape!(
            given.strip_suffix(row).map(|axes| axes.iter().product()) == Some(indices.len()),
            "shape {} is not {} rows of shape {}",
            Shape::from(given),
            indices.len(),
            Shape::from(row)
        );
        require_below(indices, numbered.iter().product())?;
        Ok(Some([Rows::of(table, depth), Rows::of(list, given.len() - row.len())]))
    }

    fn of(array: RawView, depth: usize) -> Rows {
        let mut outer = Axes::of(array.layout.shape(), &[array], |axis| axis < depth).merged();
        let innermost = outer.take_innermost();
        let [size, step] = [1, innermost.strides[0]].map(|stride| in_bytes(stride, array));
        Rows { depth, outer: (outer.len() > 1).then_some(outer), innermost, size, step }
    }

    /// In bytes.
    #[inline(always)]
    fn offset(&self, row: usize) -> isize {
        match &self.outer {
            None => row as isize * self.step,
            Some(outer) => self.offset_across(outer, row),
        }
    }

    #[inline(never)]
    fn offset_across(&self, outer: &Axes, row: usize) -> isize {
        let start = outer.advance(Offsets::default(), row / self.innermost.len);
        self.innermost.advance(start, row % self.innermost.len)[0] * self.size
    }
}

/// The last axes of two arrays, in which they agree.
struct Slices<'a> {
    launch: &'a LaunchContext,
    /// The output, then the input.
    operands: [StridedArray<'a>; 2],
    /// The values in a slice.
    len: usize,
    inner: Axes,
    rows: Axis,
    columns: Axis,
}

impl<'a> Slices<'a> {
    /// A slice spans the output's axes from `first_axis` on.
    fn new(launch: &'a LaunchContext, operands: [StridedArray<'a>; 2], first_axis: usize) -> Self {
        let shape = operands[0].layout.shape();
        let mut inner = Axes::of(shape, &operands, |axis| axis >= first_axis).in_order_of(0);
        let len = inner.len();
        let (columns, rows) = (inner.take_innermost(), inner.take_innermost());
        Slices { launch, operands, len, inner, rows, columns }
    }

    /// Copies a slice for each of `moves`, which are its byte offsets from `start` in the operands.
    ///
    /// # Safety
    ///
    /// Each move must lead from one slice of the arrays to another.
    unsafe fn copy(&self, start: Offsets, moves: impl Iterator<Item = [isize; 2]> + Clone) {
        let extent = Extent { rows: self.rows.len, columns: self.columns.len };
        for position in 0..self.inner.len() {
            let start = self.inner.advance(start, position);
            let [to, from] = [0, 1].map(|at| {
                Block::of_operand(&self.operands, at, &start, [&self.rows, &self.columns])
            });
            if to.dtype() != from.dtype()
                || !to.is_contiguous(extent)
                || !from.is_contiguous(extent)
            {
                let moved = |block: Block, bytes: isize| {
                    block.shifted(bytes >> block.dtype().size().trailing_zeros())
                };
                for [target, source] in moves.clone() {
                    moved(from, source).copy_to(self.launch, moved(to, target), extent);
                }
                continue;
            }
            let (first_target, first_source) = (to.address(), from.address());
            let pairs = moves.clone().map(move |[target, source]| {
                (first_target.wrapping_offset(target), first_source.wrapping_offset(source))
            });
            // SAFETY: the caller's promise.
            unsafe {
                match extent.len() * to.dtype().size() {
                    1 => move_each::<u8>(pairs),
                    2 => move_each::<u16>(pairs),
                    4 => move_each::<u32>(pairs),
                    8 => move_each::<u64>(pairs),
                    bytes => pairs.for_each(|(to, from)| move_run(self.launch, from, to, bytes)),
                }
            }
        }
    }
}

/// A function of its own, so that the loop has the registers to itself.
///
/// # Safety
///
/// Each pair must be a target and a source of the size of `T`.
#[inline(never)]
unsafe fn move_each<T>(pairs: impl Iterator<Item = (*mut u8, *mut u8)>) {
    for (target, source) in pairs {
        // SAFETY: the caller passes runs of the size of `T` in two arrays.
        unsafe { target.cast::<T>().write_unaligned(source.cast::<T>().read_unaligned()) };
    }
}
