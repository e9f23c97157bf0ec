//! The arguments that describe a convolution.

use nd4rs_array::ArrayError;
use nd4rs_declarable::choice;
use nd4rs_helpers::convolution::{Kind, Layer, WeightOrder};

use crate::window::WindowArgs;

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

impl<const N: usize> WindowArgs<[i64; N], [usize; N]> {
    /// A negative size of the kernel is left to the weights.
    pub(crate) fn layer(
        self,
        kind: Kind<N>,
        weights: WeightLayout,
    ) -> Result<Layer<N>, ArrayError> {
        let kernel = self.kernel;
        if kernel.contains(&0) {
            return Err(ArrayError::Value(format!("kernel must not be 0, but is {kernel:?}")));
        }
        // A `Layer` takes 0 for such a size.
        let window =
            self.with_kernel(kernel.map(|size| size.max(0).try_into().unwrap_or(usize::MAX)));
        Ok(Layer { kind, window, order: weights.order() })
    }
}
