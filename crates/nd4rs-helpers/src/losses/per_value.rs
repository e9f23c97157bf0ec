//! The losses with a term for each prediction `x` and its label `y`.

use std::f64::consts::TAU;

use nd4rs_array::InOut;
use nd4rs_loops::math::{exp, log};
use nd4rs_loops::{Formula, Mask, Vector, formula, zip_many};

use super::terms::{Operands, Slopes, Terms};
use super::{Loss, times};
use crate::Result;
use crate::legacy::{logistic_loss, logistic_loss_slope};

/// `|x − y|`. Its slopes are 0 where the two are equal.
pub fn absolute_difference() -> impl Loss {
    PerValue {
        term: formula!(|x, y| (x - y).abs()),
        slopes: formula!(|x, y| -> [V; 2] { [sign(x - y), sign(y - x)] }),
    }
}

/// `(x − y)²`.
pub fn squared_error() -> impl Loss {
    PerValue {
        term: formula!(|x, y| (x - y) * (x - y)),
        slopes: formula!(|x, y| -> [V; 2] { [(x - y) * 2.0, (y - x) * 2.0] }),
    }
}

/// `d²/2` where `d = |x − y|` is at most `delta`, and `delta·(d − delta/2)` beyond.
pub fn huber(delta: f64) -> impl Loss {
    PerValue {
        term: formula!([delta], |x, y| {
            let distance = (x - y).abs();
            let linear = times(V::from(delta), distance - 0.5 * delta);
            distance.gt(delta).select(linear, distance * 0.5 * distance)
        }),
        slopes: formula!([delta], |x, y| -> [V; 2] {
            let slope = (x - y).abs().gt(delta).select(sign(x - y) * delta, x - y);
            [slope, -slope]
        }),
    }
}

/// `max(0, 1 − (2y − 1)·x)`, for labels of 0 and 1. Its slopes are 0 at the kink.
pub fn hinge() -> impl Loss {
    PerValue {
        term: formula!(|x, y| shortfall(x, y).max(0.0)),
        slopes: formula!(|x, y| -> [V; 2] {
            let is_short = shortfall(x, y).gt(0.0);
            [is_short.select(y.mul_add(-2.0, 1.0), 0.0), is_short.select(x * -2.0, 0.0)]
        }),
    }
}

/// `−y·ln(x + epsilon) − (1 − y)·ln(1 − x + epsilon)`, for probabilities `x`.
pub fn binary_log(epsilon: f64) -> impl Loss {
    PerValue {
        term: formula!([epsilon], |x, y| {
            let log_yes = refined_log(x + epsilon, x - 1.0 + epsilon);
            let log_no = refined_log(V::from(1.0) - x + epsilon, -x + epsilon);
            times(y - 1.0, log_no) - times(y, log_yes)
        }),
        slopes: formula!([epsilon], |x, y| -> [V; 2] {
            let one = V::from(1.0);
            let (yes, no) = (x + epsilon, one - x + epsilon);
            [times(one - y, one / no) - times(y, one / yes), log(no / yes)]
        }),
    }
}

/// `eˣ − x·y`: the loss of a count `y` under a Poisson distribution of rate `eˣ`.
///
/// `full` adds `ln y!`, as 0 for a count of 0 and by Stirling's formula for any other.
pub fn log_poisson(full: bool) -> impl Loss {
    let full = f64::from(full);
    PerValue {
        term: formula!([full], |x, y| {
            // From here on `eˣ` is infinite, and must outgrow the product.
            let term = exp(x) - times(y, x.min(1000.0));
            if full == 0.0 {
                term
            } else {
                term + y.eq(0.0).select(0.0, (y + 0.5).mul_add(log(y), -y) + 0.5 * TAU.ln())
            }
        }),
        slopes: formula!([full], |x, y| -> [V; 2] {
            if full == 0.0 {
                [exp(x) - y, -x]
            } else {
                [exp(x) - y, y.eq(0.0).select(0.0, log(y) + V::from(0.5) / y) - x]
            }
        }),
    }
}

/// [`sigmoid_cross_entropy`](crate::sigmoid_cross_entropy) of logits `x`, against labels that
/// `smoothing` has moved towards ½: `y·(1 − smoothing) + smoothing/2`.
pub fn sigmoid_cross_entropy(smoothing: f64) -> impl Loss {
    let (kept, spread) = (1.0 - smoothing, smoothing / 2.0);
    PerValue {
        term: formula!([kept, spread], |x, y| logistic_loss(x, y.mul_add(kept, spread))),
        slopes: formula!([kept, spread], |x, y| -> [V; 2] {
            [logistic_loss_slope(x, y.mul_add(kept, spread)), times(V::from(-kept), x)]
        }),
    }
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
struct PerValue<T, S> {
    term: T,
    slopes: S,
}

impl<T: Formula<2>, S: Formula<2, 2>> Loss for PerValue<T, S> {
    fn evaluate(&self, operands: &Operands, slopes: Option<Slopes>) -> Result<Terms<'_>> {
        if let Some(Slopes { weights, scale, mut dpredictions, mut dlabels }) = slopes {
            let pairs = [
                InOut::new(operands.predictions, &mut dpredictions),
                InOut::new(operands.labels, &mut dlabels),
            ];
            zip_many(operands.launch, pairs, [weights], Scaled(self.slopes, scale))?;
        }
        Ok(Terms::Formula(&self.term))
    }
}

/// Slopes times a scale and their weight.
#[derive(Clone, Copy)]
struct Scaled<S>(S, f64);

impl<S: Formula<2, 2>> Formula<3, 2> for Scaled<S> {
    #[inline(always)]
    fn apply<V: Vector>(self, [x, y, weight]: [V; 3]) -> [V; 2] {
        let ([dx, dy], factor) = (self.0.apply([x, y]), weight * self.1);
        [times(factor, dx), times(factor, dy)]
    }
}
