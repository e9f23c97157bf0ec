//! The losses with a term for each prediction `x` and its label `y`.

use std::f64::consts::TAU;

use nd4rs_array::{InOut, SpecRef};
use nd4rs_loops::math::{exp, log};
use nd4rs_loops::{Formula, Mask, Vector, formula, zip_many};

use super::terms::{Factored, Operands, Shapes, Slopes, Terms};
use super::{Loss, times};
use crate::Result;
use crate::domain::Domain;
use crate::legacy::{logistic_loss, logistic_loss_slope};

/// `|x − y|`. Its slopes are 0 where the two are equal.
pub fn absolute_difference() -> impl Loss {
    PerValue::new(
        formula!(|x, y| (x - y).abs()),
        formula!(|x, y| -> [V; 2] { [sign(x - y), sign(y - x)] }),
    )
    .of_differences()
}

/// `(x − y)²`.
pub fn squared_error() -> impl Loss {
    PerValue::new(
        formula!(|x, y| -> [V; 2] { [x - y, x - y] }),
        formula!(|x, y| -> [V; 2] { [(x - y) * 2.0, (y - x) * 2.0] }),
    )
    .of_differences()
}

/// `d²/2` where `d = |x − y|` is at most `delta`, and `delta·(d − delta/2)` beyond.
pub fn huber(delta: f64) -> impl Loss {
    PerValue::new(
        formula!([delta], |x, y| -> [V; 2] {
            let distance = (x - y).abs();
            let is_far = distance.gt(delta);
            // A `delta` of 0 cancels even an infinite distance.
            let slope_span = if delta == 0.0 { V::from(0.0) } else { distance - 0.5 * delta };
            [is_far.select(delta, distance), is_far.select(slope_span, distance * 0.5)]
        }),
        formula!([delta], |x, y| -> [V; 2] {
            let slope = (x - y).abs().gt(delta).select(sign(x - y) * delta, x - y);
            [slope, -slope]
        }),
    )
    .of_differences()
    .with("delta", delta, Domain::NOT_NEGATIVE)
}

/// `max(0, 1 − (2y − 1)·x)`, for labels of 0 and 1. Its slopes are 0 at the kink.
pub fn hinge() -> impl Loss {
    PerValue::new(
        formula!(|x, y| shortfall(x, y).max(0.0)),
        formula!(|x, y| -> [V; 2] {
            let is_short = shortfall(x, y).gt(0.0);
            [is_short.select(y.mul_add(-2.0, 1.0), 0.0), is_short.select(x * -2.0, 0.0)]
        }),
    )
}

/// `−y·ln(x + epsilon) − (1 − y)·ln(1 − x + epsilon)`, for probabilities `x`.
pub fn binary_log(epsilon: f64) -> impl Loss {
    PerValue::new(
        formula!([epsilon], |x, y| {
            let log_yes = refined_log(x + epsilon, x - 1.0 + epsilon);
            let log_no = refined_log(V::from(1.0) - x + epsilon, -x + epsilon);
            times(y - 1.0, log_no) - times(y, log_yes)
        }),
        formula!([epsilon], |x, y| -> [V; 2] {
            let one = V::from(1.0);
            let (yes, no) = (x + epsilon, one - x + epsilon);
            [times(one - y, one / no) - times(y, one / yes), log(no / yes)]
        }),
    )
    .with("epsilon", epsilon, Domain::NOT_NEGATIVE)
}

/// `eˣ − x·y`: the loss of a count `y` under a Poisson distribution of rate `eˣ`.
///
/// `full` adds `ln y!`, as 0 for a count of 0 and by Stirling's formula for any other.
pub fn log_poisson(full: bool) -> impl Loss {
    let full = f64::from(full);
    PerValue::new(
        formula!([full], |x, y| {
            // From here on `eˣ` is infinite, and must outgrow the product.
            let term = exp(x) - times(y, x.min(1000.0));
            if full == 0.0 {
                term
            } else {
                term + y.eq(0.0).select(0.0, (y + 0.5).mul_add(log(y), -y) + 0.5 * TAU.ln())
            }
        }),
        formula!([full], |x, y| -> [V; 2] {
            if full == 0.0 {
                [exp(x) - y, -x]
            } else {
                [exp(x) - y, y.eq(0.0).select(0.0, log(y) + V::from(0.5) / y) - x]
            }
        }),
    )
}

