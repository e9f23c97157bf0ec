//! The arguments that describe a sliding window.

use nd4rs_array::{ArrayError, SpecRef};
use nd4rs_declarable::choice;
use nd4rs_helpers::window::{Geometry, Padding, Window};

choice! {
    /// How an image is padded.
    pub enum PaddingMode {
        /// By the argument `padding`, on both sides unless `padding_after` is given. libnd4j calls
        /// this `VALID`.
        Explicit = 0,
        /// So that an axis gives `ceil(length / stride)` outputs. Any odd one goes at the end.
        Same = 1,
        /// Only before the image, so that no output sees a later position than its own.
        Causal = 2,
        /// As `Same`, with any odd one at the start. ONNX calls this `SAME_LOWER`.
        SameLower = 3,
    }
}

choice! {
    /// Where the channels of a batch of images are.
    pub enum DataLayout {
        /// `[batch, channels, height, width]`, or NCHW, as in PyTorch.
        ChannelsFirst = 0,
        /// `[batch, height, width, channels]`, or NHWC, as in TensorFlow.
        ChannelsLast = 1,
    }
}

/// The arguments that every op with a sliding window has. An op over one axis has a number for each
/// size, and the others have an array.
pub(crate) struct WindowArgs<Kernel, Sizes> {
    pub(crate) kernel: Kernel,
    pub(crate) stride: Sizes,
    pub(crate) padding: Sizes,
    pub(crate) padding_after: Option<Sizes>,
    pub(crate) dilation: Sizes,
    pub(crate) padding_mode: PaddingMode,
    pub(crate) data_layout: DataLayout,
}

impl<Kernel> WindowArgs<Kernel, usize> {
    pub(crate) fn along_one_axis(self) -> WindowArgs<[Kernel; 1], [usize; 1]> {
        WindowArgs {
            kernel: [self.kernel],
            stride: [self.stride],
            padding: [self.padding],
            padding_after: self.padding_after.map(|after| [after]),
            dilation: [self.dilation],
            padding_mode: self.padding_mode,
            data_layout: self.data_layout,
        }
    }
}

impl<Kernel, const N: usize> WindowArgs<Kernel, [usize; N]> {
    pub(crate) fn with_kernel(&self, kernel: [usize; N]) -> Window<N> {
        let WindowArgs { stride, padding: before, padding_after, dilation, .. } = *self;
        let padding = match self.padding_mode {
            PaddingMode::Explicit => {
                Padding::Explicit { before, after: padding_after.unwrap_or(before) }
            }
            PaddingMode::Same => Padding::Same,
            PaddingMode::SameLower => Padding::SameLower,
            PaddingMode::Causal => Padding::Causal,
        };
        let channels_last = self.data_layout == DataLayout::ChannelsLast;
        Window { kernel, stride, padding, dilation, ceil_mode: false, channels_last }
    }
}

impl<const N: usize> WindowArgs<[usize; N], [usize; N]> {
    /// Slides a pooling's window over the images `x`.
    pub(crate) fn over(self, x: SpecRef, ceil_mode: bool) -> Result<Geometry, ArrayError> {
        Window { ceil_mode, ..self.with_kernel(self.kernel) }.over("x", x)
    }
}
