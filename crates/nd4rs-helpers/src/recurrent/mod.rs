//! Recurrent layers, forward and backward, on one engine.
//!
//! One direction of a layer works on a `Tape`, which has a record for each step of each example.
//! One product fills the gates of all records with `x·wx + b`. A sweep then visits the steps in turn,
//! where a [`Cell`] adds its recurrent product and computes the new state. The sweep back replaces the
//! gates by their gradients, from which one product each gives those of `x` and of the weights.
//!
//! Results reach the caller's arrays last, by copies, which give them any layout and type.

mod activation;
mod block;
mod call;
mod cells;
mod gradients;
mod gru_cell;
mod layer;
mod operands;
mod record;
mod rnn;
mod schedule;
mod sru;
mod step;
mod tape;

pub use activation::{Activation, Line};
pub use block::{BlockOperands, BlockOutputs, LstmBlock};
pub use cells::{Cell, GateOrder, Gru, Lstm};
pub use gru_cell::{GruCellOperands, GruCellOutputs};
pub use layer::{Direction, Format, Layer, Sizes};
use nd4rs_array::{InOut, View};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{formula, zip_many};
pub use operands::{Gradients, Operands, States};
pub use rnn::{Rnn, RnnBackward, RnnSide};
pub use sru::{Sru, SruGradients, SruOperands, SruUpstream};

use crate::Result;

/// `z = x + y`.
#[inline(never)]
fn add(launch: &LaunchContext, x_z: InOut, y: &View) -> Result {
    zip_many(launch, [x_z], [y], formula!(|x, y| x + y))
}
