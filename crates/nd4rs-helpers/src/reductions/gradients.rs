//! The gradients of the reductions of one array.

use nd4rs_array::{InOut, Shape, TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{
    Extreme, Group, Mask, Operand, Passes, Scan, Vector, copy, formula, put_at_extremes, work_type,
    zip_many,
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
            Statistic::Product => spread_over_factors(launch, &reduction, x, &g, dx),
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

/// Each factor gets `g` times the factors before it and those after it. Dividing it out of the whole
/// product would fail where it is 0, and where that product overflows or underflows.
fn spread_over_factors(
    launch: &LaunchContext,
    reduction: &Reduction,
    x: &View,
    g: &View,
    dx: &mut ViewMut,
) -> Result {
    let mut order: Shape = (0..x.rank()).collect();
    order.sort_by_key(|&axis| reduction.reduces(axis));
    let lane = reduction.shape(false).len()..x.rank();
    let (x, g, mut dx) = (x.permute(&order)?, g.permute(&order)?, dx.view_mut().permute(&order)?);

    let dtype = work_type([x.dtype(), g.dtype(), dx.dtype()]);
    let (mut before, mut after) =
        (launch.scratch(dtype, x.shape())?, launch.scratch(dtype, x.shape())?);
    for (products, reverse) in [(&mut before, false), (&mut after, true)] {
        let products = &mut products.view_mut();
        copy(launch, &x, products)?;
        let scan = Scan { multiplies: true, exclusive: true, reverse };
        scan.run(launch, InOut::in_place(products), lane.clone())?;
    }
    let share = formula!(|before, after, g| before * after * g);
    zip_many(launch, [InOut::new(&before.view(), &mut dx)], [&after.view(), &g], share)
}

#[inline(always)]
pub(super) fn times_sign<V: Vector>(g: V, x: V) -> V {
    x.gt(0.0).select(g, x.lt(0.0).select(-g, 0.0))
}
