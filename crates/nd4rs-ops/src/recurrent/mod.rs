//! Recurrent layers and their cells.
//!
//! `lstmLayer`, `gru_layer` and `rnn_layer` have every option, and are the layers of
//! PyTorch and ONNX. The others are libnd4j's older forms, each with an order of gates of its own.
//!
//! `wx` weighs the input and `wr` the previous output. Both have a block of columns for each gate.

mod args;
mod bidirectional_rnn;
mod flagged;
mod gru;
mod lstm;
mod lstm_block;
mod lstm_cell;
mod lstm_layer;
mod rnn;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod sru;

pub use args::{BlockLayout, RecurrentActivation, SequenceDirection, SequenceLayout};
pub use bidirectional_rnn::*;
pub use gru::*;
pub use lstm::*;
pub use lstm_block::*;
pub use lstm_cell::*;
pub use lstm_layer::*;
pub use rnn::*;
pub use sru::*;

type Result<T> = std::result::Result<T, nd4rs_array::ArrayError>;
