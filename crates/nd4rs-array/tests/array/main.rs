//! nd4rs-array as its users see it, with ndarray as the reference.

mod conversions;
mod display;
mod item_and_reshape;
mod memory;
mod refusals;
#[cfg(feature = "serde")]
mod serde_forms;
mod support;
mod views;
