//! The sliding window of convolution and pooling, over one, two or three axes.

use nd4rs_array::{ArrayError, Shape, SpecRef, View, ViewMut, require_shape};
pub use nd4rs_loops::WindowAxis;

use crate::Result;

const AXIS_NAMES: [&str; 3] = ["depth", "height", "width"];

/// What surrounds an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding<const N: usize> {
    /// This much on both sides of each axis.
    Explicit([usize; N]),
    /// As much as gives `ceil(length / stride)` outputs, centred, with any odd one at the end. It
    /// is never negative.
    Same,
    /// Only before the image, so that no output sees a later position than its own.
    Causal,
}

/// A window over the `N` spatial axes of a batch of images, as a caller describes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window<const N: usize> {
    /// The taps along each axis.
    pub kernel: [usize; N],
    /// From one window position to the next.
    pub stride: [usize; N],
    /// What surrounds the image.
    pub padding: Padding<N>,
    /// From one tap to the next.
    pub dilation: [usize; N],
    /// Whether the channels follow the spatial axes, and do not precede them.
    pub channels_last: bool,
}

impl<const N: usize> Window<N> {
    /// Slides the window over `images`, which errors call `name`.
    pub fn over(&self, name: &str, images: SpecRef) -> Result<Geometry> {
        self.resolve(name, images, Self::axis_over)
    }

    /// The geometry whose **output** is shaped like `results`, as a transposed convolution needs.
    /// Its images end with the last window, or without explicit padding are `stride` times as long.
    pub fn giving(&self, name: &str, results: SpecRef) -> Result<Geometry> {
        self.resolve(name, results, |window, axis, output| {
            let stride = window.stride[axis] as i128;
            let input = match window.padding {
                Padding::Explicit(padding) => {
                    (output as i128 - 1) * stride + window.span(axis) - 2 * padding[axis] as i128
                }
                Padding::Same | Padding::Causal => output as i128 * stride,
            };
            match usize::try_from(input) {
                Ok(input) if output > 0 || !matches!(window.padding, Padding::Explicit(_)) => {
                    window.axis_over(axis, input)
                }
                Ok(_) => Err("it is empty".to_owned()),
                Err(_) => Err(format!("the result would have the length {input}")),
            }
        })
    }

    fn resolve(
        &self,
        name: &str,
        array: SpecRef,
        resolve_axis: fn(&Self, usize, usize) -> std::result::Result<WindowAxis, String>,
    ) -> Result<Geometry> {
        let (names, shape) = (&AXIS_NAMES[3 - N..], array.shape());
        let [before, after] =
            if self.channels_last { ["", ", channels"] } else { [", channels", ""] };
        require_shape!(
            shape.len() == N + 2,
            "{name} must be [batch{before}, {}{after}], but is {array}",
            names.join(", ")
        );
        self.check_sizes()?;
        let (channels, lengths) = if self.channels_last {
            (shape[N + 1], &shape[1..=N])
        } else {
            (shape[1], &shape[2..])
        };
        let mut axes = [WindowAxis::SINGLE; 3];
        for (axis, &length) in lengths.iter().enumerate() {
            axes[3 - N + axis] = resolve_axis(self, axis, length).map_err(|reason| {
                let axis = names[axis];
                ArrayError::Shape(format!(
                    "the window does not fit the {axis} of {name}, which is {array}: {reason}"
                ))
            })?;
        }
        Ok(Geometry { batch: shape[0], channels, axes, rank: N, channels_last: self.channels_last })
    }

    pub(crate) fn check_sizes(&self) -> Result {
        for (name, sizes) in
            [("kernel", self.kernel), ("stride", self.stride), ("dilation", self.dilation)]
        {
            let bound = match () {
                () if sizes.contains(&0) => "at least 1".to_owned(),
                () if sizes.iter().all(|&size| size <= WindowAxis::LIMIT) => continue,
                () => format!("at most {}", WindowAxis::LIMIT),
            };
            return Err(ArrayError::Value(format!("{name} must be {bound}, but is {sizes:?}")));
        }
        Ok(())
    }

    /// From the first tap to just after the last.
    fn span(&self, axis: usize) -> i128 {
        (self.kernel[axis] as i128 - 1) * self.dilation[axis] as i128 + 1
    }

    fn axis_over(&self, axis: usize, input: usize) -> std::result::Result<WindowAxis, String> {
        let (length, stride, span) = (input as i128, self.stride[axis] as i128, self.span(axis));
        let covering = input.div_ceil(self.stride[axis]) as i128;
        let (output, before) = match self.padding {
            Padding::Explicit(padding) => {
                let padded = length + 2 * padding[axis] as i128;
                if span > padded {
                    return Err(format!("it spans {span}, and the padded length is {padded}"));
                }
                ((padded - span) / stride + 1, padding[axis] as i128)
            }
            Padding::Same => (covering, ((covering - 1) * stride + span - length).max(0) / 2),
            Padding::Causal => (covering, span - 1),
        };
        if length + 2 * before + span > WindowAxis::LIMIT as i128 {
            return Err("the padded length is too large".to_owned());
        }
        Ok(WindowAxis {
            input,
            output: output as usize,
            kernel: self.kernel[axis],
            stride: self.stride[axis],
            dilation: self.dilation[axis],
            before: before as isize,
        })
    }
}

/// A [`Window`] on a batch of images, always in three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// The number of images.
    pub batch: usize,
    /// Those of the array that the window was resolved against.
    pub channels: usize,
    /// Depth, height and width. Those that the images lack are [`WindowAxis::SINGLE`].
    pub axes: [WindowAxis; 3],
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
