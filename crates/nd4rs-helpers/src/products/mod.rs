//! Products of matrices and tensors.

mod contraction;
mod lists;
mod matrix;

pub use contraction::Contraction;
#[doc(hidden)]
pub use lists::GemmList;
pub use matrix::MatrixProduct;

use nd4rs_array::{TypeSet, View, ViewMut};

use crate::Result;

fn require_gradients([x, y]: [&View; 2], [dx, dy]: [&ViewMut; 2]) -> Result {
    for (name, gradient, operand) in [("dx", dx, x), ("dy", dy, y)] {
        gradient.spec().require_type(name, TypeSet::FLOATS)?;
        gradient.spec().require_shape(name, operand.shape())?;
    }
    Ok(())
}
