//! The weighting and reduction that the losses share.

use nd4rs_array::{DType, InOut, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, fill, fold, formula, formula_type, reduce};

use super::inputs::{LossGradients, WeightedInputs};
use super::terms::{Operands, Shapes, Share, Slopes, Terms};
use super::{Loss, require_output, require_upstream};
use crate::Result;
use crate::bilinear::multiply;
use crate::by_value::Difference;
use crate::reshaped::Reshaped;
use crate::totals::total;

/// What becomes of the weighted terms of a loss. A quotient whose divisor is 0 is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// They are the result.
    Unreduced,
    /// Their sum.
    Sum,
    /// Their sum over that of their weights.
    WeightedMean,
    /// Their sum over the number of them whose weight is not 0.
    SumByNonzeroWeights,
}

/// A [`Loss`] whose terms are weighted and reduced.
///
/// ```
/// use nd4rs_helpers::losses::{Mode, Weighted, WeightedInputs, squared_error};
/// use nd4rs_helpers::{LaunchContext, View, ViewMut};
///
/// let predictions = View::from_slice(&[1.0_f32, 5.0], [2])?;
/// let weights = View::from_slice(&[3.0_f32, 1.0], [2])?;
/// let labels = View::from_slice(&[0.0_f32, 2.0], [2])?;
/// let mut loss = [0.0_f32];
/// Weighted::new(&squared_error(), Mode::WeightedMean).apply(
///     LaunchContext::global(),
///     WeightedInputs { predictions: &predictions, weights: &weights, labels: &labels },
///     &mut ViewMut::from_slice(&mut loss, [])?,
/// )?;
/// assert_eq!(loss, [3.0]);
/// # Ok::<(), nd4rs_helpers::ArrayError>(())
/// ```
#[derive(Clone, Copy)]
pub struct Weighted<'a> {
    loss: &'a dyn Loss,
    mode: Mode,
}

impl<'a> Weighted<'a> {
    /// Reduces `loss` by `mode`.
    pub fn new(loss: &'a dyn Loss, mode: Mode) -> Self {
        Weighted { loss, mode }
    }

    /// Checks the inputs, and gives the shape of the result.
    pub fn result_shape(self, inputs: WeightedInputs<SpecRef>) -> Result<Shape> {
        Ok(self.reduced_shape(&self.shapes(inputs)?).into())
    }

    /// Writes the loss to `z`.
    pub fn apply(
        self,
        launch: &LaunchContext,
        inputs: WeightedInputs<&View>,
        z: &mut ViewMut,
    ) -> Result {
        let shapes = self.shapes(inputs.specs())?;
        require_output("z", z.spec(), self.reduced_shape(&shapes))?;
        let pair = self.pair(launch, inputs)?;
        let pair = pair.operands()?;
        let operands = operands(launch, &pair, inputs.weights, &shapes, z.dtype());
        let weights = inputs.weights.reshape(&shapes.weights)?;
        let terms = self.loss.evaluate(&operands, None)?;
        if self.mode == Mode::Unreduced {
            return terms.sum(
                &operands,
                &weights,
                Share::WHOLE,
                &mut z.view_mut().reshape(&shapes.terms)?,
            );
        }
        fill(launch, z, quotient(&terms, &operands, &weights, self.divisor(&operands, &weights)?)?)
    }

    /// Writes the gradient for each input. An unreduced loss has those of its sum.
    pub fn gradients(
        self,
        launch: &LaunchContext,
        inputs: WeightedInputs<&View>,
        gradients: WeightedInputs<&mut ViewMut>,
    ) -> Result {
        let gradients = LossGradients {
            dpredictions: gradients.predictions,
            dweights: Some(gradients.weights),
            dlabels: Some(gradients.labels),
        };
        self.backpropagate(launch, inputs, None, gradients)
    }

