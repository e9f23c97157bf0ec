//! The gradient for the weights. It runs on the forward pass's stage and kernels, with the tables of
//! pixels and of taps in each other's place.

use std::ops::Range;

use super::algorithm::{Algorithm, Buffer, Partition, blocks_of, chunks};
use super::copy::TRANSPOSING;
use super::copy_tensor::copy_tensor;
use super::depthwise;
use super::problem::{Connections, Problem};
use super::region::Region;
use super::shares::Shares;
use super::stage::{Order, Stage, StageLayout};
use super::tensor::Tensor;
use crate::matmul::kernels::{IndirectArgs, OffsetTable};
use crate::strided::{Block, Extent};

/// The pixels that are accumulated in registers, which also keeps long sums accurate.
const KC: usize = 256;
/// Bounds the channels and taps of a task, unless one channel has more taps.
const MAX_ROWS: usize = 384;
/// Bounds the filters of a task.
const MAX_FILTERS: usize = 256;
/// The jobs that a depthwise layer is cut into, if it is large enough.
const MIN_JOBS: usize = 4;
/// So few rows or columns do not repay a copy of the other factor.
const FEW: usize = 64;

/// Each task sums a block of the weights over one share of the regions.
pub(super) struct WeightGradient<'a> {
    problem: &'a Problem<'a>,
    partition: Partition<'a>,
    layout: StageLayout,
    pub(super) shares: Shares,
    adds: bool,
    /// Those of a block.
    channels: usize,
    filters: usize,
    stage: Buffer,
    /// The upstream gradient of a region.
    panels: Buffer,
    zeros: Buffer,
    acc: Buffer,
}

/// A block of the weights.
struct Weights {
    filters: Range<usize>,
    channels: Range<usize>,
    taps: Region,
}

impl<'a> WeightGradient<'a> {
    /// With `adds`, the sums start from what the gradient holds.
    pub(super) fn new(problem: &'a Problem<'a>, adds: bool) -> Self {
        let Problem { launch, x, w, connections, .. } = problem;
        // Several blocks come in pairs, since their number cannot follow that of the threads.
        let even = |len: usize, max: usize| match len.div_ceil(max) {
            1 => len,
            count => len.div_ceil(count.next_multiple_of(2)),
        };
        let taps = StageLayout::tap_blocks(problem);
        // The rows of the accumulators are taps, of each channel unless those are the columns.
        let (layout, channels, filters, rows, columns);
        if *connections == Connections::Depthwise {
            (layout, channels) = depthwise::layout(problem, MIN_JOBS);
            (filters, rows, columns) = (1, taps.cell_len(), channels);
        } else {
            // Contiguous channels are staged by whole vectors, if the table has room for those.
            let unit = if x.has_channels_last() { problem.lanes() } else { 1 };
            let unit = unit.min(OffsetTable::CAPACITY / 2 / taps.cell_len()).min(w.channels());
            channels = even(w.channels(), (MAX_ROWS / taps.cell_len() / unit).max(1) * unit)
                .next_multiple_of(unit)
                .min(w.channels());
            filters = even(w.lengths[0], MAX_FILTERS).next_multiple_of(problem.kernel().lanes());
            (rows, columns) = (channels * taps.cell_len(), filters);
            let max_pixels = (StageLayout::capacity(problem) / 2 / filters).max(KC);
            // Many filters repay gathering the images, unless their pixels are contiguous.
            let in_place = StageLayout::in_place(problem, max_pixels)
                .filter(|_| filters <= FEW || x.strides[4] == 1 && problem.axes[2].stride == 1);
            layout = in_place
                .unwrap_or_else(|| StageLayout::new(problem, Order::of(x), channels, max_pixels));
        }
        let blocks =
            taps.count() * w.channels().div_ceil(channels) * w.lengths[0].div_ceil(filters);
        let shares = Shares::new(problem, blocks, layout.pixels.count(), 1);
        let mut partition = Partition::of_jobs(launch, problem.workers(), shares.count * blocks);
        partition.reserve_shared(shares.scratch_len(problem));
        let pixels = layout.pixels.cell_len();
        let is_reused = *connections == Connections::Full && rows > problem.kernel().format().mr;
        let width = if is_reused { problem.panel_width(pixels.min(KC), columns) } else { columns };
        WeightGradient {
            problem,
            shares,
            adds,
            channels,
            filters,
            stage: partition.reserve(1, layout.len),
            panels: partition.reserve(columns.div_ceil(width) * pixels, width),
            zeros: partition.reserve(1, columns),
            acc: partition.reserve(rows, columns),
            layout,
            partition,
        }
    }