/// [`sigmoid_cross_entropy`](crate::sigmoid_cross_entropy) of logits `x`, against labels that
/// `smoothing` has moved towards ½: `y·(1 − smoothing) + smoothing/2`.
pub fn sigmoid_cross_entropy(smoothing: f64) -> impl Loss {
    let (kept, spread) = (1.0 - smoothing, smoothing / 2.0);
    PerValue::new(
        formula!([kept, spread], |x, y| logistic_loss(x, y.mul_add(kept, spread))),
        formula!([kept, spread], |x, y| -> [V; 2] {
            [logistic_loss_slope(x, y.mul_add(kept, spread)), times(V::from(-kept), x)]
        }),
    )
    .with("smoothing", smoothing, Domain::NOT_NEGATIVE)
}

/// −1 or 1, but 0 and NaN stay.
#[inline(always)]
fn sign<V: Vector>(x: V) -> V {
    x.abs().gt(0.0).select(V::from(1.0).copysign(x), x)
}

/// How far a logit falls short of a margin of 1 on its label's side.
#[inline(always)]
fn shortfall<V: Vector>(x: V, y: V) -> V {
    times(y.mul_add(-2.0, 1.0), x) + 1.0
}

/// `ln x`. Near 1, `x_minus_one` restores what rounding took from `x`.
#[inline(always)]
fn refined_log<V: Vector>(x: V, x_minus_one: V) -> V {
    log(x) + x_minus_one.abs().lt(0.5).select((x_minus_one - (x - 1.0)) / x, 0.0)
}

/// The formula of a term, and that of its slopes for the prediction and the label.
struct PerValue<T, S, const M: usize> {
    term: Factored<T, M>,
    slopes: S,
    is_of_differences: bool,
    setting: Option<(&'static str, f64, Domain)>,
}

impl<T: Formula<2, M>, S, const M: usize> PerValue<T, S, M> {
    fn new(term: T, slopes: S) -> Self {
        PerValue { term: Factored(term), slopes, is_of_differences: false, setting: None }
    }

    fn of_differences(self) -> Self {
        PerValue { is_of_differences: true, ..self }
    }

    fn with(self, name: &'static str, value: f64, domain: Domain) -> Self {
        PerValue { setting: Some((name, value, domain)), ..self }
    }
}

impl<T: Formula<2, M>, S: Formula<2, 2>, const M: usize> Loss for PerValue<T, S, M> {
    fn shapes(&self, predictions: SpecRef, weights: SpecRef) -> Result<Shapes> {
        if let Some((name, value, domain)) = &self.setting {
            domain.require(name, *value)?;
        }
        Ok(Shapes::new(predictions.shape().into(), weights))
    }

    fn is_of_differences(&self) -> bool {
        self.is_of_differences
    }

    fn evaluate(&self, operands: &Operands, slopes: Option<Slopes>) -> Result<Terms<'_>> {
        if let Some(Slopes { weights, scale, dpredictions, dlabels }) = slopes {
            let &Operands { launch, predictions, labels, .. } = operands;
            for (output, is_for_label) in [(Some(dpredictions), false), (dlabels, true)] {
                let Some(mut output) = output else { continue };
                let slope = ScaledSlope { slopes: self.slopes, is_for_label, scale };
                zip_many(launch, [InOut::new(predictions, &mut output)], [labels, weights], slope)?;
            }
        }
        Ok(Terms::Formula(&self.term))
    }
}

/// One of the slopes, times a scale and its weight.
#[derive(Clone, Copy)]
struct ScaledSlope<S> {
    slopes: S,
    is_for_label: bool,
    scale: f64,
}

impl<S: Formula<2, 2>> Formula<3> for ScaledSlope<S> {
    #[inline(always)]
    fn apply<V: Vector>(self, [x, y, weight]: [V; 3]) -> [V; 1] {
        let [dx, dy] = self.slopes.apply([x, y]);
        [times(weight * self.scale, if self.is_for_label { dy } else { dx })]
    }
}
