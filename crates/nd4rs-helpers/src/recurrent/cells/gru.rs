//! The gated recurrent unit.

use std::ops::Range;

use nd4rs_array::{InOut, View, ViewMut};
use nd4rs_loops::formula;
use nd4rs_loops::math::{sigmoid, tanh};

use super::{sigmoid_slope, tanh_slope};
use crate::Result;
use crate::recurrent::activation::Activation;
use crate::recurrent::add;
use crate::recurrent::record::{DH, Field, H};
use crate::recurrent::step::Step;
use crate::recurrent::tape::Tape;

/// `h = u·h + (1 − u)·n`, from the reset gate `r`, the update gate `u` and the candidate `n`.
#[derive(Clone, Copy, Debug)]
pub struct Gru {
    /// The function of `r` and `u`.
    pub gate: Activation,
    /// The function of `n`.
    pub candidate: Activation,
    /// Bounds the inputs of both functions.
    pub clip: Option<f64>,
    /// Whether the input of `n` has `r·(h·w + bias)`, and not `(r·h)·w + bias`.
    pub resets_product: bool,
    /// Whether `r`, `u` and `n` have upstream gradients of their own.
    pub has_gate_gradients: bool,
}

pub(in crate::recurrent) const RESET: Field = Field::block(0);
pub(in crate::recurrent) const UPDATE: Field = Field::block(1);
pub(in crate::recurrent) const CANDIDATE: Field = Field::block(2);
pub(in crate::recurrent) const GATES: Field = Field::blocks(0..2);
/// The factor or the result of the candidate's product: `r·h`, or `h·w + bias`. The sweep back
/// replaces the latter by its gradient.
const INNER: Field = Field::block(3);
/// What a pass hands to the next.
const SPARE: Field = Field::block(4);
/// `r`, `u` and `n`, in the separate passes.
const ACTIVATED: [Field; 3] = [Field::block(5), Field::block(6), Field::block(7)];
/// The upstream gradients of `r`, `u` and `n`.
pub(in crate::recurrent) const UPSTREAM: [Field; 3] =
    [Field::block(8), Field::block(9), Field::block(10)];

/// The recurrent weights, each as some columns of a matrix. A slice would lose its packed form.
pub(in crate::recurrent) struct Weights<'a> {
    pub(in crate::recurrent) gates: (&'a View<'a>, Range<usize>),
    pub(in crate::recurrent) candidate: (&'a View<'a>, Range<usize>),
}

impl<'a> Weights<'a> {
    /// `wr` is `[units, 3·units]`.
    pub(super) fn side_by_side(wr: &'a View) -> Self {
        let units = wr.shape()[0];
        Weights { gates: (wr, 0..2 * units), candidate: (wr, 2 * units..3 * units) }
    }
}

impl Gru {
    /// Sigmoid gates and tanh, with the reset gate after the product.
    pub const USUAL: Gru = Gru {
        gate: Activation::Sigmoid,
        candidate: Activation::Tanh,
        clip: None,
        resets_product: true,
        has_gate_gradients: false,
    };

    pub(in crate::recurrent) fn blocks(&self) -> usize {
        match self.is_fused() {
            true => 4 + usize::from(!self.resets_product),
            false => 8 + 3 * usize::from(self.has_gate_gradients),
        }
    }

    fn is_fused(&self) -> bool {
        [self.gate, self.candidate] == [Gru::USUAL.gate, Gru::USUAL.candidate]
            && self.clip.is_none()
            && !self.has_gate_gradients
    }

    /// The result of the candidate's product, to which the recurrent bias is added.
    pub(in crate::recurrent) fn product(&self) -> Field {
        if self.resets_product { INNER } else { CANDIDATE }
    }

    pub(in crate::recurrent) fn forward(
        &self,
        tape: &mut Tape,
        weights: Weights,
        bias: Option<&View>,
    ) -> Result {
        match bias {
            _ if self.resets_product => tape.set(INNER, bias)?,
            Some(bias) => add(tape.launch, InOut::in_place(&mut tape.steps_mut(CANDIDATE)?), bias)?,
            None => {}
        }
        let gates = tape.weights(weights.gates.0, weights.gates.1)?;
        let candidate = tape.weights(weights.candidate.0, weights.candidate.1)?;
        tape.forward(&|step| {
            step.add_matmul(H.previous(), &gates, GATES);
            if self.resets_product {
                step.add_matmul(H.previous(), &candidate, INNER);
                self.reset(step, INNER, CANDIDATE)?;
            } else {
                step.clear(INNER);
                self.reset(step, H.previous(), INNER)?;
                step.add_matmul(INNER, &candidate, CANDIDATE);
            }
            self.update(step)
        })
    }

