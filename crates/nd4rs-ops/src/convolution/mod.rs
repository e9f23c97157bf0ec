//! Convolutions in one, two and three dimensions.

mod args;
mod depthwise;
mod layers;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod transposed;

pub use crate::window::{DataLayout, PaddingMode};
pub use args::WeightLayout;
pub use depthwise::*;
pub use layers::*;
pub use transposed::*;
