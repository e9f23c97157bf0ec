//! Reductions of the slices that share a number.

#[cfg(feature = "samples")]
pub(crate) mod samples;
