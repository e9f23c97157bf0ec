//! Ops that pick and place values by index. An index out of range is an error that names it.
//!
//! Updates apply in the order of their indices, on any number of threads. So libnd4j's arguments
//! `lock` and `check_indices` are accepted, and change nothing. With `negative_indices`, an index
//! below 0 counts from the end of its axis.

mod blocks;
mod elements;
mod gather;
mod partition;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod scatter;
mod scatter_nd;

pub use blocks::*;
pub use elements::*;
pub use gather::*;
pub use partition::*;
pub use scatter::*;
pub use scatter_nd::*;
