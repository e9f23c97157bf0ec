//! Depthwise convolution. It has no sum over channels for a product to reuse, so each tap is
//! multiplied with the image as it lies.

use std::ops::Range;

use nd4rs_array::DType;

use super::patches::Piece;
use super::transfer::{clear, transfer};
use super::work::{BUFFERS, Method, Problem, Work, chunks};
use crate::matmul::number::Number;
use crate::simd::vectorize;
use crate::strided::{Block, Extent};

/// The sums of a task: a part of any L1 cache.
const MOST_SUMS: usize = 4096;
/// The taps whose weights, or their gradients, are at hand at once.
const MOST_TAPS: usize = 64;
/// A multiplication takes about as long as this many in a product.
const COST: usize = 8;

/// Each task has some pixels of some channels. The channels that share weights `[m, c]` are `m` of
/// the results, or for a gradient `m` of the images.
pub(super) struct Forward<'a> {
    problem: &'a Problem<'a>,
    work: Work<'a>,
    has_channels_in_lanes: bool,
}

impl<'a> Forward<'a> {
    pub(super) fn new(problem: &'a Problem<'a>) -> Self {
        let Problem { launch, x, w, z, .. } = problem;
        let has_channels_in_lanes = x.has_channels_last() && w.channels() >= 8;
        let most_channels = w.channels().min(if has_channels_in_lanes { 128 } else { 16 });
        let (size, most) = ([z.pixels(), w.channels()], [MOST_SUMS / most_channels, most_channels]);
        let mut work = Work::new(launch, problem.workers(COST), size, [1, 1], most);
        let [pixels, channels] = work.part;
        let matrix = if has_channels_in_lanes { [pixels, channels] } else { [channels, pixels] };
        work.buffers[..3].copy_from_slice(&[matrix, matrix, [w.area().min(MOST_TAPS), channels]]);
        Forward { problem, work, has_channels_in_lanes }
    }
}

impl Method for Forward<'_> {
    fn work(&self) -> &Work<'_> {
        &self.work
    }

    fn compute(
        &self,
        [pixels, channels]: [Range<usize>; 2],
        [sums, spare, weights, ..]: [Block; BUFFERS],
    ) {
        let problem @ Problem { launch, x, w, z, .. } = self.problem;
        let [sums, spare] = [sums, spare]
            .map(|buffer| if self.has_channels_in_lanes { buffer.transposed() } else { buffer });
        let (inputs, outputs) = (x.channels() / w.channels(), z.channels() / w.channels());
        let (rows, z, seen) = (channels.len(), z.flattened(), problem.taps_seen(pixels.clone()));
        for output in 0..outputs {
            let first = channels.start * outputs + output;
            problem.spread_bias(
                [first, outputs],
                sums.transposed(),
                Extent { rows: pixels.len(), columns: rows },
            );
            for (input, taps) in (0..inputs)
                .flat_map(|input| chunks(seen.clone(), MOST_TAPS).map(move |taps| (input, taps)))
            {
                pair_taps(
                    problem,
                    input + output,
                    &channels,
                    taps.clone(),
                    weights,
                    |from, to, extent| transfer(launch, from, to, extent),
                );
                problem.for_each_piece(
                    pixels.clone(),
                    taps,
                    |Piece { tap, run, inside, values }| {
                        let extent = Extent { rows, columns: inside.len() };
                        if extent.columns > 0 {
                            let values =
                                every(inputs, values.from(channels.start * inputs + input, 0));
                            let weights =
                                Block { row_stride: 1, column_stride: 0, ..weights.from(tap, 0) };
                            let operands = [
                                widened(problem, values, spare, extent),
                                weights,
                                sums.from(0, run.offset + inside.start),
                            ];
                            add_products(problem, operands, extent, self.has_channels_in_lanes);
                        }
                    },
                );
            }
            for run in z.runs(pixels.clone()) {
                let extent = Extent { rows, columns: run.len };
                transfer(
                    launch,
                    sums.from(0, run.offset),
                    every(outputs, z.at(first, run.start)),
                    extent,
                );
            }
        }
    }
}

/// Each task has some taps of some channels.
pub(super) struct WeightGradient<'a> {
    problem: &'a Problem<'a>,
    work: Work<'a>,
}

impl<'a> WeightGradient<'a> {
    /// The pixels that are summed before they are added to the total, which keeps long sums accurate.
    const BLOCK: usize = 256;

    pub(super) fn new(problem: &'a Problem<'a>) -> Self {
        let size = [problem.w.area(), problem.w.channels()];
        let mut work =
            Work::new(problem.launch, problem.workers(COST), size, [1, 8], [MOST_TAPS, 32]);
        let spare = [problem.z.pixels().min(Self::BLOCK), work.part[1]];
        work.buffers = [work.part, work.part, spare, spare, [0; 2]];
        WeightGradient { problem, work }
    }
}

