//! Cuts a pooling into parts, so that the copies of its operands stay small.
//!
//! A part is some images, or some channels of one: no window crosses those. All parts of a call have
//! one shape, so each takes over the scratch memory of the one before, and only the first can be
//! refused. The cut depends on neither the threads nor the memory limit, and so no result does.

use nd4rs_array::{DType, View, ViewMut};

use crate::Result;
use crate::window::{Geometry, WindowAxis};

/// The most values that an operand has in a part, if it can be cut so finely. They are enough to
/// share among many threads, and few enough that a thread keeps their buffers.
const PART_VALUES: usize = 1 << 20;
/// The last part ends with the array, so it may repeat work: this small a fraction at most.
const WORK_PER_REPEAT: usize = 32;

/// The smallest piece that a part may be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grain {
    Batch,
    Image,
    Channel,
}

impl Grain {
    /// For a pooling that copies those `operands` that are not contiguous arrays of `dtype`.
    pub(super) fn for_copies(dtype: DType, operands: &[&View]) -> Grain {
        let is_ready = |view: &&View| view.dtype() == dtype && view.layout().is_contiguous();
        if operands.iter().all(is_ready) { Grain::Batch } else { Grain::Channel }
    }
}

pub(super) struct Part {
    /// That of the part on its own.
    pub(super) geometry: Geometry,
    first_channel: usize,
    first_image: usize,
}

impl Part {
    /// This part of the images or of the results.
    pub(super) fn of<'a>(&self, array: &View<'a>) -> Result<View<'a>> {
        self.cuts(array.shape()).try_fold(array.clone(), |view, (axis, first, len)| {
            view.slice(axis, first..first + len)
        })
    }

    /// As [`of`](Self::of), for an output.
    pub(super) fn of_mut<'a>(&self, array: &'a mut ViewMut) -> Result<ViewMut<'a>> {
        self.cuts(array.shape()).try_fold(array.view_mut(), |view, (axis, first, len)| {
            view.slice(axis, first..first + len)
        })
    }

    /// The channel of the whole arrays that this part's `volume` belongs to.
    pub(super) fn channel_of(&self, volume: usize) -> usize {
        self.first_channel + volume % self.geometry.channels
    }

    /// The axis, the start and the length of each slice that leaves something out.
    fn cuts(&self, shape: &[usize]) -> impl Iterator<Item = (usize, usize, usize)> + use<> {
        let Geometry { batch, channels, rank, channels_last, .. } = self.geometry;
        let channel_axis = if channels_last { rank + 1 } else { 1 };
        [(0, self.first_image, batch), (channel_axis, self.first_channel, channels)]
            .map(|cut @ (axis, _, len)| (len < shape[axis]).then_some(cut))
            .into_iter()
            .flatten()
    }
}

/// Calls `pool` with parts that cover the arrays. They may overlap, so it must overwrite its output.
pub(super) fn for_each_part(
    whole: &Geometry,
    grain: Grain,
    pool: &mut dyn FnMut(&Part) -> Result,
) -> Result {
    let points =
        |len: fn(&WindowAxis) -> usize| whole.axes.iter().map(len).fold(1, usize::saturating_mul);
    let (inputs, outputs) = (points(|axis| axis.input), points(|axis| axis.output));
    // The other axes of an empty array can be absurdly long.
    if grain == Grain::Batch || [whole.batch, whole.channels, inputs, outputs].contains(&0) {
        return pool(&Part { geometry: *whole, first_channel: 0, first_image: 0 });
    }
    let volumes = PART_VALUES / inputs.max(outputs);
    let batch = part_len(whole.batch, volumes / whole.channels);
    let channels =
        if grain == Grain::Image { whole.channels } else { part_len(whole.channels, volumes) };
    let geometry = Geometry { batch, channels, ..*whole };
    for first_image in starts(whole.batch, batch) {
        for first_channel in starts(whole.channels, channels) {
            pool(&Part { geometry, first_channel, first_image })?;
        }
    }
    Ok(())
}

/// The length of the fewest equal parts that cover `len` with little overlap: from 1 to `most`.
fn part_len(len: usize, most: usize) -> usize {
    (len.div_ceil(most.max(1))..len)
        .map(|parts| len.div_ceil(parts))
        .find(|&part| (part - len % part) % part <= len / WORK_PER_REPEAT)
        .unwrap_or(1)
}

fn starts(len: usize, part: usize) -> impl Iterator<Item = usize> {
    (0..len).step_by(part).map(move |start| start.min(len - part))
}
