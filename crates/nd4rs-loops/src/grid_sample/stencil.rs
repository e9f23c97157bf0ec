//! The taps of a tile of points: which pixels each takes, and with what weights.

use nd4rs_array::Element;
use nd4rs_execution::LaunchContext;

use super::{GridSampler, Interpolant, Outside};
use crate::simd::{Level, Work, vectorize};
use crate::strided::{Block, Extent};
use crate::{Mask, Vector};

/// The most spatial axes.
pub(super) const MAX_AXES: usize = 3;
/// The most points in a tile.
pub(super) const MAX_POINTS: usize = 128;
/// The most taps in a tile, which is one vector of points with 4 taps along each of 3 axes.
const MAX_TAPS: usize = 1024;
/// The coefficient of the cubic convolution.
const A: f64 = -0.75;

/// A float that also counts pixels, so that the taps are worked out in vectors of one type.
pub(super) trait Counter: Work {
    /// The power of two from which the last bit is worth 1. An image has no more pixels.
    const ORIGIN: f64;

    /// `self − ORIGIN`, or for NaN a number past any image.
    fn pixel(self) -> usize;
}

impl Counter for f32 {
    const ORIGIN: f64 = (1_u64 << 23) as f64;

    #[inline(always)]
    fn pixel(self) -> usize {
        self.to_bits().wrapping_sub((Self::ORIGIN as f32).to_bits()) as usize
    }
}

impl Counter for f64 {
    const ORIGIN: f64 = (1_u64 << 52) as f64;

    #[inline(always)]
    fn pixel(self) -> usize {
        usize::try_from(self.to_bits().wrapping_sub(Self::ORIGIN.to_bits())).unwrap_or(usize::MAX)
    }
}

/// The taps of a tile. Each has a row of `pitch` values, one for each point.
pub(super) struct Stencil<'a, T> {
    sampler: GridSampler<'a>,
    /// The points in a whole tile.
    pub(super) pitch: usize,
    pub(super) taps: usize,
    coordinates: [[T; MAX_POINTS]; MAX_AXES],
    /// A tap in the zeros around the image is NaN.
    pixels: [T; MAX_TAPS],
    weights: [T; MAX_TAPS],
}

impl<'a, T: Counter> Stencil<'a, T> {
    pub(super) fn new(sampler: GridSampler<'a>) -> Self {
        let (taps, zero) = (sampler.taps(), T::default());
        Stencil {
            sampler,
            pitch: MAX_POINTS.min(MAX_TAPS / taps),
            taps,
            coordinates: [[zero; MAX_POINTS]; MAX_AXES],
            pixels: [zero; MAX_TAPS],
            weights: [zero; MAX_TAPS],
        }
    }

    /// Reads the coordinates of `points` rows of `grid`.
    pub(super) fn load(&mut self, launch: &LaunchContext, grid: Block, points: usize) {
        // SAFETY: the coordinates are of this type, and the block ends here.
        let target = unsafe { Block::over(&mut self.coordinates, T::DTYPE, MAX_POINTS) };
        let extent = Extent { rows: self.sampler.lengths.len(), columns: points };
        grid.transposed().copy_to(launch, target, extent);
    }

    /// Works out the taps of the value, or of its slope along one of the coordinates.
    pub(super) fn weigh(&mut self, launch: &LaunchContext, points: usize, slope: Option<usize>) {
        let points = points.next_multiple_of(T::LANES);
        vectorize!(launch, L => {
            self.pixels[..points].fill(T::ORIGIN.cast());
            self.weights[..points].fill(1_u8.cast());
            for coordinate in 0..self.sampler.lengths.len() {
                self.add_axis::<L>(coordinate, points, slope == Some(coordinate));
            }
        });
    }

    /// The pixels and the weights of one tap of the first `points`.
    #[inline(always)]
    pub(super) fn tap(&self, tap: usize, points: usize) -> (&[T], &[T]) {
        (&self.pixels[tap * self.pitch..][..points], &self.weights[tap * self.pitch..][..points])
    }

