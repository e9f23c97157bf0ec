//! Softmax and the normalisations.

#[cfg(feature = "samples")]
pub(crate) mod samples;
