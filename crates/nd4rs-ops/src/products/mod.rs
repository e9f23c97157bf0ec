//! Products of matrices and tensors.

#[cfg(feature = "samples")]
pub(crate) mod samples;
