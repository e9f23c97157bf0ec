//! `x ≈ (z − zero_point)·scale`, value by value.

use nd4rs_array::{InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, formula, try_quantize_to_bytes, work_type, zip_many};

use crate::Result;

/// Rounds to the nearest integer, or the even one, and saturates.
pub fn quantize(
    launch: &LaunchContext,
    x: &View,
    scale: &View,
    zero_point: Option<&View>,
    z: &mut ViewMut,
) -> Result {
    let zero = View::from_slice(&[0_u8], [])?;
    let zero_point = zero_point.unwrap_or(&zero);
    if try_quantize_to_bytes(launch, x, scale, zero_point, z).is_some() {
        return Ok(());
    }
    let mut steps = launch.scratch(work_type([x.dtype(), scale.dtype()]), x.shape())?;
    let rounded = formula!(|x, scale, zero_point| (x / scale).round_ties_even() + zero_point);
    zip_many(launch, [InOut::new(x, &mut steps.view_mut())], [scale, zero_point], rounded)?;
    copy(launch, &steps.view(), z)
}

/// The floats that `x` stands for.
pub fn dequantize(
    launch: &LaunchContext,
    x: &View,
    scale: &View,
    zero_point: Option<&View>,
    z: &mut ViewMut,
) -> Result {
    let (zero, scaled) =
        (View::from_slice(&[0_u8], [])?, formula!(|x, scale, zero_point| (x - zero_point) * scale));
    zip_many(launch, [InOut::new(x, z)], [scale, zero_point.unwrap_or(&zero)], scaled)
}
