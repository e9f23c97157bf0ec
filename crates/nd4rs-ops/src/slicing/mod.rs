//! Ops that cut arrays into parts, and join them.

mod joining;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod slices;
mod splitting;

pub use joining::*;
pub use slices::*;
pub use splitting::*;

use nd4rs_array::{ArrayError, SpecRef};

/// The axis that an input holds.
fn axis_in(input: SpecRef) -> Result<i64, ArrayError> {
    nd4rs_array::require_shape!(input.len() == 1, "the axis must be one value, but is {input}");
    let axis = input.values("the axis")?.scalars().next();
    axis.and_then(|axis| axis.fit())
        .ok_or_else(|| ArrayError::Value("the axis must be an integer".to_owned()))
}
