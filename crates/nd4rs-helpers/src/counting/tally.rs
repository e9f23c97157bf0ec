use nd4rs_array::{DType, Element, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, copy, fold};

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

/// The gradient of [`tally`] for its weights: `g` at the bin of each. A single weight gets their sum.
pub(super) fn weight_gradient(
    launch: &LaunchContext,
    bins: impl ExactSizeIterator<Item = u64>,
    g: &View,
    dweights: &mut ViewMut,
) -> Result {
    let g = Reshaped::contiguous(launch, g, DType::F64)?;
    let (g, mut slopes) = (g.view().as_slice::<f64>()?, launch.scratch(DType::F64, [bins.len()])?);
    for (slope, bin) in slopes.view_mut().into_slice()?.iter_mut().zip(bins) {
        *slope = if bin < g.len() as u64 { g[bin as usize] } else { 0.0 };
    }
    match dweights.len() {
        1 => fold(launch, Fold::Sum, &slopes.view(), &mut dweights.view_mut().reshape([])?),
        _ => copy(launch, &slopes.view().reshape(dweights.shape())?, dweights),
    }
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
