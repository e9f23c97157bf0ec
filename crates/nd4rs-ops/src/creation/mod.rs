//! Ops that make arrays.

mod grid;
#[cfg(feature = "samples")]
pub(crate) mod samples;

pub use grid::*;
