//! The sliding window of convolution and pooling, over one, two or three axes.

mod geometry;

pub use geometry::Geometry;
pub(crate) use geometry::with_three_axes;
use nd4rs_array::{ArrayError, SpecRef, require_shape};
pub use nd4rs_loops::WindowAxis;

use crate::Result;

const AXIS_NAMES: [&str; 3] = ["depth", "height", "width"];

/// What surrounds an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding<const N: usize> {
    /// This much along each axis.
    Explicit {
        /// Before the image.
        before: [usize; N],
        /// After it.
        after: [usize; N],
    },
    /// As much as gives `ceil(length / stride)` outputs, centred, with any odd one at the end. It
    /// is never negative.
    Same,
    /// As `Same`, with any odd one at the start.
    SameLower,
    /// Only before the image, so that no output sees a later position than its own.
    Causal,
}

impl<const N: usize> Padding<N> {
    /// No padding.
    pub const NONE: Self = Padding::Explicit { before: [0; N], after: [0; N] };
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
    /// Whether the last window may reach past explicit padding. It must start before the image ends.
    pub ceil_mode: bool,
    /// Whether the channels follow the spatial axes, and do not precede them.
    pub channels_last: bool,
}

/// A stride lets images of several lengths give the same results. This chooses among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageSize<const N: usize> {
    /// What follows the last window, before the padding is cut off.
    pub extra: [usize; N],
    /// The lengths themselves, from which the padding then follows.
    pub lengths: Option<[usize; N]>,
}

/// The windows along one axis, in numbers that cannot overflow.
struct Placement {
    input: i128,
    output: i128,
    before: i128,
    after: i128,
}

/// An axis and its padded length, or why the window does not fit.
type Fit = std::result::Result<(WindowAxis, usize), String>;

impl<const N: usize> Window<N> {
    /// One tap that visits each point.
    pub const fn point(channels_last: bool) -> Self {
        let (ones, padding) = ([1; N], Padding::NONE);
        Window {
            kernel: ones,
            stride: ones,
            padding,
            dilation: ones,
            ceil_mode: false,
            channels_last,
        }
    }

    /// Slides the window over `images`, which errors call `name`.
    pub fn over(&self, name: &str, images: SpecRef) -> Result<Geometry> {
        self.check_sizes()?;
        resolve(name, images, N, self.channels_last, &|axis, input| self.axis_over(axis, input))
    }

    /// The geometry whose **output** is shaped like `results`, as a transposed convolution needs.
    /// Its images end with the last window, or without explicit padding are `stride` times as long.
    pub fn giving(&self, name: &str, results: SpecRef, size: ImageSize<N>) -> Result<Geometry> {
        self.check_sizes()?;
        let fit = |axis, output| self.axis_giving(axis, output, size);
        resolve(name, results, N, self.channels_last, &fit)
    }

    pub(crate) fn check_sizes(&self) -> Result {
        require_sizes("kernel", &self.kernel)?;
        require_sizes("stride", &self.stride)?;
        require_sizes("dilation", &self.dilation)
    }

    /// From the first tap to just after the last.
    fn span(&self, axis: usize) -> i128 {
        (self.kernel[axis] as i128 - 1) * self.dilation[axis] as i128 + 1
    }

    /// The part of `total` padding that goes before the image, where the caller has not said.
    fn padding_before(&self, axis: usize, total: i128) -> i128 {
        match self.padding {
            Padding::Same => total.max(0) / 2,
            Padding::SameLower | Padding::Explicit { .. } => (total.max(0) + 1) / 2,
            Padding::Causal => self.span(axis) - 1,
        }
    }

    fn axis_over(&self, axis: usize, input: usize) -> Fit {
        let (input, stride, span) = (input as i128, self.stride[axis] as i128, self.span(axis));
        let starts_in = |length: i128| (length + stride - 1) / stride;
        let Padding::Explicit { before, after } = self.padding else {
            let output = starts_in(input);
            let total = (output - 1) * stride + span - input;
            let before = self.padding_before(axis, total);
            return self.place(axis, Placement { input, output, before, after: total - before });
        };
        let (before, after) = (before[axis] as i128, after[axis] as i128);
        let padded = before + input + after;
        let room = padded - span + if self.ceil_mode { stride - 1 } else { 0 };
        if room < 0 {
            return Err(format!("it spans {span}, and the padded length is {padded}"));
        }
        let most = if self.ceil_mode { starts_in(before + input) } else { i128::MAX };
        self.place(axis, Placement { input, output: most.min(room / stride + 1), before, after })
    }

