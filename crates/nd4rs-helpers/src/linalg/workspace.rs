//! The scratch matrices of every item of a batch, and the threads that work on them.

use nd4rs_array::{ArrayError, DType, Shape, SpecRef, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::blas::{MatrixMut, Real};
use nd4rs_loops::{Tasks, copy};

use super::interleaved::{Interleaved, LANES};
use super::shapes::{Matrices, transposed, transposing};
use crate::Result;

/// Larger matrices fill vectors by themselves, and a group of them would leave the L1 cache.
const MAX_INTERLEAVED_SIDE: usize = 12;

/// What is done to the `N` matrices of one item.
pub(crate) trait Routine<const N: usize>: Sync {
    /// Whether it has [`run_interleaved`](Self::run_interleaved).
    const INTERLEAVES: bool = false;

    fn run<T: Real>(&self, launch: &LaunchContext, matrices: [MatrixMut<T>; N]) -> Result;

    /// The same for a group of tiny items, unless it gives up.
    fn run_interleaved<T: Real>(&self, _: [Interleaved<T>; N]) -> Option<()> {
        None
    }
}

/// `N` matrices for each item of a batch, in `f32` or `f64`. They start with any values.
pub(crate) struct Workspace<'a, const N: usize> {
    memory: Memory<'a>,
    slots: [Slot; N],
}

impl<'a, const N: usize> Workspace<'a, N> {
    /// `sizes` are the rows and columns of each matrix.
    pub(crate) fn new(
        launch: &'a LaunchContext,
        dtype: DType,
        batch: &'a [usize],
        sizes: [[usize; 2]; N],
    ) -> Result<Self> {
        let mut slots = sizes.map(|size| Slot { size, stride: 0, start: 0, len: 0 });
        Ok(Workspace { memory: Memory::new(launch, dtype, batch, &mut slots)?, slots })
    }

    /// The matrix at `index`, in every item.
    pub(crate) fn matrices(&mut self, index: usize) -> Stack<'_, 'a> {
        Stack { memory: &mut self.memory, slot: self.slots[index] }
    }

    /// Runs `routine` on each item, and returns the error of the first that it refuses.
    pub(crate) fn run(&mut self, routine: &impl Routine<N>) -> Result {
        match self.memory.dtype {
            DType::F64 => self.run_in::<f64, _>(routine),
            _ => self.run_in::<f32, _>(routine),
        }
    }

    fn run_in<T: Real, R: Routine<N>>(&mut self, routine: &R) -> Result {
        let (launch, slots) = (self.memory.launch, &self.slots);
        let on_item = |item: &mut [T]| routine.run(launch, matrices_of(slots, item));
        let on_group = |mut group: &mut [[T; LANES]]| {
            routine.run_interleaved(slots.map(|Slot { size: [rows, columns], len, .. }| {
                Interleaved {
                    values: group.split_off_mut(..len).unwrap_or_default(),
                    rows,
                    columns,
                }
            }))
        };
        let is_tiny = |slot: &Slot| slot.size.iter().all(|&side| side <= MAX_INTERLEAVED_SIDE);
        let interleaves = R::INTERLEAVES && slots.iter().all(is_tiny);
        self.memory.for_each_item(&on_item, interleaves.then_some(&on_group))
    }

    /// [`run`](Self::run) for a workspace whose type is known.
    pub(crate) fn for_each<T: Real>(
        &mut self,
        routine: impl Fn([MatrixMut<T>; N]) -> Result + Sync,
    ) -> Result {
        self.memory.for_each_item(&|item| routine(matrices_of(&self.slots, item)), None)
    }
}

fn matrices_of<'a, T: Real, const N: usize>(
    slots: &[Slot; N],
    mut item: &'a mut [T],
) -> [MatrixMut<'a, T>; N] {
    std::array::from_fn(|index| {
        let Slot { size, stride, len, .. } = slots[index];
        MatrixMut::new(item.split_off_mut(..len).unwrap_or_default(), size, stride)
    })
}

type OnItem<'a, T> = &'a (dyn Fn(&mut [T]) -> Result + Sync);
type OnGroup<'a, T> = &'a (dyn Fn(&mut [[T; LANES]]) -> Option<()> + Sync);

/// Where a matrix lies in an item.
#[derive(Clone, Copy)]
struct Slot {
    size: [usize; 2],
    stride: usize,
    start: usize,
    /// With its padding.
    len: usize,
}

/// A row of scratch memory for each item.
struct Memory<'a> {
    launch: &'a LaunchContext,
    dtype: DType,
    batch: &'a [usize],
    scratch: Scratch,
}

impl<'a> Memory<'a> {
    /// Places the `slots` one after the other.
    fn new(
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
        Ok(Memory { launch, dtype, batch, scratch })
    }

    fn for_each_item<T: Real>(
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

/// One of a workspace's matrices in every item.
pub(crate) struct Stack<'w, 'a> {
    memory: &'w mut Memory<'a>,
    slot: Slot,
}

impl<'w> Stack<'w, '_> {
    /// An array of the batch's axes, the rows and the columns.
    pub(crate) fn into_view(self) -> Result<ViewMut<'w>> {
        let Stack { memory, slot: Slot { size: [rows, columns], stride, start, .. } } = self;
        let padded: Shape = memory.batch.iter().copied().chain([rows, stride]).collect();
        let values = memory.scratch.view_mut().slice(1, start..start + rows * stride)?;
        values.reshape(&padded)?.slice(padded.len() - 1, 0..columns)
    }

    /// [`into_view`](Self::into_view), with each matrix transposed.
    pub(crate) fn into_transposed_view(self) -> Result<ViewMut<'w>> {
        let rank = self.memory.batch.len() + 2;
        self.into_view()?.permute(transposing(rank))
    }

    pub(crate) fn load(self, x: &View) -> Result {
        copy(self.memory.launch, x, &mut self.into_view()?)
    }

    pub(crate) fn load_transposed(self, x: &View) -> Result {
        copy_matrices(self.memory.launch, &transposed(x)?, &mut self.into_view()?)
    }

    /// `z` has the size of these matrices, or lacks their axes of length 1.
    pub(crate) fn store(self, z: &mut ViewMut) -> Result {
        copy(self.memory.launch, &self.into_view()?.view().reshape(z.shape())?, z)
    }

    pub(crate) fn store_transposed(self, z: &mut ViewMut) -> Result {
        copy_matrices(self.memory.launch, &self.into_transposed_view()?.view(), z)
    }
}

/// [`copy`] where one side is transposed. It would take many tiny matrices one at a time, so it is
/// given the same row of all of them.
pub(super) fn copy_matrices(launch: &LaunchContext, source: &View, target: &mut ViewMut) -> Result {
    let Matrices { rows, columns, .. } = Matrices::of("z", target.spec())?;
    if rows.max(columns) >= 8 || target.len() < 4 * LANES * rows * columns {
        return copy(launch, source, target);
    }
    let axis = target.rank() - 2;
    (0..rows).try_for_each(|row| {
        copy(launch, &source.index_axis(axis, row)?, &mut target.view_mut().index_axis(axis, row)?)
    })
}
