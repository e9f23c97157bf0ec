//! The same values in another shape, and shapes as values.

#![doc(hidden)]

mod as_values;
mod reshape;

pub use as_values::{ReducedShape, broadcast_lengths, broadcast_rank, write_lengths};
pub use reshape::{
    expanded_shape, flatten, flattened_shape, matrix_shape, permutation, permuted_shape, reshape,
    reshaped_like, reshaped_shape, squeezed_shape, sum_as, unflatten, unpermuted, unsummed,
};
