//! Reductions of the slices that share a number.
//!
//! `ids` has a number for each slice of `x` along its first axis, and slice `k` of the result is
//! reduced from those whose number is `k`. A gradient op also returns a copy of `ids`.

#[cfg(feature = "samples")]
pub(crate) mod samples;
mod sorted;
mod unsorted;

pub use sorted::*;
pub use unsorted::*;

use nd4rs_array::{ArrayError, View, ViewMut};
use nd4rs_helpers::LaunchContext;
use nd4rs_helpers::segments::{Segments, Statistic};
use nd4rs_loops::copy;

fn backward(
    launch: &LaunchContext,
    statistic: Statistic,
    segments: Segments,
    [x, ids, g]: [&View; 3],
    dx: &mut ViewMut,
    dids: &mut ViewMut,
) -> Result<(), ArrayError> {
    statistic.backward(launch, segments, [x, ids, g], dx)?;
    copy(launch, ids, dids)
}