    /// Multiplies the taps that the earlier coordinates gave by those of one more.
    #[inline(always)]
    fn add_axis<L: Level>(&mut self, coordinate: usize, points: usize, is_slope: bool) {
        let (sampler, pitch, count) = (self.sampler, self.pitch, self.sampler.interpolant.taps());
        // The first coordinate is that of the last axis.
        let lengths = &sampler.lengths[sampler.lengths.len() - 1 - coordinate..];
        let (len, stride) = (lengths[0] as f64, lengths[1..].iter().product::<usize>() as f64);
        let earlier = count.pow(coordinate as u32) * pitch;
        for at in (0..points / T::LANES).map(|vector| vector * T::LANES) {
            let given = load::<L, T>(&self.coordinates[coordinate], at);
            let (first, weights) = sampler.along(given, len, is_slope);
            // The first of the new taps come last, since they overwrite the earlier ones.
            for own in (0..count).rev() {
                let (offset, factor) =
                    (sampler.pad(first + f64::from(own as u8), len) * stride, weights[own]);
                let mut from = at;
                while from < earlier {
                    let pixel = load::<L, T>(&self.pixels, from) + offset;
                    let weight = load::<L, T>(&self.weights, from) * factor;
                    store::<L, T>(&mut self.pixels, own * earlier + from, pixel);
                    store::<L, T>(&mut self.weights, own * earlier + from, weight);
                    from += pitch;
                }
            }
        }
    }
}

impl GridSampler<'_> {
    /// The first tap along an axis of `len` pixels, and the weights or their slopes from there on.
    #[inline(always)]
    fn along<V: Vector>(self, coordinate: V, len: f64, is_slope: bool) -> (V, [V; 4]) {
        let (scale, shift) =
            if self.align_corners { ((len - 1.0) / 2.0, 0.0) } else { (len / 2.0, 0.5) };
        // Nothing changes this far out, and an infinity gives that limit.
        let bound = if self.outside == Outside::Reflection { f64::INFINITY } else { 8.0 };
        let position = (coordinate.max(-bound).min(bound) + 1.0) * scale - shift;
        let (below, zero) = (position.floor(), V::from(0.0));
        let t = position - below;
        // These constants are NaN where the position is.
        let (rest, one) = (V::from(1.0) - t, t * 0.0 + 1.0);
        let (first, weights) = match (self.interpolant, is_slope) {
            (Interpolant::Nearest, false) => (position.round_ties_even(), [one, zero, zero, zero]),
            (Interpolant::Nearest, true) => (below, [zero; 4]),
            (Interpolant::Linear, false) => (below, [rest, t, zero, zero]),
            (Interpolant::Linear, true) => (below, [-one, one, zero, zero]),
            (Interpolant::Cubic, false) => {
                let both = t * rest * A;
                (below - 1.0, [both * rest, near(t), near(rest), both * t])
            }
            (Interpolant::Cubic, true) => {
                let (before, after) = (rest * (rest - t * 2.0) * A, t * (rest * 2.0 - t) * A);
                (below - 1.0, [before, near_slope(t), -near_slope(rest), after])
            }
        };
        let ([a, b, c, d], factor) = (weights, V::from(scale));
        (first, if is_slope { [a * factor, b * factor, c * factor, d * factor] } else { weights })
    }

    /// The pixel that stands for a whole `position`, or NaN for a zero.
    #[inline(always)]
    fn pad<V: Vector>(self, position: V, len: f64) -> V {
        let last = len - 1.0;
        let inside = match self.outside {
            Outside::Zeros => {
                return (position.ge(0.0) & position.le(last)).select(position, f64::NAN);
            }
            Outside::Border => position,
            Outside::Reflection => {
                // The mirrors stand on the outermost pixels, or else at their outer edges.
                let repeats = if self.align_corners { 0.0 } else { 1.0 };
                let period = (2.0 * (last + repeats)).max(1.0);
                let phase = position - (position / period).floor() * period;
                phase.min(V::from(period - repeats) - phase)
            }
        };
        inside.max(0.0).min(last)
    }
}

/// The weight of a pixel that is less than 1 away.
#[inline(always)]
fn near<V: Vector>(distance: V) -> V {
    distance.mul_add(A + 2.0, -A - 3.0).mul_add(distance * distance, 1.0)
}

#[inline(always)]
fn near_slope<V: Vector>(distance: V) -> V {
    distance.mul_add(3.0 * (A + 2.0), -2.0 * (A + 3.0)) * distance
}

#[inline(always)]
fn load<L: Level, T: Work>(values: &[T], at: usize) -> T::Vector<L> {
    assert!(values.len() >= T::LANES && at <= values.len() - T::LANES);
    // SAFETY: the vector lies within the slice.
    unsafe { T::load::<L>(values.as_ptr().add(at)) }
}

#[inline(always)]
fn store<L: Level, T: Work>(values: &mut [T], at: usize, vector: T::Vector<L>) {
    assert!(values.len() >= T::LANES && at <= values.len() - T::LANES);
    // SAFETY: the vector lies within the slice.
    unsafe { T::store::<L>(values.as_mut_ptr().add(at), vector) }
}
