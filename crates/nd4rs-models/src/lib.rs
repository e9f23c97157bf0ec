//! Two published models that compute with nd4rs alone.

mod hub;
pub mod minilm;
pub mod picture;
pub mod resnet;
mod source;
mod weights;

pub use source::Source;
