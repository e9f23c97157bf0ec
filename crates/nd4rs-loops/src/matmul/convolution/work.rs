//! What the methods of convolution share: the problem, and its division into tasks.

use std::ops::Range;

use nd4rs_array::DType;
use nd4rs_execution::LaunchContext;

use super::Connections;
use super::transfer::{clear, transfer};
use super::volumes::Volumes;
use crate::WindowAxis;
use crate::matmul::PRODUCTS_PER_THREAD;
use crate::matmul::panels::Format;
use crate::matmul::tile::{Sweep, sweep};
use crate::parallel::{for_each_task, workers_for};
use crate::strided::{Block, Extent};

/// `z = x ⋆ w + bias`. A weight gradient reads `z` and writes `w`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Problem<'a> {
    pub(super) launch: &'a LaunchContext,
    pub(super) axes: [WindowAxis; 3],
    pub(super) connections: Connections,
    pub(super) x: Volumes,
    pub(super) w: Volumes,
    pub(super) z: Volumes,
    /// One row.
    pub(super) bias: Option<Block>,
    /// The type that it is computed in.
    pub(super) sums: DType,
    /// Whether taps that see only padding are left out. What they would multiply must be finite.
    pub(super) skips_padding: bool,
}

impl Problem<'_> {
    /// Joins the axes along which the window does nothing. A 1×1 kernel then sees one row for each
    /// image, which is a plain product of matrices.
    pub(super) fn with_long_rows(mut self) -> Self {
        let idle = |len| WindowAxis { input: len, output: len, ..WindowAxis::SINGLE };
        let is_idle = |axis: WindowAxis| axis == idle(axis.input);
        for axis in [1, 0] {
            match (self.x.joined(axis + 2), self.z.joined(axis + 2)) {
                (Some(x), Some(z)) if is_idle(self.axes[axis]) && is_idle(self.axes[2]) => {
                    (self.x, self.z, self.axes[axis], self.axes[2]) =
                        (x, z, idle(1), idle(x.lengths[4]));
                }
                _ => break,
            }
        }
        self
    }

    /// A range of the taps, counted through the kernel, outside which those `pixels` see only padding.
    pub(super) fn taps_seen(&self, pixels: Range<usize>) -> Range<usize> {
        let ([deep, down, across], all) = (self.axes, self.w.area());
        if !self.skips_padding {
            return 0..all;
        }
        let (mut first, mut end) = (all, 0);
        for run in self.z.runs(pixels) {
            let [_, plane, row, column] = run.start;
            let (planes, rows) = (deep.taps_of(plane), down.taps_of(row));
            let columns = across.taps_of(column + run.len - 1).start..across.taps_of(column).end;
            if !(planes.is_empty() || rows.is_empty() || columns.is_empty()) {
                let row_start =
                    |plane: usize, row: usize| (plane * down.kernel + row) * across.kernel;
                first = first.min(row_start(planes.start, rows.start) + columns.start);
                end = end.max(row_start(planes.end - 1, rows.end - 1) + columns.end);
            }
        }
        first.min(end)..end.min(all)
    }

    /// Whether those `pixels` may see the image through any of `taps`.
    pub(super) fn sees_any(&self, pixels: &Range<usize>, taps: &Range<usize>) -> bool {
        let seen = self.taps_seen(pixels.clone());
        seen.start < taps.end && taps.start < seen.end
    }

    /// The values in a vector.
    pub(super) fn lanes(&self) -> usize {
        64 / self.sums.size()
    }

    /// The size of the result that fits the registers. A panel has as many columns.
    pub(super) fn tile(&self) -> Extent {
        Format::new(self.launch, self.sums, [self.sums; 2]).tile
    }

    /// The threads worth waking, if each multiplication costs as much as `cost` in a product.
    pub(super) fn workers(&self, cost: usize) -> usize {
        let weights = self.w.pixels() * self.w.channels();
        let products = self.z.pixels().saturating_mul(weights.max(self.z.channels()));
        workers_for(self.launch, products.saturating_mul(cost), PRODUCTS_PER_THREAD)
    }

    /// Sets each row of `target` to the bias of the channels from `first` on, `step` apart.
    pub(super) fn spread_bias(&self, [first, step]: [usize; 2], target: Block, extent: Extent) {
        let Some(bias) = self.bias else { return clear(self.launch, target, extent) };
        let column_stride = bias.column_stride * step as isize;
        let bias = Block { row_stride: 0, column_stride, ..bias.from(0, first) };
        transfer(self.launch, bias, target, extent);
    }

    /// `c = a·b + addend`, where `b` is the first of some panels of `panel_rows` rows.
    pub(super) fn multiply(
        &self,
        [a, b, addend, c]: [Block; 4],
        extent: Extent,
        [depth, panel_rows]: [usize; 2],
    ) {
        let (panel_stride, floor) = (panel_rows * b.row_stride as usize, f64::NEG_INFINITY);
        let strip = Sweep { a, b, panel_stride, packs_to: None, addend, c, floor, extent, depth };
        sweep(self.launch, &strip, false)
    }
}

