//! The value at a rank.

use nd4rs_array::{DType, Element, InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::Tasks;

use crate::keys::{decode, encode, key_type};
use crate::{Reduction, Result};

/// The value that sorting each lane would put at `rank`, or NaN if the lane has one.
pub(crate) fn value_at_rank(
    launch: &LaunchContext,
    x: &View,
    reduction: &Reduction,
    rank: usize,
    z: &mut ViewMut,
) -> Result {
    z.spec().require_type("z", x.dtype())?;
    let count = reduction.count();
    let order = reduction.reduced_last();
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
