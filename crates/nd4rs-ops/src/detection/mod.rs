//! Non-maximum suppression.

#[cfg(feature = "samples")]
pub(crate) mod samples;
