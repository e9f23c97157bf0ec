//! What the element-wise helpers require of their operands' specs, on any back end.
//!
//! Unlike the drivers, these helpers do not broadcast.

use nd4rs_array::{SpecRef, TypeSet};

use crate::Result;

/// The output has the shape of the input.
#[inline]
pub fn same_shape(input: SpecRef, output: SpecRef) -> Result {
    output.require_shape("the output", input.shape())
}

/// `g` is a gradient for an array of `shape`, and so is `dx`.
#[inline]
pub fn gradient(g: SpecRef, dx: SpecRef, shape: &[usize]) -> Result {
    g.require_type("g", TypeSet::FLOATS)?;
    g.require_shape("g", shape)?;
    same_shape(g, dx)
}

/// There is a label in `y` and a result in `z` for each logit in `x`.
#[inline]
pub fn labels(x: SpecRef, y: SpecRef, z: SpecRef) -> Result {
    same_shape(x, z)?;
    y.require_shape("y", x.shape())
}

/// `x − subtrahend` has the shape of `x`.
pub fn subtrahend(x: SpecRef, subtrahend: SpecRef) -> Result {
    subtrahend.require_broadcasts_to("the subtrahend", x.shape())
}
