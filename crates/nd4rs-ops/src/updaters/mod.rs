//! The optimisers.

#[cfg(feature = "samples")]
pub(crate) mod samples;
