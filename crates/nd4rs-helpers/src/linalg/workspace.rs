//! The scratch matrices of every item of a batch, and the threads that work on them.

use nd4rs_array::{ArrayError, DType, Shape, SpecRef, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::blas::{MatrixMut, Real};
use nd4rs_loops::{Tasks, copy};

use super::shapes::{transposed, transposing};
use crate::Result;

/// What is done to the `N` matrices of one item.
pub(crate) trait Routine<const N: usize>: Sync {
    fn run<T: Real>(&self, launch: &LaunchContext, matrices: [MatrixMut<T>; N]) -> Result;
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
        let mut slots = sizes.map(|size| Slot { size, stride: 0, start: 0 });
        Ok(Workspace { memory: Memory::new(launch, dtype, batch, &mut slots)?, slots })
    }

    /// The matrix at `index`, in every item.
    pub(crate) fn matrices(&mut self, index: usize) -> Stack<'_, 'a> {
        Stack { memory: &mut self.memory, slot: self.slots[index] }
    }

    /// Runs `routine` on each item, and returns the error of the first that it refuses.
    pub(crate) fn run(&mut self, routine: &impl Routine<N>) -> Result {
        match self.memory.dtype {
            DType::F64 => self.run_in::<f64>(routine),
            _ => self.run_in::<f32>(routine),
        }
    }

    /// [`run`](Self::run) for a workspace of `T`, which compiles the routine for no other type.
    pub(crate) fn run_in<T: Real>(&mut self, routine: &impl Routine<N>) -> Result {
        let (launch, slots) = (self.memory.launch, &self.slots);
        self.memory.for_each_item(&|mut item: &mut [T]| {
            let matrices = std::array::from_fn(|index| {
                let Slot { size, stride, .. } = slots[index];
                let len =
                    slots.get(index + 1).map_or(item.len(), |next| next.start - slots[index].start);
                let own;
                (own, item) = std::mem::take(&mut item).split_at_mut(len);
                MatrixMut::new(own, size, stride)
            });
            routine.run(launch, matrices)
        })
    }
}

/// Where a matrix lies in an item.
#[derive(Clone, Copy)]
struct Slot {
    size: [usize; 2],
    stride: usize,
    start: usize,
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
        let (line, mut len) = (64 / dtype.size(), 0_usize);
        let mut alignment = 1;
        for Slot { size: [rows, columns], stride, start } in slots {
            SpecRef::new(dtype, &[*rows, *columns]).byte_size()?;
            *stride = *columns;
            if *columns >= 4 * line {
                // An odd number of cache lines spreads a column over all the sets of a cache.
                (*stride, alignment) = ((columns.div_ceil(line) | 1) * line, line);
                len = len.div_ceil(line).saturating_mul(line);
            }
            (*start, len) = (len, len.saturating_add(*rows * *stride));
        }
        let len = len.div_ceil(alignment).saturating_mul(alignment);
        let scratch = launch.scratch(dtype, [SpecRef::new(dtype, batch).len(), len])?;
        Ok(Memory { launch, dtype, batch, scratch })
    }

    fn for_each_item<T: Real>(&mut self, body: &(dyn Fn(&mut [T]) -> Result + Sync)) -> Result {
        /// The time that a routine takes for each of its values, in those of an element-wise op.
        const COST: usize = 8;
        let (items, batch) = (self.scratch.view_mut(), self.batch);
        if items.is_empty() {
            return Ok(());
        }
        let tasks = Tasks::new(self.launch, items.shape()[0], items.shape()[1] * COST);
        tasks.run(items.into_slice()?, &mut [(); 0], |index, item, _| {
            body(item).map_err(|error| naming_the_item(error, batch, index))
        })
    }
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
        let Stack { memory, slot: Slot { size: [rows, columns], stride, start } } = self;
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
        self.load(&transposed(x)?)
    }

    /// `z` has the size of these matrices, or lacks their axes of length 1.
    pub(crate) fn store(self, z: &mut ViewMut) -> Result {
        copy(self.memory.launch, &self.into_view()?.view().reshape(z.shape())?, z)
    }

    pub(crate) fn store_transposed(self, z: &mut ViewMut) -> Result {
        copy(self.memory.launch, &self.into_transposed_view()?.view(), z)
    }
}
