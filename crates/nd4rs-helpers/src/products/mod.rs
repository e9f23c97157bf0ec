//! Products of matrices and tensors.

mod contraction;
mod deprecated;
mod einsum;
mod factors;
mod lists;
mod matrix;

pub use contraction::Contraction;
#[doc(hidden)]
pub use einsum::Einsum;
pub use factors::Factors;
#[doc(hidden)]
pub use lists::GemmList;
pub use matrix::MatrixProduct;
