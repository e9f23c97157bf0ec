//! Earlier signatures, which take their operands by position.

use nd4rs_array::{View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::OneHot;
use crate::Result;

/// Sets `z` to `on` at each of `indices` along `axis`, and to `off` elsewhere.
#[deprecated(note = "use `OneHot::apply`")]
pub fn one_hot(
    launch: &LaunchContext,
    indices: &View,
    axis: i64,
    [on, off]: [f64; 2],
    z: &mut ViewMut,
) -> Result {
    OneHot { axis, on, off }.apply(launch, indices, z)
}
