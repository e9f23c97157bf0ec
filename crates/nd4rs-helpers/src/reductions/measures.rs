//! The reductions of two arrays.

use nd4rs_array::{ArrayError, SpecRef, TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Group, Mask, Operand, Passes, Vector, formula};

use super::gradients::times_sign;
use crate::by_value::Difference;
use crate::moments::{overflowed, sum_of_products};
use crate::norms::{Norm, distance};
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
        let pair = self.pair(launch, x, y)?;
        reduction.write_each(launch, pair.operands()?.each_ref(), z, &|group, [x, y]| match self {
            Measure::Dot => sum_of_products(group, x, y),
            Measure::EuclideanDistance => distance(group, x, y),
            Measure::ManhattanDistance => group.sum([x, y], formula!(|x, y| (x - y).abs())),
            Measure::CosineDistance => {
                let cosine = Angle::between(group, x, y).cosine;
                group.derive([cosine], formula!(|cosine| V::from(1.0) - cosine.max(-1.0).min(1.0)))
            }
        })
    }

    fn pair<'a>(
        self,
        launch: &LaunchContext,
        x: &View<'a>,
        y: &View<'a>,
    ) -> Result<Difference<'a>> {
        match self {
            Measure::EuclideanDistance | Measure::ManhattanDistance => {
                Difference::new(launch, x, y)
            }
            _ => Ok(Difference::Operands([x.clone(), y.clone()])),
        }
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
        self.backpropagate(launch, [x, y], axes, g, [Some(dx), Some(dy)])
    }

    /// [`backward`](Self::backward) for the gradients that are wanted.
    #[doc(hidden)]
    pub fn backpropagate(
        self,
        launch: &LaunchContext,
        [x, y]: [&View; 2],
        axes: &[i64],
        g: &View,
        [dx, dy]: [Option<&mut ViewMut>; 2],
    ) -> Result {
        let reduction = Measure::reduction(x.spec(), y.spec(), axes)?;
        let g = reduction.per_lane("g", g)?;
        for (name, gradient) in [("dx", &dx), ("dy", &dy)] {
            let Some(gradient) = gradient else { continue };
            gradient.spec().require_type(name, TypeSet::FLOATS)?;
            gradient.spec().require_shape(name, x.shape())?;
        }
        let pair = self.pair(launch, x, y)?;
        let ([x, y], mut lanes) = (pair.operands()?, reduction.lanes(launch)?);
        let [x, y, g] = [lanes.input(&x)?, lanes.input(&y)?, lanes.input(&g)?];
        let dx = dx.map(|dx| lanes.output(dx)).transpose()?;
        let dy = dy.map(|dy| lanes.output(dy)).transpose()?;
        lanes.run(|group| match self {
            Measure::Dot => {
                for (gradient, [_, other]) in sides(dx, dy, [x, y]) {
                    group.map(gradient, [g, other], formula!(|g, other| g * other));
                }
            }
            Measure::ManhattanDistance => {
                for (gradient, [own, other]) in sides(dx, dy, [x, y]) {
                    group.map(
                        gradient,
                        [own, other, g],
                        formula!(|own, other, g| times_sign(g, own - other)),
                    );
                }
            }
            Measure::EuclideanDistance => {
                let (mut length, [mut x, mut y]) = (distance(group, x, y), [x, y]);
                if let Some(unit) = overflowed(group, length) {
                    (x, y) = (x.scaled(unit), y.scaled(unit));
                    length = distance(group, x, y);
                }
                let share = formula!(|own, other, g, length| length
                    .eq(0.0)
                    .select(0.0, (own - other) / length * g));
                for (gradient, [own, other]) in sides(dx, dy, [x, y]) {
                    group.map(gradient, [own, other, g, length], share);
                }
            }
            Measure::CosineDistance => {
                let Angle { norms, cosine } = Angle::between(group, x, y);
                let share = formula!(|own, other, own_norm, other_norm, cosine, g, unit| {
                    let across = over(own, own_norm) * cosine - over(other, other_norm);
                    over(across * g, own_norm) * unit
                });
                for (gradient, [own, other]) in sides(dx, dy, norms) {
                    group.map(
                        gradient,
                        [own.x, other.x, own.length, other.length, cosine, g, own.unit],
                        share,
                    );
                }
            }
        });
        Ok(())
    }
}

/// Each measure is symmetric. This gives each wanted gradient with its own operand and the other.
fn sides<T: Copy>(
    dx: Option<Operand>,
    dy: Option<Operand>,
    [x, y]: [T; 2],
) -> impl Iterator<Item = (Operand, [T; 2])> {
    dx.map(|dx| (dx, [x, y])).into_iter().chain(dy.map(|dy| (dy, [y, x])))
}

struct Angle {
    norms: [Norm; 2],
    cosine: Operand,
}

impl Angle {
    fn between(group: &mut Group, x: Operand, y: Operand) -> Angle {
        let norms @ [x, y] = [x, y].map(|values| Norm::of(group, values));
        let term = formula!(|x, y, x_norm, y_norm| over(x, x_norm) * over(y, y_norm));
        Angle { norms, cosine: group.sum([x.x, y.x, x.length, y.length], term) }
    }
}

/// `value / norm`, or 0 for a norm of 0.
#[inline(always)]
fn over<V: Vector>(value: V, norm: V) -> V {
    norm.eq(0.0).select(0.0, value / norm)
}
