//! Convolutions in one, two and three dimensions.

mod layers;
#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_declarable::choice;
use nd4rs_helpers::convolution::WeightOrder;

pub use crate::window::{DataLayout, PaddingMode};
pub use layers::*;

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
    fn order(self) -> WeightOrder {
        match self {
            WeightLayout::KernelInOut => WeightOrder::KernelInOut,
            WeightLayout::OutInKernel => WeightOrder::OutInKernel,
            WeightLayout::OutKernelIn => WeightOrder::OutKernelIn,
        }
    }
}
