//! The losses with a term for each lane of predictions `x` and labels `y`.

use nd4rs_array::{SpecRef, require_shape};
use nd4rs_loops::{Group, Lanes, Operand, Passes, formula};

use super::terms::{Operands, Shapes, Slopes, Terms};
use super::{Loss, times};
use crate::{Reduction, Result};

/// `1 − Σ x·y` along `axis`, which the terms keep with length 1. The lanes are not normalised.
pub fn cosine_distance(axis: i64) -> impl Loss {
    CosineDistance { axis }
}

struct CosineDistance {
    axis: i64,
}

impl Loss for CosineDistance {
    fn shapes(&self, predictions: SpecRef, weights: SpecRef) -> Result<Shapes> {
        Ok(Shapes::new(Reduction::new(predictions, &[self.axis])?.shape(true), weights))
    }

    fn evaluate(&self, operands: &Operands, slopes: Option<Slopes>) -> Result<Terms<'_>> {
        by_lanes(operands, slopes, &|group, Lane { x, y, slopes, .. }| {
            if let Some(LaneSlopes { factor, dx, dy }) = slopes {
                let slope = formula!(|factor, other| times(factor, -other));
                group.map(dx, [factor, y], slope);
                dy.inspect(|&dy| group.map(dy, [factor, x], slope));
            }
            let dot = group.sum([x, y], formula!(|x, y| x * y));
            group.derive([dot], formula!(|dot| -dot + 1.0))
        })
    }
}

/// For each example along axis 0, twice the mean of `(dᵢ − dⱼ)²` over the pairs of its errors
/// `d = x − y`, or 0 if it has no pair. The terms keep the other axes with length 1.
pub fn pairwise_squared_error() -> impl Loss {
    PairwiseSquaredError
}

struct PairwiseSquaredError;

impl Loss for PairwiseSquaredError {
    fn shapes(&self, predictions: SpecRef, weights: SpecRef) -> Result<Shapes> {
        require_shape!(
            predictions.rank() > 0,
            "predictions must have a batch axis, but is {predictions}"
        );
        let length = |axis| if axis == 0 { predictions.shape()[0] } else { 1 };
        Ok(Shapes::new((0..predictions.rank()).map(length).collect(), weights))
    }

    fn is_of_differences(&self) -> bool {
        true
    }

    /// That is four times the errors' sample variance, which takes linear time and does not cancel.
    fn evaluate(&self, operands: &Operands, slopes: Option<Slopes>) -> Result<Terms<'_>> {
        by_lanes(operands, slopes, &|group, Lane { x, y, len, slopes }| {
            let share = if len > 1.0 { 4.0 / (len - 1.0) } else { 0.0 };
            let sum = group.sum([x, y], formula!(|x, y| x - y));
            let mean = group.derive([sum], formula!([len], |sum| sum / len));
            if let Some(LaneSlopes { factor, dx, dy }) = slopes {
                for (output, gain) in [(Some(dx), 2.0 * share), (dy, -2.0 * share)] {
                    let Some(output) = output else { continue };
                    let slope =
                        formula!([gain], |x, y, mean, factor| times(factor * gain, x - y - mean));
                    group.map(output, [x, y, mean, factor], slope);
                }
            }
            let square = formula!([share], |x, y, mean| (x - y - mean) * share * (x - y - mean));
            group.sum([x, y, mean], square)
        })
    }
}

/// What the program of a loss works on.
#[derive(Clone, Copy)]
pub(super) struct Lane {
    pub(super) x: Operand,
    pub(super) y: Operand,
    pub(super) len: f64,
    pub(super) slopes: Option<LaneSlopes>,
}

/// Where the slopes of a lane's term go, times `factor`.
#[derive(Clone, Copy)]
pub(super) struct LaneSlopes {
    pub(super) factor: Operand,
    pub(super) dx: Operand,
    pub(super) dy: Option<Operand>,
}

/// Evaluates a loss by a `program` that writes the slopes of each lane and returns its term.
pub(super) fn by_lanes(
    operands: &Operands,
    mut slopes: Option<Slopes>,
    program: &(dyn Fn(&mut Group, Lane) -> Operand + Sync),
) -> Result<Terms<'static>> {
    let &Operands { launch, predictions, labels, terms_shape, work_type } = operands;
    let mut scratch = launch.scratch(work_type, terms_shape)?;
    let mut terms = scratch.view_mut();
    let mut lanes = Lanes::new(launch, predictions.shape(), terms_shape)?;
    let (x, y, terms) =
        (lanes.input(predictions)?, lanes.input(labels)?, lanes.output(&mut terms)?);
    let slopes = match &mut slopes {
        Some(Slopes { weights, scale, dpredictions, dlabels }) => Some((
            lanes.input(weights)?,
            *scale,
            lanes.output(dpredictions)?,
            dlabels.as_mut().map(|dlabels| lanes.output(dlabels)).transpose()?,
        )),
        None => None,
    };
    let len = lanes.lane_len() as f64;
    lanes.run(|group| {
        let slopes = slopes.map(|(weight, scale, dx, dy)| {
            let factor = group.derive([weight], formula!([scale], |weight| weight * scale));
            LaneSlopes { factor, dx, dy }
        });
        let term = program(group, Lane { x, y, len, slopes });
        group.copy(terms, term);
    });
    Ok(Terms::Stored(scratch))
}
