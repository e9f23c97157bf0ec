//! Any activation of a cell, in passes of its own.

use nd4rs_array::{InOut, View};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::formula;

use super::record::Field;
use super::step::Step;
use crate::Result;
use crate::activations::*;

/// `scale·x + offset`, clamped from `low` to `high`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the formula says what they are")]
pub struct Line {
    pub scale: f64,
    pub offset: f64,
    pub low: f64,
    pub high: f64,
}

impl Line {
    /// One that is not clamped.
    pub const fn affine(scale: f64, offset: f64) -> Line {
        Line { scale, offset, low: f64::NEG_INFINITY, high: f64::INFINITY }
    }

    /// Clamps to `±bound`.
    pub(super) const fn clip(bound: f64) -> Line {
        Line { low: -bound, high: bound, ..Line::affine(1.0, 0.0) }
    }

    #[inline(never)]
    pub(super) fn forward(self, step: &Step, x: Field, z: Field) {
        let Line { scale, offset, low, high } = self;
        let line =
            formula!([scale, offset, low, high], |x| x.mul_add(scale, offset).max(low).min(high));
        step.zip([x], [z], line);
    }

    /// Multiplies `g` by the slope at `x`, which is 0 at a bound.
    #[inline(never)]
    pub(super) fn backward(self, step: &Step, x: Field, g: Field) {
        let Line { scale, offset, low, high } = self;
        let slope = formula!([scale, offset, low, high], |x, g| {
            let value = x.mul_add(scale, offset);
            (value.le(low) | value.ge(high)).select(0.0, g * scale)
        });
        step.zip([x, g], [g], slope);
    }
}

/// The function of a gate, or of a state. Each is the op of its name.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "their ops document them")]
pub enum Activation {
    Tanh,
    Sigmoid,
    Line(Line),
    LeakyRelu {
        alpha: f64,
    },
    ThresholdedRelu {
        theta: f64,
    },
    /// `alpha·tanh(beta·x)`.
    ScaledTanh {
        alpha: f64,
        beta: f64,
    },
    Elu {
        alpha: f64,
    },
    Softsign,
    Softplus,
}

impl Activation {
    /// Sets `z` to the function of `x`, which is first clamped to `±clip`.
    pub(super) fn forward(self, step: &Step, clip: Option<f64>, mut x: Field, z: Field) -> Result {
        if let Some(clip) = clip {
            Line::clip(clip).forward(step, x, z);
            x = z;
        }
        let by_helper = |x: Field| {
            step.get(z).assign_by_views(step.launch, [step.get(x)], &|[mut values]| {
                self.helper(step.launch, InOut::in_place(&mut values))
            })
        };
        match self {
            Activation::Line(line) => line.forward(step, x, z),
            // This is the whole of a plain cell's step.
            Activation::Tanh => step.zip([x], [z], formula!(|x| x.tanh())),
            Activation::ScaledTanh { alpha, beta } => {
                Line::affine(beta, 0.0).forward(step, x, z);
                by_helper(z)?;
                Line::affine(alpha, 0.0).forward(step, z, z);
            }
            _ => by_helper(x)?,
        }
        Ok(())
    }

    /// Replaces `x` by `g` times the slope there. It spoils `g`.
    pub(super) fn backward(self, step: &Step, clip: Option<f64>, x: Field, g: Field) -> Result {
        if let Some(clip) = clip {
            Line::clip(clip).backward(step, x, g);
        }
        match self {
            Activation::Line(line) => {
                line.backward(step, x, g);
                step.copy(g, x);
                return Ok(());
            }
            Activation::ScaledTanh { alpha, beta } => {
                Line::affine(beta, 0.0).forward(step, x, x);
                Line::affine(alpha * beta, 0.0).forward(step, g, g);
            }
            _ => {}
        }
        step.get(x).assign_by_views(step.launch, [step.get(g), step.get(x)], &|[mut g, x]| {
            self.helper_derivative(step.launch, &x.view(), InOut::in_place(&mut g))
        })
    }

    /// The part of the function that is not a line.
    fn helper(self, launch: &LaunchContext, x_z: InOut) -> Result {
        match self {
            Activation::Tanh | Activation::ScaledTanh { .. } => tanh(launch, x_z),
            Activation::Sigmoid => sigmoid(launch, x_z),
            Activation::LeakyRelu { alpha } => leaky_relu(launch, x_z, alpha),
            Activation::ThresholdedRelu { theta } => thresholded_relu(launch, x_z, theta),
            Activation::Elu { alpha } => elu(launch, x_z, alpha),
            Activation::Softsign => softsign(launch, x_z),
            Activation::Softplus => softplus(launch, x_z),
            Activation::Line(_) => unreachable!("a line needs no helper"),
        }
    }

    fn helper_derivative(self, launch: &LaunchContext, x: &View, g_dx: InOut) -> Result {
        match self {
            Activation::Tanh | Activation::ScaledTanh { .. } => tanh_derivative(launch, x, g_dx),
            Activation::Sigmoid => sigmoid_derivative(launch, x, g_dx),
            Activation::LeakyRelu { alpha } => leaky_relu_derivative(launch, x, g_dx, alpha),
            Activation::ThresholdedRelu { theta } => relu_derivative(launch, x, g_dx, theta),
            Activation::Elu { alpha } => elu_derivative(launch, x, g_dx, alpha),
            Activation::Softsign => softsign_derivative(launch, x, g_dx),
            Activation::Softplus => softplus_derivative(launch, x, g_dx),
            Activation::Line(_) => unreachable!("a line needs no helper"),
        }
    }
}
