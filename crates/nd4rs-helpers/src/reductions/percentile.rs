//! The value at a rank.

use nd4rs_array::{ArrayError, DType, Element, InOut, Shape, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::Tasks;

use crate::keys::{decode, encode, key_type};
use crate::{Reduction, Result};

/// Which value a [`percentile`] that lies between two is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rounding {
    /// The lower one.
    Lower,
    /// The higher one.
    Higher,
    /// The nearer one by rank, and the lower one at a tie.
    Nearest,
}

/// The value of `x` that `percent` of the others along `axes` lie below, or NaN if there is one.
///
/// `z` has the type of `x`. It takes linear time, and scratch memory for a copy of `x`.
pub fn percentile(
    launch: &LaunchContext,
    x: &View,
    axes: &[i64],
    percent: f64,
    rounding: Rounding,
    z: &mut ViewMut,
) -> Result {
    if !(0.0..=100.0).contains(&percent) {
        return Err(ArrayError::Value(format!("percent must be from 0 to 100, but is {percent}")));
    }
    z.spec().require_type("z", x.dtype())?;
    let reduction = Reduction::of_some(x.spec(), axes)?;
    let count = reduction.count();
    let rank = (count - 1) as f64 * percent / 100.0;
    let rank = (count - 1).min(match rounding {
        Rounding::Lower => rank.floor(),
        Rounding::Higher => rank.ceil(),
        Rounding::Nearest => (rank - 0.5).ceil(),
    } as usize);

    let mut order: Shape = (0..x.rank()).collect();
    order.sort_by_key(|&axis| reduction.reduces(axis));
    let (x, mut z) = (x.permute(&order)?, reduction.per_lane_of_any_type(z)?.permute(&order)?);
    let mut keys = launch.scratch(key_type(x.dtype()), x.shape())?;
    encode(launch, InOut::new(&x, &mut keys.view_mut()))?;
    match key_type(x.dtype()) {
        DType::U64 => select(
            launch,
            keys.view_mut().into_slice()?,
            count,
            rank,
            x.dtype().is_float().then_some(u64::MAX),
        ),
        _ => select(
            launch,
            keys.view_mut().into_slice()?,
            count,
            rank,
            x.dtype().is_float().then_some(u32::MAX),
        ),
    }
    let firsts = keys.view().reshape([z.len(), count])?.slice(1, 0..1)?.reshape(z.shape())?;
    decode(launch, InOut::new(&firsts, &mut z))
}

/// Leaves the result of each lane as its first key.
fn select<Key: Element + Ord>(
    launch: &LaunchContext,
    keys: &mut [Key],
    count: usize,
    rank: usize,
    nan: Option<Key>,
) {
    Tasks::new(launch, keys.len() / count, count).for_each(keys, |_, lane| {
        lane[0] = nan
            .filter(|nan| lane.contains(nan))
            .unwrap_or_else(|| *lane.select_nth_unstable(rank).1);
    });
}
