//! Cuts an element-wise computation of many steps into tiles, so that its temporaries stay in the cache.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::OnceLock;

use nd4rs_array::{ArrayError, DType, Shape, View, ViewMut};
use nd4rs_execution::LaunchContext;
use smallvec::SmallVec;

use crate::parallel::{VALUES_PER_THREAD, for_each_task, workers_for};
use crate::strided::{Extent, StridedArray};
use crate::{Result, copy, sort_few_by_key};

/// So many tiles fit the L2 cache. Those that fit L1 would not repay the call of each step.
const TILES_IN_L2: usize = 8;
/// A tile within one row starts at a multiple of this many values, and so at a cache line.
const ALIGNMENT: usize = 64;

type Views<'a> = SmallVec<[View<'a>; 20]>;

/// The same places of each operand.
#[derive(Debug)]
pub struct Tile<'a> {
    /// Each has the rank of `output`, and a length of 1 along the axes that it is broadcast along.
    pub inputs: &'a [View<'a>],
    /// It is contiguous.
    pub output: ViewMut<'a>,
    /// Equal, aligned buffers, one after another. Each has room for a copy of `output`.
    pub buffers: &'a mut [u8],
}

/// Has `compute` write each tile of the float array `z`, which the `inputs` broadcast to.
///
/// The tiles follow the order of `z` in memory, and their axes are merged where every operand allows.
pub fn for_each_tile<E: From<ArrayError> + Send + Sync>(
    launch: &LaunchContext,
    inputs: &[View],
    z: &mut ViewMut,
    buffers: usize,
    compute: &(dyn Fn(Tile) -> std::result::Result<(), E> + Sync),
) -> std::result::Result<(), E> {
    for input in inputs {
        input.spec().require_broadcasts_to("an input", z.shape())?;
    }
    if z.is_empty() {
        return Ok(());
    }
    let mut order: Shape = (0..z.rank()).collect();
    sort_few_by_key(&mut order, |&axis| Reverse(z.layout().strides()[axis].unsigned_abs()));
    if !z.view().permute(&order)?.layout().is_contiguous() {
        let mut dense = launch.scratch(z.dtype(), z.shape())?;
        for_each_tile(launch, inputs, &mut dense.view_mut(), buffers, compute)?;
        return Ok(copy(launch, &dense.view(), z)?);
    }
    let (dtype, mut merged) = (z.dtype(), Views::new());
    let shape = merge_axes(inputs, z.shape(), &order, &mut merged)?;
    let grid =
        Grid::new(shape, (launch.l2_cache_bytes() / TILES_IN_L2 / dtype.size()).max(ALIGNMENT));
    let workers = workers_for(launch, z.len(), VALUES_PER_THREAD);
    let buffer_bytes = (grid.rows * grid.row_len * dtype.size()).next_multiple_of(64);
    let mut scratch = launch.scratch(DType::U8, [workers, buffers, buffer_bytes])?;
    let (z, scratch) = (z.view_mut().permute(&order)?, scratch.view_mut());
    // SAFETY: both are borrowed. A tile of `z` is one task's, and a row of the scratch one worker's.
    let (z, scratch) = unsafe {
        (
            StridedArray::new(z.raw(), true).as_rows(0),
            StridedArray::new(scratch.raw(), true).as_rows(buffers * buffer_bytes),
        )
    };

    let compute_tile = |worker: usize, index: usize| {
        let (mut inputs, (start, shape)) = (Views::new(), grid.place(index));
        for input in &merged {
            inputs.push(grid.tile_of(input, index)?);
        }
        let len = shape[0] * grid.row_len * dtype.size();
        let first = z.shifted(start as isize).writable_rows::<u8>(Extent::row(len / dtype.size()));
        // SAFETY: both runs are checked, and nothing else reaches them meanwhile.
        let (output, buffers) = unsafe {
            (
                std::slice::from_raw_parts_mut(first, len),
                scratch.from(worker, 0).run_mut(buffers * buffer_bytes),
            )
        };
        compute(Tile {
            inputs: &inputs,
            output: ViewMut::from_bytes(output, dtype, shape)?,
            buffers,
        })
    };
    let failure = OnceLock::new();
    for_each_task(launch, workers, grid.count(), &|worker, index| {
        if failure.get().is_none()
            && let Err(error) = compute_tile(worker, index)
        {
            _ = failure.set(error);
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}

/// Puts the axes of `shape` in that `order`, and merges those that every input allows. It returns the
/// new shape, which has at least one axis, and appends the inputs in it to `merged`.
fn merge_axes<'a>(
    inputs: &[View<'a>],
    shape: &[usize],
    order: &[usize],
    merged: &mut Views<'a>,
) -> Result<Shape> {
    let rank = shape.len();
    let length = |input: &View, axis: usize| {
        (axis + input.rank()).checked_sub(rank).map_or(1, |own| input.shape()[own])
    };
    let continues = |input: &View, outer: usize, inner: usize| {
        let stride = |axis| input.layout().broadcast_stride(axis, rank);
        (length(input, outer) == 1) == (length(input, inner) == 1)
            && stride(outer) == stride(inner).wrapping_mul(shape[inner] as isize)
    };
    let long: Shape = order.iter().copied().filter(|&axis| shape[axis] > 1).collect();
    let groups: SmallVec<[&[usize]; 6]> = match long.is_empty() {
        true => smallvec::smallvec![&[][..]],
        false => long
            .chunk_by(|&outer, &inner| inputs.iter().all(|input| continues(input, outer, inner)))
            .collect(),
    };
    let of_groups = |length: &dyn Fn(usize) -> usize| -> Shape {
        groups.iter().map(|axes| axes.iter().map(|&axis| length(axis)).product()).collect()
    };
    for input in inputs {
        let padded: Shape = (0..rank).map(|axis| length(input, axis)).collect();
        let ordered = input.broadcast(&padded)?.permute(order)?;
        merged.push(ordered.reshape(of_groups(&|axis| padded[axis]))?);
    }
    Ok(of_groups(&|axis| shape[axis]))
}

/// A tile is one index of each axis before `axis`, some `rows` of that, and all of the later ones.
struct Grid {
    shape: Shape,
    axis: usize,
    rows: usize,
    /// The values for one index of `axis`.
    row_len: usize,
    /// The tiles along `axis`.
    across: usize,
}

impl Grid {
    /// Even tiles of about `most` values at most.
    fn new(shape: Shape, most: usize) -> Grid {
        let (mut axis, mut row_len) = (shape.len() - 1, 1);
        while axis > 0 && row_len * shape[axis] <= most {
            (axis, row_len) = (axis - 1, row_len * shape[axis]);
        }
        let even = shape[axis].div_ceil(shape[axis].div_ceil(most / row_len));
        let rows = if row_len == 1 { even.next_multiple_of(ALIGNMENT) } else { even };
        Grid { across: shape[axis].div_ceil(rows), shape, axis, rows, row_len }
    }

    fn count(&self) -> usize {
        self.shape[..self.axis].iter().product::<usize>() * self.across
    }

    fn rows_of(&self, index: usize) -> Range<usize> {
        let first = index % self.across * self.rows;
        first..self.shape[self.axis].min(first + self.rows)
    }

    /// Where a tile starts in a contiguous array, and its shape.
    fn place(&self, index: usize) -> (usize, Shape) {
        let (rows, mut shape) = (self.rows_of(index), Shape::from(&self.shape[self.axis..]));
        shape[0] = rows.len();
        ((index / self.across * self.shape[self.axis] + rows.start) * self.row_len, shape)
    }

    fn tile_of<'a>(&self, input: &View<'a>, index: usize) -> Result<View<'a>> {
        let is_broadcast = |axis: usize| input.shape()[axis] == 1;
        let mut tile = match is_broadcast(self.axis) {
            true => input.clone(),
            false => input.slice(self.axis, self.rows_of(index))?,
        };
        let mut outer = index / self.across;
        for axis in (0..self.axis).rev() {
            let at = if is_broadcast(axis) { 0 } else { outer % self.shape[axis] };
            (tile, outer) = (tile.index_axis(axis, at)?, outer / self.shape[axis]);
        }
        Ok(tile)
    }
}
