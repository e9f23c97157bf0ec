//! Random arrays and dropout, from a seed.
//!
//! Each value is a function of the seed and of its index alone, so it is the same for any number of
//! threads. They are not fit for secrets.

mod choices;
mod distributions;
mod dropout;
#[cfg(feature = "samples")]
pub(crate) mod samples;

pub use choices::*;
pub use distributions::*;
pub use dropout::*;
