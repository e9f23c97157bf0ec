//! The reductions of one array.

use nd4rs_array::{ArrayError, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::math::{exp_nonpositive, log};
use nd4rs_loops::{Fold, Group, Operand, Passes, fold, formula, math};

use crate::moments::{Spread, from_first, mean};
use crate::norms::{Norm, sum_of_squares};
use crate::reshaped::Reshaped;
use crate::{Reduction, Result, log_sum_exp};

/// What a reduction of one array computes.
///
/// ```
/// use nd4rs_helpers::reductions::Statistic;
/// use nd4rs_helpers::{Array, DType, LaunchContext};
///
/// let x = Array::from_vec(vec![3.0_f32, 4.0, 0.0, -2.0], [2, 2])?;
/// let mut z = Array::zeros(DType::F32, [2])?;
/// Statistic::Norm2.forward(LaunchContext::global(), &x.view(), &[1], &mut z.view_mut())?;
/// assert_eq!(z.as_slice::<f32>()?, [5.0, 2.0]);
/// # Ok::<(), nd4rs_helpers::ArrayError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Statistic {
    /// `Σx`. It keeps integers, which wrap.
    Sum,
    /// `Πx`. It keeps integers, which wrap.
    Product,
    /// The largest value. It keeps integers.
    Max,
    /// The smallest value. It keeps integers.
    Min,
    /// `Σx / n`.
    Mean,
    /// `Σ|x|`.
    Norm1,
    /// `√Σx²`.
    Norm2,
    /// `Σx²`.
    SquaredNorm,
    /// The largest magnitude.
    NormMax,
    /// `ln Σeˣ`.
    LogSumExp,
    /// `Σ(x − mean)² / n`.
    Variance {
        /// Whether to divide by `n − 1`, or by 1 for a single value.
        bias_corrected: bool,
    },
    /// The square root of the variance.
    Deviation {
        /// As for the variance.
        bias_corrected: bool,
    },
}

impl Statistic {
    /// Writes the statistic of `x` along `axes` to `z`.
    pub fn forward(
        self,
        launch: &LaunchContext,
        x: &View,
        axes: &[i64],
        z: &mut ViewMut,
    ) -> Result {
        let reduction = Reduction::new(x.spec(), axes)?;
        let how = match self {
            Statistic::Sum => Fold::Sum,
            Statistic::Product => Fold::Product,
            Statistic::Max => Fold::Max,
            Statistic::Min => Fold::Min,
            Statistic::LogSumExp => return log_sum_exp(launch, x, axes, z),
            _ => {
                let (x, count) = (self.values(launch, &reduction, x)?, reduction.count());
                let is_one_pass =
                    !matches!(self, Statistic::Variance { .. } | Statistic::Deviation { .. });
                return reduction.write_each_with(
                    launch,
                    is_one_pass,
                    [&x.view()],
                    z,
                    &|group, [x]| self.of(group, x, count),
                );
            }
        };
        fold(launch, how, x, &mut reduction.per_lane_of_any_type(z)?)
    }

    /// What stands for `x`.
    pub(super) fn values<'a>(
        self,
        launch: &LaunchContext,
        reduction: &Reduction,
        x: &View<'a>,
    ) -> Result<Reshaped<'a>> {
        match self {
            Statistic::Variance { .. } | Statistic::Deviation { .. } => {
                from_first(launch, reduction, x)
            }
            _ => Ok(Reshaped::View(x.clone())),
        }
    }

    /// The statistics that are more than a fold.
    fn of(self, group: &mut Group, x: Operand, count: usize) -> Operand {
        let divisor = self.divisor(count);
        match self {
            Statistic::Norm1 => group.sum([x], formula!(|x| x.abs())),
            Statistic::Norm2 => Norm::of(group, x).value(group),
            Statistic::SquaredNorm => sum_of_squares(group, x),
            Statistic::NormMax => largest_magnitude(group, x),
            Statistic::Variance { .. } => {
                Spread::of(group, x, count as f64, 0.0).variance(group, divisor)
            }
            Statistic::Deviation { .. } => {
                let Spread { centre, squares, .. } = Spread::of(group, x, count as f64, 0.0);
                let deviation = group
                    .derive([squares], formula!([divisor], |squares| (squares / divisor).sqrt()));
                centre.unscaled(group, deviation)
            }
            _ => mean(group, x, divisor),
        }
    }

    /// What a sum of `count` terms is divided by.
    pub(super) fn divisor(self, count: usize) -> f64 {
        match self {
            Statistic::Variance { bias_corrected } | Statistic::Deviation { bias_corrected } => {
                (count - usize::from(bias_corrected && count > 1)) as f64
            }
            Statistic::Mean => count as f64,
            _ => 1.0,
        }
    }
}

/// `(Σ|x|ᵖ)^(1/p)`, for a finite `p` above 0.
pub fn p_norm(launch: &LaunchContext, x: &View, axes: &[i64], p: f64, z: &mut ViewMut) -> Result {
    if !(p > 0.0 && p.is_finite()) {
        return Err(ArrayError::Value(format!("p must be finite and above 0, but is {p}")));
    }
    Reduction::new(x.spec(), axes)?.write_each(launch, [x], z, &|group, [x]| {
        let peak = largest_magnitude(group, x);
        let term = formula!([p], |x, peak| exp_nonpositive(log(x.abs() / peak) * p));
        let sum = group.sum([x, peak], term);
        let norm = formula!([p], |sum, peak| {
            (peak.gt(0.0) & peak.lt(f64::INFINITY)).select(peak * math::exp(log(sum) / p), peak)
        });
        group.derive([sum, peak], norm)
    })
}

/// That of no values is 0.
fn largest_magnitude(group: &mut Group, x: Operand) -> Operand {
    let peak = group.reduce(Fold::Max, [x], formula!(|x| x.abs()));
    group.derive([peak], formula!(|peak| peak.max(0.0)))
}
