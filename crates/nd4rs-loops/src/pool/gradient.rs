//! The gradients of pooling: each window hands its value of `g` to its maximum, or to all its taps.
//!
//! A task owns a part of `dx`. It walks every window that reaches into that part, and drops what
//! falls outside. So each value gets its terms in one order, however the work is cut.

use std::array;
use std::ops::Range;

use nd4rs_array::{DType, Element, View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::check;
use super::taps::Taps;
use super::value::Real;
use crate::parallel::{VALUES_PER_THREAD, workers_for};
use crate::simd::{Level, vectorize};
use crate::{Result, Tasks, WindowAxis};

/// Sets `dx` to the gradient of [`pool`](super::pool): of the maxima of `x`, each at the first tap
/// that has it, or without `x` of the sums.
///
/// The arrays are contiguous, not empty, and all `f32` or all `f64`. A volume of `f32` that has
/// maxima has 2³² values at most.
pub fn pool_gradient(
    launch: &LaunchContext,
    axes: [WindowAxis; 3],
    channels: usize,
    x: Option<&View>,
    g: &View,
    dx: &mut ViewMut,
) -> Result {
    check(axes, channels, dx.spec(), g.spec())?;
    x.map_or(Ok(()), |x| x.spec().require_shape("x", dx.shape()))?;
    let windows = Windows { axes, channels };
    match dx.dtype() {
        DType::F32 => windows.run::<f32>(launch, x, g, dx),
        _ => windows.run::<f64>(launch, x, g, dx),
    }
}

#[derive(Clone, Copy)]
struct Windows {
    axes: [WindowAxis; 3],
    channels: usize,
}

/// A task's part of a volume of `dx`.
struct Part<'a, T> {
    /// Where it starts in the volume.
    start: usize,
    values: &'a mut [T],
}

/// Neighbouring outputs whose taps lie alike: a row's, or with several channels those of a point.
#[derive(Clone, Copy)]
struct Run<'a, T> {
    /// The first output's, along the depth, the height and the width.
    taps: [Taps; 3],
    /// From the taps of one output to those of the next.
    stride: usize,
    /// The outputs' own.
    g: &'a [T],
}

impl Windows {
    fn run<T: Real>(
        self,
        launch: &LaunchContext,
        x: Option<&View>,
        g: &View,
        dx: &mut ViewMut,
    ) -> Result {
        let x = x.map(View::as_slice::<T>).transpose()?;
        let (g, dx) = (g.as_slice::<T>()?, dx.as_slice_mut::<T>()?);
        let volume_len = self.axes.iter().fold(self.channels, |len, axis| len * axis.input);
        let volumes = dx.len() / volume_len;
        let outputs = g.len() / volumes;
        let workers = workers_for(launch, dx.len(), VALUES_PER_THREAD);
        let most_parts = if volumes >= 4 * workers { 1 } else { workers };
        let parts = (1..=most_parts).rfind(|&parts| volume_len.is_multiple_of(parts)).unwrap_or(1);
        let [depth, height, width] = self.axes;
        let has_like_rows =
            x.is_none() && self.channels == 1 && depth.kernel.max(height.kernel) > 1;
        let tasks = Tasks::new(launch, volumes * parts, volume_len / parts);
        let mut rows = launch
            .scratch(T::DTYPE, [tasks.workers(), if has_like_rows { width.input } else { 0 }])?;
        tasks.run(dx, rows.view_mut().into_slice()?, |task, values, terms| {
            let volume = task / parts;
            let part = Part { start: task % parts * values.len(), values };
            let (x, g) = (x.map(|x| &x[volume * volume_len..]), &g[volume * outputs..][..outputs]);
            vectorize!(launch, L => self.fill::<T, L>(part, x, g, terms));
            Ok(())
        })
    }

    /// Sums give the same terms to each row of a window. Unless `terms` is empty, they are spread
    /// along that once, and then added with whole vectors.
    #[inline(always)]
    fn fill<T: Real, L: Level>(self, mut part: Part<T>, x: Option<&[T]>, g: &[T], terms: &mut [T]) {
        let Windows { axes: [depth, height, width], channels } = self;
        let row_len = width.input * channels;
        let (mut rows_of_g, mut zeroed) = (g.chunks_exact(width.output * channels), 0);
        for plane in 0..depth.output {
            let planes = Taps::along(&depth, plane, height.input * row_len);
            for (row, g) in (0..height.output).zip(&mut rows_of_g) {
                let rows = Taps::along(&height, row, row_len);
                let Some([first, last]) = rows.in_each_of(planes).ends() else { continue };
                let reached = part.overlap(first..last + row_len);
                if reached.is_empty() {
                    continue;
                }
                // Zeroed just in time, the rows are in the cache for their terms.
                if zeroed < reached.end {
                    part.values[zeroed..reached.end].fill(T::default());
                    zeroed = reached.end;
                }
                let (target, outer) = if terms.is_empty() {
                    (Part { start: part.start, values: &mut *part.values }, [planes, rows])
                } else {
                    terms.fill(T::default());
                    (Part { start: 0, values: &mut *terms }, [Taps::row(0, 1, 0); 2])
                };
                self.add_row::<T, L>(target, outer, x, g);
                if !terms.is_empty() {
                    for plane in planes.offsets() {
                        rows.offsets().for_each(|row| part.add_run(plane + row, terms));
                    }
                }
            }
        }
        part.values[zeroed..].fill(T::default());
    }

