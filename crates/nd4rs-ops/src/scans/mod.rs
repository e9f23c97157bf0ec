//! Running sums and products.

#[cfg(feature = "samples")]
pub(crate) mod samples;
