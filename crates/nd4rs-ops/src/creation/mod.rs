//! Ops that make arrays.

mod filled;
mod grid;
mod masks;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod sequences;

pub use filled::*;
pub use grid::*;
pub use masks::*;
pub use sequences::*;
