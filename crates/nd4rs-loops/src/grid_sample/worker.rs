//! One task: some channels and some points of one image.

use std::ops::Range;

use nd4rs_execution::LaunchContext;

use super::GridSampler;
use super::group::Group;
use super::stencil::{Counter, MAX_POINTS, Stencil};
use crate::simd::vectorize;
use crate::strided::{Block, StridedArray};

/// What is computed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pass {
    Values,
    InputGradient,
    GridGradient,
}

/// What all tasks of a pass share.
pub(super) struct Job<'a> {
    pub(super) launch: &'a LaunchContext,
    pub(super) sampler: GridSampler<'a>,
    pub(super) pass: Pass,
    pub(super) x: StridedArray<'a>,
    pub(super) grid: StridedArray<'a>,
    /// The upstream gradient, in a pass that has one.
    pub(super) sampled: StridedArray<'a>,
    pub(super) output: StridedArray<'a>,
}

impl Job<'_> {
    /// Takes `N` of the channels at a time.
    ///
    /// # Safety
    ///
    /// `scratch` must be of the type `T`, and no other task may use it or this part of the output.
    pub(super) unsafe fn run<T: Counter, const N: usize>(
        &self,
        image: usize,
        channels: Range<usize>,
        points: Range<usize>,
        scratch: Block,
    ) {
        let Job { launch, sampler, pass, .. } = *self;
        let [x, grid, g, output] =
            [self.x, self.grid, self.sampled, self.output].map(|array| matrix_of(array, image));
        // SAFETY: the caller's promise.
        let packed = unsafe { scratch.run_mut::<T>(sampler.pixels() * N) }.as_chunks_mut::<N>().0;
        let (mut stencil, zeros) = (Stencil::<T>::new(sampler), [T::default(); N]);
        let (mut values, mut upstream) = ([zeros; MAX_POINTS], [zeros; MAX_POINTS]);
        for first in channels.clone().step_by(N) {
            let mut group = Group::new(launch, first..channels.end.min(first + N));
            match pass {
                Pass::InputGradient => packed.fill(zeros),
                _ => group.pack(x, 0, packed),
            }
            for start in points.clone().step_by(stencil.pitch) {
                let count = stencil.pitch.min(points.end - start);
                let (values, upstream) = (&mut values[..count], &mut upstream[..count]);
                stencil.load(launch, grid.from(start, 0), count);
                match pass {
                    Pass::Values => {
                        stencil.weigh(launch, count, None);
                        gather(launch, &stencil, packed, values);
                        group.unpack(values, output, start);
                    }
                    Pass::InputGradient => {
                        stencil.weigh(launch, count, None);
                        group.pack(g, start, upstream);
                        scatter(launch, &stencil, upstream, packed);
                    }
                    Pass::GridGradient => {
                        let axes = sampler.lengths.len();
                        // SAFETY: the caller's promise, and the output is contiguous and of `T`.
                        let dgrid = unsafe { output.from(start, 0).run_mut::<T>(count * axes) };
                        if first == 0 {
                            dgrid.fill(T::default());
                        }
                        group.pack(g, start, upstream);
                        for axis in 0..axes {
                            stencil.weigh(launch, count, Some(axis));
                            gather(launch, &stencil, packed, values);
                            add_products(values, upstream, &mut dgrid[axis..], axes);
                        }
                    }
                }
            }
            if pass == Pass::InputGradient {
                group.unpack(packed, output, 0);
            }
        }
    }
}

/// One image of an array of rank 3.
fn matrix_of(array: StridedArray, image: usize) -> Block {
    let strides = array.layout.strides();
    array.block(image as isize * strides[0], [strides[1], strides[2]])
}

/// Sets each point to the weighted sum of its taps.
fn gather<T: Counter, const N: usize>(
    launch: &LaunchContext,
    stencil: &Stencil<T>,
    pixels: &[[T; N]],
    points: &mut [[T; N]],
) {
    vectorize!(launch, _L => {
        points.fill([T::default(); N]);
        match stencil.taps {
            taps @ ..4 => for tap in 0..taps {
                add_taps([stencil.tap(tap, points.len())], pixels, points);
            },
            taps => for first in (0..taps).step_by(4) {
                let tap = |index: usize| stencil.tap(first + index, points.len());
                add_taps([tap(0), tap(1), tap(2), tap(3)], pixels, points);
            },
        }
    });
}

#[inline(always)]
fn add_taps<T: Counter, const N: usize, const TAPS: usize>(
    taps: [(&[T], &[T]); TAPS],
    pixels: &[[T; N]],
    points: &mut [[T; N]],
) {
    let zeros = [T::default(); N];
    for (at, point) in points.iter_mut().enumerate() {
        let mut sum = *point;
        for (places, weights) in taps {
            add_scaled(&mut sum, *pixels.get(places[at].pixel()).unwrap_or(&zeros), weights[at]);
        }
        *point = sum;
    }
}

/// The transpose of [`gather`], which adds to the pixels.
fn scatter<T: Counter, const N: usize>(
    launch: &LaunchContext,
    stencil: &Stencil<T>,
    points: &[[T; N]],
    pixels: &mut [[T; N]],
) {
    vectorize!(launch, _L => {
        for tap in 0..stencil.taps {
            let (places, weights) = stencil.tap(tap, points.len());
            for (at, &point) in points.iter().enumerate() {
                if let Some(pixel) = pixels.get_mut(places[at].pixel()) {
                    add_scaled(pixel, point, weights[at]);
                }
            }
        }
    });
}

#[inline(always)]
fn add_scaled<T: Counter, const N: usize>(sum: &mut [T; N], term: [T; N], weight: T) {
    for lane in 0..N {
        sum[lane] = sum[lane] + term[lane] * weight;
    }
}

/// Adds the dot product of each pair of points to one of `sums`, which are `stride` apart.
fn add_products<T: Counter, const N: usize>(
    a: &[[T; N]],
    b: &[[T; N]],
    sums: &mut [T],
    stride: usize,
) {
    for (at, (a, b)) in a.iter().zip(b).enumerate() {
        let mut parts = [T::default(); 4];
        for lane in 0..N {
            parts[lane % 4] = parts[lane % 4] + a[lane] * b[lane];
        }
        sums[at * stride] = sums[at * stride] + ((parts[0] + parts[2]) + (parts[1] + parts[3]));
    }
}
