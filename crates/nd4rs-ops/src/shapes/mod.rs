//! Ops that give the same values another shape, or tell of a shape.

#[cfg(feature = "samples")]
pub(crate) mod samples;
