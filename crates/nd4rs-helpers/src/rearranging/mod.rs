//! The values of an array repeated, padded or in another order.

#![doc(hidden)]

mod blocks;
mod padding;
mod reorder;
mod repetition;

pub use blocks::{BatchBlocks, DepthBlocks, block_lengths, square_blocks};
pub use padding::{Border, Padding};
pub use reorder::{Roll, Sequences, reverse, reversed_axes};
pub use repetition::{Repetition, Tiling};
