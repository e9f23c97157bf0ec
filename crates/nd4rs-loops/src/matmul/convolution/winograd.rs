//! Winograd's F(2×2, 3×3): a tile of four results from 16 multiplications for each channel, not 36.
//!
//! Patches of 4×4 values and the kernels are each transformed to 16 points, a block at a time. Each
//! point is a GEMM, and the 16 accumulators of a tile are transformed back. Every transform has
//! channels in its lanes.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use nd4rs_array::DType;

use super::algorithm::{Algorithm, Buffer, Partition, chunks};
use super::copy::{clear, copy};
use super::k_block::KBlock;
use super::problem::Problem;
use super::tensor::{Run, runs};
use crate::matmul::operands::Operands;
use crate::simd::{Float, Level, VectorOf, vectorize};
use crate::strided::{Block, Extent};
use crate::{Mask, Vector, WindowAxis};

const POINTS: usize = 16;
const LANES: usize = <f32 as Float>::LANES;
/// The channels that are accumulated in registers.
const KC: usize = 64;
/// Bounds the tiles of a task, which transforms its own share of both factors.
const MAX_TILES: usize = 112;
/// Bounds the filters of a task.
const MAX_FILTERS: usize = 256;
/// With fewer tiles, channels or filters, the transforms cost more than they save.
const MIN_SIZE: usize = 16;
/// The same for the channels and the filters together.
const MIN_WIDTH: usize = 56;

/// Each task has some tiles and some filters.
pub(super) struct Winograd<'a> {
    problem: &'a Problem<'a>,
    partition: Partition<'a>,
    /// The tiles of one image.
    grid: [usize; 3],
    /// The transforms subtract, and so make NaN of an infinity.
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

