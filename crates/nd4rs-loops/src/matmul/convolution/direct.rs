//! The forward pass as an indirect GEMM, which reads the im2col matrix from a stage and never packs
//! it. That pays where too few filters share each packed value, or too few channels each copy.

use std::ops::Range;

use super::algorithm::{Algorithm, Buffer, Partition};
use super::copy::{COPYING, GATHERING, TRANSPOSING};
use super::copy_tensor::copy_tensor;
use super::k_block::KBlock;
use super::problem::Problem;
use super::stage::{Order, Stage, StageLayout};
use super::tensor::Tensor;
use crate::WindowAxis;
use crate::matmul::kernels::{IndirectArgs, Indirection, OffsetTable};
use crate::strided::{Block, Extent};

/// So many pixels repay the packing of the weights.
const TASK_PIXELS: usize = 256;

/// Each task has some regions and some filters. It packs its weights once.
pub(super) struct Direct<'a> {
    problem: &'a Problem<'a>,
    partition: Partition<'a>,
    layout: StageLayout,
    /// Whether a vector holds several filters of one pixel, and not several pixels of one filter.
    has_filters_in_lanes: bool,
    stage: Buffer,
    weights: Buffer,
    bias: Buffer,
    acc: Buffer,
}

impl<'a> Direct<'a> {
    pub(super) fn new(problem: &'a Problem<'a>) -> Option<Self> {
        /// Smaller regions would be mostly halo.
        const MIN_PIXELS: usize = 24;
        let order =
            (Self::fits(problem) && Self::pays(problem)).then(|| Self::best_order(problem))?;
        let has_room = problem.is_pointwise() || {
            let layout = StageLayout::new(problem, order, problem.w.channels(), usize::MAX);
            layout.pixels.cell_len() >= problem.z.pixels().min(MIN_PIXELS)
        };
        has_room.then(|| Self::in_order(problem, order))
    }

    /// Whether one stage and one table hold all of `k`.
    pub(super) fn fits(problem: &Problem) -> bool {
        (1..=OffsetTable::CAPACITY).contains(&(problem.w.channels() * problem.w.area()))
            && StageLayout::tap_blocks(problem).count() == 1
    }

    /// For a problem that [`fits`](Self::fits).
    pub(super) fn in_order(problem: &'a Problem<'a>, order: Order) -> Self {
        let Problem { launch, w, z, .. } = problem;
        let (k, filters) = (w.channels() * w.area(), z.channels());
        let has_filters_in_lanes = matches!(order, Order::ChannelsLast | Order::ChannelsFirst);
        let (capacity, workers) = (StageLayout::capacity(problem), problem.workers());
        let [pixel_tasks, filter_tasks] = Self::tasks(problem);
        let filters = filters
            .div_ceil(filter_tasks)
            .next_multiple_of(problem.nr())
            .min(filters.next_multiple_of(problem.kernel().lanes()));
        let share = z.pixels().div_ceil(pixel_tasks).next_multiple_of(z.lengths[4].min(64));
        let max_pixels = (capacity / 2 / filters).max(TASK_PIXELS).min(share);
        let in_place =
            StageLayout::in_place(problem, max_pixels).filter(|_| order == Order::ChannelsLast);
        let layout =
            in_place.unwrap_or_else(|| StageLayout::new(problem, order, w.channels(), max_pixels));

        let (size, lanes) = ([layout.pixels.count(), z.channels()], problem.lanes());
        let mut partition =
            Partition::of_blocks(launch, workers, size, [(size[0] / pixel_tasks).max(1), filters]);
        let [weights, bias, acc] = if has_filters_in_lanes {
            let width = problem.panel_width(k, filters);
            [
                (filters.div_ceil(width) * k, width),
                (1, filters),
                (layout.pixels.cell_len(), filters),
            ]
        } else {
            // An odd number of cache lines keeps the rows from evicting each other.
            let [.., rows, columns] = layout.pixels.cell;
            let len = (plane_len(&layout, rows, columns).div_ceil(lanes) | 1) * lanes;
            [(filters, k), (filters, lanes), (filters.min(z.channels()), len)]
        }
        .map(|(rows, columns)| partition.reserve(rows, columns));
        let stage = partition.reserve(1, layout.len);
        Direct { problem, partition, layout, has_filters_in_lanes, stage, weights, bias, acc }
    }

