//! Ops that pick values by index.

#[cfg(feature = "samples")]
pub(crate) mod samples;
