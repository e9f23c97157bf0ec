//! Picking and placing values by index. An index out of range is an error that names it.

mod blocks;
mod combiner;
mod elements;
mod gather;
mod numbers;
mod partition;
mod permutation;
mod rows;
mod scatter;
mod scatter_gradient;
mod stitch;

pub use gather::{gather, gather_nd, gather_nd_shape, gather_shape, pick, pick_shape};
#[doc(hidden)]
pub use {
    blocks::{Blocks, Rule},
    elements::gather_elements,
    gather::{gather_along, gather_gradient, gather_rows, pick_gradients},
    partition::Partition,
    permutation::{invert_permutation, permutation_shape},
    rows::Indexed,
    scatter::{scatter, scatter_into_zeros, sparse_to_dense},
    scatter_gradient::{Scattered, scatter_gradients, sparse_to_dense_gradients},
    stitch::{stitch, stitch_gradients, stitch_shape},
};