impl<'a> Winograd<'a> {
    pub(super) fn new(problem: &'a Problem<'a>) -> Option<Self> {
        let Problem { launch, axes: [deep, down, across], w, z, acc_type, .. } = problem;
        let suits = |axis: &WindowAxis| [axis.kernel, axis.stride, axis.dilation] == [3, 1, 1];
        let grid = [1, down.output.div_ceil(2), across.output.div_ceil(2)];
        let size @ [tiles, filters] = [z.lengths[0] * grid[1] * grid[2], z.channels()];
        let is_large =
            tiles.min(filters).min(w.channels()) >= MIN_SIZE && filters + w.channels() >= MIN_WIDTH;
        if !(*acc_type == DType::F32
            && *deep == WindowAxis::SINGLE
            && suits(down)
            && suits(across)
            && is_large)
        {
            return None;
        }
        let width = problem.nr();
        let mut partition =
            Partition::new(launch, problem.workers(), size, [1, width], [MAX_TILES, MAX_FILTERS]);
        let (tiles, filters) = (partition.block_rows(), partition.block_columns());
        let staged = (4 * (2 * tiles.min(grid[2]) + 2) * KC.max(filters)).max(9 * KC * width);
        Some(Winograd {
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

    /// Transforms the patches of a run of tiles, by way of a padded copy with its channels last.
    fn transform_patches(&self, run: Run, channels: &Range<usize>, staged: Block, points: Block) {
        let Problem { launch, axes: [_, down, across], x, .. } = self.problem;
        let ([item, _, row, column], len) = (run.start, 2 * run.len + 2);
        let inside = WindowAxis { kernel: len, ..*across }.taps_of(2 * column);
        let staged = Block { row_stride: KC as isize, ..staged };
        let pixels = |rows| Extent { rows, columns: channels.len() };

        if !channels.len().is_multiple_of(LANES) {
            clear(launch, staged, Extent { rows: 4 * len, columns: KC });
        }
        for line in 0..4 {
            let (row, target) = (down.position(2 * row, line) as usize, staged.from(line * len, 0));
            let inside = if row < down.input { inside.clone() } else { 0..0 };
            let first = [item, 0, row, across.position(2 * column, inside.start) as usize];
            clear(launch, target, pixels(inside.start));
            copy(
                launch,
                x.at(channels.start, first).transposed(),
                target.from(inside.start, 0),
                pixels(inside.len()),
            );
            clear(launch, target.from(inside.end, 0), pixels(len - inside.end));
        }
        let from = Square::within(staged, 4 * len * KC, [len * KC, KC]);
        let to = Square::of_points(points.from(0, run.offset * KC), run.len * KC);
        vectorize!(launch, L => for tile in 0..run.len {
            for lane in (0..channels.len().min(KC)).step_by(LANES) {
                let (from, to) = (from.shifted(2 * tile * KC + lane), to.shifted(tile * KC + lane));
                // SAFETY: both squares lie within what is checked.
                unsafe { transform::<L, 4, 4>(from, to, input_transform) };
            }
        });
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
        let panel = Block { row_stride: width as isize, ..staged };
        let (channel_stride, tap_stride) = (k_block.channel_stride(), k_block.tap_stride());
        k_block.pack_weights(launch, w, filters.clone(), panel);
        let from = Square::within(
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

impl Algorithm for Winograd<'_> {
    fn partition(&self) -> &Partition<'_> {
        &self.partition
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
                .for_each(|run| self.transform_patches(run, &channels, staged, patches));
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

    fn finish(&self, _: Block) -> bool {
        self.is_finite.load(Relaxed)
    }
}

/// A square of vectors in memory.
#[derive(Clone, Copy)]
struct Square {
    first: *mut f32,
    row_stride: usize,
    column_stride: usize,
}

impl Square {
    /// The first square in `len` consecutive values, which are checked.
    #[inline(always)]
    fn within(block: Block, len: usize, [row_stride, column_stride]: [usize; 2]) -> Square {
        Square { first: block.writable_rows(Extent::row(len)), row_stride, column_stride }
    }

    /// The first vector of each row of `points`, of which `columns` values are checked.
    #[inline(always)]
    fn of_points(points: Block, columns: usize) -> Square {
        let (first, stride) =
            (points.writable_rows(Extent { rows: POINTS, columns }), points.row_stride as usize);
        Square { first, row_stride: 4 * stride, column_stride: stride }
    }

    #[inline(always)]
    fn shifted(self, offset: usize) -> Square {
        Square { first: self.first.wrapping_add(offset), ..self }
    }

    #[inline(always)]
    fn at(self, row: usize, column: usize) -> *mut f32 {
        self.first.wrapping_add(row * self.row_stride + column * self.column_stride)
    }
}

/// Applies `line` to the columns of a square and then to the rows, and returns the results' sum.
///
/// # Safety
///
/// `from` must have `FROM` readable vectors a side, and `to` `TO` writable ones.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
unsafe fn transform<L: Level, const FROM: usize, const TO: usize>(
    from: Square,
    to: Square,
    line: impl Fn([VectorOf<f32, L>; FROM]) -> [VectorOf<f32, L>; TO],
) -> VectorOf<f32, L> {
    let mut total = VectorOf::<f32, L>::from(0.0);
    let mut rows = [[total; FROM]; TO];
    // SAFETY: the caller passes two squares of these sizes.
    unsafe {
        for column in 0..FROM {
            let mut values = [total; FROM];
            for row in 0..FROM {
                values[row] = f32::load::<L>(from.at(row, column));
            }
            let values = line(values);
            for row in 0..TO {
                rows[row][column] = values[row];
            }
        }
        for row in 0..TO {
            let values = line(rows[row]);
            for column in 0..TO {
                f32::store::<L>(to.at(row, column), values[column]);
                total = total + values[column];
            }
        }
    }
    total
}

#[inline(always)]
fn input_transform<V: Vector>([a, b, c, d]: [V; 4]) -> [V; 4] {
    [a - c, b + c, c - b, b - d]
}

#[inline(always)]
fn filter_transform<V: Vector>([a, b, c]: [V; 3]) -> [V; 4] {
    let ends = (a + c) * 0.5;
    [a, b.mul_add(0.5, ends), b.mul_add(-0.5, ends), c]
}

#[inline(always)]
fn output_transform<V: Vector>([a, b, c, d]: [V; 4]) -> [V; 2] {
    [a + b + c, b - c - d]
}
