//! Kernels that make arrays.

mod deprecated;
mod masks;
mod sequences;

pub use deprecated::*;
pub use masks::{OneHot, one_hot_shape, sequence_mask, sequence_mask_shape};
pub use sequences::{Progression, lin_space};
