//! Interpolates a band of rows at a time: down the columns, and then along the rows.
//!
//! Both passes sum contiguous runs. Along a row those are a pixel's channels. If they are too few
//! for a vector, the band is transposed, so that a run holds one pixel of each of its rows.

use std::ops::Range;

use nd4rs_array::{DType, View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::Resampler;
use super::weighted_sum::{Weighted, is_source};
use crate::parallel::{VALUES_PER_THREAD, for_each_task, workers_for};
use crate::simd::{Work, vectorize};
use crate::strided::{Block, Extent, StridedArray};
use crate::{Result, Vector, formula_type};

/// The values in the widest vector, and the side of the largest square that is transposed at once.
const LANES: usize = 16;
/// The values that a band may take to stay in an L1 cache.
const CACHED_VALUES: usize = 6 << 10;

impl Resampler<'_> {
    /// The type that [`interpolate`](Self::interpolate) takes an input in, for these operands.
    pub fn input_type(x: DType, z: DType) -> DType {
        let work = formula_type([x, z]);
        if is_source(x, work) { x } else { work }
    }

    /// Sums the taps of each output. An integer is rounded to the nearest, and saturates.
    pub fn interpolate(self, launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
        let channels = self.channels(x, z)?;
        x.spec().require_type("the input", Self::input_type(x.dtype(), z.dtype()))?;
        let work = formula_type([x.dtype(), z.dtype()]);
        let widths = [self.horizontal.inputs(), self.horizontal.outputs()];
        let pitches = widths.map(|width| (width * channels).next_multiple_of(LANES));
        let (rows, row_len) = (z.shape()[0] * z.shape()[1], pitches[0] + pitches[1]);
        let (band, stages) = match channels {
            LANES.. => (1, 1),
            _ if 2 * LANES * row_len <= CACHED_VALUES => (rows.min(2 * LANES), 2),
            _ => (rows.min(LANES), 2),
        };

        let taps_a_row = self.vertical.count().div_ceil(self.vertical.outputs());
        let row_cost = (taps_a_row * widths[0] + self.horizontal.count()).saturating_mul(channels);
        let workers = workers_for(launch, rows.saturating_mul(row_cost), 2 * VALUES_PER_THREAD);
        let rows_a_task = (VALUES_PER_THREAD / row_cost.max(1)).max(1).next_multiple_of(band);
        let down = self.vertical.weights_as(launch, work)?;
        let across = self.horizontal.weights_as(launch, work)?;
        let vertical = Weighted::new(self.vertical, &down);
        let horizontal = Weighted::new(self.horizontal, &across);
        let room = (stages * band).saturating_mul(row_len);
        let affordable = launch.memory_left() / work.size() / room;
        let workers = workers.min(rows.div_ceil(rows_a_task)).min(affordable.max(1));
        let mut scratch = launch.scratch(work, [workers, room])?;
        let scratch = scratch.view_mut();

        // SAFETY: all are borrowed. A task has its own rows of `z`, and its worker's of the scratch.
        let [x, z, scratch] = [(x.raw(), false), (z.raw(), true), (scratch.raw(), true)]
            .map(|(array, is_output)| unsafe { StridedArray::new(array, is_output) });
        let (x, z) = (x.as_rows(widths[0] * channels), z.as_rows(widths[1] * channels));
        let plan = Plan { launch, resampler: self, vertical, horizontal, channels, pitches, x, z };
        for_each_task(launch, workers, rows.div_ceil(rows_a_task), &|worker, task| {
            let end = rows.min((task + 1) * rows_a_task);
            for top in (task * rows_a_task..end).step_by(band) {
                plan.run(top..end.min(top + band), scratch.as_rows(room).from(worker, 0));
            }
        });
        Ok(())
    }
}

struct Plan<'a> {
    launch: &'a LaunchContext,
    resampler: Resampler<'a>,
    vertical: Weighted<'a>,
    horizontal: Weighted<'a>,
    channels: usize,
    /// The room for a row of the input and of the output.
    pitches: [usize; 2],
    /// The rows of all images.
    x: Block,
    z: Block,
}

impl Plan<'_> {
    fn run(&self, rows: Range<usize>, mut scratch: Block) {
        let Plan { launch, channels, pitches: [input_pitch, output_pitch], .. } = *self;
        let (height, width) = (rows.len(), self.resampler.horizontal.outputs());
        let reach = self.resampler.horizontal.reach();
        let (left, reached) = (reach.start * channels, reach.len() * channels);

        let mut mixed = scratch.split_off(height * input_pitch, input_pitch);
        let mut done = 0;
        for (image, own) in self.resampler.by_image(rows.clone()) {
            let source = self.x.from(image * self.resampler.vertical.inputs(), left);
            self.vertical.sum(launch, own.clone(), source, mixed.from(done, left), reached);
            done += own.len();
        }
        if height > 1 {
            // Whole squares are the quickest to transpose, and the margins have room for them.
            let start = left / LANES * LANES;
            let columns = (left + reached).next_multiple_of(LANES) - start;
            let turned = scratch.split_off(height * input_pitch, height).transposed();
            let extent = Extent { rows: height, columns };
            mixed.from(0, start).copy_to(launch, turned.from(0, start), extent);
            mixed = turned;
        }

        let (run, target) = (channels * height, self.z.from(rows.start, 0));
        let runs = |block| Block { row_stride: run as isize, column_stride: 1, ..block };
        if height == 1 && target.dtype() == mixed.dtype() {
            return self.horizontal.sum(launch, 0..width, runs(mixed), runs(target), run);
        }
        let sums = scratch.split_off(height * output_pitch, height);
        self.horizontal.sum(launch, 0..width, runs(mixed), runs(sums), run);
        match (target.dtype().is_float(), sums.dtype()) {
            (true, _) => {}
            (false, DType::F32) => round::<f32>(launch, sums, height * output_pitch),
            (false, _) => round::<f64>(launch, sums, height * output_pitch),
        }
        let extent = Extent { rows: height, columns: width * channels };
        sums.transposed().copy_to(launch, target, extent);
    }
}

/// Rounds the whole vectors among `len` consecutive values.
fn round<T: Work>(launch: &LaunchContext, values: Block, len: usize) {
    let first = values.writable_rows::<T>(Extent::row(len));
    vectorize!(launch, L => {
        for at in (0..len / T::LANES).map(|index| first.wrapping_add(index * T::LANES)) {
            // SAFETY: the vector lies within the checked run.
            unsafe { T::store::<L>(at, T::load::<L>(at).round_ties_even()) };
        }
    });
}
