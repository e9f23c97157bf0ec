//! Memory that a runner keeps, and that counts against its limit while it does.

use nd4rs_array::memory::Arena;
use nd4rs_array::{Array, DType, Shape, Spec, SpecRef, View};
use nd4rs_execution::{Charge, LaunchContext};

use crate::Result;
use crate::error::require;

/// The arena of a routine. Its subgraphs run one at a time, and so share the next.
#[derive(Default)]
pub(super) struct Workspace {
    pub(super) arena: Arena,
    pub(super) charge: Charge,
    pub(super) nested: Option<Box<Workspace>>,
}

impl Workspace {
    /// The bytes of the arenas.
    pub(super) fn size(&self) -> usize {
        self.arena.sizes().iter().sum::<usize>()
            + self.nested.as_ref().map_or(0, |nested| nested.size())
    }
}

/// Gives each bank of `arena` its size at least, and replaces `charge` by that of the larger arena.
pub(super) fn reserve(
    launch: &LaunchContext,
    arena: &mut Arena,
    charge: &mut Charge,
    sizes: [usize; 2],
    keeps_values: bool,
) -> Result {
    let now = arena.sizes();
    if sizes[0] <= now[0] && sizes[1] <= now[1] {
        return Ok(());
    }
    if !keeps_values {
        (*arena, *charge) = Default::default();
    }
    // Values that are kept are copied, so there is room to spare for the next time, if the limit allows.
    let with_room = |room: fn(usize) -> usize| {
        let sizes = [0, 1].map(|bank| {
            if sizes[bank] > now[bank] { sizes[bank].max(room(now[bank])) } else { now[bank] }
        });
        launch.charge(sizes[0].saturating_add(sizes[1])).map(|charge| (sizes, charge))
    };
    let generous = keeps_values.then(|| with_room(|size| size + size / 2).ok()).flatten();
    let (sizes, larger) = generous.map_or_else(|| with_room(|size| size), Ok)?;
    arena.reserve(sizes, keeps_values)?;
    *charge = larger;
    Ok(())
}

/// An array whose shape changes, and whose memory only grows.
pub(super) struct Buffer {
    elements: Array,
    shape: Shape,
    _charge: Charge,
}

impl Buffer {
    pub(super) fn new(dtype: DType) -> Result<Buffer> {
        Ok(Buffer {
            elements: Array::zeros(dtype, [0])?,
            shape: [0].into(),
            _charge: Charge::default(),
        })
    }

    pub(super) fn view(&self) -> Result<View<'_>> {
        Ok(self.elements.view().slice(0, 0..self.spec().len())?.reshape(&self.shape)?)
    }

    pub(super) fn spec(&self) -> SpecRef<'_> {
        SpecRef::new(self.elements.dtype(), &self.shape)
    }

    pub(super) fn set(&mut self, launch: &LaunchContext, values: &View) -> Result {
        self.write(launch, 0, values)?;
        self.shape = values.shape().into();
        Ok(())
    }

    /// Makes it a stack of no arrays of `shape`.
    pub(super) fn clear(&mut self, shape: impl IntoIterator<Item = usize>) {
        self.shape = [0].into_iter().chain(shape).collect();
    }

    /// Appends `slice` along the first axis. The first slice decides the other axes.
    pub(super) fn push(&mut self, launch: &LaunchContext, slice: &View) -> Result {
        if self.shape[0] == 0 {
            self.clear(slice.shape().iter().copied());
        }
        let earlier = || Spec::new(slice.dtype(), &self.shape[1..]);
        require!(
            slice.spec().has_shape(&self.shape[1..]),
            Shape,
            "a value to stack was {}, and then {}",
            earlier(),
            slice.spec()
        );
        self.write(launch, self.spec().len(), slice)?;
        self.shape[0] += 1;
        Ok(())
    }

    fn write(&mut self, launch: &LaunchContext, start: usize, values: &View) -> Result {
        let end = start.saturating_add(values.len());
        if end > self.elements.len() {
            let (dtype, len) = (self.elements.dtype(), end.max(start.saturating_mul(2)));
            let charge = launch.charge(SpecRef::new(dtype, &[len]).byte_size()?)?;
            let mut larger = Array::zeros(dtype, [len])?;
            nd4rs_loops::copy(
                launch,
                &self.elements.view().slice(0, 0..start)?,
                &mut larger.view_mut().slice(0, 0..start)?,
            )?;
            (self.elements, self._charge) = (larger, charge);
        }
        let mut target = self.elements.view_mut().slice(0, start..end)?.reshape(values.shape())?;
        Ok(nd4rs_loops::copy(launch, values, &mut target)?)
    }
}
