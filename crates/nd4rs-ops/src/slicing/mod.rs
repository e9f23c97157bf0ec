//! Ops that cut arrays into parts, or join them.

#[cfg(feature = "samples")]
pub(crate) mod samples;
