//! Convolutions in one, two and three dimensions.

#[cfg(feature = "samples")]
pub(crate) mod samples;
