//! The real binary, as a shell or another program uses it.

mod batch;
mod bench;
mod calls;
#[cfg(feature = "cuda")]
mod device;
mod failures;
mod files;
mod inspection;
mod model;
mod reading;
mod support;
mod unfinished;
