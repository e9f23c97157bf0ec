use nd4rs_array::{ArrayError, Scalar, Shape, SpecRef, View, ViewMut, require_shape, resolve_axis};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, copy, fold};

use crate::Result;
use crate::reshaped::Reshaped;
use crate::views::{length, with_axis};

/// Copies the values of `x` in order to `z`, which has as many.
pub fn reshape(launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
    if z.layout().is_contiguous() {
        copy(launch, x, &mut z.view_mut().reshape(x.shape())?)
    } else {
        copy(launch, &Reshaped::new(launch, x, z.shape())?.view(), z)
    }
}

/// Copies the values of each of `xs` in turn to the vector `z`.
pub fn flatten(launch: &LaunchContext, xs: &[View], by_columns: bool, z: &mut ViewMut) -> Result {
    let mut start = 0;
    for x in xs {
        let x = if by_columns { x.transpose() } else { x.view() };
        let part = z.view_mut().slice(0, start..start + x.len())?;
        copy(launch, &x, &mut part.reshape(x.shape())?)?;
        start += x.len();
    }
    Ok(())
}

/// The inverse of [`flatten`].
pub fn unflatten(launch: &LaunchContext, z: &View, by_columns: bool, xs: &mut [ViewMut]) -> Result {
    let mut start = 0;
    for x in xs {
        let mut x = if by_columns { x.view_mut().transpose() } else { x.view_mut() };
        copy(launch, &z.slice(0, start..start + x.len())?.reshape(x.shape())?, &mut x)?;
        start += x.len();
    }
    Ok(())
}

/// The shape of a vector of all the values of `xs`.
pub fn flattened_shape(xs: &[SpecRef]) -> [usize; 1] {
    [xs.iter().map(|x| x.len()).fold(0, usize::saturating_add)]
}

/// Sums `x` over the axes along which `z` broadcasts to it.
pub fn sum_as(launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
    match unsummed(x, z.spec()) {
        Ok(x) => copy(launch, &x, z),
        Err(_) => fold(launch, Fold::Sum, x, z),
    }
}

/// The result of [`sum_as`] as a view, where there is nothing to add.
pub fn unsummed<'a>(x: &View<'a>, z: SpecRef) -> Result<View<'a>> {
    // Callers fall back on the sum and show no message, so none is allocated.
    if x.len() == z.len() && !x.is_empty() {
        x.reshape(z.shape())
    } else {
        Err(ArrayError::Layout(String::new()))
    }
}

/// The lengths in `shape`, with its −1 worked out from the number of values of `x`.
pub fn reshaped_shape(x: SpecRef, shape: &[i64]) -> Result<Shape> {
    // These are minus the letters `c` and `f`, by which libnd4j chooses the layout of its result.
    let ([-99 | -102, shape @ ..] | shape) = shape;
    let open = shape.iter().position(|&length| length == -1);
    let known = |(at, &value)| match Some(at) == open {
        true => Ok(1),
        false => length("shape", at, Scalar::Int(value), 0),
    };
    let mut lengths: Shape = shape.iter().enumerate().map(known).collect::<Result<_>>()?;
    if let Some(open) = open {
        // Beside a 0 any length would do, and the other lengths of `x` decide.
        let available = if lengths.contains(&0) { nonzero_product(x.shape()) } else { x.len() };
        lengths[open] = available / nonzero_product(&lengths);
    }
    require_shape!(
        SpecRef::new(x.dtype(), &lengths).len() == x.len(),
        "shape {shape:?} must hold {} values, as x does (x is {x})",
        x.len()
    );
    Ok(lengths)
}

fn nonzero_product(lengths: &[usize]) -> usize {
    lengths.iter().fold(1, |product, &length| product.saturating_mul(length.max(1)))
}

/// The shape of `like`, which must have as many values as `x`.
pub fn reshaped_like<'a>(x: SpecRef, like: SpecRef<'a>) -> Result<&'a [usize]> {
    require_shape!(
        x.len() == like.len(),
        "like must have as many values as x (like is {like}, x is {x})"
    );
    Ok(like.shape())
}

/// The shape of `x` with a new `axis` of length 1.
pub fn expanded_shape(x: SpecRef, axis: i64) -> Result<Shape> {
    Ok(with_axis(x.shape(), resolve_axis(axis, x.rank() + 1)?, 1))
}

/// The shape of `x` without those of `axes`, or of all its axes, that have length 1.
pub fn squeezed_shape(x: SpecRef, axes: &[i64]) -> Result<Shape> {
    let chosen = crate::Reduction::new(x, axes)?;
    let kept = (0..x.rank()).filter(|&axis| x.shape()[axis] != 1 || !chosen.reduces(axis));
    Ok(kept.map(|axis| x.shape()[axis]).collect())
}

/// The number of positions along the axes of `x` before `axis`, and along the others.
pub fn matrix_shape(x: SpecRef, axis: i64) -> Result<[usize; 2]> {
    let axis = if axis == x.rank() as i64 { x.rank() } else { resolve_axis(axis, x.rank())? };
    let (rows, columns) = x.shape().split_at(axis);
    Ok([rows.iter().product(), columns.iter().product()])
}

/// `axes` counted from 0, or with none, those of `x` in reverse.
pub fn permutation(x: SpecRef, axes: &[i64]) -> Result<Shape> {
    if axes.is_empty() {
        return Ok((0..x.rank()).rev().collect());
    }
    let order: Shape =
        axes.iter().map(|&axis| resolve_axis(axis, x.rank())).collect::<Result<_>>()?;
    require_shape!(
        order.len() == x.rank() && (0..x.rank()).all(|axis| order.contains(&axis)),
        "axes must name each axis of x once, but is {axes:?} (x is {x})"
    );
    Ok(order)
}

/// The lengths of `x` in the order of the [`permutation`].
pub fn permuted_shape(x: SpecRef, axes: &[i64]) -> Result<Shape> {
    Ok(permutation(x, axes)?.iter().map(|&axis| x.shape()[axis]).collect())
}

/// The array whose [`permutation`] is `z`.
pub fn unpermuted<'a>(z: &View<'a>, axes: &[i64]) -> Result<View<'a>> {
    let order = permutation(z.spec(), axes)?;
    let mut inverse = order.clone();
    order.iter().enumerate().for_each(|(place, &axis)| inverse[axis] = place);
    z.permute(inverse)
}
