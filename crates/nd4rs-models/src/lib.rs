//! Published models that compute with nd4rs alone.

pub mod chat;
mod detokenizer;
mod hub;
pub mod llama;
pub mod minilm;
pub mod picture;
pub mod resnet;
pub mod sampling;
mod source;
mod weights;

pub use detokenizer::Detokenizer;
pub use source::Source;
