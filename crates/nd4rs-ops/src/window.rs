//! The arguments that describe a sliding window.

use nd4rs_declarable::choice;
use nd4rs_helpers::window::{Padding, Window};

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

/// The window that an op's arguments describe, in the order in which libnd4j has them.
pub(crate) fn window<const N: usize>(
    kernel: [usize; N],
    stride: [usize; N],
    padding: [usize; N],
    dilation: [usize; N],
    mode: PaddingMode,
    layout: DataLayout,
) -> Window<N> {
    let padding = match mode {
        PaddingMode::Explicit => Padding::Explicit(padding),
        PaddingMode::Same => Padding::Same,
        PaddingMode::Causal => Padding::Causal,
    };
    Window { kernel, stride, padding, dilation, channels_last: layout == DataLayout::ChannelsLast }
}
