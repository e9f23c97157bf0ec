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

use nd4rs_array::{ArrayError, SpecRef, require_shape};

/// An input that stands in for a number.
fn require_single<'a>(name: &str, input: SpecRef<'a>) -> Result<SpecRef<'a>, ArrayError> {
    require_shape!(input.len() == 1, "{name} must be one value, but is {input}");
    Ok(input)
}