    pub(in crate::recurrent) fn backward(&self, tape: &mut Tape, weights: Weights) -> Result {
        let Weights { gates, candidate } = weights;
        let gates = gates.0.slice(1, gates.1)?.transpose();
        let candidate = candidate.0.slice(1, candidate.1)?.transpose();
        let units = 0..tape.record.units;
        let (gates, candidate) =
            (tape.weights(&gates, units.clone())?, tape.weights(&candidate, units)?);
        tape.backward(&|step| {
            self.update_back(step)?;
            if self.resets_product {
                self.reset_back(step, INNER, CANDIDATE, INNER)?;
                step.add_matmul(INNER, &candidate, DH.previous());
            } else {
                step.clear(SPARE);
                step.add_matmul(CANDIDATE, &candidate, SPARE);
                self.reset_back(step, H.previous(), SPARE, SPARE)?;
                step.add(1.0, SPARE, DH.previous());
            }
            step.add_matmul(GATES, &gates, DH.previous());
            Ok(())
        })
    }

    /// The gradients of the recurrent weights, after the sweep back.
    pub(in crate::recurrent) fn weight_gradients(
        &self,
        tape: &Tape,
        gates: &mut ViewMut,
        candidate: &mut ViewMut,
    ) -> Result {
        let factor = if self.resets_product { H.previous() } else { INNER };
        tape.weight_gradient(&tape.rows(H.previous())?, GATES, gates)?;
        tape.weight_gradient(&tape.rows(factor)?, self.product(), candidate)
    }

    /// `sum += r·x`.
    fn reset(&self, step: &Step, x: Field, sum: Field) -> Result {
        if self.is_fused() {
            step.zip([RESET, x, sum], [sum], formula!(|r, x, sum| sigmoid(r).mul_add(x, sum)));
            return Ok(());
        }
        let [r, ..] = ACTIVATED;
        self.gate.forward(step, self.clip, RESET, r)?;
        step.add_product(r, x, sum);
        Ok(())
    }

    /// From the gradient `g` of `r·x`, those of the gate and of `x`.
    fn reset_back(&self, step: &Step, x: Field, g: Field, dx: Field) -> Result {
        if self.is_fused() {
            let slopes = formula!(|r, x, g| -> [V; 2] {
                let r = sigmoid(r);
                [g * x * sigmoid_slope(r), g * r]
            });
            step.zip([RESET, x, g], [RESET, dx], slopes);
            return Ok(());
        }
        // The update gate is done with, so its block is free.
        let [r, dr, _] = ACTIVATED;
        step.multiply(g, x, dr);
        step.multiply(g, r, dx);
        self.activation_back(step, 0, dr)
    }

    /// Blends the candidate into `h`.
    fn update(&self, step: &Step) -> Result {
        if self.is_fused() {
            let blend = formula!(|u, n, h| {
                let (u, n) = (sigmoid(u), tanh(n));
                u.mul_add(h, u.mul_add(-n, n))
            });
            step.zip([UPDATE, CANDIDATE, H.previous()], [H], blend);
            return Ok(());
        }
        let [_, u, n] = ACTIVATED;
        self.gate.forward(step, self.clip, UPDATE, u)?;
        self.candidate.forward(step, self.clip, CANDIDATE, n)?;
        step.copy(H.previous(), SPARE);
        step.add(-1.0, n, SPARE);
        step.copy(n, H);
        step.add_product(u, SPARE, H);
        Ok(())
    }

    fn update_back(&self, step: &Step) -> Result {
        if self.is_fused() {
            let slopes = formula!(|u, n, h, dh, old_dh| -> [V; 3] {
                let (u, n) = (sigmoid(u), tanh(n));
                [
                    dh * (h - n) * sigmoid_slope(u),
                    dh.mul_add(-u, dh) * tanh_slope(n),
                    dh.mul_add(u, old_dh),
                ]
            });
            let inputs = [UPDATE, CANDIDATE, H.previous(), DH, DH.previous()];
            step.zip(inputs, [UPDATE, CANDIDATE, DH.previous()], slopes);
            return Ok(());
        }
        // The forward pass has left `h − n` in the spare block.
        let [_, kept, dn] = ACTIVATED;
        step.multiply(DH, SPARE, SPARE);
        self.activation_back(step, 1, SPARE)?;
        step.multiply(DH, kept, kept);
        step.add(1.0, kept, DH.previous());
        step.copy(DH, dn);
        step.add(-1.0, kept, dn);
        self.activation_back(step, 2, dn)
    }

    /// Takes `g` back through the function of `r`, `u` or `n`, by its number.
    fn activation_back(&self, step: &Step, gate: usize, g: Field) -> Result {
        if self.has_gate_gradients {
            step.add(1.0, UPSTREAM[gate], g);
        }
        [self.gate, self.gate, self.candidate][gate].backward(
            step,
            self.clip,
            Field::block(gate),
            g,
        )
    }
}
