//! The arguments that describe a convolution.

use nd4rs_array::ArrayError;
use nd4rs_declarable::choice;
use nd4rs_helpers::convolution::{Kind, Layer, WeightOrder};

use crate::window::{DataLayout, PaddingMode, WindowArgs};

choice! {
    /// The order of the axes of a convolution's weights.
    pub enum WeightLayout {
        /// `[height, width, inputs, outputs]`, or HWIO, as in TensorFlow.
        KernelInOut = 0,
        /// `[outputs, inputs, height, width]`, or OIHW, as in PyTorch.
        OutInKernel = 1,
        /// `[outputs, height, width, inputs]`, or OHWI.
        OutKernelIn = 2,
    }
}

impl WeightLayout {
    pub(super) fn order(self) -> WeightOrder {
        match self {
            WeightLayout::KernelInOut => WeightOrder::KernelInOut,
            WeightLayout::OutInKernel => WeightOrder::OutInKernel,
            WeightLayout::OutKernelIn => WeightOrder::OutKernelIn,
        }
    }
}

/// The arguments that every convolution has. `conv1d` has one number for each size, and the others
/// have an array.
pub(super) struct LayerArgs<Kernel, Sizes> {
    /// A negative size is left to the weights.
    pub(super) kernel: Kernel,
    pub(super) stride: Sizes,
    pub(super) padding: Sizes,
    pub(super) dilation: Sizes,
    pub(super) padding_mode: PaddingMode,
    pub(super) data_layout: DataLayout,
    pub(super) weight_layout: WeightLayout,
}

impl LayerArgs<i64, usize> {
    pub(super) fn along_one_axis(self) -> LayerArgs<[i64; 1], [usize; 1]> {
        LayerArgs {
            kernel: [self.kernel],
            stride: [self.stride],
            padding: [self.padding],
            dilation: [self.dilation],
            padding_mode: self.padding_mode,
            data_layout: self.data_layout,
            weight_layout: self.weight_layout,
        }
    }
}

impl<const N: usize> LayerArgs<[i64; N], [usize; N]> {
    pub(super) fn layer(self, kind: Kind) -> Result<Layer<N>, ArrayError> {
        let LayerArgs { kernel, stride, padding, dilation, padding_mode, data_layout, .. } = self;
        if kernel.contains(&0) {
            return Err(ArrayError::Value(format!("kernel must not be 0, but is {kernel:?}")));
        }
        // A `Layer` takes 0 for a size that is left to the weights.
        let kernel = kernel.map(|size| size.max(0) as usize);
        let args = WindowArgs { kernel, stride, padding, dilation, padding_mode, data_layout };
        Ok(Layer { kind, window: args.window(), order: self.weight_layout.order() })
    }
}
