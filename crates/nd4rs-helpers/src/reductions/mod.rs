//! Reductions along axes.
//!
//! `axes` are those that are reduced: all, if there are none. A result, and its upstream gradient
//! `g`, has either [`shape`](crate::Reduction::shape) of the reduction.

mod gradients;
mod measures;
mod percentile;
mod statistic;

use nd4rs_array::{TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;
pub use nd4rs_loops::Extreme;
use nd4rs_loops::{Fold, fold, reduce_values};

pub use measures::Measure;
pub use percentile::{Rounding, percentile};
pub use statistic::{Statistic, p_norm};

use crate::{Reduction, Result};

/// Writes to `z`, an integer array, where each extreme of `x` first is.
///
/// Positions count through the reduced axes, last index fastest. A NaN counts as any extreme.
pub fn position_of(
    launch: &LaunchContext,
    extreme: Extreme,
    x: &View,
    axes: &[i64],
    z: &mut ViewMut,
) -> Result {
    z.spec().require_type("z", TypeSet::INTEGERS)?;
    let reduction = Reduction::of_some(x.spec(), axes)?;
    nd4rs_loops::search(launch, extreme, x, &mut reduction.per_lane_of_any_type(z)?)
}

/// Whether no value is 0.
pub fn all(launch: &LaunchContext, x: &View, axes: &[i64], z: &mut ViewMut) -> Result {
    fold_truths(launch, Fold::Min, x, axes, z)
}

/// Whether any value is not 0.
pub fn any(launch: &LaunchContext, x: &View, axes: &[i64], z: &mut ViewMut) -> Result {
    fold_truths(launch, Fold::Max, x, axes, z)
}

fn fold_truths(
    launch: &LaunchContext,
    how: Fold,
    x: &View,
    axes: &[i64],
    z: &mut ViewMut,
) -> Result {
    z.spec().require_type("z", TypeSet::BOOL)?;
    fold(launch, how, x, &mut Reduction::new(x.spec(), axes)?.per_lane_of_any_type(z)?)
}

/// The number of values that are not 0.
pub fn count_nonzero(launch: &LaunchContext, x: &View, axes: &[i64], z: &mut ViewMut) -> Result {
    let mut z = Reduction::new(x.spec(), axes)?.per_lane_of_any_type(z)?;
    reduce_values(launch, Fold::Sum, x, &mut z, <i64 as From<bool>>::from)
}
