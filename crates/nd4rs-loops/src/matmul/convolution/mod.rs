//! Convolution as an implicit GEMM of the weights and the im2col matrix of the images.
//!
//! That matrix is packed a block at a time, so scratch memory does not grow with the image. Its `k`
//! axis runs over the input channels and the *taps*, which are the positions in the kernel.
//! [`winograd`] and [`depthwise`] take the shapes that they suit, and [`input_gradient`] is a few
//! forward convolutions of stride 1. The order of each sum does not depend on how the output is
//! divided among tasks.

mod algorithm;
mod copy;
mod depthwise;
mod driver;
mod forward;
mod im2col;
mod input_gradient;
mod k_block;
mod problem;
mod tensor;
mod weight_gradient;
mod winograd;

pub use driver::Convolution;
pub use problem::Connections;
