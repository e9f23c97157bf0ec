//! Comparisons, truth values, and choices by a condition. Any number but 0 is true.

mod assertions;
mod choose;
mod comparisons;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod selection;
mod truths;

pub use assertions::*;
pub use choose::*;
pub use comparisons::*;
pub use selection::*;
pub use truths::*;
