//! The arguments that the layers share.

use nd4rs_array::ArrayError;
use nd4rs_declarable::choice;
use nd4rs_helpers::domain::Domain;
use nd4rs_helpers::recurrent::{Activation, Cell, Direction, Format, Gru, Layer, Line, Lstm};

use super::Result;

choice! {
    /// The axes of a recurrent layer's input and output.
    pub enum SequenceLayout {
        /// `[time, batch, features]`.
        TimeMajor = 0,
        /// `[batch, time, features]`.
        BatchMajor = 1,
        /// `[batch, features, time]`.
        TimeLast = 2,
        /// As `TimeMajor`. It is libnd4j's number for that beside stacked directions.
        TimeMajorStacked = 3,
    }
}

choice! {
    /// The axes of the input and outputs of `lstmBlock`, which numbers them in its own way.
    pub enum BlockLayout {
        /// `[time, batch, features]`.
        TimeMajor = 0,
        /// `[batch, features, time]`.
        TimeLast = 1,
        /// `[batch, time, features]`.
        BatchMajor = 2,
    }
}

choice! {
    /// The order of a recurrent layer's steps. Where it runs both ways, the weights, the biases and
    /// the states have a first axis of 2, for forward and reverse.
    pub enum SequenceDirection {
        /// From the first step to the last.
        Forward = 0,
        /// From the last step to the first. An example of length `n` is the last `n` steps.
        ReversePaddedFirst = 1,
        /// Both ways, with the outputs added.
        Sum = 2,
        /// Both ways, with the outputs side by side as features.
        Concat = 3,
        /// Both ways, with the outputs as `[time, 2, batch, units]` in any layout.
        Stack = 4,
        /// From the last step of each example to its first.
        Reverse = 5,
    }
}

choice! {
    /// The function of a recurrent cell's gates or states.
    pub enum RecurrentActivation {
        /// `tanh x`.
        Tanh = 0,
        /// `max(x, 0)`.
        Relu = 1,
        /// `1 / (1 + e⁻ˣ)`.
        Sigmoid = 2,
        /// `alpha·x + beta`.
        Affine = 3,
        /// `alpha·x` where `x < 0`, else `x`.
        LeakyRelu = 4,
        /// 0 where `x ≤ alpha`, else `x`.
        ThresholdedRelu = 5,
        /// `alpha·tanh(beta·x)`.
        ScaledTanh = 6,
        /// `0.2x + 0.5`, clamped to `[0, 1]`.
        HardSigmoid = 7,
        /// `alpha·(eˣ − 1)` where `x < 0`, else `x`.
        Elu = 8,
        /// `x / (1 + |x|)`.
        Softsign = 9,
        /// `ln(1 + eˣ)`.
        Softplus = 10,
        /// `alpha·x + beta`, clamped to `[0, 1]`. It is ONNX's `HardSigmoid`.
        ClampedAffine = 11,
    }
}

impl BlockLayout {
    pub(super) fn format(self) -> Format {
        match self {
            BlockLayout::TimeMajor => Format::TimeMajor,
            BlockLayout::TimeLast => Format::TimeLast,
            BlockLayout::BatchMajor => Format::BatchMajor,
        }
    }
}

pub(super) fn layer(cell: Cell, layout: SequenceLayout, direction: SequenceDirection) -> Layer {
    let format = match layout {
        SequenceLayout::TimeMajor | SequenceLayout::TimeMajorStacked => Format::TimeMajor,
        SequenceLayout::BatchMajor => Format::BatchMajor,
        SequenceLayout::TimeLast => Format::TimeLast,
    };
    let direction = match direction {
        SequenceDirection::Forward => Direction::Forward,
        SequenceDirection::ReversePaddedFirst => Direction::ReversePaddedFirst,
        SequenceDirection::Sum => Direction::Sum,
        SequenceDirection::Concat => Direction::Concat,
        SequenceDirection::Stack => Direction::Stack,
        SequenceDirection::Reverse => Direction::Reverse,
    };
    Layer { direction, ..Layer::new(cell, format) }
}

/// A cell's activations, and the values of their `alpha` and `beta` arguments.
pub(super) struct Activations<const N: usize>(
    pub(super) [RecurrentActivation; N],
    pub(super) [[Option<f64>; 2]; N],
);

impl Activations<1> {
    pub(super) fn elman(self, gate_clip: f64) -> Result<Cell> {
        let [activation] = self.resolve()?;
        Ok(Cell::Elman { activation, clip: bound("gate_clip", gate_clip)? })
    }
}

impl Activations<2> {
    pub(super) fn gru(self, gate_clip: f64, resets_product: bool) -> Result<Cell> {
        let ([gate, candidate], clip) = (self.resolve()?, bound("gate_clip", gate_clip)?);
        Ok(Cell::Gru(Gru { gate, candidate, clip, resets_product, ..Gru::USUAL }))
    }
}

impl Activations<3> {
    pub(super) fn lstm(self, cell_clip: f64, gate_clip: f64, is_coupled: bool) -> Result<Cell> {
        let [gate, candidate, output] = self.resolve()?;
        let (cell_clip, gate_clip) =
            (bound("cell_clip", cell_clip)?, bound("gate_clip", gate_clip)?);
        Ok(Cell::Lstm(Lstm {
            gate,
            candidate,
            output,
            cell_clip,
            gate_clip,
            is_coupled,
            ..Lstm::USUAL
        }))
    }
}

impl<const N: usize> Activations<N> {
    /// By position, libnd4j has only the values that are needed. So each takes the next that is given.
    fn resolve(self) -> Result<[Activation; N]> {
        let mut values = self.1.as_flattened().iter().flatten().copied();
        let (given, mut needed) = (values.clone().count(), 0);
        let activations = self.0.map(|choice| {
            choice.with(&mut || {
                needed += 1;
                values.next().unwrap_or_default()
            })
        });
        if given != needed {
            let fault = format!(
                "the number of alphas and betas must be {needed} for these activations, but is {given}"
            );
            return Err(ArrayError::Value(fault));
        }
        Ok(activations)
    }
}

impl RecurrentActivation {
    /// The function, with its `alpha` and then its `beta` from `next`.
    fn with(self, next: &mut dyn FnMut() -> f64) -> Activation {
        let clamped = |line, high| Activation::Line(Line { low: 0.0, high, ..line });
        match self {
            Self::Tanh => Activation::Tanh,
            Self::Relu => clamped(Line::affine(1.0, 0.0), f64::INFINITY),
            Self::Sigmoid => Activation::Sigmoid,
            Self::Affine => Activation::Line(Line::affine(next(), next())),
            Self::LeakyRelu => Activation::LeakyRelu { alpha: next() },
            Self::ThresholdedRelu => Activation::ThresholdedRelu { theta: next() },
            Self::ScaledTanh => Activation::ScaledTanh { alpha: next(), beta: next() },
            Self::HardSigmoid => clamped(Line::affine(0.2, 0.5), 1.0),
            Self::Elu => Activation::Elu { alpha: next() },
            Self::Softsign => Activation::Softsign,
            Self::Softplus => Activation::Softplus,
            Self::ClampedAffine => clamped(Line::affine(next(), next()), 1.0),
        }
    }
}

/// A bound, where 0 stands for none.
fn bound(name: &str, value: f64) -> Result<Option<f64>> {
    Domain::NOT_NEGATIVE.require(name, value).map(|()| positive(value))
}

/// A bound, where any value from 0 down stands for none.
pub(super) fn positive(value: f64) -> Option<f64> {
    (value > 0.0).then_some(value)
}
