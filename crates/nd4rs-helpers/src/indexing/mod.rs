//! Picking and placing values by index. An index out of range is an error that names it.

mod combiner;
mod gather;
mod numbers;
mod partition;
mod permutation;
mod rows;
mod scatter;
mod stitch;

pub use gather::{gather, gather_nd, gather_nd_shape, gather_shape, pick, pick_shape};
#[doc(hidden)]
pub use {
    partition::Partition,
    permutation::{invert_permutation, permutation_shape},
    rows::Indexed,
    scatter::scatter,
    stitch::{stitch, stitch_shape},
};
