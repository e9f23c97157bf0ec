//! Layers that add a residual and apply their activation while each block of results is in the cache.

mod activation;
mod layers;

pub use activation::Activation;
#[cfg(feature = "quantization")]
pub(crate) use layers::check_post_ops;
pub use layers::{FusedConvolution, FusedDense, Operands};
