//! Ops that give the same values another shape, or tell of a shape.
//!
//! They copy. The methods of `View` rearrange an array with no copy.

mod as_values;
mod reshape;
#[cfg(feature = "samples")]
pub(crate) mod samples;

pub use as_values::*;
pub use reshape::*;
