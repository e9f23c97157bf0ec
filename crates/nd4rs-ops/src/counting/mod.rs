//! Histograms and other counts.

#[cfg(feature = "samples")]
pub(crate) mod samples;
