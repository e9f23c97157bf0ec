//! The forward pass. Each point is a GEMM of tiles by channels with channels by filters.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::super::algorithm::{Algorithm, Buffer, Partition, chunks};
use super::super::copy::{clear, copy};
use super::super::k_block::KBlock;
use super::super::problem::Problem;
use super::super::tensor::{Run, runs};
use super::transforms::{Square, filter_transform, output_transform, transform, transform_patches};
use super::{CHANNELS as KC, LANES, POINTS, tile_grid};
use crate::matmul::operands::Operands;
use crate::simd::{VectorOf, vectorize};
use crate::strided::{Block, Extent};
use crate::{Mask, Vector};

/// With fewer tiles, transforming the kernels costs more than it saves.
const MIN_TILES: usize = 16;
/// Bounds the tiles of a task, which transforms its own share of both factors.
const MAX_TILES: usize = 112;
/// Bounds the filters of a task.
const MAX_FILTERS: usize = 256;

/// Each task has some tiles and some filters.
pub(in super::super) struct Forward<'a> {
    problem: &'a Problem<'a>,
    partition: Partition<'a>,
    /// The tiles of one image.
    grid: [usize; 3],
    is_finite: AtomicBool,
    /// What a transform reads from the operands, or writes to the results.
    staged: Buffer,
    /// The transformed patches, with a row for each point, like `kernels` and `acc`.
    patches: Buffer,
    kernels: Buffer,
    acc: Buffer,
    /// What the accumulators start from: a row of zeros, and the bias.
    starts: Buffer,
}

impl<'a> Forward<'a> {
    pub(in super::super) fn new(problem: &'a Problem<'a>) -> Option<Self> {
        let (Problem { launch, z, .. }, grid) = (problem, tile_grid(problem, MIN_TILES)?);
        let size = [z.lengths[0] * grid[1] * grid[2], z.channels()];
        let width = problem.nr();
        let mut partition =
            Partition::new(launch, problem.workers(), size, [1, width], [MAX_TILES, MAX_FILTERS]);
        let (tiles, filters) = (partition.block_rows(), partition.block_columns());
        let staged = (4 * (2 * tiles.min(grid[2]) + 2) * KC.max(filters)).max(9 * KC * width);
        Some(Forward {
            problem,
            grid,
            is_finite: true.into(),
            staged: partition.reserve(1, staged),
            // Rows that are a power of two apart would evict each other.
            patches: partition.reserve(POINTS, tiles * KC + LANES),
            kernels: partition.reserve(POINTS, KC * width + LANES),
            acc: partition.reserve(POINTS, tiles * filters + LANES),
            starts: partition.reserve(2, filters),
            partition,
        })
    }

    /// Transforms one panel of kernels.
    fn transform_kernels(
        &self,
        k_block: &KBlock,
        filters: Range<usize>,
        staged: Block,
        points: Block,
    ) {
        let (Problem { launch, w, .. }, width) = (self.problem, self.problem.nr());
        let by_kernels = KBlock { has_taps_last: true, ..k_block.clone() };
        let (k_block, panel) = match self.problem.prepacked_panel(&by_kernels, filters.start) {
            Some(panel) => (&by_kernels, panel),
            None => {
                let panel = Block { row_stride: width as isize, ..staged };
                k_block.pack_weights(launch, w, filters.clone(), panel);
                (k_block, panel)
            }
        };
        let (channel_stride, tap_stride) = (k_block.channel_stride(), k_block.tap_stride());
        let from = Square::read_within(
            panel,
            k_block.len() * width,
            [3 * tap_stride * width, tap_stride * width],
        );
        let to = Square::of_points(points, k_block.channels.len() * width);
        assert!(k_block.taps.len() == 9 && filters.len() <= width);
        vectorize!(launch, L => for channel in 0..k_block.channels.len() {
            for lane in (0..filters.len()).step_by(LANES) {
                let from = from.shifted(channel * channel_stride * width + lane);
                // SAFETY: both squares lie within what is checked.
                unsafe { transform::<L, 3, 4>(from, to.shifted(channel * width + lane), filter_transform) };
            }
        });
    }

