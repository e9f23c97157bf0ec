//! Products of matrices and tensors.

mod contraction;
mod deprecated;
mod factors;
mod lists;
mod matrix;

pub use contraction::Contraction;
pub use factors::Factors;
#[doc(hidden)]
pub use lists::GemmList;
pub use matrix::MatrixProduct;
