//! Winograd's F(2×2, 3×3): a tile of four results from 16 multiplications for each channel, not 36.
//!
//! Patches of 4×4 values and the kernels are each transformed to 16 points, a block at a time. Each
//! point is a product of matrices, and the 16 sums of a tile are transformed back. Every transform
//! has channels in its lanes.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use nd4rs_array::DType;

use super::steps::Steps;
use super::transfer::{clear, transfer};
use super::volumes::{Run, runs};
use super::work::{BUFFERS, Method, Problem, Work, chunks};
use crate::simd::{Float, Level, VectorOf, vectorize};
use crate::strided::{Block, Extent};
use crate::{Mask, Vector, WindowAxis};

const POINTS: usize = 16;
const LANES: usize = <f32 as Float>::LANES;
/// The channels that are summed in registers before they are added to the result.
const BLOCK: usize = 64;
/// The tiles and filters of a task. Each transforms its own share of both factors.
const MOST: [usize; 2] = [112, 256];
/// With fewer tiles or channels, the transforms cost more than they save.
const LEAST: usize = 16;

/// Each task has some tiles and some filters.
pub(super) struct Winograd<'a> {
    problem: &'a Problem<'a>,
    work: Work<'a>,
    /// The tiles of one image.
    grid: [usize; 3],
    /// The transforms subtract, and so make NaN of an infinity.
    is_finite: AtomicBool,
}

impl<'a> Winograd<'a> {
    pub(super) fn new(problem: &'a Problem<'a>) -> Option<Self> {
        let Problem { launch, axes: [deep, down, across], w, z, sums, .. } = problem;
        let suits = |axis: &WindowAxis| [axis.kernel, axis.stride, axis.dilation] == [3, 1, 1];
        let grid = [1, down.output.div_ceil(2), across.output.div_ceil(2)];
        let size @ [tiles, filters] = [z.lengths[0] * grid[1] * grid[2], z.channels()];
        let is_large = tiles.min(filters).min(w.channels()) >= LEAST;
        if !(*sums == DType::F32
            && *deep == WindowAxis::SINGLE
            && suits(down)
            && suits(across)
            && is_large)
        {
            return None;
        }
        let width = problem.tile().columns;
        let mut work = Work::new(launch, problem.workers(1), size, [1, width], MOST);
        let [tiles, filters] = work.part;
        let staged = (4 * (2 * tiles.min(grid[2]) + 2) * BLOCK.max(filters)).max(9 * BLOCK * width);
        // A row for each point. Rows that lie a power of two apart would evict each other.
        let points = |len: usize| [POINTS, len + LANES];
        work.buffers = [
            [1, staged],
            points(tiles * BLOCK),
            points(BLOCK * width),
            points(tiles * filters),
            [2, filters],
        ];
        Some(Winograd { problem, work, grid, is_finite: true.into() })
    }

    /// Transforms the patches of a run of tiles, by way of a padded copy with its channels last.
    fn transform_patches(&self, run: Run, channels: &Range<usize>, staged: Block, points: Block) {
        let Problem { launch, axes: [_, down, across], x, .. } = self.problem;
        let ([item, _, row, column], len) = (run.start, 2 * run.len + 2);
        let inside = WindowAxis { kernel: len, ..*across }.taps_of(2 * column);
        let staged = Block { row_stride: BLOCK as isize, ..staged };
        let pixels = |rows| Extent { rows, columns: channels.len() };

        if !channels.len().is_multiple_of(LANES) {
            clear(launch, staged, Extent { rows: 4 * len, columns: BLOCK });
        }
        for line in 0..4 {
            let (row, target) = (down.position(2 * row, line) as usize, staged.from(line * len, 0));
            let inside = if row < down.input { inside.clone() } else { 0..0 };
            let first = [item, 0, row, across.position(2 * column, inside.start) as usize];
            clear(launch, target, pixels(inside.start));
            transfer(
                launch,
                x.at(channels.start, first).transposed(),
                target.from(inside.start, 0),
                pixels(inside.len()),
            );
            clear(launch, target.from(inside.end, 0), pixels(len - inside.end));
        }
        let from = Square::within(staged, 4 * len * BLOCK, [len * BLOCK, BLOCK]);
        let to = Square::of_points(points.from(0, run.offset * BLOCK), run.len * BLOCK);
        vectorize!(launch, L => for tile in 0..run.len {
            for lane in (0..channels.len().min(BLOCK)).step_by(LANES) {
                let (from, to) = (from.shifted(2 * tile * BLOCK + lane), to.shifted(tile * BLOCK + lane));
                // SAFETY: both squares lie within what is checked.
                unsafe { transform::<L, 4, 4>(from, to, patch_points) };
            }
        });
    }

