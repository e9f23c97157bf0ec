//! What each kind of cell does in a step.
//!
//! The gates of a record keep their values from before the activations, and the sweep back replaces
//! those by their gradients. The usual activations are fused into a formula, which the sweep back
//! computes again. Any others take a pass for each operation, and keep their results in more blocks.

pub(super) mod gru;
pub(super) mod lstm;
pub(super) mod sru;

pub use gru::Gru;
pub use lstm::{GateOrder, Lstm};
use nd4rs_array::{View, ViewMut};
use nd4rs_loops::Vector;

use super::activation::Activation;
use super::operands::Operands;
use super::record::{DH, Field, H};
use super::tape::Tape;
use crate::Result;

/// A kind of cell, with its settings.
#[derive(Clone, Copy, Debug)]
pub enum Cell {
    /// `h = activation(x·wx + h·wr + b)`.
    Elman {
        /// Its one function.
        activation: Activation,
        /// Bounds the input of that function.
        clip: Option<f64>,
    },
    /// A gated recurrent unit.
    Gru(Gru),
    /// A long short-term memory.
    Lstm(Lstm),
}

impl Cell {
    /// The blocks of columns in the weights.
    pub(super) fn gate_count(&self) -> usize {
        match self {
            Cell::Elman { .. } => 1,
            Cell::Gru(_) => 3,
            Cell::Lstm(_) => 4,
        }
    }

    pub(super) fn gates(&self) -> Field {
        Field::blocks(0..self.gate_count())
    }

    /// The blocks of a record.
    pub(super) fn blocks<T>(&self, operands: &Operands<T>) -> usize {
        match self {
            Cell::Elman { .. } => 1,
            Cell::Gru(gru) => gru.blocks(),
            Cell::Lstm(lstm) => lstm.blocks(operands),
        }
    }

    /// Computes the states of a tape whose gates hold `x·wx + b`.
    pub(super) fn forward(&self, tape: &mut Tape, operands: &Operands<View>) -> Result {
        match *self {
            Cell::Elman { activation, clip } => {
                let (gate, wr) = (self.gates(), tape.weights(&operands.wr, 0..tape.record.units)?);
                tape.forward(&|step| {
                    step.add_matmul(H.previous(), &wr, gate);
                    activation.forward(step, clip, gate, H)
                })
            }
            Cell::Gru(gru) => {
                let weights = gru::Weights::side_by_side(&operands.wr);
                gru.forward(tape, weights, operands.recurrent_bias.as_ref())
            }
            Cell::Lstm(lstm) => lstm.forward(tape, operands),
        }
    }

    /// Takes the states' gradients back through a tape, and writes that of `wr`.
    pub(super) fn backward(
        &self,
        tape: &mut Tape,
        operands: &Operands<View>,
        dwr: Option<&mut ViewMut>,
    ) -> Result {
        let (transposed, units) = (operands.wr.transpose(), tape.record.units);
        match *self {
            Cell::Elman { activation, clip } => {
                let (gate, wr) = (self.gates(), tape.weights(&transposed, 0..units)?);
                tape.backward(&|step| {
                    activation.backward(step, clip, gate, DH)?;
                    step.add_matmul(gate, &wr, DH.previous());
                    Ok(())
                })?;
            }
            Cell::Gru(gru) => {
                gru.backward(tape, gru::Weights::side_by_side(&operands.wr))?;
                let Some(dwr) = dwr else { return Ok(()) };
                let (mut gates, mut candidate) = dwr.view_mut().split_at(1, 2 * units)?;
                return gru.weight_gradients(tape, &mut gates, &mut candidate);
            }
            Cell::Lstm(lstm) => lstm.backward(tape, operands)?,
        }
        dwr.map_or(Ok(()), |dwr| tape.weight_gradient(&tape.rows(H.previous())?, self.gates(), dwr))
    }
}

/// The slope of the sigmoid where its value is `y`.
#[inline(always)]
fn sigmoid_slope<V: Vector>(y: V) -> V {
    y.mul_add(-y, y)
}

/// The slope of tanh where its value is `y`.
#[inline(always)]
fn tanh_slope<V: Vector>(y: V) -> V {
    y.mul_add(-y, 1.0)
}
