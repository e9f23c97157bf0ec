//! Conversions from one element type to another.

#[cfg(feature = "samples")]
pub(crate) mod samples;
