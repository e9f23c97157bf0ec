//! Operations on the bits of integers.

#[cfg(feature = "samples")]
pub(crate) mod samples;
