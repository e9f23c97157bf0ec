//! Kernels that make arrays.

mod masks;
mod sequences;

pub use masks::{one_hot, one_hot_shape, sequence_mask, sequence_mask_shape};
pub use sequences::{Progression, lin_space};
