//! A window that has been checked against its images.

use nd4rs_array::{Shape, View, ViewMut};

use super::WindowAxis;
use crate::Result;

/// A [`Window`](super::Window) on a batch of images, always in three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// The number of images.
    pub batch: usize,
    /// Those of the array that the window was resolved against.
    pub channels: usize,
    /// Depth, height and width. Those that the images lack are [`WindowAxis::SINGLE`].
    pub axes: [WindowAxis; 3],
    /// Their lengths with the padding, which the last window of `ceil_mode` can reach past.
    pub padded: [usize; 3],
    /// The number of spatial axes that the images have.
    pub rank: usize,
    /// Whether the channels follow the spatial axes.
    pub channels_last: bool,
}

impl Geometry {
    /// The shape of the images, with that many channels.
    pub fn input_shape(&self, channels: usize) -> Shape {
        self.shape(channels, self.axes.map(|axis| axis.input))
    }

    /// The shape of a result with that many channels for each window.
    pub fn output_shape(&self, channels: usize) -> Shape {
        self.shape(channels, self.axes.map(|axis| axis.output))
    }

    fn shape(&self, channels: usize, lengths: [usize; 3]) -> Shape {
        let [before, after] =
            [false, true].map(|last| (last == self.channels_last).then_some(channels));
        let lengths = lengths.into_iter().skip(3 - self.rank);
        [self.batch].into_iter().chain(before).chain(lengths).chain(after).collect()
    }

    /// Images or results as `[batch, channels, depth, height, width]`, with no copy.
    pub fn volumes<'a>(&self, array: &View<'a>) -> Result<View<'a>> {
        let array = array.permute(self.channels_first())?;
        array.reshape(with_three_axes(array.shape()))
    }

    /// As [`volumes`](Self::volumes), for an output.
    pub fn volumes_mut<'a>(&self, array: ViewMut<'a>) -> Result<ViewMut<'a>> {
        let array = array.permute(self.channels_first())?;
        let shape = with_three_axes(array.shape());
        array.reshape(shape)
    }

    fn channels_first(&self) -> Shape {
        let channels = if self.channels_last { self.rank + 1 } else { 1 };
        [0, channels]
            .into_iter()
            .chain((1..self.rank + 2).filter(|&axis| axis != channels))
            .collect()
    }
}

/// Two leading lengths and up to three spatial ones, with 1 for those that are missing.
pub(crate) fn with_three_axes(shape: &[usize]) -> [usize; 5] {
    let mut full = [shape[0], shape[1], 1, 1, 1];
    full[7 - shape.len()..].copy_from_slice(&shape[2..]);
    full
}
