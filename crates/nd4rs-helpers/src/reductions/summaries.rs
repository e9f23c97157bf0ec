//! Sums about a point, a distance to a box, and a hash.

use std::ops::RangeInclusive;

use nd4rs_array::{DType, InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, copy, formula, map_values, reduce, reduce_values, zip3_values};

use super::Statistic;
use crate::{Reduction, Result};

/// The sum of some values, and that of their squares.
#[derive(Debug)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Sums<T> {
    pub values: T,
    pub squares: T,
}

/// The sums of `x − shift`. Integers wrap.
pub fn shifted_sums(
    launch: &LaunchContext,
    x: &View,
    along: &Reduction,
    shift: f64,
    sums: Sums<&mut ViewMut>,
) -> Result {
    let values = &mut along.per_lane_of_any_type(sums.values)?;
    let squares = &mut along.per_lane_of_any_type(sums.squares)?;
    if x.dtype().is_float() {
        reduce(launch, Fold::Sum, [x], values, formula!([shift], |x| x - shift))?;
        return reduce(
            launch,
            Fold::Sum,
            [x],
            squares,
            formula!([shift], |x| (x - shift) * (x - shift)),
        );
    }
    let distance = |x: i64| x.wrapping_sub(shift as i64);
    reduce_values(launch, Fold::Sum, x, values, distance)?;
    reduce_values(launch, Fold::Sum, x, squares, |x| distance(x).wrapping_pow(2))
}

/// The Euclidean distance from `point` to the box between two corners.
pub fn distance_to_box(
    launch: &LaunchContext,
    point: &View,
    corners: RangeInclusive<&View>,
    z: &mut ViewMut,
) -> Result {
    let gap = |point: f64, low: f64, high: f64| match [point, low, high]
        .iter()
        .any(|value| value.is_nan())
    {
        true => f64::NAN,
        false => (low - point).max(point - high).max(0.0),
    };
    let mut gaps = launch.scratch(DType::F64, point.shape())?;
    zip3_values(
        launch,
        InOut::new(point, &mut gaps.view_mut()),
        corners.start(),
        corners.end(),
        gap,
    )?;
    Statistic::Norm2.forward(launch, &gaps.view(), &[], z)
}

/// The polynomial hash of each block of values, then of each block of those, and so on.
pub fn hash(launch: &LaunchContext, x: &View) -> Result<i64> {
    const BLOCK: usize = 32;
    let mut words = launch.scratch(DType::I64, x.shape())?;
    let mut words = words.view_mut();
    match x.dtype() {
        DType::F64 => map_values(launch, InOut::new(x, &mut words), |x: f64| x.to_bits() as i64)?,
        dtype if dtype.is_float() => {
            map_values(launch, InOut::new(x, &mut words), |x: f32| x.to_bits() as i32)?
        }
        _ => copy(launch, x, &mut words)?,
    }
    let of_block = |block: &[i64]| {
        block.iter().fold(1_i64, |hash, &word| hash.wrapping_mul(31).wrapping_add(word))
    };
    let mut words = words.into_slice::<i64>()?;
    while words.len() > BLOCK {
        let blocks = words.len().div_ceil(BLOCK);
        for block in 0..blocks {
            words[block] = of_block(&words[block * BLOCK..words.len().min((block + 1) * BLOCK)]);
        }
        words = &mut words[..blocks];
    }
    Ok(of_block(words))
}
