//! Elementary and special functions, value by value.

#[cfg(feature = "samples")]
pub(crate) mod samples;
