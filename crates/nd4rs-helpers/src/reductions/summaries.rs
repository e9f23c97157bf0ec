//! Sums about a point, a distance to a box, and a hash.

use std::ops::RangeInclusive;

use nd4rs_array::{DType, InOut, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{
    Fold, copy, formula, map_values, reduce, reduce_values, work_type, zip_values, zip3_values,
};

use super::Statistic;
use crate::reshaped::ReshapedMut;
use crate::{Reduction, Result, bilinear};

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

/// The gradient of [`shifted_sums`].
pub fn shifted_sums_gradient(
    launch: &LaunchContext,
    x: &View,
    along: &Reduction,
    shift: f64,
    upstream: Sums<&View>,
    dx: &mut ViewMut,
) -> Result {
    let (values, squares) = (
        along.per_lane("g_sums", upstream.values)?,
        along.per_lane("g_squares", upstream.squares)?,
    );
    zip3_values(
        launch,
        InOut::new(x, dx),
        &values,
        &squares,
        |x: f64, of_value: f64, of_square: f64| of_value + 2.0 * (x - shift) * of_square,
    )
}

/// The gradient for `x` from those of its mean and of its variance, which divides by `n`.
pub fn moments_gradient(
    launch: &LaunchContext,
    x: &View,
    axes: &[i64],
    g_mean: &View,
    g_variance: &View,
    dx: &mut ViewMut,
) -> Result {
    let (along, dtype) = (Reduction::new(x.spec(), axes)?, work_type([dx.dtype()]));
    let (g_mean, mut sum) =
        (along.per_lane("g_mean", g_mean)?, ReshapedMut::contiguous(launch, dx, dtype)?);
    Statistic::Variance { bias_corrected: false }.backward(
        launch,
        x,
        axes,
        g_variance,
        &mut sum.view_mut(),
    )?;
    bilinear::add(launch, (along.count() as f64).recip(), &g_mean, &mut sum.view_mut())?;
    sum.finish(launch)
}

/// The Euclidean distance from `point` to the box between two corners.
pub fn distance_to_box(
    launch: &LaunchContext,
    point: &View,
    corners: RangeInclusive<&View>,
    z: &mut ViewMut,
) -> Result {
    Statistic::Norm2.forward(launch, &gaps(launch, point, &corners)?.view(), &[], z)
}

/// The gradients of [`distance_to_box`]. They are 0 for a point in the box.
pub fn distance_to_box_gradients(
    launch: &LaunchContext,
    point: &View,
    corners: RangeInclusive<&View>,
    g: &View,
    dpoint: &mut ViewMut,
    dcorners: RangeInclusive<ViewMut>,
) -> Result {
    let (gaps, mut slopes) =
        (gaps(launch, point, &corners)?, launch.scratch(DType::F64, point.shape())?);
    Statistic::Norm2.backward(launch, &gaps.view(), &[], g, &mut slopes.view_mut())?;
    let mut is_below = launch.scratch(DType::Bool, point.shape())?;
    let side = |point: f64, low: f64, high: f64| low - point >= point - high;
    zip3_values(
        launch,
        InOut::new(point, &mut is_below.view_mut()),
        corners.start(),
        corners.end(),
        side,
    )?;
    let (dlowest, dhighest) = dcorners.into_inner();
    for (mut output, [above, below]) in
        [(dpoint.view_mut(), [1.0, -1.0]), (dlowest, [0.0, 1.0]), (dhighest, [-1.0, 0.0])]
    {
        let signed = |slope: f64, is_below: bool| slope * if is_below { below } else { above };
        zip_values(launch, InOut::new(&slopes.view(), &mut output), &is_below.view(), signed)?;
    }
    Ok(())
}

/// How far each coordinate of `point` lies outside the box.
fn gaps(launch: &LaunchContext, point: &View, corners: &RangeInclusive<&View>) -> Result<Scratch> {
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
    Ok(gaps)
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
