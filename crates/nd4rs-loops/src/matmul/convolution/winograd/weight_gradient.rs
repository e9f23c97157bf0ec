//! The gradient for the weights. Each point is a GEMM of channels by tiles with tiles by filters.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::super::algorithm::{Algorithm, Buffer, Partition, blocks_of, chunks};
use super::super::copy_tensor::copy_tensor;
use super::super::problem::Problem;
use super::super::shares::Shares;
use super::super::tensor::{Tensor, runs};
use super::transforms::{
    Square, gradient_transform, staged_len, transform, transform_patches, transform_upstream,
};
use super::{CHANNELS, LANES, POINTS, tile_grid};
use crate::matmul::kernels::LayoutOfB;
use crate::matmul::operands::Operands;
use crate::simd::{VectorOf, vectorize};
use crate::strided::{Block, Extent};
use crate::{Mask, Vector};

/// The tiles that are accumulated in registers.
const KC: usize = 64;
/// With fewer tiles, transforming the sums back costs more than was saved.
const MIN_TILES: usize = 16;

/// Each task sums the kernels of some channels and filters over one share of the tiles.
pub(in super::super) struct WeightGradient<'a> {
    problem: &'a Problem<'a>,
    partition: Partition<'a>,
    /// The tiles of one image.
    grid: [usize; 3],
    shares: Shares,
    is_finite: AtomicBool,
    /// What a transform reads from the operands, or writes to the gradient.
    staged: Buffer,
    /// The transformed patches, with a row for each point, like `upstream` and `acc`.
    patches: Buffer,
    upstream: Buffer,
    acc: Buffer,
    zeros: Buffer,
}

impl<'a> WeightGradient<'a> {
    pub(in super::super) fn new(problem: &'a Problem<'a>) -> Option<Self> {
        let (Problem { launch, w, z, .. }, grid) = (problem, tile_grid(problem, MIN_TILES)?);
        let blocks = w.channels().div_ceil(CHANNELS) * z.channels().div_ceil(CHANNELS);
        let tiles = z.lengths[0] * grid[1] * grid[2];
        let shares = Shares::new(problem, blocks, tiles, 2 * KC);
        let mut partition = Partition::of_jobs(launch, problem.workers(), shares.count * blocks);
        partition.reserve_shared(shares.scratch_len(problem));
        // Rows that are a power of two apart would evict each other.
        let mut points = |rows: usize| partition.reserve(POINTS, rows * CHANNELS + LANES);
        Some(WeightGradient {
            problem,
            grid,
            shares,
            is_finite: true.into(),
            patches: points(tiles.min(KC)),
            upstream: points(tiles.min(KC)),
            acc: points(w.channels().min(CHANNELS)),
            staged: partition.reserve(1, staged_len(grid[2].min(KC)).max(9 * CHANNELS * CHANNELS)),
            zeros: partition.reserve(1, CHANNELS),
            partition,
        })
    }

    /// Sums the points of some tiles in `acc`.
    fn sum(
        &self,
        tiles: Range<usize>,
        channels: &Range<usize>,
        filters: &Range<usize>,
        scratch: Block,
    ) {
        let [staged, patches, upstream, acc, zeros] =
            [self.staged, self.patches, self.upstream, self.acc, self.zeros]
                .map(|buffer| buffer.within(scratch));
        let matrix =
            |points: Block, point| Block { row_stride: CHANNELS as isize, ..points.from(point, 0) };
        let (problem, panels) = (self.problem, LayoutOfB::Panels { stride: self.problem.nr() });
        // The transform back reads whole vectors, and must find no stale NaN.
        let extent =
            Extent { rows: channels.len(), columns: filters.len().next_multiple_of(LANES) };
        for part in chunks(tiles.clone(), tiles.len().div_ceil(tiles.len().div_ceil(KC))) {
            for run in runs(self.grid, part.clone()) {
                transform_patches(problem, run, channels, staged, patches);
                transform_upstream(problem, run, filters, staged, upstream);
            }
            for point in 0..POINTS {
                let (a, b, c) = (
                    matrix(patches, point).transposed(),
                    matrix(upstream, point),
                    matrix(acc, point),
                );
                let c_in =
                    if part.start == tiles.start { Block { row_stride: 0, ..zeros } } else { c };
                problem.gemm_of(
                    Operands { a, b, c },
                    panels,
                    c_in,
                    f64::NEG_INFINITY,
                    extent,
                    part.len(),
                );
            }
        }
    }

    /// Transforms `acc` back, into the kernels of those channels and filters.
    fn write(&self, dw: &Tensor, scratch: Block) {
        let ([filters, channels, ..], staged) = (dw.lengths, self.staged.within(scratch));
        let from = Square::of_points(self.acc.within(scratch), channels * CHANNELS);
        let to = Square::within(staged, 9 * channels * CHANNELS, [3 * CHANNELS, CHANNELS]);
        let is_finite = vectorize!(self.problem.launch, L => {
            let mut zero_or_nan = VectorOf::<f32, L>::from(0.0);
            for channel in 0..channels {
                for lane in (0..filters.min(CHANNELS)).step_by(LANES) {
                    let (from, to) = (from.shifted(channel * CHANNELS + lane), to.shifted(9 * channel * CHANNELS + lane));
                    // SAFETY: both squares lie within what is checked.
                    zero_or_nan = unsafe { transform::<L, 4, 3>(from, to, gradient_transform) }.mul_add(0.0, zero_or_nan);
                }
            }
            !zero_or_nan.is_nan().any()
        });
        self.is_finite.fetch_and(is_finite, Relaxed);
        let (dw, kernels) = (dw.along_k(true), Block { row_stride: CHANNELS as isize, ..staged });
        copy_tensor(self.problem.launch, &dw.laid_out_as(kernels), &dw);
    }
}

impl Algorithm for WeightGradient<'_> {
    fn partition(&self) -> &Partition<'_> {
        &self.partition
    }

    fn compute(&self, jobs: Range<usize>, _: Range<usize>, scratch: Block) {
        let w = self.problem.w;
        self.zeros.clear(scratch);
        for job in jobs {
            let [share, filters, channels] = blocks_of(
                job,
                [(self.shares.count, 1), (w.lengths[0], CHANNELS), (w.channels(), CHANNELS)],
            );
            self.sum(self.shares.range(share.start), &channels, &filters, scratch);
            let dw = self.shares.target(self.problem, share.start, self.partition.shared(scratch));
            self.write(
                &dw.slice(0, filters.start, filters.len(), 1).with_channels(&channels),
                scratch,
            );
        }
    }

    fn may_fail(&self) -> bool {
        true
    }

    fn finish(&self, shared: Block) -> bool {
        self.shares.add_up(self.problem, shared);
        self.is_finite.load(Relaxed)
    }
}