    fn axis_giving(&self, axis: usize, output: usize, size: ImageSize<N>) -> Fit {
        let (output, stride) = (output as i128, self.stride[axis] as i128);
        let padded = (output - 1) * stride + self.span(axis) + size.extra[axis] as i128;
        let (input, before) = match (size.lengths, self.padding) {
            (None, Padding::Explicit { .. }) if output == 0 => return Err("it is empty".to_owned()),
            (None, Padding::Explicit { before, after }) => {
                (padded - before[axis] as i128 - after[axis] as i128, before[axis] as i128)
            }
            (lengths, _) => {
                let input = lengths.map_or(output * stride, |lengths| lengths[axis] as i128);
                (input, self.padding_before(axis, padded - input))
            }
        };
        if input < 0 {
            return Err(format!("the result would have the length {input}"));
        }
        self.place(axis, Placement { input, output, before, after: padded - before - input })
    }

    fn place(&self, axis: usize, Placement { input, output, before, after }: Placement) -> Fit {
        let padded = before + input + after.max(0);
        if padded + self.span(axis) > WindowAxis::LIMIT as i128 {
            return Err("the padded length is too large".to_owned());
        }
        let axis = WindowAxis {
            input: input as usize,
            output: output as usize,
            kernel: self.kernel[axis],
            stride: self.stride[axis],
            dilation: self.dilation[axis],
            before: before as isize,
            is_uneven: false,
        };
        Ok((axis, padded as usize))
    }
}

/// Covers the images `x` with `size` windows along each axis, as evenly as their lengths allow.
pub fn adaptive(x: SpecRef, size: &[usize], channels_last: bool) -> Result<Geometry> {
    if !(1..=3).contains(&size.len()) {
        return Err(ArrayError::Value(format!("size must have 1 to 3 lengths, but is {size:?}")));
    }
    require_sizes("size", size)?;
    resolve("x", x, size.len(), channels_last, &|axis, input| match input {
        0 => Err("it is empty".to_owned()),
        _ if input > WindowAxis::LIMIT / size[axis] => Err("it is too long".to_owned()),
        _ => Ok((WindowAxis::adaptive(input, size[axis]), input)),
    })
}

/// Checks that `array` has `rank` spatial axes, and fits the window to the length of each.
fn resolve(
    name: &str,
    array: SpecRef,
    rank: usize,
    channels_last: bool,
    fit: &dyn Fn(usize, usize) -> Fit,
) -> Result<Geometry> {
    let (first, shape) = (3 - rank, array.shape());
    let [before, after] = if channels_last { ["", ", channels"] } else { [", channels", ""] };
    require_shape!(
        shape.len() == rank + 2,
        "{name} must be [batch{before}, {}{after}], but is {array}",
        AXIS_NAMES[first..].join(", ")
    );
    let (channels, lengths) =
        if channels_last { (shape[rank + 1], &shape[1..=rank]) } else { (shape[1], &shape[2..]) };
    let (mut axes, mut padded) = ([WindowAxis::SINGLE; 3], [1; 3]);
    for (axis, &length) in lengths.iter().enumerate() {
        (axes[first + axis], padded[first + axis]) = fit(axis, length).map_err(|reason| {
            let axis = AXIS_NAMES[first + axis];
            ArrayError::Shape(format!(
                "the window does not fit the {axis} of {name}, which is {array}: {reason}"
            ))
        })?;
    }
    Ok(Geometry { batch: shape[0], channels, axes, padded, rank, channels_last })
}

fn require_sizes(name: &str, sizes: &[usize]) -> Result {
    let bound = match () {
        () if sizes.contains(&0) => "at least 1".to_owned(),
        () if sizes.iter().all(|&size| size <= WindowAxis::LIMIT) => return Ok(()),
        () => format!("at most {}", WindowAxis::LIMIT),
    };
    Err(ArrayError::Value(format!("{name} must be {bound}, but is {sizes:?}")))
}