    /// The parts that the pixels and the filters are cut into. The weights of a task stay in L2.
    fn tasks(problem: &Problem) -> [usize; 2] {
        let (Problem { w, z, .. }, workers, nr) = (problem, problem.workers(), problem.nr());
        let fitting = 2 * StageLayout::capacity(problem) / (w.channels() * w.area());
        let by_filters = z.channels().div_ceil(fitting.clamp(nr, 256) / nr * nr);
        // Each task packs its share of both factors, so the larger one is divided.
        if z.pixels() < z.channels() {
            return [1, by_filters.next_multiple_of(workers).min(z.channels().div_ceil(nr))];
        }
        let rounds =
            (z.pixels() / (workers * TASK_PIXELS)).clamp(1, if workers > 1 { 4 } else { 1 });
        match by_filters.is_multiple_of(workers) {
            true => [(workers * rounds).div_ceil(by_filters), by_filters],
            false => [workers * rounds, by_filters],
        }
    }

    /// Packing is the better way only from planes, where many filters share each value and many
    /// channels each copy. A 1×1 kernel packs planes while it multiplies.
    fn pays(problem: &Problem) -> bool {
        let Problem { x, w, .. } = problem;
        let weights = w.pixels().saturating_mul(w.channels());
        match w.area() {
            _ if problem.has_few_pixels() => false,
            _ if x.has_channels_last() => true,
            1 => false,
            2..25 => w.channels() < 16 || weights <= 2 * StageLayout::capacity(problem),
            _ => true,
        }
    }

    /// Compares what a pixel costs, in multiply-adds: idle lanes and copies included.
    fn best_order(problem: &Problem) -> Order {
        let Problem { axes: [deep, down, across], x, w, z, .. } = problem;
        let (k, filters, lanes) = (w.channels() * w.area(), z.channels(), problem.kernel().lanes());
        let transposing = |channels| channels * if channels < 4 { GATHERING } else { TRANSPOSING };
        let (rows, columns) = (down.output.min(64), across.output.min(1024));
        let packing = k * filters * TRANSPOSING / z.pixels();

        let phases = |axis: &WindowAxis| axis.stride.min(axis.kernel);
        let staged = |copies: usize| deep.kernel * phases(down) * copies;
        let by_filters = k * problem.lanes_for(filters)
            + staged(phases(across)) * w.channels() * COPYING
            + if z.has_channels_last() { 0 } else { transposing(filters) + packing };

        let by_pixels = |halo: usize, copies: usize| {
            let computed = (rows * (columns + halo) - halo).next_multiple_of(lanes);
            let staging = match across.stride {
                _ if x.has_channels_last() => transposing(w.channels()),
                1 => w.channels() * COPYING,
                2 => w.channels() * TRANSPOSING,
                _ => w.channels() * GATHERING,
            };
            let writing = match z.has_channels_last() {
                true => transposing(filters) + packing,
                false => filters * if computed == rows * columns { 0 } else { COPYING },
            };
            // The patches are no panels: they straddle cache lines, and a long `k` overflows L1.
            let loading = k * filters / if k > 128 { 6 } else { 12 };
            k * filters.max(2) * computed / (rows * columns)
                + loading
                + staged(copies) * staging
                + writing
        };
        let halo = ((across.kernel - 1) * across.dilation / across.stride).min(1024);
        let costs = [
            (Order::of(x), by_filters),
            (Order::Polyphase, by_pixels(halo, phases(across))),
            (Order::Unrolled, by_pixels(0, across.kernel)),
        ];
        costs.into_iter().min_by_key(|&(_, cost)| cost).map_or(Order::Polyphase, |(order, _)| order)
    }