    /// Transforms one panel of kernels.
    fn transform_kernels(
        &self,
        steps: &Steps,
        filters: Range<usize>,
        staged: Block,
        points: Block,
    ) {
        let (Problem { launch, w, .. }, width) = (self.problem, self.problem.tile().columns);
        let (panel, [channel_stride, tap_stride]) =
            (Block { row_stride: width as isize, ..staged }, steps.strides());
        steps.pack_weights(launch, w, filters.clone(), panel);
        let from = Square::within(
            panel,
            steps.len() * width,
            [3 * tap_stride * width, tap_stride * width],
        );
        let to = Square::of_points(points, steps.channels.len() * width);
        assert!(steps.taps.len() == 9 && filters.len() <= width);
        vectorize!(launch, L => for channel in 0..steps.channels.len() {
            for lane in (0..filters.len()).step_by(LANES) {
                let from = from.shifted(channel * channel_stride * width + lane);
                // SAFETY: both squares lie within what is checked.
                unsafe { transform::<L, 3, 4>(from, to.shifted(channel * width + lane), kernel_points) };
            }
        });
    }

    /// Transforms the sums of a run of tiles back, and writes those that the results have.
    fn write_results(&self, run: Run, filters: &Range<usize>, staged: Block, points: Block) {
        let Problem { launch, axes: [_, down, across], z, .. } = self.problem;
        let ([item, _, row, column], len, width) = (run.start, 2 * run.len, self.work.part[1]);
        let staged = Block { row_stride: width as isize, ..staged };
        let from = Square::of_points(points.from(0, run.offset * width), run.len * width);
        let to = Square::within(staged, 2 * len * width, [len * width, width]);
        let is_finite = vectorize!(launch, L => {
            let mut zero_or_nan = VectorOf::<f32, L>::from(0.0);
            for tile in 0..run.len {
                for lane in (0..filters.len().min(width)).step_by(LANES) {
                    let (from, to) = (from.shifted(tile * width + lane), to.shifted(2 * tile * width + lane));
                    // SAFETY: both squares lie within what is checked.
                    zero_or_nan = unsafe { transform::<L, 4, 2>(from, to, results) }.mul_add(0.0, zero_or_nan);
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
            transfer(launch, staged.from(line * len, 0), target.transposed(), extent);
        }
    }
}

impl Method for Winograd<'_> {
    fn work(&self) -> &Work<'_> {
        &self.work
    }

    fn compute(
        &self,
        [tiles, filters]: [Range<usize>; 2],
        [staged, patches, kernels, sums, starts]: [Block; BUFFERS],
    ) {
        /// The point that is added to each of the four results once, and so can carry the bias.
        const CENTRE: usize = 5;
        let (problem, width, whole) =
            (self.problem, self.problem.tile().columns, Steps::of(&self.problem.w));
        let matrix = |points: Block, point, columns: usize| Block {
            row_stride: columns as isize,
            ..points.from(point, 0)
        };
        clear(problem.launch, starts, Extent { rows: 2, columns: self.work.part[1] });
        problem.spread_bias(
            [filters.start, 1],
            starts.from(1, 0),
            Extent { rows: 1, columns: filters.len() },
        );
        for channels in chunks(whole.channels.clone(), BLOCK) {
            runs(self.grid, tiles.clone())
                .for_each(|run| self.transform_patches(run, &channels, staged, patches));
            let steps = Steps { channels, ..whole.clone() };
            for some in chunks(filters.clone(), width) {
                let (column, extent) =
                    (some.start - filters.start, Extent { rows: tiles.len(), columns: some.len() });
                self.transform_kernels(&steps, some, staged, kernels);
                for point in 0..POINTS {
                    let sums = matrix(sums, point, self.work.part[1]).from(0, column);
                    let start = matrix(starts, usize::from(point == CENTRE), 0).from(0, column);
                    let addend = if steps.channels.start == 0 { start } else { sums };
                    let blocks = [
                        matrix(patches, point, BLOCK),
                        matrix(kernels, point, width),
                        addend,
                        sums,
                    ];
                    problem.multiply(blocks, extent, [steps.channels.len(); 2]);
                }
            }
        }
        runs(self.grid, tiles).for_each(|run| self.write_results(run, &filters, staged, sums));
    }

    fn has_succeeded(&self) -> bool {
        self.is_finite.load(Relaxed)
    }
}

/// Where a square of vectors lies.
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
fn patch_points<V: Vector>([a, b, c, d]: [V; 4]) -> [V; 4] {
    [a - c, b + c, c - b, b - d]
}

#[inline(always)]
fn kernel_points<V: Vector>([a, b, c]: [V; 3]) -> [V; 4] {
    let ends = (a + c) * 0.5;
    [a, b.mul_add(0.5, ends), b.mul_add(-0.5, ends), c]
}

#[inline(always)]
fn results<V: Vector>([a, b, c, d]: [V; 4]) -> [V; 2] {
    [a + b + c, b - c - d]
}
