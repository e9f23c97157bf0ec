//! Random arrays from a seed.

#[cfg(feature = "samples")]
pub(crate) mod samples;