    /// Those of the [`gradients`](Self::gradients) that are wanted, given any upstream gradient `g`.
    #[doc(hidden)]
    pub fn backpropagate(
        self,
        launch: &LaunchContext,
        inputs: WeightedInputs<&View>,
        g: Option<&View>,
        LossGradients { dpredictions, dweights, dlabels }: LossGradients<&mut ViewMut>,
    ) -> Result {
        let shapes = self.shapes(inputs.specs())?;
        require_upstream(g.map(View::spec), self.reduced_shape(&shapes))?;
        require_output("dpredictions", dpredictions.spec(), inputs.predictions.shape())?;
        for (name, output, input) in
            [("dweights", &dweights, inputs.weights), ("dlabels", &dlabels, inputs.labels)]
        {
            output
                .as_ref()
                .map_or(Ok(()), |output| require_output(name, output.spec(), input.shape()))?;
        }
        let pair = self.pair(launch, inputs)?;
        let pair = pair.operands()?;
        let operands = operands(launch, &pair, inputs.weights, &shapes, dpredictions.dtype());
        let weights = &inputs.weights.reshape(&shapes.weights)?;
        let divisor = self.divisor(&operands, weights)?;

        // One upstream value joins the scale. One for each term joins the weights.
        let (scale, g) = match g {
            Some(g) if self.mode == Mode::Unreduced => (1.0, Some(g.reshape(&shapes.terms)?)),
            Some(g) => (g.item::<f64>()? / divisor, None),
            None => (divisor.recip(), None),
        };
        let factors = match &g {
            Some(g) => {
                let mut factors = launch.scratch(operands.work_type, &shapes.terms)?;
                multiply(launch, 1.0, InOut::new(g, &mut factors.view_mut()), weights)?;
                Reshaped::Copy(factors)
            }
            None => Reshaped::View(weights.view()),
        };
        let (dpredictions, dlabels) = (dpredictions.view_mut(), dlabels.map(ViewMut::view_mut));
        let slopes = Slopes { weights: &factors.view(), scale, dpredictions, dlabels };
        let terms = self.loss.evaluate(&operands, Some(slopes))?;

        let Some(dweights) = dweights else { return Ok(()) };
        let dweights = &mut dweights.view_mut().reshape(&shapes.weights)?;
        // A weight pulls a mean towards its terms, by as much as they lie off it.
        let baseline = match self.mode {
            Mode::WeightedMean if weights.len() == 1 => return fill(launch, dweights, 0),
            Mode::WeightedMean => quotient(&terms, &operands, weights, divisor)?,
            _ => 0.0,
        };
        let g = g.map_or(View::from_slice(&[1_f32], []), Ok)?;
        terms.sum(&operands, &g, Share { scale, baseline }, dweights)
    }

    fn shapes(self, inputs: WeightedInputs<SpecRef>) -> Result<Shapes> {
        let WeightedInputs { predictions, weights, labels } = inputs;
        labels.require_shape("labels", predictions.shape())?;
        let mut shapes = self.loss.shapes(predictions, weights)?;
        if weights.len() == 1 {
            shapes.weights = Shape::from([]);
        }
        require_shape!(
            Shape::broadcast(&shapes.weights, &shapes.terms).is_ok_and(|all| all == shapes.terms),
            "weights must be one value or broadcast to the losses' shape {}, but is {weights}",
            shapes.unreduced
        );
        Ok(shapes)
    }

    /// What stands for the predictions and the labels.
    fn pair<'v>(
        self,
        launch: &LaunchContext,
        WeightedInputs { predictions, labels, .. }: WeightedInputs<&'v View>,
    ) -> Result<Difference<'v>> {
        match self.loss.is_of_differences() {
            true => Difference::new(launch, predictions, labels),
            false => Ok(Difference::Operands([predictions.view(), labels.view()])),
        }
    }

    fn reduced_shape(self, shapes: &Shapes) -> &[usize] {
        if self.mode == Mode::Unreduced { &shapes.unreduced } else { &[] }
    }

    /// What the sum is divided by. An infinity stands for 0, and so makes every quotient 0.
    fn divisor(self, operands: &Operands, weights: &View) -> Result<f64> {
        let (launch, is_nonzero) = (operands.launch, formula!(|w| w.eq(0.0).select(0.0, 1.0)));
        let once_each = match self.mode {
            Mode::Unreduced | Mode::Sum => return Ok(1.0),
            Mode::WeightedMean => {
                let sum = |dtype| total(dtype, &|z| fold(launch, Fold::Sum, weights, z));
                Some(sum(operands.work_type)?)
                    .filter(|sum| sum.is_finite())
                    .map_or_else(|| sum(DType::F64), Ok)?
            }
            Mode::SumByNonzeroWeights => {
                total(operands.work_type, &|z| reduce(launch, Fold::Sum, [weights], z, is_nonzero))?
            }
        };
        let repeats = operands.terms_shape.iter().product::<usize>() / weights.len().max(1);
        Ok(if once_each == 0.0 || repeats == 0 {
            f64::INFINITY
        } else {
            once_each * repeats as f64
        })
    }
}

impl std::fmt::Debug for Weighted<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Weighted").field("mode", &self.mode).finish_non_exhaustive()
    }
}

fn operands<'a>(
    launch: &'a LaunchContext,
    [predictions, labels]: &'a [View; 2],
    weights: &View,
    shapes: &'a Shapes,
    output: DType,
) -> Operands<'a> {
    let work_type = formula_type([predictions.dtype(), weights.dtype(), labels.dtype(), output]);
    Operands { launch, predictions, labels, terms_shape: &shapes.terms, work_type }
}

/// The sum of the weighted terms over `divisor`. A sum that has left the range of its type is taken
/// again in `f64`, with each term divided first.
fn quotient(terms: &Terms, operands: &Operands, weights: &View, divisor: f64) -> Result<f64> {
    let sum = |dtype, scale| {
        total(dtype, &|z| terms.sum(operands, weights, Share { scale, baseline: 0.0 }, z))
    };
    let first = sum(operands.work_type, 1.0)?;
    let is_in_range = if operands.work_type == DType::F64 {
        first.is_normal()
    } else {
        (first as f32).is_normal()
    };
    if is_in_range || divisor.is_infinite() {
        Ok(first / divisor)
    } else {
        sum(DType::F64, divisor.recip())
    }
}