    /// Hands on a row of `g`, whose windows lie on those `planes` and `rows`.
    #[inline(always)]
    fn add_row<T: Real, L: Level>(
        self,
        mut dx: Part<T>,
        [planes, rows]: [Taps; 2],
        x: Option<&[T]>,
        g: &[T],
    ) {
        let Windows { axes: [.., width], channels } = self;
        let mut column = 0;
        while column < width.output {
            let (len, stride) =
                if channels > 1 { (channels, 1) } else { Taps::alike(&width, column, 1) };
            let taps = [planes, rows, Taps::along(&width, column, channels)];
            let run = Run { taps, stride, g: &g[column * channels..][..len] };
            match x {
                Some(x) => run.add_to_maxima::<L>(x, &mut dx),
                None => run.add_to_taps(&mut dx),
            }
            column += if channels > 1 { 1 } else { len };
        }
    }
}

impl<T: Real> Part<'_, T> {
    /// Which of its values lie at `places` of the volume.
    #[inline(always)]
    fn overlap(&self, places: Range<usize>) -> Range<usize> {
        let within = |place: usize| place.saturating_sub(self.start).min(self.values.len());
        within(places.start)..within(places.end)
    }

    #[inline(always)]
    fn add(&mut self, place: usize, term: T) {
        if let Some(value) = self.values.get_mut(place.wrapping_sub(self.start)) {
            *value += term;
        }
    }

    /// [`add`](Self::add) for consecutive places, from `first` on.
    #[inline(always)]
    fn add_run(&mut self, first: usize, terms: &[T]) {
        let overlap = self.overlap(first..first + terms.len());
        if let Some(terms) = terms.get(self.start.saturating_sub(first)..) {
            self.values[overlap].iter_mut().zip(terms).for_each(|(value, &term)| *value += term);
        }
    }
}

impl<T: Real> Run<'_, T> {
    #[inline(always)]
    fn add_to_maxima<L: Level>(self, x: &[T], dx: &mut Part<T>) {
        let Run { taps: [planes, rows, columns], stride, g } = self;
        let (Some([first_row, last_row]), Some([first_column, last_column])) =
            (rows.in_each_of(planes).ends(), columns.ends())
        else {
            return;
        };
        // A copy, which no store to its values could change.
        let mut dx = Part { start: dx.start, values: &mut *dx.values };
        let (first, last) = (first_row + first_column, last_row + last_column);
        for (vector, g) in g.chunks(T::LANES).enumerate() {
            let (shift, count) = (vector * T::LANES * stride, g.len());
            let x = &x[shift..];
            // Lanes past the run's end read other values of `x`, and are not used.
            let fits = stride <= 2 && last + T::LANES * stride.max(1) <= x.len();
            let mut leaders = T::no_leaders::<L>();
            for plane in planes.offsets() {
                for row in rows.offsets() {
                    for column in columns.offsets() {
                        let tap = plane + row + column;
                        // SAFETY: that many values follow the last tap, or have been gathered.
                        let values = unsafe {
                            match stride {
                                _ if !fits => {
                                    T::load::<L>(gather(&x[tap..], stride, count).as_ptr())
                                }
                                2 => T::load_evens::<L>(x.as_ptr().add(tap)),
                                _ => T::load::<L>(x.as_ptr().add(tap)),
                            }
                        };
                        leaders = T::challenge::<L>(leaders, values, tap - first);
                    }
                }
            }
            let mut place = first + shift;
            for (&g, offset) in g.iter().zip(T::offsets::<L>(leaders).as_ref()) {
                dx.add(place + offset.cast::<u64>() as usize, g);
                place += stride;
            }
        }
    }

    #[inline(always)]
    fn add_to_taps(self, dx: &mut Part<T>) {
        let Run { taps: [planes, rows, columns], stride, g } = self;
        for plane in planes.offsets() {
            for row in rows.offsets() {
                for column in columns.offsets() {
                    let tap = plane + row + column;
                    if stride != 1 {
                        g.iter().enumerate().for_each(|(at, &g)| dx.add(tap + at * stride, g));
                    } else {
                        dx.add_run(tap, g);
                    }
                }
            }
        }
    }
}

/// `count` values that are `stride` apart, and the last again for the rest of any vector.
#[inline(never)]
fn gather<T: Real>(x: &[T], stride: usize, count: usize) -> [T; 16] {
    array::from_fn(|lane| x[lane.min(count - 1) * stride])
}
