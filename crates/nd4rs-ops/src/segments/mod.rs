//! Reductions of the slices that share a number.
//!
//! `ids` has a number for each slice of `x` along its first axis, and slice `k` of the result is
//! reduced from those whose number is `k`. A gradient op also returns a copy of `ids`.

#[cfg(feature = "samples")]
pub(crate) mod samples;
mod sorted;
mod unsorted;

pub use sorted::*;
pub use unsorted::*;