impl Method for WeightGradient<'_> {
    fn work(&self) -> &Work<'_> {
        &self.work
    }

    fn compute(
        &self,
        [taps, channels]: [Range<usize>; 2],
        [totals, sums, spare, other_spare, _]: [Block; BUFFERS],
    ) {
        let problem @ Problem { launch, w, z: g, .. } = self.problem;
        let (outputs, all) = (w.lengths[0], Extent { rows: taps.len(), columns: channels.len() });
        let (mut wide, mut narrow) = (1_f64, 1_f32);
        // SAFETY: either is a value of that type, and is used only here.
        let one = unsafe {
            match problem.sums {
                DType::F64 => Block::over(&mut wide, DType::F64, 0),
                _ => Block::over(&mut narrow, DType::F32, 0),
            }
        };
        let one = Block { column_stride: 0, ..one };
        for output in 0..outputs {
            clear(launch, totals, all);
            for pixels in
                chunks(0..g.pixels(), Self::BLOCK).filter(|pixels| problem.sees_any(pixels, &taps))
            {
                clear(launch, sums, all);
                problem.for_each_piece(
                    pixels,
                    taps.clone(),
                    |Piece { tap, run, inside, values }| {
                        let extent = Extent { rows: channels.len(), columns: inside.len() };
                        if extent.columns > 0 {
                            let g =
                                every(outputs, g.at(channels.start * outputs + output, run.start));
                            let values = widened(
                                problem,
                                values.from(channels.start, 0),
                                spare.transposed(),
                                extent,
                            );
                            let g = widened(
                                problem,
                                g.from(0, inside.start),
                                other_spare.transposed(),
                                extent,
                            );
                            let sums =
                                Block { row_stride: 1, column_stride: 0, ..sums.from(tap, 0) };
                            add_products(problem, [values, g, sums], extent, true);
                        }
                    },
                );
                add_products(problem, [sums, one, totals], all, false);
            }
            pair_taps(problem, output, &channels, taps.clone(), totals, |dw, totals, extent| {
                transfer(launch, totals, dw, extent)
            });
        }
    }
}

/// Pairs some weights of one filter with their places in `matrix`, which has a row for each tap.
fn pair_taps(
    problem: &Problem,
    filter: usize,
    channels: &Range<usize>,
    taps: Range<usize>,
    matrix: Block,
    mut visit: impl FnMut(Block, Block, Extent),
) {
    let w = problem.w.part(0, filter, 1, 1).flattened();
    for run in w.runs(taps) {
        let extent = Extent { rows: run.len, columns: channels.len() };
        visit(w.at(channels.start, run.start).transposed(), matrix.from(run.offset, 0), extent);
    }
}

/// Every `step`th row.
fn every(step: usize, block: Block) -> Block {
    Block { row_stride: block.row_stride * step as isize, ..block }
}

/// `block` if it has the type of the sums, and otherwise a copy in `spare`.
#[inline]
fn widened(problem: &Problem, block: Block, spare: Block, extent: Extent) -> Block {
    if block.dtype() == problem.sums {
        return block;
    }
    transfer(problem.launch, block, spare, extent);
    spare
}

/// `c += a·b`, value by value, along the rows or else `down` the columns.
fn add_products(problem: &Problem, blocks: [Block; 3], extent: Extent, down: bool) {
    let (blocks, extent) =
        if down { (blocks.map(Block::transposed), extent.transposed()) } else { (blocks, extent) };
    vectorize!(problem.launch, L => match (problem.sums, extent.columns) {
        (DType::F64, 4..) => add_rows::<f64, 4>(blocks, extent),
        (DType::F64, _) => add_rows::<f64, 1>(blocks, extent),
        (_, 8..) => add_rows::<f32, 8>(blocks, extent),
        (_, 4..) => add_rows::<f32, 4>(blocks, extent),
        _ => add_rows::<f32, 1>(blocks, extent),
    });
}

#[inline(always)]
fn add_rows<T: Number, const N: usize>(blocks: [Block; 3], extent: Extent) {
    match [blocks[0].column_stride, blocks[1].column_stride] {
        [1, 0] => add_groups::<T, N>(blocks, extent, [1, 0]),
        [2, 0] => add_groups::<T, N>(blocks, extent, [2, 0]),
        [1, 1] => add_groups::<T, N>(blocks, extent, [1, 1]),
        steps => add_groups::<T, N>(blocks, extent, steps),
    }
}

/// The last group of a row overlaps the one before it, so it is summed before any is stored.
#[inline(always)]
fn add_groups<T: Number, const N: usize>([a, b, c]: [Block; 3], extent: Extent, steps: [isize; 2]) {
    let last = extent.columns.checked_sub(N).expect("a row holds a group");
    let read = |block: Block, column_stride| Block { column_stride, ..block }.readable::<T>(extent);
    let firsts = (read(a, steps[0]), read(b, steps[1]), c.writable_rows::<T>(extent));
    for row in 0..extent.rows as isize {
        let (a, b) = (
            firsts.0.wrapping_offset(row * a.row_stride),
            firsts.1.wrapping_offset(row * b.row_stride),
        );
        let c = firsts.2.wrapping_offset(row * c.row_stride);
        // SAFETY: each group lies within the checked rows.
        unsafe {
            let last_group = group::<T, N>([a, b, c], steps, last);
            let mut at = 0;
            while at < last {
                c.add(at).cast::<[T; N]>().write(group([a, b, c], steps, at));
                at += N;
            }
            c.add(last).cast::<[T; N]>().write(last_group);
        }
    }
}

/// # Safety
///
/// `N` values from `first` on must be readable in each row: `steps` apart in `a` and `b`, and
/// contiguous in `c`.
#[inline(always)]
unsafe fn group<T: Number, const N: usize>(
    [a, b, c]: [*const T; 3],
    steps: [isize; 2],
    first: usize,
) -> [T; N] {
    // SAFETY: the caller passes a group within the rows.
    unsafe {
        let mut sums = c.add(first).cast::<[T; N]>().read();
        for (index, sum) in sums.iter_mut().enumerate() {
            let at = (first + index) as isize;
            *sum = sum.plus(a.offset(at * steps[0]).read().times(b.offset(at * steps[1]).read()));
        }
        sums
    }
}
