//! Separable resampling: each axis has a table of taps, and images go through two at a time.

mod interpolate;
mod select;
mod taps;
mod weighted_sum;

use std::ops::Range;

use nd4rs_array::{SpecRef, View, ViewMut, require_shape};
pub use taps::Taps;

use crate::Result;

/// Resamples contiguous arrays of the shape `[images, height, width, channels]`.
///
/// An array whose channels come first has one channel here, and an image for each of its planes.
#[derive(Clone, Copy, Debug)]
pub struct Resampler<'a> {
    /// Along the height.
    pub vertical: &'a Taps,
    /// Along the width.
    pub horizontal: &'a Taps,
}

impl Resampler<'_> {
    /// Checks the operands, and gives the number of channels.
    fn channels(self, x: &View, z: &ViewMut) -> Result<usize> {
        let Resampler { vertical, horizontal } = self;
        let is_contiguous = x.layout().is_contiguous() && z.layout().is_contiguous();
        require_shape!(
            x.rank() == 4 && is_contiguous && !x.is_empty() && !z.is_empty(),
            "the images must be contiguous, of rank 4 and not empty, but are {}",
            x.spec()
        );
        let (images, channels) = (x.shape()[0], x.shape()[3]);
        let require = |name, array: SpecRef, height, width| {
            array.require_shape(name, &[images, height, width, channels])
        };
        require("the input", x.spec(), vertical.inputs(), horizontal.inputs())?;
        require("the output", z.spec(), vertical.outputs(), horizontal.outputs())?;
        Ok(channels)
    }

    /// Cuts output `rows`, which count on through all images, into each image and its own rows.
    fn by_image(self, rows: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let height = self.vertical.outputs();
        (rows.start / height..rows.end.div_ceil(height)).map(move |image| {
            let top = image * height;
            (image, rows.start.saturating_sub(top)..height.min(rows.end - top))
        })
    }
}
