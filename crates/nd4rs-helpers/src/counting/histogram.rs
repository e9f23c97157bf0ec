//! Counts in bins of one width. A bin has its lower edge, and the last also its upper one.

use nd4rs_array::{
    ArrayError, DType, Element, InOut, Scalar, SpecRef, View, ViewMut, require_shape,
};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{fill, map_values};

use super::{extremes, pair};
use crate::Result;
use crate::keys::is_signed;
use crate::reshaped::{Reshaped, ReshapedMut};

/// The values whose bins are worked out at a time.
const CHUNK: usize = 1 << 12;

/// A vector of `bins` counts.
pub fn histogram_shape(bins: usize) -> Result<[usize; 1]> {
    require_shape!(bins > 0, "there must be a bin, but bins is 0");
    Ok([bins])
}

/// Counts `x` into the bins of `z`, which reach from its least value to its greatest.
///
/// Those must be finite. If they are equal, the first bin has every value.
pub fn histogram(launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
    z.spec().require_shape("z", &histogram_shape(z.len())?)?;
    if x.is_empty() {
        return fill(launch, z, 0);
    }
    count(launch, x, finite("x", extremes(launch, x)?)?, z)
}

/// [`histogram_shape`], for a `range` of two values.
pub fn histogram_fixed_width_shape(range: SpecRef, bins: usize) -> Result<[usize; 1]> {
    require_shape!(range.len() == 2, "range must have 2 values, but is {range}");
    histogram_shape(bins)
}

/// Counts `x` into the bins of `z`, which reach between the two values of `range`.
///
/// Values beyond go to the bins at the ends, and NaN goes to none.
pub fn histogram_fixed_width(
    launch: &LaunchContext,
    x: &View,
    range: &View,
    z: &mut ViewMut,
) -> Result {
    z.spec().require_shape("z", &histogram_fixed_width_shape(range.spec(), z.len())?)?;
    let [low, high] = finite("range", pair(range))?;
    let rises = match whole(low).zip(whole(high)) {
        Some((low, high)) => low < high,
        None => f64::from_scalar(low) < f64::from_scalar(high),
    };
    if !rises {
        return Err(ArrayError::Value(format!("range must rise, but is from {low:?} to {high:?}")));
    }
    count(launch, x, [low, high], z)
}

fn finite(name: &str, edges: [Scalar; 2]) -> Result<[Scalar; 2]> {
    match edges.iter().find(|&&edge| !f64::from_scalar(edge).is_finite()) {
        Some(edge) => Err(ArrayError::Value(format!("{name} must be finite, but has {edge}"))),
        None => Ok(edges),
    }
}

fn whole(value: Scalar) -> Option<i128> {
    value.fit::<i64>().map(i128::from).or(value.fit::<u64>().map(i128::from))
}

fn count(launch: &LaunchContext, x: &View, [low, high]: [Scalar; 2], z: &mut ViewMut) -> Result {
    let bins = z.len() as u64;
    match whole(low).zip(whole(high)).filter(|_| !x.dtype().is_float()) {
        Some((low, high)) if is_signed(x.dtype()) => {
            count_by(launch, x, z, |value: i64| bin_of_integer(value.into(), [low, high], bins))
        }
        Some((low, high)) => {
            count_by(launch, x, z, |value: u64| bin_of_integer(value.into(), [low, high], bins))
        }
        None => {
            let (low, high, bins) = (f64::from_scalar(low), f64::from_scalar(high), bins as f64);
            // Multiplying before dividing puts a value on an edge in its own bin. A power of two
            // keeps that product finite, and rounds nothing.
            let scale = if ((high - low) * bins).is_finite() { 1.0 } else { 2_f64.powi(-66) };
            let (low, high) = (low * scale, high * scale);
            let span = if low < high { high - low } else { 1.0 };
            count_by(launch, x, z, move |value: f64| {
                let bin = ((value * scale - low) * bins / span).clamp(0.0, bins - 1.0);
                if bin.is_nan() { u64::MAX } else { bin as i64 as u64 }
            })
        }
    }
}

#[inline(always)]
fn bin_of_integer(value: i128, [low, high]: [i128; 2], bins: u64) -> u64 {
    if value <= low {
        0
    } else if value >= high {
        bins - 1
    } else {
        ((value - low) as u128 * u128::from(bins) / (high - low) as u128) as u64
    }
}

fn count_by<T: Element>(
    launch: &LaunchContext,
    x: &View,
    z: &mut ViewMut,
    bin_of: impl Fn(T) -> u64 + Sync,
) -> Result {
    let len = x.len();
    let (x, mut bins) =
        (Reshaped::new(launch, x, &[len])?, launch.scratch(DType::U64, [CHUNK.min(len)])?);
    let mut z = ReshapedMut::contiguous(launch, z, DType::I64)?;
    let counts = z.view_mut().into_slice::<i64>()?;
    counts.fill(0);
    for start in (0..len).step_by(CHUNK) {
        let values = x.view().slice(0, start..len.min(start + CHUNK))?;
        let mut bins = bins.view_mut().slice(0, 0..values.len())?;
        map_values(launch, InOut::new(&values, &mut bins), &bin_of)?;
        for &bin in &*bins.into_slice::<u64>()? {
            counts.get_mut(bin as usize).into_iter().for_each(|count| *count += 1);
        }
    }
    z.finish(launch)
}
