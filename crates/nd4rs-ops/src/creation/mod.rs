//! Ops that make arrays.

#[cfg(feature = "samples")]
pub(crate) mod samples;