    /// `z = weights·patches + bias`. Each plane is taken as one long row, and any results for the halo
    /// between its rows are dropped.
    fn filters_by_pixels(
        &self,
        stage: &Stage,
        weights: Block,
        bias: Block,
        acc: Block,
        z: &Tensor,
    ) {
        let (problem, strides) = (self.problem, self.layout.pixel_strides());
        let [items, filters, planes, rows, columns] = z.lengths;
        let len = plane_len(&self.layout, rows, columns);
        for index in 0..items * planes {
            let (item, plane) = (index / planes, index % planes);
            let z = z.slice(0, item, 1, 1).slice(2, plane, 1, 1);
            let in_place = z.as_matrix().map(Block::transposed).filter(|z| {
                (z.dtype() == problem.acc_type && z.column_stride == 1)
                    && (len == rows * columns && len.is_multiple_of(problem.kernel().lanes()))
            });
            problem.kernel().run_indirect(&IndirectArgs {
                indirection: Indirection::B,
                image: stage.values.from(0, item * strides[0] + plane * strides[1]),
                along_k: stage.taps(),
                dense: weights,
                c_in: Block { column_stride: 0, ..bias },
                c: in_place.unwrap_or(acc),
                bounds: problem.bounds(),
                extent: Extent { rows: filters, columns: len },
            });
            if in_place.is_none() {
                let sums = Tensor::over(acc, z.lengths, acc.row_stride as usize, strides);
                copy_tensor(problem.launch, &sums, &z);
            }
        }
    }
}

/// From the first pixel of a region's plane to its last, in a polyphase stage.
fn plane_len(layout: &StageLayout, rows: usize, columns: usize) -> usize {
    (rows - 1) * layout.pixel_strides()[2] + columns
}

impl Algorithm for Direct<'_> {
    fn partition(&self) -> &Partition<'_> {
        &self.partition
    }

    fn packing_order(&self) -> Option<KBlock> {
        self.has_filters_in_lanes.then(|| self.layout.k_axis(&self.problem.w))
    }

    fn applies_hook(&self) -> bool {
        self.problem.hook_pays()
    }

    fn compute(&self, regions: Range<usize>, filters: Range<usize>, scratch: Block) {
        let problem @ Problem { launch, x, w, z, .. } = self.problem;
        let prepacked =
            self.packing_order().and_then(|whole| problem.prepacked_panel(&whole, filters.start));
        let (weights, bias) =
            (prepacked.unwrap_or(self.weights.within(scratch)), self.bias.within(scratch));
        let w = self.layout.along_k(w).with_channels(&filters);
        if self.has_filters_in_lanes {
            if !filters.len().is_multiple_of(problem.lanes()) {
                // Stale values would not reach the result, but subnormal ones are slow.
                self.weights.clear(scratch);
                self.bias.clear(scratch);
            }
            if prepacked.is_none() {
                problem.pack_panels(&w, weights);
            }
            problem.broadcast_bias(filters.start, 1, bias, Extent::row(filters.len()));
        } else {
            copy_tensor(launch, &w, &w.laid_out_as(weights.transposed()));
            let extent = Extent { rows: problem.lanes(), columns: filters.len() };
            problem.broadcast_bias(filters.start, 1, bias.transposed(), extent);
        }
        let mut stage = Stage::new(problem, &self.layout, self.stage.within(scratch));
        let (kernel, acc) = (self.layout.taps.get(0), self.acc.within(scratch));
        for pixels in regions.map(|index| self.layout.pixels.get(index)) {
            stage.fill(x, &pixels, &kernel);
            let z = z.region(&pixels).with_channels(&filters);
            match self.has_filters_in_lanes {
                true => stage.multiply_into(weights, bias, acc, &z),
                false => self.filters_by_pixels(&stage, weights, bias, acc, &z),
            }
            problem.apply_hook(&z);
        }
    }
}
