//! Ops that do the work of several others in one pass over memory. A graph's rewrites produce them.

mod chain;
mod layers;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod steps;

pub use crate::convolution::{DataLayout, PaddingMode, WeightLayout};
pub use chain::*;
pub use layers::*;
