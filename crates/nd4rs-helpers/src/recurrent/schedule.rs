//! Which steps of each example a sweep takes, and in what order.

use std::ops::Range;

use nd4rs_array::ViewMut;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::fill;

use crate::Result;

#[derive(Clone, Copy)]
pub(super) struct Schedule<'a> {
    pub(super) steps: usize,
    pub(super) batch: usize,
    /// One for each example, and none above `steps`.
    pub(super) lengths: Option<&'a [u64]>,
    /// Whether it runs from the last step to the first.
    pub(super) is_reversed: bool,
    /// Whether a short example has its padding before it, and not after.
    pub(super) is_padded_first: bool,
}

impl Schedule<'_> {
    /// Every step of every example, from the first.
    pub(super) fn full(steps: usize, batch: usize) -> Self {
        Schedule { steps, batch, lengths: None, is_reversed: false, is_padded_first: false }
    }

    /// The steps of an example that are not padding.
    #[inline]
    pub(super) fn active(&self, example: usize) -> Range<usize> {
        let length = self.lengths.map_or(self.steps, |lengths| lengths[example] as usize);
        if self.is_padded_first { self.steps - length..self.steps } else { 0..length }
    }

    /// Sets the padding of a `[steps, batch, _]` array to 0.
    pub(super) fn clear_padding(&self, launch: &LaunchContext, values: &mut ViewMut) -> Result {
        for example in 0..self.lengths.map_or(0, <[u64]>::len) {
            let active = self.active(example);
            let padding =
                if self.is_padded_first { 0..active.start } else { active.end..self.steps };
            fill(launch, &mut values.view_mut().index_axis(1, example)?.slice(0, padding)?, 0.0)?;
        }
        Ok(())
    }

    /// Sets the rows of a `[batch, _]` array to 0 whose examples have the length 0.
    pub(super) fn clear_empty(&self, launch: &LaunchContext, values: &mut ViewMut) -> Result {
        for (example, &length) in self.lengths.unwrap_or_default().iter().enumerate() {
            if length == 0 {
                fill(launch, &mut values.view_mut().index_axis(0, example)?, 0.0)?;
            }
        }
        Ok(())
    }
}
