//! The mean of each window.

use nd4rs_array::{Element, InOut, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{Fold, copy, formula, formula_type, pool, pool_gradient, reduce};

use super::parts::{Grain, for_each_part};
use super::real::{Real, with_real};
use super::{fold_windows, is_global, values_per_point};
use crate::Result;
use crate::reshaped::{Reshaped, ReshapedMut};
use crate::totals::{divide_sums, total};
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
    for_each_part(geometry, grain_of_sums(x, z), &mut |part| {
        let (geometry, x, z) = (&part.geometry, &part.of(x)?, &mut part.of_mut(z)?);
        let (x, mut z) = sum_windows(launch, geometry, x, z)?;
        if !divide_sums(launch, InOut::in_place(&mut z.view_mut()), &counts.view())?
            && may_overflow(launch, geometry, &x.view())?
        {
            with_real!([x.view().dtype()], T => {
                divide_first::<T>(geometry, include_padding, x.view().as_slice()?, z.view_mut().into_slice()?);
            });
        }
        z.finish(launch)
    })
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
    let (counts, zero) = with_real!([g.dtype()], T => {
        (counts::<T>(launch, geometry, include_padding)?, View::from_slice::<T>(&[0.0], [])?)
    });
    // The shares are always a copy, but `dx` need not become one by a cut between last channels.
    let grain = match Grain::for_copies(zero.dtype(), &[&dx.view()]) {
        Grain::Batch if geometry.channels_last => Grain::Image,
        _ => Grain::Channel,
    };
    for_each_part(geometry, grain, &mut |part| {
        let (geometry, g, dx) = (&part.geometry, &part.of(g)?, &mut part.of_mut(dx)?);
        let mut shares = launch.scratch(zero.dtype(), g.shape())?;
        divide_sums(launch, InOut::new(g, &mut shares.view_mut()), &counts.view())?;
        let shares = shares.view();
        if is_global(geometry) {
            return copy(launch, &shares, dx);
        }
        let (mut sums, channels) =
            (ReshapedMut::contiguous(launch, dx, zero.dtype())?, values_per_point(geometry));
        if let [Some(depth), Some(height), Some(width)] = geometry.axes.map(transposed) {
            let axes = [depth, height, width];
            pool(launch, Fold::Sum, axes, channels, &zero, &shares, &mut sums.view_mut())?;
        } else {
            pool_gradient(launch, geometry.axes, channels, None, &shares, &mut sums.view_mut())?;
        }
        sums.finish(launch)
    })
}

/// With a stride of 1, the places that have a tap on one input are themselves a window over the outputs.
fn transposed(axis: WindowAxis) -> Option<WindowAxis> {
    let before = axis.position(0, axis.kernel - 1);
    (axis.stride == 1 && !axis.is_uneven).then_some(WindowAxis {
        input: axis.output,
        output: axis.input,
        before,
        ..axis
    })
}

/// How finely to cut the operands of [`sum_windows`].
pub(super) fn grain_of_sums(x: &View, z: &ViewMut) -> Grain {
    Grain::for_copies(formula_type([x.dtype(), z.dtype()]), &[x, &z.view()])
}

/// `x`, contiguous, and the sum of each window in the same type. `z` is not empty.
pub(super) fn sum_windows<'a>(
    launch: &LaunchContext,
    geometry: &Geometry,
    x: &View<'a>,
    z: &'a mut ViewMut,
) -> Result<(Reshaped<'a>, ReshapedMut<'a>)> {
    let zero = with_real!([x.dtype(), z.dtype()], T => View::from_slice::<T>(&[0.0], []))?;
    let x = Reshaped::contiguous(launch, x, zero.dtype())?;
    let mut sums = ReshapedMut::contiguous(launch, z, zero.dtype())?;
    fold_windows(launch, geometry, Fold::Sum, &zero, &x.view(), &mut sums.view_mut())?;
    Ok((x, sums))
}

/// Whether the finite values of `x` are so large that the sum of a window may not be.
fn may_overflow(launch: &LaunchContext, geometry: &Geometry, x: &View) -> Result<bool> {
    let taps: f64 = geometry.axes.iter().map(|axis| axis.kernel.min(axis.input) as f64).product();
    let bound = formula!([taps], |x| x.abs().lt(f64::INFINITY).select(x.abs() * (2.0 * taps), 0.0));
    Ok(total(x.dtype(), &|z| reduce(launch, Fold::Max, [x], z, bound))? == f64::INFINITY)
}

/// Takes each mean that is not finite again, as a sum of quotients, which cannot overflow.
#[cold]
fn divide_first<T: Real>(geometry: &Geometry, include_padding: bool, x: &[T], means: &mut [T]) {
    let (axes @ [depth, height, width], channels) = (geometry.axes, values_per_point(geometry));
    let counted = counted(geometry, include_padding);
    for (at, mean) in means.iter_mut().enumerate().filter(|(_, mean)| !mean.is_finite()) {
        let (patch, channel) = (at / channels, at % channels);
        let (plane, row, column) = (
            patch / width.output / height.output,
            patch / width.output % height.output,
            patch % width.output,
        );
        let outputs = [plane % depth.output, row, column];
        let [planes, rows, columns] = [0, 1, 2].map(|axis| {
            let (first, count) = axes[axis].seen_by(outputs[axis]);
            (0..count).map(move |tap| first + tap * axes[axis].dilation)
        });
        let taps = [0, 1, 2].map(|axis| counted[axis].seen_by(outputs[axis]).1);
        let (count, first_plane) = (
            taps.iter().map(|&len| len as f64).product::<f64>(),
            plane / depth.output * depth.input,
        );
        let rows = planes.flat_map(|plane| {
            rows.clone().map(move |row| (first_plane + plane) * height.input + row)
        });
        let points =
            rows.flat_map(|row| columns.clone().map(move |column| row * width.input + column));
        if count > 0.0 {
            *mean = points
                .map(|point| x[point * channels + channel].cast::<f64>() / count)
                .sum::<f64>()
                .cast();
        }
    }
}

/// The window over what counts towards a mean. That is never what lies beyond the padding.
fn counted(geometry: &Geometry, include_padding: bool) -> [WindowAxis; 3] {
    let padded =
        |at: usize| WindowAxis { input: geometry.padded[at], before: 0, ..geometry.axes[at] };
    if include_padding { [0, 1, 2].map(padded) } else { geometry.axes }
}

/// The divisor of each window, in a shape that broadcasts to the result.
fn counts<T: Real>(
    launch: &LaunchContext,
    geometry: &Geometry,
    include_padding: bool,
) -> Result<Scratch> {
    let count = |axis: &WindowAxis, output| axis.seen_by(output).1;
    let axes = counted(geometry, include_padding).map(|axis| {
        let is_uniform = !axis.is_uneven
            && [0, axis.output - 1].iter().all(|&end| count(&axis, end) == axis.kernel);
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