    /// Transforms the accumulators of a run of tiles back, and writes those that the results have.
    fn write_results(&self, run: Run, filters: &Range<usize>, staged: Block, points: Block) {
        let Problem { launch, axes: [_, down, across], z, .. } = self.problem;
        let ([item, _, row, column], len, width) =
            (run.start, 2 * run.len, self.partition.block_columns());
        let staged = Block { row_stride: width as isize, ..staged };
        let from = Square::of_points(points.from(0, run.offset * width), run.len * width);
        let to = Square::within(staged, 2 * len * width, [len * width, width]);
        let is_finite = vectorize!(launch, L => {
            let mut zero_or_nan = VectorOf::<f32, L>::from(0.0);
            for tile in 0..run.len {
                for lane in (0..filters.len().min(width)).step_by(LANES) {
                    let (from, to) = (from.shifted(tile * width + lane), to.shifted(2 * tile * width + lane));
                    // SAFETY: both squares lie within what is checked.
                    zero_or_nan = unsafe { transform::<L, 4, 2>(from, to, output_transform) }.mul_add(0.0, zero_or_nan);
                }
            }
            !zero_or_nan.is_nan().any()
        });
        if !is_finite {
            self.is_finite.store(false, Relaxed);
        }
        let extent = Extent { rows: len.min(across.output - 2 * column), columns: filters.len() };
        for line in 0..2.min(down.output - 2 * row) {
            let target = z.at(filters.start, [item, 0, 2 * row + line, 2 * column]);
            copy(launch, staged.from(line * len, 0), target.transposed(), extent);
        }
    }
}

impl Algorithm for Forward<'_> {
    fn partition(&self) -> &Partition<'_> {
        &self.partition
    }

    fn packing_order(&self) -> Option<KBlock> {
        Some(KBlock { has_taps_last: true, ..KBlock::of(&self.problem.w) })
    }

    fn compute(&self, tiles: Range<usize>, filters: Range<usize>, scratch: Block) {
        /// The point that is added to each of the four results once, and so can carry the bias.
        const CENTRE: usize = 5;
        let (staged, starts) = (self.staged.within(scratch), self.starts.within(scratch));
        let (patches, kernels) = (self.patches.within(scratch), self.kernels.within(scratch));
        let acc = self.acc.within(scratch);
        let (problem, width, whole) =
            (self.problem, self.problem.nr(), KBlock::of(&self.problem.w));
        let matrix = |points: Block, point, columns: usize| Block {
            row_stride: columns as isize,
            ..points.from(point, 0)
        };
        clear(problem.launch, starts, Extent { rows: 2, columns: self.partition.block_columns() });
        problem.broadcast_bias(
            filters.start,
            1,
            starts.from(1, 0),
            Extent { rows: 1, columns: filters.len() },
        );
        for channels in chunks(whole.channels.clone(), KC) {
            runs(self.grid, tiles.clone())
                .for_each(|run| transform_patches(problem, run, &channels, staged, patches));
            let k_block = KBlock { channels, ..whole.clone() };
            for panel_filters in chunks(filters.clone(), width) {
                let (column, extent) = (
                    panel_filters.start - filters.start,
                    // The transform back reads whole vectors, and must find no stale NaN.
                    Extent {
                        rows: tiles.len(),
                        columns: panel_filters.len().next_multiple_of(LANES),
                    },
                );
                self.transform_kernels(&k_block, panel_filters, staged, kernels);
                for point in 0..POINTS {
                    let acc = matrix(acc, point, self.partition.block_columns()).from(0, column);
                    let start = matrix(starts, usize::from(point == CENTRE), 0).from(0, column);
                    let c_in = if k_block.channels.start == 0 { start } else { acc };
                    let operands = Operands {
                        a: matrix(patches, point, KC),
                        b: matrix(kernels, point, width),
                        c: acc,
                    };
                    let k = k_block.channels.len();
                    problem.gemm(operands, c_in, extent, k, k);
                }
            }
        }
        runs(self.grid, tiles).for_each(|run| self.write_results(run, &filters, staged, acc));
    }

    fn may_fail(&self) -> bool {
        true
    }

    fn finish(&self, _: Block) -> bool {
        self.is_finite.load(Relaxed)
    }
}
