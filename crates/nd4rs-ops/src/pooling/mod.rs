//! Pooling, and the other ops that resample images.

#[cfg(feature = "samples")]
pub(crate) mod samples;
