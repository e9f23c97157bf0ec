//! Pooling, and the other ops that resample images.

mod columns;
mod pools;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod upsampling;

pub use crate::window::{DataLayout, PaddingMode};
pub use columns::*;
pub use pools::*;
pub use upsampling::*;
