//! Ops that bound values or norms.

#[cfg(feature = "samples")]
pub(crate) mod samples;
