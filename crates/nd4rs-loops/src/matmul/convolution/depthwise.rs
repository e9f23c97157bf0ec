//! The forward pass of a depthwise convolution. With no sum over channels, a GEMM would reuse
//! nothing, so a vector holds several channels of one pixel, whatever the layout of the images.

use std::ops::Range;

use super::algorithm::{Algorithm, Buffer, Partition, blocks_of};
use super::copy_tensor::copy_tensor;
use super::problem::Problem;
use super::region::Region;
use super::stage::{Order, Stage, StageLayout};
use crate::WindowAxis;
use crate::strided::{Block, Extent};

/// Each task has some regions of some blocks of channels.
pub(super) struct Depthwise<'a> {
    problem: &'a Problem<'a>,
    partition: Partition<'a>,
    layout: StageLayout,
    /// The channels of a block.
    width: usize,
    stage: Buffer,
    weights: Buffer,
    bias: Buffer,
    acc: Buffer,
}

/// The layout of the stage, and the channels that it takes at once. They make about that many `jobs`, or
/// more, unless the regions would then be small.
///
/// Where the channels are contiguous, several cache lines are read together, and more of a small image.
/// Otherwise each is a stream of its own, so only small images take more than a vector.
pub(super) fn layout(problem: &Problem, jobs: usize) -> (StageLayout, usize) {
    const SMALL_IMAGES: usize = 256;
    let (Problem { x, w, z, .. }, lanes) = (problem, problem.lanes());
    let (vectors, capacity) = (w.channels().div_ceil(lanes), StageLayout::capacity(problem));
    let even = |max: usize| vectors.div_ceil(vectors.div_ceil(max.max(1))) * lanes;
    let width = even((capacity / 8 / lanes / w.area().max(1)).min(16));
    let share =
        |width| z.pixels().div_ceil(jobs.div_ceil(w.channels().div_ceil(width))).max(SMALL_IMAGES);
    let in_place = || StageLayout::in_place(problem, share(width).min(capacity / width));
    if let Some(layout) = reads_in_place(problem).then(in_place).flatten() {
        return (layout, width);
    }
    let width = even(match x.has_channels_last() {
        true => (width / lanes).min((capacity / 2 / lanes / x.area().max(1)).max(4)),
        false => (SMALL_IMAGES / x.area().max(1)).min(4),
    });
    (StageLayout::new(problem, Order::ChannelsLast, width, share(width)), width)
}

/// Whether the kernel could read the images as they are, but for the padding. Large kernels repay a
/// stage, whose vectors are aligned and stay in L1.
fn reads_in_place(problem @ Problem { x, w, .. }: &Problem) -> bool {
    problem.has_whole_registers(x) && x.channels() == w.channels() && w.area() <= 16
}

/// Cuts the border off large results, so that their interior needs no stage.
pub(super) fn for_each_part(mut problem: Problem, visit: &mut dyn FnMut(&Problem)) {
    const MIN_SIDE: usize = 48;
    let is_long = |axis: &WindowAxis| {
        axis.interior().len() >= axis.output.clamp(1, MIN_SIDE.div_ceil(axis.stride))
    };
    if reads_in_place(&problem) && problem.axes.iter().all(is_long) {
        for axis in 0..3 {
            let (interior, all) = (problem.axes[axis].interior(), problem.axes[axis].output);
            for border in [0..interior.start, interior.end..all] {
                if !border.is_empty() {
                    visit(&problem.narrowed(axis, border));
                }
            }
            problem = problem.narrowed(axis, interior);
        }
    }
    visit(&problem);
}

impl<'a> Depthwise<'a> {
    pub(super) fn new(problem: &'a Problem<'a>) -> Self {
        let workers = problem.workers();
        let (layout, width) = layout(problem, if workers > 1 { 4 * workers } else { 1 });
        let jobs = layout.pixels.count() * problem.w.channels().div_ceil(width);
        let mut partition = Partition::of_jobs(problem.launch, workers, jobs);
        Depthwise {
            problem,
            width,
            stage: partition.reserve(1, layout.len),
            weights: partition.reserve(layout.taps.cell_len(), width),
            bias: partition.reserve(1, width),
            acc: partition.reserve(layout.pixels.cell_len(), width),
            layout,
            partition,
        }
    }

    /// Weights `[m, c]` serve `m` channels of the results, or for a gradient `m` of the images.
    fn convolve(&self, stage: &mut Stage, pixels: &Region, channels: Range<usize>, scratch: Block) {
        let problem @ Problem { launch, x, w, z, .. } = self.problem;
        let (weights, bias) = (self.weights.within(scratch), self.bias.within(scratch));
        let (inputs, outputs) = (x.channels() / w.channels(), z.channels() / w.channels());
        let (acc, taps) = (self.acc.within(scratch), &self.layout.taps);
        for output in 0..outputs {
            let z = z.region(pixels).of_each_group(outputs, output, &channels);
            let first = channels.start * outputs + output;
            problem.broadcast_bias(first, outputs, bias, Extent::row(channels.len()));
            // Several terms meet in the buffer, and a single one goes straight to the results.
            let is_single = inputs * taps.count() == 1;
            let mut sums = Block { row_stride: 0, ..bias };
            for taps in taps.regions().filter(|taps| is_single || problem.may_see(pixels, taps)) {
                for input in 0..inputs {
                    let w = w.slice(0, input + output, 1, 1).region(&taps).with_channels(&channels);
                    copy_tensor(launch, &w, &w.laid_out_as(weights));
                    stage.fill(&x.of_each_group(inputs, input, &channels), pixels, &taps);
                    match is_single {
                        true => stage.multiply_into(weights, sums, acc, &z),
                        false => {
                            stage.multiply(0..pixels.len(), channels.len(), weights, sums, acc)
                        }
                    }
                    sums = acc;
                }
            }
            if !is_single {
                copy_tensor(launch, &z.laid_out_as(sums), &z);
            }
        }
        let written = channels.start * outputs..channels.end * outputs;
        problem.apply_hook(&z.region(pixels).with_channels(&written));
    }
}

impl Algorithm for Depthwise<'_> {
    fn partition(&self) -> &Partition<'_> {
        &self.partition
    }

    /// The kernel would clamp partial sums too.
    fn applies_hook(&self) -> bool {
        self.problem.hook_pays() && self.layout.taps.count() == 1
    }

    fn compute(&self, jobs: Range<usize>, _: Range<usize>, scratch: Block) {
        let mut stage = Stage::new(self.problem, &self.layout, self.stage.within(scratch));
        // Stale values would not reach the result, but subnormal ones are slow.
        self.weights.clear(scratch);
        let axes = [(self.layout.pixels.count(), 1), (self.problem.w.channels(), self.width)];
        for [region, channels] in jobs.map(|job| blocks_of(job, axes)) {
            self.convolve(&mut stage, &self.layout.pixels.get(region.start), channels, scratch);
        }
    }
}
