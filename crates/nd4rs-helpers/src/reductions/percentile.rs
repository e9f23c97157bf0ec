//! The value at a rank that is given in percent.

use nd4rs_array::{ArrayError, DType, InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Extreme, put_at_extremes, zip_values};

use crate::ranks::value_at_rank;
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
    let reduction = Reduction::of_some(x.spec(), axes)?;
    let count = reduction.count();
    let rank = (count - 1) as f64 * percent / 100.0;
    let rank = (count - 1).min(match rounding {
        Rounding::Lower => rank.floor(),
        Rounding::Higher => rank.ceil(),
        Rounding::Nearest => (rank - 0.5).ceil(),
    } as usize);
    value_at_rank(launch, x, &reduction, rank, z)
}

/// The gradient of [`percentile`], from its result `z`: `g` at the first value that equals it.
pub fn percentile_gradient(
    launch: &LaunchContext,
    x: &View,
    axes: &[i64],
    z: &View,
    g: &View,
    dx: &mut ViewMut,
) -> Result {
    let reduction = Reduction::of_some(x.spec(), axes)?;
    let (z, g) = (reduction.per_lane("z", z)?, reduction.per_lane("g", g)?);
    let mut matches = launch.scratch(DType::U8, x.shape())?;
    zip_values(launch, InOut::new(x, &mut matches.view_mut()), &z, |x: f64, z: f64| {
        u8::from(x == z || x.is_nan())
    })?;
    put_at_extremes(launch, Extreme::Largest, &matches.view(), &g, dx)
}
