//! Ops that repeat, pad or reorder the values of an array.

mod blocks;
mod padding;
mod reorder;
mod repetition;
#[cfg(feature = "samples")]
pub(crate) mod samples;

pub use blocks::*;
pub use padding::*;
pub use reorder::*;
pub use repetition::*;
