//! Ops that rank values, or find the distinct ones.

#[cfg(feature = "samples")]
pub(crate) mod samples;
