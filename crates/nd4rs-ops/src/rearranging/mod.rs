//! Ops that repeat, reverse, pad or shuffle the values of an array.

#[cfg(feature = "samples")]
pub(crate) mod samples;
