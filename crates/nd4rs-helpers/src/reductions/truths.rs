//! Reductions of truth values.

use nd4rs_array::{TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, fold, reduce_values};

use crate::{Reduction, Result};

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
