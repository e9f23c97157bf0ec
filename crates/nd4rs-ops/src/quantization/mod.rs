//! Ops that round values to a few bits.

#[cfg(feature = "samples")]
pub(crate) mod samples;

mod bits;
mod fake;

pub use bits::*;
pub use fake::*;
