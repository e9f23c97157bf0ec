//! The gradients of the reductions of one array.

use nd4rs_array::{DType, InOut, Shape, TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{
    Extreme, Factors, Group, Mask, Operand, Passes, Tasks, Vector, copy, formula, put_at_extremes,
    sort_few_by_key, zip_many, zip3_values,
};

use super::statistic::{Statistic, p_norm};
use crate::exponentials::Exponentials;
use crate::moments::{Centre, Spread, divide};
use crate::norms::Norm;
use crate::reshaped::Reshaped;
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
                let (x, count) = (self.values(launch, &reduction, x)?, reduction.count());
                let (x, mut lanes) = (x.view(), reduction.lanes(launch)?);
                let operands = [lanes.input(&x)?, lanes.input(&g)?, lanes.output(dx)?];
                lanes.run(|group| self.spread(group, operands, count));
                Ok(())
            }
        }
    }

    fn spread(self, group: &mut Group, [x, g, dx]: [Operand; 3], count: usize) {
        let divisor = self.divisor(count);
        match self {
            Statistic::Norm1 => group.map(dx, [x, g], formula!(|x, g| times_sign(g, x))),
            Statistic::Norm2 => {
                let Norm { x, length, .. } = Norm::of(group, x);
                group.map(
                    dx,
                    [x, g, length],
                    formula!(|x, g, length| length.eq(0.0).select(0.0, x / length * g)),
                );
            }
            Statistic::SquaredNorm => group.map(dx, [x, g], formula!(|x, g| x * g * 2.0)),
            Statistic::LogSumExp => {
                let exponentials = Exponentials::of(group, x);
                exponentials.write_shares(group, dx, x, Some(g));
            }
            Statistic::Variance { .. } => {
                let centre = Centre::of(group, x, count as f64);
                let factor = divide(group, g, divisor / 2.0);
                let factor = centre.unscaled(group, factor);
                spread_from(group, centre, factor, dx);
            }
            Statistic::Deviation { .. } => {
                let Spread { centre, squares, .. } = Spread::of(group, x, count as f64, 0.0);
                let factor = formula!([divisor], |g, squares| {
                    squares.eq(0.0).select(0.0, g / (squares.sqrt() * divisor.sqrt()))
                });
                let factor = group.derive([g, squares], factor);
                spread_from(group, centre, factor, dx);
            }
            _ => {
                let share = divide(group, g, divisor);
                group.copy(dx, share);
            }
        }
    }
}

/// The gradient of [`p_norm`]. It is 0 where `x` is.
pub fn p_norm_gradient(
    launch: &LaunchContext,
    x: &View,
    axes: &[i64],
    p: f64,
    g: &View,
    dx: &mut ViewMut,
) -> Result {
    let g = Reduction::new(x.spec(), axes)?.per_lane("g", g)?;
    let mut norms = launch.scratch(DType::F64, g.shape())?;
    p_norm(launch, x, axes, p, &mut norms.view_mut())?;
    zip3_values(launch, InOut::new(x, dx), &norms.view(), &g, |x: f64, norm: f64, g: f64| {
        if x == 0.0 { 0.0 } else { g * (x.abs() / norm).powf(p - 1.0).copysign(x) }
    })
}

/// `dx = (x − mean)·factor`.
fn spread_from(
    group: &mut Group,
    Centre { x, mean, rest, .. }: Centre,
    factor: Operand,
    dx: Operand,
) {
    group.map(
        dx,
        [x, mean, rest, factor],
        formula!(|x, mean, rest, factor| (x - mean - rest) * factor),
    );
}

/// Each factor gets `g` times the others.
fn spread_over_factors(
    launch: &LaunchContext,
    reduction: &Reduction,
    x: &View,
    g: &View,
    dx: &mut ViewMut,
) -> Result {
    if x.is_empty() {
        return Ok(());
    }
    let mut order: Shape = (0..x.rank()).collect();
    sort_few_by_key(&mut order, |&axis| reduction.reduces(axis));

    let (x, g, mut dx) = (x.permute(&order)?, g.permute(&order)?, dx.view_mut().permute(&order)?);

    let g = Reshaped::contiguous(launch, &g, DType::F64)?;
    let (g, mut values) = (g.view().as_slice::<f64>()?, launch.scratch(DType::F64, x.shape())?);
    copy(launch, &x, &mut values.view_mut())?;
    Tasks::new(launch, g.len(), 8 * reduction.count()).for_each(
        values.view_mut().into_slice()?,
        |lane, values| {
            Factors::NONE.with(g[lane]).with_all(values).divide_by_each(values);
        },
    );
    copy(launch, &values.view(), &mut dx)
}

#[inline(always)]
pub(super) fn times_sign<V: Vector>(g: V, x: V) -> V {
    x.gt(0.0).select(g, x.lt(0.0).select(-g, 0.0))
}
