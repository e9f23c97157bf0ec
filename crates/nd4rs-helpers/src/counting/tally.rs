use nd4rs_array::{DType, Element, View, ViewMut};
use nd4rs_execution::LaunchContext;

use crate::Result;
use crate::reshaped::{Reshaped, ReshapedMut};

/// Sets each element of `z` to the sum of the `weights` whose bin it is, or without them to the
/// count. Bins run through `z` in row-major order, and those beyond it are left out.
///
/// Float weights are added in order and in `f64`, because `f32` would stall in a crowded bin.
pub(super) fn tally(
    launch: &LaunchContext,
    bins: impl Iterator<Item = u64>,
    weights: Option<&View>,
    z: &mut ViewMut,
) -> Result {
    let dtype = if weights.is_some() && z.dtype().is_float() { DType::F64 } else { DType::I64 };
    let weights =
        weights.map(|weights| Reshaped::contiguous(launch, weights, dtype)).transpose()?;
    let mut z = ReshapedMut::contiguous(launch, z, dtype)?;
    match weights.as_ref().map(Reshaped::view) {
        None => add(bins.map(|bin| (bin, 1)), z.view_mut(), i64::wrapping_add),
        Some(weights) if dtype == DType::I64 => {
            add(bins.zip(weights.as_slice()?.iter().copied()), z.view_mut(), i64::wrapping_add)
        }
        Some(weights) => {
            add(bins.zip(weights.as_slice()?.iter().copied()), z.view_mut(), |a: f64, b| a + b)
        }
    }?;
    z.finish(launch)
}

fn add<T: Element>(
    terms: impl Iterator<Item = (u64, T)>,
    z: ViewMut,
    plus: impl Fn(T, T) -> T,
) -> Result {
    let totals = z.into_slice::<T>()?;
    totals.fill(T::default());
    for (bin, weight) in terms {
        if bin < totals.len() as u64 {
            totals[bin as usize] = plus(totals[bin as usize], weight);
        }
    }
    Ok(())
}
