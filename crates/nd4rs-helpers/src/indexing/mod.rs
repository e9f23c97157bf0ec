//! Picking values by index. An index out of range is an error that names it.

mod gather;

pub use gather::{gather, gather_shape, pick, pick_shape};
