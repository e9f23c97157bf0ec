//! The largest values along the last axis.

use nd4rs_array::{
    ArrayError, DType, Element, InOut, Shape, SpecRef, View, ViewMut, require_shape,
};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Extreme, Tasks, largest, put_at_extremes, zip_values};

use crate::indices::Indices;
use crate::keys::keys_of;
use crate::ranks::value_at_rank;
use crate::reshaped::{Reshaped, ReshapedMut};
use crate::{Reduction, Result};

fn row_len(x: SpecRef) -> Result<usize> {
    require_shape!(x.rank() > 0, "x must have an axis, but is {x}");
    Ok(x.shape()[x.rank() - 1])
}

/// The shape of `x` with `k` as its last length.
pub fn top_k_shape(x: SpecRef, k: usize) -> Result<Shape> {
    let (len, mut shape) = (row_len(x)?, Shape::from(x.shape()));
    require_shape!(
        (1..=len).contains(&k),
        "k must be from 1 to the length of the last axis, but is {k} (x is {x})"
    );
    shape[x.rank() - 1] = k;
    Ok(shape)
}

/// The `k` largest values along the last axis, and their indices.
///
/// They come largest first if `sorted`, and else in their order in `x`. NaN is the largest value,
/// and a tie goes to the lower index.
pub fn top_k(
    launch: &LaunchContext,
    x: &View,
    k: usize,
    sorted: bool,
    values: &mut ViewMut,
    indices: &mut ViewMut,
) -> Result {
    let (shape, len) = (top_k_shape(x.spec(), k)?, row_len(x.spec())?);
    values.spec().require_shape("values", &shape)?;
    indices.spec().require_shape("indices", &shape)?;
    if x.is_empty() {
        return Ok(());
    }
    let x = Reshaped::contiguous(launch, x, x.dtype())?;
    let x = x.view();
    let mut values = ReshapedMut::contiguous(launch, values, x.dtype())?;
    let mut indices = ReshapedMut::contiguous(launch, indices, DType::I64)?;
    let places = indices.view_mut().into_slice()?;
    places_of_largest(launch, &x, len, k, sorted, places)?;
    match_dtype!(x.dtype(), T => {
        look_up::<T>(x.as_slice()?, len, k, places, values.view_mut().into_slice()?)
    });
    values.finish(launch)?;
    indices.finish(launch)
}

fn look_up<T: Copy>(rows: &[T], len: usize, k: usize, places: &[i64], values: &mut [T]) {
    for ((row, places), values) in rows.chunks(len).zip(places.chunks(k)).zip(values.chunks_mut(k))
    {
        values.iter_mut().zip(places).for_each(|(value, &place)| *value = row[place as usize]);
    }
}

/// [`largest`] for any type and strides.
pub(crate) fn places_of_largest(
    launch: &LaunchContext,
    x: &View,
    len: usize,
    k: usize,
    sorted: bool,
    places: &mut [i64],
) -> Result {
    if let Ok(rows) = x.as_slice::<f32>()
        && u32::try_from(len).is_ok()
    {
        return largest(launch, rows, len, k, sorted, places);
    }
    let keys = keys_of(launch, x, len)?;
    match keys.view().dtype() {
        DType::U64 => largest::<u64>(launch, keys.view().as_slice()?, len, k, sorted, places),
        _ => largest::<u32>(launch, keys.view().as_slice()?, len, k, sorted, places),
    }
}

/// One result for each row of `predictions`.
pub fn in_top_k_shape(predictions: SpecRef, targets: SpecRef) -> Result<Shape> {
    require_shape!(predictions.rank() == 2, "predictions must be a matrix, but is {predictions}");
    targets.require_shape("targets", &predictions.shape()[..1])?;
    Ok(targets.shape().into())
}

/// Whether [`top_k`] of each row of `predictions` has that row's target among its indices.
pub fn in_top_k(
    launch: &LaunchContext,
    predictions: &View,
    targets: &View,
    k: usize,
    z: &mut ViewMut,
) -> Result {
    z.spec().require_shape("z", &in_top_k_shape(predictions.spec(), targets.spec())?)?;
    let classes = predictions.shape()[1];
    let targets = Indices::new(launch, "targets", targets)?;
    let targets = targets.below(classes, format_args!("{classes} classes"))?;
    let keys = keys_of(launch, predictions, 0)?;
    let mut z = ReshapedMut::contiguous(launch, z, DType::Bool)?;
    let test =
        if keys.view().dtype() == DType::U64 { are_within::<u64> } else { are_within::<u32> };
    test(launch, &keys.view(), targets, k, z.view_mut().into_slice()?)?;
    z.finish(launch)
}

fn are_within<Key: Element>(
    launch: &LaunchContext,
    keys: &View,
    targets: &[u64],
    k: usize,
    z: &mut [bool],
) -> Result {
    let (classes, keys) = (keys.shape()[1], keys.as_slice::<Key>()?);
    Tasks::new(launch, z.len(), classes).for_each(z, |row, z| {
        let (earlier, rest) = keys[row * classes..][..classes].split_at(targets[row] as usize);
        let ahead = earlier.iter().filter(|&&key| key >= rest[0]).count()
            + rest.iter().filter(|&&key| key > rest[0]).count();
        z[0] = ahead < k;
    });
    Ok(())
}

/// The shape of `x` without its last axis, which must be longer than `n`.
pub fn nth_element_shape(x: SpecRef, n: usize) -> Result<Shape> {
    let len = row_len(x)?;
    if n >= len {
        return Err(ArrayError::Value(format!(
            "n is {n}, which is out of range for an axis of {len}"
        )));
    }
    Ok(x.shape()[..x.rank() - 1].into())
}

/// The value that sorting the last axis would put at `n`, or NaN if there is one.
pub fn nth_element(
    launch: &LaunchContext,
    x: &View,
    n: usize,
    descending: bool,
    z: &mut ViewMut,
) -> Result {
    z.spec().require_shape("z", &nth_element_shape(x.spec(), n)?)?;
    let rows = Reduction::new(x.spec(), &[-1])?;
    value_at_rank(launch, x, &rows, if descending { rows.count() - 1 - n } else { n }, z)
}

/// The gradient of [`nth_element`]: `g` at the first place in each row of `x` that has the result `z`.
pub fn nth_element_gradient(
    launch: &LaunchContext,
    x: &View,
    z: &View,
    g: &View,
    dx: &mut ViewMut,
) -> Result {
    let (z, g) = (z.insert_axis(z.rank())?, g.insert_axis(g.rank())?);
    let mut matches = launch.scratch(DType::F32, x.shape())?;
    // A row with a NaN has that as its result.
    let is_result = |x: f64, z: f64| f32::from(x == z || x.is_nan());
    zip_values(launch, InOut::new(x, &mut matches.view_mut()), &z, is_result)?;
    put_at_extremes(launch, Extreme::Largest, &matches.view(), &g, dx)
}
