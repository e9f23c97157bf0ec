//! The walk over the windows, for what looks at each tap on its own.
//!
//! It sees one channel of one image, a volume, at a time. One thread has the whole of a volume, so
//! overlapping gradients are summed in one order.

use nd4rs_array::{DType, Element, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::Tasks;

use super::parts::Grain;
use super::real::Real;
use crate::Result;
use crate::reshaped::{Reshaped, ReshapedMut};
use crate::window::{Geometry, WindowAxis};

/// The taps of one window that lie in the image.
#[derive(Clone, Copy)]
pub(super) struct Patch {
    /// The number of its volume.
    pub(super) volume: usize,
    /// Where that volume starts among the inputs.
    pub(super) start: usize,
    /// Its own number among the outputs of that volume.
    pub(super) output: usize,
    spans: [Span; 3],
}

/// The taps along one axis that lie in the image.
#[derive(Clone, Copy)]
struct Span {
    first_tap: usize,
    count: usize,
    offset: usize,
    step: usize,
}

impl Span {
    #[inline(always)]
    fn new(axis: &WindowAxis, output: usize, pitch: usize) -> Span {
        let (position, count) = axis.seen_by(output);
        // A dilation that is longer than the image leaves one tap at most.
        let step = axis.dilation.min(axis.input) * pitch;
        Span { first_tap: axis.taps_of(output).start, count, offset: position * pitch, step }
    }
}

impl Patch {
    /// Calls `visit` with each tap's offset in the volume, and its indices in the kernel.
    #[inline(always)]
    pub(super) fn for_each_tap(&self, mut visit: impl FnMut(usize, [usize; 3])) {
        let [deep, down, across] = self.spans;
        for plane in 0..deep.count {
            for row in 0..down.count {
                let first = self.first() + plane * deep.step + row * down.step;
                for column in 0..across.count {
                    let tap =
                        [deep.first_tap + plane, down.first_tap + row, across.first_tap + column];
                    visit(first + column * across.step, tap);
                }
            }
        }
    }

    /// The offset in the volume of the first tap, if there is one.
    #[inline(always)]
    pub(super) fn first_tap(&self) -> Option<usize> {
        self.spans.iter().all(|span| span.count > 0).then_some(self.first())
    }

    #[inline(always)]
    fn first(&self) -> usize {
        self.spans[0].offset + self.spans[1].offset + self.spans[2].offset
    }
}

/// Images or results in `dtype`, one volume after the other.
pub(super) fn volumes<'a>(
    launch: &LaunchContext,
    geometry: &Geometry,
    array: &View<'a>,
    dtype: DType,
) -> Result<Reshaped<'a>> {
    Reshaped::contiguous(launch, &geometry.volumes(array)?, dtype)
}

/// How finely to cut operands that are needed as [`volumes`].
pub(super) fn grain_of_volumes(geometry: &Geometry, dtype: DType, operands: &[&View]) -> Grain {
    if geometry.channels_last { Grain::Channel } else { Grain::for_copies(dtype, operands) }
}

/// Sets each element of `z` to `value` of its window.
pub(super) fn gather<T: Element>(
    launch: &LaunchContext,
    geometry: &Geometry,
    z: &mut ViewMut,
    value: impl Fn(&Patch) -> T + Sync,
) -> Result {
    let mut z = geometry.volumes_mut(z.view_mut())?;
    let mut results = ReshapedMut::contiguous(launch, &mut z, T::DTYPE)?;
    gather_volumes(launch, geometry, results.view_mut().into_slice()?, value);
    results.finish(launch)
}

/// [`gather`] into [`volumes`].
pub(super) fn gather_volumes<T: Element>(
    launch: &LaunchContext,
    geometry: &Geometry,
    z: &mut [T],
    value: impl Fn(&Patch) -> T + Sync,
) {
    if !z.is_empty() {
        tasks(launch, geometry).for_each(z, |volume, z| {
            for_each_place(geometry, volume, |patch| z[patch.output] = value(patch));
        });
    }
}

/// Zeroes `dx`, and lets `share(patch, g, volume of dx)` add each upstream gradient to it.
pub(super) fn scatter<T: Real>(
    launch: &LaunchContext,
    geometry: &Geometry,
    g: &View,
    dx: &mut ViewMut,
    share: impl Fn(&Patch, T, &mut [T]) + Sync,
) -> Result {
    if dx.is_empty() {
        return Ok(());
    }
    let upstream = volumes(launch, geometry, g, T::DTYPE)?;
    let g = upstream.view().as_slice::<T>()?;
    let outputs = g.len() / (geometry.batch * geometry.channels);
    let mut dx = geometry.volumes_mut(dx.view_mut())?;
    let mut sums = ReshapedMut::contiguous(launch, &mut dx, T::DTYPE)?;
    tasks(launch, geometry).for_each(sums.view_mut().into_slice()?, |volume, dx| {
        dx.fill(T::default());
        let g = &g[volume * outputs..];
        for_each_place(geometry, volume, |patch| share(patch, g[patch.output], dx));
    });
    sums.finish(launch)
}

fn tasks<'a>(launch: &'a LaunchContext, geometry: &Geometry) -> Tasks<'a> {
    let taps = |axis: &WindowAxis| axis.output.saturating_mul(axis.kernel.min(axis.input));
    let cost = geometry.axes.iter().map(taps).fold(1, usize::saturating_mul);
    Tasks::new(launch, geometry.batch * geometry.channels, cost)
}

#[inline(always)]
fn for_each_place(geometry: &Geometry, volume: usize, mut visit: impl FnMut(&Patch)) {
    // The other axes of an empty image can be absurdly long.
    let is_empty = geometry.axes.iter().any(|axis| axis.input == 0);
    let [depth, height, width] =
        geometry.axes.map(|axis| if is_empty { WindowAxis { input: 0, ..axis } } else { axis });
    let plane_len = height.input * width.input;
    let (start, mut output) = (volume * depth.input * plane_len, 0);
    for deep in (0..depth.output).map(|at| Span::new(&depth, at, plane_len)) {
        for down in (0..height.output).map(|at| Span::new(&height, at, width.input)) {
            for across in (0..width.output).map(|at| Span::new(&width, at, 1)) {
                visit(&Patch { volume, start, output, spans: [deep, down, across] });
                output += 1;
            }
        }
    }
}
