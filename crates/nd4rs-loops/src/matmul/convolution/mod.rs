//! Convolution, by an algorithm that [`choice`] chooses from the shapes and the strides.
//!
//! A convolution is a GEMM of the weights and the im2col matrix of the images, whose `k` axis runs
//! over the input channels and the *taps*, which are the positions in the kernel.
//!
//! | Algorithm | Takes |
//! |---|---|
//! | [`grouped`] | layers in groups, and hands each group to one of the others |
//! | [`depthwise`] | depthwise layers |
//! | [`winograd`] | 3×3 kernels of stride 1 with many channels, and their gradients |
//! | [`direct`] | few channels, few filters, large kernels, and channels that are contiguous |
//! | [`forward`] | the rest, by packing the im2col matrix a block at a time |
//! | [`col2im`] | strided gradients for planar images, and for those of few channels |
//! | [`input_gradient`] | the other gradients for images, as a few forward convolutions |
//! | [`weight_gradient`] | the other gradients for weights |
//! | [`vnni`] | `bf16` layers with many channels, on the CPUs that multiply that type |
//!
//! Constant weights in [`Filters`] are packed once, for the algorithms that have filters in their lanes.
//!
//! Scratch memory does not grow with the image or the batch, and the order of each sum does not depend
//! on the number of threads.

mod algorithm;
mod choice;
mod col2im;
mod copy;
mod copy_tensor;
mod depthwise;
mod direct;
mod driver;
mod filters;
mod forward;
mod grouped;
mod im2col;
mod input_gradient;
mod k_block;
mod problem;
mod region;
mod shares;
mod stage;
mod tensor;
#[cfg(test)]
mod tests;
mod vnni;
mod weight_gradient;
mod winograd;

pub use driver::Convolution;
pub use filters::Filters;
pub use problem::{Connections, Structure};
