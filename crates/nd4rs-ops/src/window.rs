//! The arguments that describe a sliding window.

use nd4rs_array::{ArrayError, SpecRef};
use nd4rs_declarable::choice;
use nd4rs_helpers::window::{Geometry, Padding, Window};

choice! {
    /// How an image is padded.
    pub enum PaddingMode {
        /// By the argument `padding`, on both sides. libnd4j calls this `VALID`.
        Explicit = 0,
        /// So that an axis gives `ceil(length / stride)` outputs. Any odd one goes at the end.
        Same = 1,
        /// Only before the image, so that no output sees a later position than its own.
        Causal = 2,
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

/// The arguments that every op with a sliding window has.
pub(crate) struct WindowArgs<const N: usize> {
    pub(crate) kernel: [usize; N],
    pub(crate) stride: [usize; N],
    pub(crate) padding: [usize; N],
    pub(crate) dilation: [usize; N],
    pub(crate) padding_mode: PaddingMode,
    pub(crate) data_layout: DataLayout,
}

impl<const N: usize> WindowArgs<N> {
    pub(crate) fn window(self) -> Window<N> {
        let WindowArgs { kernel, stride, padding, dilation, padding_mode, data_layout } = self;
        let padding = match padding_mode {
            PaddingMode::Explicit => Padding::Explicit(padding),
            PaddingMode::Same => Padding::Same,
            PaddingMode::Causal => Padding::Causal,
        };
        let channels_last = data_layout == DataLayout::ChannelsLast;
        Window { kernel, stride, padding, dilation, channels_last }
    }

    /// Slides the window over the images `x`.
    pub(crate) fn over(self, x: SpecRef) -> Result<Geometry, ArrayError> {
        self.window().over("x", x)
    }
}