/// A way to compute the output of a [`Problem`].
pub(super) trait Method: Sync {
    fn work(&self) -> &Work<'_>;

    /// Computes one part of the output.
    fn compute(&self, part: [Range<usize>; 2], buffers: [Block; BUFFERS]);

    /// Whether what was computed can stay.
    fn has_succeeded(&self) -> bool {
        true
    }
}

impl dyn Method + '_ {
    /// Computes every part, and tells whether that has succeeded. `scratch` has
    /// [`Work::scratch_len`] values.
    pub(super) fn run(&self, scratch: Block) -> bool {
        let work @ &Work { launch, workers, size, part, .. } = self.work();
        let counts = [0, 1].map(|axis| size[axis].div_ceil(part[axis]));
        let lengths = work.buffer_lengths();
        let scratch = Block { row_stride: lengths.iter().sum::<usize>() as isize, ..scratch };
        for_each_task(launch, workers, counts[0] * counts[1], &|worker, task| {
            let index = [task / counts[1], task % counts[1]];
            let range = |axis: usize| {
                index[axis] * part[axis]..size[axis].min((index[axis] + 1) * part[axis])
            };
            let mut memory = scratch.from(worker, 0);
            let buffers = std::array::from_fn(|buffer| {
                memory.split_off(lengths[buffer], work.buffers[buffer][1])
            });
            self.compute([range(0), range(1)], buffers);
        });
        self.has_succeeded()
    }
}

pub(super) const BUFFERS: usize = 5;

/// An output of two axes, cut into one part for each task.
pub(super) struct Work<'a> {
    launch: &'a LaunchContext,
    workers: usize,
    size: [usize; 2],
    pub(super) part: [usize; 2],
    /// The rows and columns of each of a worker's buffers.
    pub(super) buffers: [[usize; 2]; BUFFERS],
}

impl<'a> Work<'a> {
    /// Parts of whole `unit`s, no larger than about `most`, in a number that the workers can share.
    ///
    /// For that the longer side is cut, because each task packs its share of both factors.
    pub(super) fn new(
        launch: &'a LaunchContext,
        workers: usize,
        size: [usize; 2],
        unit: [usize; 2],
        most: [usize; 2],
    ) -> Self {
        let mut counts = [0, 1].map(|axis| size[axis].div_ceil(most[axis]));
        let part = |counts: [usize; 2]| {
            [0, 1].map(|axis| size[axis].div_ceil(counts[axis]).next_multiple_of(unit[axis]))
        };
        while counts[0] * counts[1] < 8 * workers
            && !(counts[0] * counts[1]).is_multiple_of(workers)
        {
            let [rows, columns] = part(counts);
            counts[usize::from(columns > rows)] += 1;
        }
        Work { launch, workers, size, part: part(counts), buffers: [[0; 2]; BUFFERS] }
    }

    /// Each is a whole number of cache lines.
    fn buffer_lengths(&self) -> [usize; BUFFERS] {
        self.buffers.map(|[rows, columns]| (rows * columns).next_multiple_of(16))
    }

    pub(super) fn scratch_len(&self) -> usize {
        self.workers * self.buffer_lengths().iter().sum::<usize>()
    }
}

/// Consecutive ranges of at most `most` that cover `range`.
pub(super) fn chunks(range: Range<usize>, most: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(most).map(move |start| start..range.end.min(start + most))
}
