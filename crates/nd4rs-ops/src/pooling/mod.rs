//! Pooling, and the other ops that resample images.

mod adaptive;
mod average;
mod columns;
mod maximum;
mod norm;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod upsampling;

pub use crate::window::{DataLayout, PaddingMode};
pub use adaptive::*;
pub use average::*;
pub use columns::*;
pub use maximum::*;
pub use norm::*;
pub use upsampling::*;
