use nd4rs_array::{Shape, SpecRef, View, ViewMut, require_shape, resolve_axis};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, take, take_rows};

use super::rows::Rows;
use super::{Indexed, scatter_into_zeros};
use crate::Result;
use crate::indices::Indices;
use crate::reshaped::{Reshaped, ReshapedMut};
use crate::views::with_length;

/// The shape of `x` with the shape of `indices` in place of `axis`.
pub fn gather_shape(x: SpecRef, indices: SpecRef, axis: i64) -> Result<Shape> {
    let axis = resolve_axis(axis, x.rank())?;
    Ok(x.shape()[..axis]
        .iter()
        .chain(indices.shape())
        .chain(&x.shape()[axis + 1..])
        .copied()
        .collect())
}

/// The slices of `x` along `axis` at `indices`.
pub fn gather(
    launch: &LaunchContext,
    x: &View,
    indices: &View,
    axis: i64,
    z: &mut ViewMut,
) -> Result {
    gather_along(launch, x, indices, axis, false, z)
}

/// [`gather`], where with `from_end` a negative index counts from the end.
pub fn gather_along(
    launch: &LaunchContext,
    x: &View,
    indices: &View,
    axis: i64,
    from_end: bool,
    z: &mut ViewMut,
) -> Result {
    z.spec().require_shape("z", &gather_shape(x.spec(), indices.spec(), axis)?)?;
    let (axis, mut shape) = (resolve_axis(axis, x.rank())?, Shape::from(x.shape()));
    let available = std::mem::replace(&mut shape[axis], indices.len());
    let indices = Indices::along(launch, indices, available, from_end)?;
    let mut z = ReshapedMut::new(launch, z, &shape)?;
    take(launch, x, axis, indices.unchecked(), &mut z.view_mut())?;
    z.finish(launch)
}

/// The gradient of [`gather_along`]: each slice of `g` is added to the one of `dx` that it came from.
pub fn gather_gradient(
    launch: &LaunchContext,
    g: &View,
    indices: &View,
    axis: i64,
    from_end: bool,
    dx: &mut ViewMut,
) -> Result {
    g.spec().require_shape("g", &gather_shape(dx.spec(), indices.spec(), axis)?)?;
    let axis = resolve_axis(axis, dx.rank())?;
    let with_first = |count: usize, rank: usize| -> Shape {
        (axis..axis + count).chain(0..axis).chain(axis + count..rank).collect()
    };
    let g = g.permute(with_first(indices.rank(), g.rank()))?;
    let order = with_first(1, dx.rank());
    let mut dx = dx.view_mut().permute(order)?;
    scatter_into_zeros(launch, Indexed::ByFirstAxis { from_end }, indices, &g, &mut dx)
}

/// The shape of `indices` but for its last axis, and then the axes of `x` that it does not index.
pub fn gather_nd_shape(x: SpecRef, indices: SpecRef) -> Result<Shape> {
    Indexed::ByTuples { from_end: false }.list_shape(x.shape(), indices)
}

/// The slices of `x` at the tuples along the last axis of `indices`, which index its first axes.
pub fn gather_nd(launch: &LaunchContext, x: &View, indices: &View, z: &mut ViewMut) -> Result {
    gather_rows(launch, Indexed::ByTuples { from_end: false }, x, indices, z)
}

/// The rows of `x` that `indices` names.
pub fn gather_rows(
    launch: &LaunchContext,
    indexed: Indexed,
    x: &View,
    indices: &View,
    z: &mut ViewMut,
) -> Result {
    z.spec().require_shape("z", &indexed.list_shape(x.shape(), indices.spec())?)?;
    let rows = Rows::new(launch, indexed, x.shape(), indices)?;
    take_rows(launch, x, rows.depth, rows.numbers(), z)
}

/// The shape of a stack of one of `arrays`, which have one shape, for each index.
pub fn pick_shape<'a>(
    arrays: impl IntoIterator<Item = SpecRef<'a>>,
    indices: SpecRef,
) -> Result<Shape> {
    let mut arrays = arrays.into_iter().peekable();
    let shape = arrays.peek().map_or(&[][..], |first| first.shape());
    for (position, array) in arrays.enumerate() {
        require_shape!(
            array.has_shape(shape),
            "array {position} must have shape {}, like the first, but is {array}",
            Shape::from(shape)
        );
    }
    Ok([indices.len()].iter().chain(shape).copied().collect())
}

/// Stacks the one of `arrays` at each of `indices`.
pub fn pick(launch: &LaunchContext, arrays: &[View], indices: &View, z: &mut ViewMut) -> Result {
    z.spec().require_shape("z", &pick_shape(arrays.iter().map(View::spec), indices.spec())?)?;
    let indices = Indices::new(launch, "indices", indices)?;
    let indices = indices.below(arrays.len(), format_args!("{} arrays", arrays.len()))?;
    indices.iter().enumerate().try_for_each(|(row, &index)| {
        copy(launch, &arrays[index as usize], &mut z.view_mut().slice(0, row..row + 1)?)
    })
}

/// The gradients of [`pick`]: for each array, the sum of the rows of `g` that took it.
pub fn pick_gradients(
    launch: &LaunchContext,
    g: &View,
    indices: &View,
    darrays: &mut [ViewMut],
) -> Result {
    let indices = Reshaped::new(launch, indices, &[indices.len()])?;
    let mut sums = launch.scratch(g.dtype(), with_length(g.shape(), 0, darrays.len()))?;
    gather_gradient(launch, g, &indices.view(), 0, false, &mut sums.view_mut())?;
    let mut numbered = darrays.iter_mut().enumerate();
    numbered.try_for_each(|(row, darray)| copy(launch, &sums.view().index_axis(0, row)?, darray))
}
