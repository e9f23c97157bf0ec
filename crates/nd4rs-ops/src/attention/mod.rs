//! Attention.

#[cfg(feature = "samples")]
pub(crate) mod samples;
