//! The memory of a [`Workspace`](super::workspace::Workspace): its layout, the copies to and from it,
//! and its division among threads.

use nd4rs_array::{ArrayError, DType, Shape, SpecRef, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::blas::{MatrixMut, Real};
use nd4rs_loops::{Tasks, copy};

use super::interleaved::LANES;
use super::shapes::{Matrices, transposed, transposing};
use crate::Result;

type OnItem<'a, T> = &'a (dyn Fn(&mut [T]) -> Result + Sync);
type OnGroup<'a, T> = &'a (dyn Fn(&mut [[T; LANES]]) -> Option<()> + Sync);

/// Where a matrix lies in an item.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub(super) size: [usize; 2],
    pub(super) stride: usize,
    start: usize,
    /// With its padding.
    pub(super) len: usize,
}

impl Slot {
    /// One that has no place yet.
    pub(super) fn new(size: [usize; 2]) -> Slot {
        Slot { size, stride: 0, start: 0, len: 0 }
    }
}

/// A row of scratch memory for each item.
pub(crate) struct Items<'a> {
    pub(super) launch: &'a LaunchContext,
    pub(super) dtype: DType,
    batch: &'a [usize],
    scratch: Scratch,
}

impl<'a> Items<'a> {
    /// Places the `slots` one after the other.
    pub(super) fn new(
        launch: &'a LaunchContext,
        dtype: DType,
        batch: &'a [usize],
        slots: &mut [Slot],
    ) -> Result<Self> {
        let line = 64 / dtype.size();
        let is_long = |slot: &Slot| slot.size[1] >= 4 * line;
        let (alignment, mut end) = (if slots.iter().any(is_long) { line } else { 1 }, 0_usize);
        for slot in slots {
            let [rows, columns] = slot.size;
            SpecRef::new(dtype, &slot.size).byte_size()?;
            // An odd number of cache lines spreads a column over all the sets of a cache.
            slot.stride = if is_long(slot) { (columns.div_ceil(line) | 1) * line } else { columns };
            (slot.start, slot.len) = (end, (rows * slot.stride).next_multiple_of(alignment));
            end = end.saturating_add(slot.len);
        }
        let scratch = launch.scratch(dtype, [SpecRef::new(dtype, batch).len(), end])?;
        Ok(Items { launch, dtype, batch, scratch })
    }

    /// An array of the batch's axes, and the rows and columns of `slot`.
    pub(crate) fn view_mut(&mut self, slot: Slot) -> Result<ViewMut<'_>> {
        let Slot { size: [rows, columns], stride, start, .. } = slot;
        let padded: Shape = self.batch.iter().copied().chain([rows, stride]).collect();
        let values = self.scratch.view_mut().slice(1, start..start + rows * stride)?;
        values.reshape(&padded)?.slice(padded.len() - 1, 0..columns)
    }

    /// [`view_mut`](Self::view_mut), with each matrix transposed.
    pub(crate) fn transposed_mut(&mut self, slot: Slot) -> Result<ViewMut<'_>> {
        let rank = self.batch.len() + 2;
        self.view_mut(slot)?.permute(transposing(rank))
    }

    pub(crate) fn load(&mut self, slot: Slot, x: &View) -> Result {
        copy(self.launch, x, &mut self.view_mut(slot)?)
    }

    pub(crate) fn load_transposed(&mut self, slot: Slot, x: &View) -> Result {
        copy_matrices(self.launch, &transposed(x)?, &mut self.view_mut(slot)?)
    }

    /// `z` may lack an axis of length 1, or have the columns in two axes.
    pub(crate) fn store(&mut self, slot: Slot, z: &mut ViewMut) -> Result {
        copy(self.launch, &self.view_mut(slot)?.view().reshape(z.shape())?, z)
    }

    /// `z` may take only the first rows of the transpose.
    pub(crate) fn store_transposed(&mut self, slot: Slot, z: &mut ViewMut) -> Result {
        let (launch, axis) = (self.launch, self.batch.len());
        let source = self.transposed_mut(slot)?.slice(axis, 0..z.shape()[axis])?;
        copy_matrices(launch, &source.view(), z)
    }

    /// Gives whole groups to `on_group`, and the rest, with the groups that it gives up, to `on_item`.
    pub(super) fn for_each<T: Real>(
        &mut self,
        on_item: OnItem<T>,
        on_group: Option<OnGroup<T>>,
    ) -> Result {
        /// The time that a routine takes for each of its values, in those of an element-wise op.
        const COST: usize = 8;
        let (launch, batch, items) = (self.launch, self.batch, self.scratch.view_mut());
        let (count, len) = (items.shape()[0], items.shape()[1]);
        if items.is_empty() {
            return Ok(());
        }
        let on_item = |index, item: &mut [T]| {
            on_item(item).map_err(|error| naming_the_item(error, batch, index))
        };
        let groups = if on_group.is_some() { count / LANES } else { 0 };
        let (grouped, rest) = items.into_slice::<T>()?.split_at_mut(groups * LANES * len);
        if let Some(on_group) = on_group.filter(|_| groups > 0) {
            let tasks = Tasks::new(launch, groups, LANES * len * COST / 4);
            let mut buffers = launch.scratch(T::DTYPE, [tasks.workers(), len, LANES])?;
            tasks.run(grouped, buffers.view_mut().into_slice()?, |group, items, buffer| {
                transpose(launch, items, [LANES, len], buffer);
                if on_group(buffer.as_chunks_mut().0).is_some() {
                    transpose(launch, buffer, [len, LANES], items);
                    return Ok(());
                }
                let mut items = items.chunks_exact_mut(len).zip(group * LANES..);
                items.try_for_each(|(item, index)| on_item(index, item))
            })?;
        }
        let tasks = Tasks::new(launch, count - groups * LANES, len * COST);
        tasks.run(rest, &mut [(); 0], |index, item, _| on_item(groups * LANES + index, item))
    }
}

fn transpose<T: Real>(
    launch: &LaunchContext,
    source: &mut [T],
    [rows, columns]: [usize; 2],
    target: &mut [T],
) {
    let source = MatrixMut::new(source, [rows, columns], columns);
    MatrixMut::new(target, [columns, rows], rows).copy_from(launch, source.view().transposed());
}

#[cold]
fn naming_the_item(error: ArrayError, batch: &[usize], mut index: usize) -> ArrayError {
    let mut place = Shape::from(batch);
    for length in place.iter_mut().rev() {
        (index, *length) = (index / *length, index % *length);
    }
    match error {
        ArrayError::Value(text) if !batch.is_empty() => {
            ArrayError::Value(format!("{text}, at {place} of the batch"))
        }
        _ => error,
    }
}

/// [`copy`] where one side is transposed. It would take many tiny matrices one at a time, so it is
/// given the same row of all of them.
fn copy_matrices(launch: &LaunchContext, source: &View, target: &mut ViewMut) -> Result {
    let Matrices { rows, columns, .. } = Matrices::of("z", target.spec())?;
    if rows.max(columns) >= 8 || target.len() < 4 * LANES * rows * columns {
        return copy(launch, source, target);
    }
    let axis = target.rank() - 2;
    (0..rows).try_for_each(|row| {
        copy(launch, &source.index_axis(axis, row)?, &mut target.view_mut().index_axis(axis, row)?)
    })
}
