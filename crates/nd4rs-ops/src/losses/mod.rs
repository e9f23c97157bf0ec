//! Losses.

#[cfg(feature = "samples")]
pub(crate) mod samples;
