//! Where the extremes are.

use nd4rs_array::{TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::Extreme;

use crate::{Reduction, Result};

/// Writes to `z`, an integer array, where each extreme of `x` first is.
///
/// Positions count through the reduced axes, in row-major order. A NaN counts as any extreme.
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