    /// Sums a block over one share of the regions, and writes it to its place.
    fn sum(&self, stage: &mut Stage, block: Weights, share: usize, scratch: Block) {
        let problem @ Problem { launch, x, w, z: g, connections, .. } = self.problem;
        let (Weights { filters, channels, taps }, panels) = (block, self.panels.within(scratch));
        let x = x.with_channels(&channels);
        let mut weights = taps;
        (weights.start[0], weights.lengths[0]) = (filters.start, filters.len());
        let block_of = |dw: &Tensor| {
            let dw = dw.region(&weights).with_channels(&channels);
            if *connections == Connections::Full { self.layout.along_k(&dw) } else { dw }
        };
        let dw = block_of(&self.shares.target(problem, share, self.partition.shared(scratch)));
        let g = match connections {
            Connections::Full => g.with_channels(&filters),
            Connections::Depthwise => g.of_each_group(w.lengths[0], filters.start, &channels),
        };
        let in_place = problem.as_whole_registers(&dw);
        let c = in_place.unwrap_or(self.acc.within(scratch));
        let mut sums = Block { row_stride: 0, ..self.zeros.within(scratch) };
        if self.adds && share == 0 {
            sums = self.acc.within(scratch);
            copy_tensor(launch, &block_of(w), &dw.laid_out_as(sums));
        }
        let mut is_written = false;
        let regions = self.shares.range(share).map(|index| self.layout.pixels.get(index));
        for pixels in regions.filter(|pixels| problem.may_see(pixels, &taps)) {
            stage.fill(&x, &pixels, &taps);
            let (g, width) = (g.region(&pixels), panels.row_stride as usize);
            // Rows that are a multiple of this apart would evict each other.
            let is_crowded =
                |g: &Block| (g.row_stride as usize).is_multiple_of(8 * problem.lanes());
            let unpacked = problem
                .as_whole_registers(&g)
                .filter(|g| g.row_stride as usize == width || dw.pixels() <= FEW && !is_crowded(g));
            if unpacked.is_none() {
                problem.pack_panels(&g, panels);
            }
            for part in chunks(0..pixels.len(), pixels.len().div_ceil(pixels.len().div_ceil(KC))) {
                for (panel, columns) in chunks(0..g.channels(), width).enumerate() {
                    let dense = unpacked
                        .map_or(panels.from(panel * pixels.len(), 0), |g| g.from(0, columns.start));
                    problem.kernel().run_indirect(&IndirectArgs {
                        indirection: problem.indirection(stage.taps()),
                        image: stage.values,
                        along_k: stage.pixels().part(part.clone()),
                        dense: dense.from(part.start, 0),
                        c_in: sums.from(0, columns.start),
                        c: c.from(0, columns.start),
                        bounds: None,
                        extent: Extent { rows: dw.pixels(), columns: columns.len() },
                    });
                }
                (sums, is_written) = (c, in_place.is_some());
            }
        }
        if !is_written {
            copy_tensor(launch, &dw.laid_out_as(sums), &dw);
        }
    }
}

impl Algorithm for WeightGradient<'_> {
    fn partition(&self) -> &Partition<'_> {
        &self.partition
    }

    fn compute(&self, jobs: Range<usize>, _: Range<usize>, scratch: Block) {
        let (w, taps) = (self.problem.w, &self.layout.taps);
        let mut stage = Stage::new(self.problem, &self.layout, self.stage.within(scratch));
        self.zeros.clear(scratch);
        if !self.problem.z.channels().is_multiple_of(self.problem.lanes()) {
            // Stale values would not reach the result, but subnormal ones are slow.
            self.panels.clear(scratch);
        }
        let axes = [
            (self.shares.count, 1),
            (taps.count(), 1),
            (w.lengths[0], self.filters),
            (w.channels(), self.channels),
        ];
        for [share, block, filters, channels] in jobs.map(|job| blocks_of(job, axes)) {
            let block = Weights { filters, channels, taps: taps.get(block.start) };
            self.sum(&mut stage, block, share.start, scratch);
        }
    }

    fn finish(&self, shared: Block) -> bool {
        self.shares.add_up(self.problem, shared);
        true
    }
}

/// A 1×1 kernel treats the images and the upstream gradient alike, so either can go in the lanes.
/// This takes the one with less to transpose and fewer idle lanes.
pub(super) fn oriented(problem: Problem) -> Problem {
    if problem.connections == Connections::Depthwise || !problem.is_pointwise() {
        return problem;
    }
    let cost = |Problem { x, w, z: g, .. }: &Problem| {
        let (rows, columns) = (x.channels() as u128, problem.lanes_for(g.channels()) as u128);
        let transposing = |is_needed| if is_needed { TRANSPOSING as u128 * columns } else { 0 };
        (rows * columns + transposing(!g.has_channels_last()))
            .saturating_mul(g.pixels() as u128)
            .saturating_add(rows * 2 * transposing(w.strides[0] != 1))
    };
    let swapped = Problem { x: problem.z, w: problem.w.swapped(), z: problem.x, ..problem };
    if cost(&swapped) < cost(&problem) { swapped } else { problem }
}
