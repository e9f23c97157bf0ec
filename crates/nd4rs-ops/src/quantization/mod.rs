//! Ops that round values to a few bits.

#[cfg(feature = "samples")]
pub(crate) mod samples;
