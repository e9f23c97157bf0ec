//! Pooling, and the other ops that resample images.

mod average;
mod columns;
mod maximum;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod upsampling;

pub use crate::window::{DataLayout, PaddingMode};
pub use average::*;
pub use columns::*;
pub use maximum::*;
pub use upsampling::*;
