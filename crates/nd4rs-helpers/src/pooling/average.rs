//! The mean of each place of a window.

use nd4rs_array::{Element, InOut, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{Fold, formula, zip};

use super::fold_windows;
use super::places::scatter;
use super::real::{Real, with_real};
use crate::Result;
use crate::reshaped::{Reshaped, ReshapedMut};
use crate::window::{Geometry, WindowAxis};

/// Average pooling. The padding counts as zeros if `include_padding`, and else not at all.
pub fn average(
    launch: &LaunchContext,
    geometry: &Geometry,
    include_padding: bool,
    x: &View,
    z: &mut ViewMut,
) -> Result {
    if z.is_empty() {
        return Ok(());
    }
    let counts = with_real!([z.dtype()], T => counts::<T>(launch, geometry, include_padding))?;
    let mut z = sum_windows(launch, geometry, x, z)?;
    divide(launch, InOut::in_place(&mut z.view_mut()), &counts)?;
    z.finish(launch)
}

/// The gradient of [`average`].
pub fn average_gradient(
    launch: &LaunchContext,
    geometry: &Geometry,
    include_padding: bool,
    g: &View,
    dx: &mut ViewMut,
) -> Result {
    if dx.is_empty() {
        return Ok(());
    }
    with_real!([g.dtype()], T => {
        let counts = counts::<T>(launch, geometry, include_padding)?;
        let mut shares = launch.scratch(counts.view().dtype(), g.shape())?;
        divide(launch, InOut::new(g, &mut shares.view_mut()), &counts)?;
        scatter(launch, geometry, &shares.view(), dx, |place, share: T, dx| {
            place.for_each_tap(|at, _| dx[at] += share);
        })
    })
}

/// The sum of each place, not yet rounded to the type of `z`, which is not empty.
pub(super) fn sum_windows<'a>(
    launch: &LaunchContext,
    geometry: &Geometry,
    x: &View,
    z: &'a mut ViewMut,
) -> Result<ReshapedMut<'a>> {
    let zero = with_real!([z.dtype()], T => View::from_slice::<T>(&[0.0], []))?;
    let x = Reshaped::contiguous(launch, x, zero.dtype())?;
    let mut sums = ReshapedMut::contiguous(launch, z, zero.dtype())?;
    fold_windows(launch, geometry, Fold::Sum, &zero, &x.view(), &mut sums.view_mut())?;
    Ok(sums)
}

fn divide(launch: &LaunchContext, sums_means: InOut, counts: &Scratch) -> Result {
    zip(launch, sums_means, &counts.view(), formula!(|sum, count| sum / count))
}

/// The divisor of each place, in a shape that broadcasts to the result.
fn counts<T: Real>(
    launch: &LaunchContext,
    geometry: &Geometry,
    include_padding: bool,
) -> Result<Scratch> {
    let count = |axis: &WindowAxis, output| {
        if include_padding { axis.kernel } else { axis.taps_of(output).len() }
    };
    let axes = geometry.axes.map(|axis| {
        let is_uniform = [0, axis.output - 1].iter().all(|&end| count(&axis, end) == axis.kernel);
        if is_uniform { WindowAxis { output: 1, ..axis } } else { axis }
    });
    let mut scratch =
        launch.scratch(T::DTYPE, Geometry { batch: 1, axes, ..*geometry }.output_shape(1))?;
    let [depth, height, width] = axes;
    let count = |axis, output| (count(axis, output) as u64).cast::<T>();
    for (row, counts) in scratch.view_mut().into_slice::<T>()?.chunks_mut(width.output).enumerate()
    {
        let rows = count(&depth, row / height.output) * count(&height, row % height.output);
        counts.iter_mut().enumerate().for_each(|(column, all)| *all = rows * count(&width, column));
    }
    Ok(scratch)
}
