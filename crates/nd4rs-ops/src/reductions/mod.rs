//! Reductions along axes.

#[cfg(feature = "samples")]
pub(crate) mod samples;
