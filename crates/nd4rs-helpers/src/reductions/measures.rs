//! The reductions of two arrays.

use nd4rs_array::{ArrayError, SpecRef, TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, Group, Mask, Operand, Passes, Vector, formula};

use super::gradients::times_sign;
use crate::moments::{distance, sum_of_products};
use crate::{Reduction, Result};

/// What a reduction of two arrays of one shape computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Measure {
    /// `Σxy`.
    Dot,
    /// `√Σ(x − y)²`.
    EuclideanDistance,
    /// `Σ|x − y|`.
    ManhattanDistance,
    /// `1 − Σxy / (‖x‖·‖y‖)`, or 1 if either norm is 0.
    CosineDistance,
}

impl Measure {
    /// Checks that `x` and `y` have one shape, and that it has `axes`.
    pub fn reduction(x: SpecRef, y: SpecRef, axes: &[i64]) -> Result<Reduction> {
        if !y.has_shape(x.shape()) {
            return Err(ArrayError::Shape(format!("y must be shaped like x (y is {y}, x is {x})")));
        }
        Reduction::new(x, axes)
    }

    /// Writes the measure of `x` and `y` along `axes` to `z`.
    pub fn forward(
        self,
        launch: &LaunchContext,
        [x, y]: [&View; 2],
        axes: &[i64],
        z: &mut ViewMut,
    ) -> Result {
        let reduction = Measure::reduction(x.spec(), y.spec(), axes)?;
        if self == Measure::CosineDistance {
            let (zero, mut z) = (View::from_slice(&[0_f32], [])?, reduction.per_lane_mut(z)?);
            let mut lanes = reduction.lanes(launch)?;
            let ([x, y, zero], z) =
                ([lanes.input(x)?, lanes.input(y)?, lanes.input(&zero)?], lanes.output(&mut z)?);
            lanes.run(|group| {
                let cosine = Angle::between(group, x, y, zero).cosine;
                group.map(z, [cosine], formula!(|cosine| V::from(1.0) - cosine.max(-1.0).min(1.0)));
            });
            return Ok(());
        }
        reduce_pair(launch, &reduction, [x, y], z, &|group, x, y| match self {
            Measure::EuclideanDistance => distance(group, x, y),
            Measure::ManhattanDistance => {
                group.reduce(Fold::Sum, [x, y], formula!(|x, y| (x - y).abs()))
            }
            _ => sum_of_products(group, x, y),
        })
    }

    /// Writes the gradients for `x` and `y`, given the gradient `g` of the result. That of a zero
    /// distance or norm is 0.
    pub fn backward(
        self,
        launch: &LaunchContext,
        [x, y]: [&View; 2],
        axes: &[i64],
        g: &View,
        [dx, dy]: [&mut ViewMut; 2],
    ) -> Result {
        let reduction = Measure::reduction(x.spec(), y.spec(), axes)?;
        let (g, zero) = (reduction.per_lane("g", g)?, View::from_slice(&[0_f32], [])?);
        for (name, gradient) in [("dx", &dx), ("dy", &dy)] {
            gradient.spec().require_type(name, TypeSet::FLOATS)?;
            gradient.spec().require_shape(name, x.shape())?;
        }
        let mut lanes = reduction.lanes(launch)?;
        let [x, y, g, zero] =
            [lanes.input(x)?, lanes.input(y)?, lanes.input(&g)?, lanes.input(&zero)?];
        // Each measure is symmetric.
        let sides = [(lanes.output(dx)?, [x, y]), (lanes.output(dy)?, [y, x])];
        lanes.run(|group| match self {
            Measure::Dot => {
                for (gradient, [_, other]) in sides {
                    group.map(gradient, [g, other], formula!(|g, other| g * other));
                }
            }
            Measure::ManhattanDistance => {
                for (gradient, pair) in sides {
                    along_signs(group, gradient, pair, g);
                }
            }
            Measure::EuclideanDistance => {
                let length = distance(group, x, y);
                for (gradient, pair) in sides {
                    along_difference(group, gradient, pair, g, length);
                }
            }
            Measure::CosineDistance => {
                let Angle { norms: [of_x, of_y], cosine } = Angle::between(group, x, y, zero);
                let share = formula!(|own, other, own_norm, other_norm, cosine, g| {
                    let across = over(own, own_norm) * cosine - over(other, other_norm);
                    over(across * g, own_norm)
                });
                for ((gradient, [own, other]), norms) in
                    sides.into_iter().zip([[of_x, of_y], [of_y, of_x]])
                {
                    group.map(gradient, [own, other, norms[0], norms[1], cosine, g], share);
                }
            }
        });
        Ok(())
    }
}

struct Angle {
    norms: [Operand; 2],
    cosine: Operand,
}

impl Angle {
    fn between(group: &mut Group, x: Operand, y: Operand, zero: Operand) -> Angle {
        let norms = [distance(group, x, zero), distance(group, y, zero)];
        let term = formula!(|x, y, x_norm, y_norm| over(x, x_norm) * over(y, y_norm));
        Angle { norms, cosine: group.reduce(Fold::Sum, [x, y, norms[0], norms[1]], term) }
    }
}

/// `value / norm`, or 0 for a norm of 0.
#[inline(always)]
fn over<V: Vector>(value: V, norm: V) -> V {
    norm.eq(0.0).select(0.0, value / norm)
}

/// The gradient of `Σ|x − y|` for `x`.
pub(super) fn along_signs(group: &mut Group, dx: Operand, [x, y]: [Operand; 2], g: Operand) {
    group.map(dx, [x, y, g], formula!(|x, y, g| times_sign(g, x - y)));
}

/// The gradient of `length`, the norm of `x − y`, for `x`.
pub(super) fn along_difference(
    group: &mut Group,
    dx: Operand,
    [x, y]: [Operand; 2],
    g: Operand,
    length: Operand,
) {
    let share = formula!(|x, y, g, length| length.eq(0.0).select(0.0, (x - y) / length * g));
    group.map(dx, [x, y, g, length], share);
}

/// Works out one value for each lane of two arrays.
pub(super) type Program<'a> = dyn Fn(&mut Group, Operand, Operand) -> Operand + Sync + 'a;

pub(super) fn reduce_pair(
    launch: &LaunchContext,
    reduction: &Reduction,
    [x, y]: [&View; 2],
    z: &mut ViewMut,
    program: &Program,
) -> Result {
    let mut z = reduction.per_lane_mut(z)?;
    let mut lanes = reduction.lanes(launch)?;
    let (x, y, z) = (lanes.input(x)?, lanes.input(y)?, lanes.output(&mut z)?);
    lanes.run(|group| {
        let result = program(group, x, y);
        group.copy(z, result);
    });
    Ok(())
}
