//! Coordinates on a grid.

use std::iter::repeat_n;

use nd4rs_array::{ArrayError, Shape, SpecRef, View, ViewMut};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::LaunchContext;
use nd4rs_loops::{Fold, copy, fold};

custom_op! {
    /// For each input, its values repeated over the grid that has an axis for each.
    ///
    /// An input of any shape counts as a vector. With `cartesian`, the first two axes change places,
    /// so that the first input runs along the rows.
    meshgrid {
        inputs: [xs..: ANY], outputs: [zs..: same_as(xs)], i_args: [cartesian: bool = true],
        shape: repeat_n(grid_shape(xs, cartesian), xs.len()), gradient: meshgrid_bp,
    }
    |launch| xs.iter().zip(zs).enumerate().try_for_each(|(input, (x, z))| {
        spread(launch, x, partner(input, xs.len(), cartesian), z)
    })
}

custom_op! {
    /// The gradients of `meshgrid`: each of `gs`, summed over the axes of the other inputs.
    meshgrid_bp {
        inputs: [xs..: ANY, gs..: FLOATS], outputs: [dxs..: same_as(gs)], i_args: [cartesian: bool = true],
        shape: {
            let grid = grid_shape(xs, cartesian);
            gs.iter().try_for_each(|g| g.require_shape("each of gs", &grid)).map(|()| xs)?
        },
        shape_only: [xs],
    }
    |launch| gs.iter().zip(dxs).enumerate().try_for_each(|(input, (g, dx))| {
        collect(launch, g, partner(input, gs.len(), cartesian), dx)
    })
}

fn grid_shape(xs: &[SpecRef], cartesian: bool) -> Shape {
    (0..xs.len()).map(|axis| xs[partner(axis, xs.len(), cartesian)].len()).collect()
}

/// The axis of an input, or the input of an axis.
fn partner(index: usize, rank: usize, cartesian: bool) -> usize {
    if cartesian && rank > 1 && index < 2 { 1 - index } else { index }
}

/// Lays `x` along `axis` of `z`, and repeats it along the others.
fn spread(
    launch: &LaunchContext,
    x: &View,
    axis: usize,
    z: &mut ViewMut,
) -> Result<(), ArrayError> {
    let mut order: Shape = (0..z.rank()).collect();
    order.swap(axis, z.rank() - 1);
    let mut z = z.view_mut().permute(order)?;
    if let Ok(vector) = x.reshape([x.len()]) {
        return copy(launch, &vector, &mut z);
    }
    let mut vector = launch.scratch(x.dtype(), [x.len()])?;
    copy(launch, x, &mut vector.view_mut().reshape(x.shape())?)?;
    copy(launch, &vector.view(), &mut z)
}

/// Sums `g` over all its axes but `axis`, into `dx` of any shape.
fn collect(
    launch: &LaunchContext,
    g: &View,
    axis: usize,
    dx: &mut ViewMut,
) -> Result<(), ArrayError> {
    let kept = (axis..g.rank()).map(|other| if other == axis { dx.len() } else { 1 });
    let mut sums = launch.scratch(dx.dtype(), kept.collect::<Shape>())?;
    fold(launch, Fold::Sum, g, &mut sums.view_mut())?;
    copy(launch, &sums.view().reshape(dx.shape())?, dx)
}
