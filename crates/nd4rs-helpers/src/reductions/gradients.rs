//! The gradients of the reductions of one array.

use nd4rs_array::{InOut, TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{
    Extreme, Fold, Group, Mask, Operand, Passes, Vector, copy, formula, put_at_extremes, zip_many,
};

use super::Statistic;
use super::measures::{along_difference, along_signs};
use crate::exponentials::Exponentials;
use crate::moments::{Centre, distance, divide};
use crate::{Reduction, Result};

impl Statistic {
    /// Writes the gradient for `x`, given the gradient `g` of the result.
    ///
    /// At a tie, the first extreme gets all of `g`. The gradient of a zero norm or deviation is 0.
    pub fn backward(
        self,
        launch: &LaunchContext,
        x: &View,
        axes: &[i64],
        g: &View,
        dx: &mut ViewMut,
    ) -> Result {
        let reduction = Reduction::new(x.spec(), axes)?;
        let g = reduction.per_lane("g", g)?;
        dx.spec().require_type("dx", TypeSet::FLOATS)?;
        dx.spec().require_shape("dx", x.shape())?;
        match self {
            Statistic::Sum => copy(launch, &g, dx),
            Statistic::Max => put_at_extremes(launch, Extreme::Largest, x, &g, dx),
            Statistic::Min => put_at_extremes(launch, Extreme::Smallest, x, &g, dx),
            Statistic::NormMax => {
                put_at_extremes(launch, Extreme::LargestMagnitude, x, &g, dx)?;
                zip_many(launch, [InOut::in_place(dx)], [x], formula!(|g, x| times_sign(g, x)))
            }
            _ => {
                let (zero, count) = (View::from_slice(&[0_f32], [])?, reduction.count());
                let mut lanes = reduction.lanes(launch)?;
                let operands =
                    [lanes.input(x)?, lanes.input(&zero)?, lanes.input(&g)?, lanes.output(dx)?];
                lanes.run(|group| self.spread(group, operands, count));
                Ok(())
            }
        }
    }

    fn spread(self, group: &mut Group, [x, zero, g, dx]: [Operand; 4], count: usize) {
        let divisor = self.divisor(count);
        match self {
            Statistic::Product => spread_over_factors(group, x, g, dx),
            Statistic::Norm1 => along_signs(group, dx, [x, zero], g),
            Statistic::Norm2 => {
                let norm = distance(group, x, zero);
                along_difference(group, dx, [x, zero], g, norm);
            }
            Statistic::SquaredNorm => group.map(dx, [x, g], formula!(|x, g| x * g * 2.0)),
            Statistic::LogSumExp => {
                let exponentials = Exponentials::of(group, x);
                exponentials.write_shares(group, dx, x, Some(g));
            }
            Statistic::Variance { .. } | Statistic::Deviation { .. } => {
                let centre = Centre::of(group, x, count as f64);
                let factor = if let Statistic::Variance { .. } = self {
                    divide(group, g, divisor / 2.0)
                } else {
                    let squares = centre.squares(group, x, count as f64);
                    let factor = formula!([divisor], |g, squares| {
                        squares.eq(0.0).select(0.0, g / (squares.sqrt() * divisor.sqrt()))
                    });
                    group.derive([g, squares], factor)
                };
                let share = formula!(|x, mean, rest, factor| (x - mean - rest) * factor);
                group.map(dx, [x, centre.mean, centre.rest, factor], share);
            }
            _ => {
                let share = divide(group, g, divisor);
                group.copy(dx, share);
            }
        }
    }
}

/// Each factor gets `g` times the product of the others, which a zero cannot be divided out of.
fn spread_over_factors(group: &mut Group, x: Operand, g: Operand, dx: Operand) {
    let zeros = group.reduce(Fold::Sum, [x], formula!(|x| x.eq(0.0).select(1.0, 0.0)));
    let nonzero = group.reduce(Fold::Product, [x], formula!(|x| x.eq(0.0).select(1.0, x)));
    let share = formula!(|x, g, zeros, nonzero| {
        let (is_zero, factor) = (x.eq(0.0), x.eq(0.0).select(1.0, x));
        zeros.gt(is_zero.select(1.0, 0.0)).select(0.0, nonzero / factor * g)
    });
    group.map(dx, [x, g, zeros, nonzero], share);
}

#[inline(always)]
pub(super) fn times_sign<V: Vector>(g: V, x: V) -> V {
    x.gt(0.0).select(g, x.lt(0.0).select(-g, 0.0))
}
