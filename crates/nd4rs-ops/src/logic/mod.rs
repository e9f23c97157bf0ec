//! Comparisons, truth values, and choices by a condition.

#[cfg(feature = "samples")]
pub(crate) mod samples;
