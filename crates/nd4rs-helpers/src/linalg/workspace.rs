//! The scratch matrices of a call, and the routines that work on them.

use nd4rs_array::DType;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::blas::{MatrixMut, Real};

use super::interleaved::{Interleaved, LANES};
use super::items::{Items, Slot};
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
    /// What loads and stores them.
    pub(crate) items: Items<'a>,
    slots: [Slot; N],
}

impl<'a, const N: usize> Workspace<'a, N> {
    /// `sizes` are the rows and columns of each matrix. It also returns where they lie.
    pub(crate) fn new(
        launch: &'a LaunchContext,
        dtype: DType,
        batch: &'a [usize],
        sizes: [[usize; 2]; N],
    ) -> Result<(Self, [Slot; N])> {
        let mut slots = sizes.map(Slot::new);
        let items = Items::new(launch, dtype, batch, &mut slots)?;
        Ok((Workspace { items, slots }, slots))
    }

    /// Runs `routine` on each item, and returns the error of the first that it refuses.
    pub(crate) fn run(&mut self, routine: &impl Routine<N>) -> Result {
        match self.items.dtype {
            DType::F64 => self.run_in::<f64, _>(routine),
            _ => self.run_in::<f32, _>(routine),
        }
    }

    fn run_in<T: Real, R: Routine<N>>(&mut self, routine: &R) -> Result {
        let (launch, slots) = (self.items.launch, &self.slots);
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
        self.items.for_each(&on_item, interleaves.then_some(&on_group))
    }

    /// [`run`](Self::run) for a workspace whose type is known.
    pub(crate) fn for_each<T: Real>(
        &mut self,
        routine: impl Fn([MatrixMut<T>; N]) -> Result + Sync,
    ) -> Result {
        self.items.for_each(&|item| routine(matrices_of(&self.slots, item)), None)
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
