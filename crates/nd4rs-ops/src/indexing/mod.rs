//! Ops that pick values by index. An index out of range is an error that names it.

mod gather;
#[cfg(feature = "samples")]
pub(crate) mod samples;

pub use gather::*;
