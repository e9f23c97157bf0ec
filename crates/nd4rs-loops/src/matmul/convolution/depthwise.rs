//! Direct depthwise convolution. With no sum over channels, a GEMM would reuse nothing, so each tap
//! is multiplied with the image in place.

use std::ops::Range;

use nd4rs_array::DType;

use super::algorithm::{Algorithm, Buffer, Partition, chunks};
use super::copy::{clear, copy};
use super::im2col::Piece;
use super::problem::Problem;
use crate::matmul::accumulator::Accumulator;
use crate::matmul::operands::Operands;
use crate::simd::vectorize;
use crate::strided::{Block, Extent};

/// The accumulators of a task: a part of any L1 cache.
const MAX_ACCUMULATORS: usize = 4096;
/// The taps whose weights, or their gradients, are at hand at once.
const MAX_TAPS: usize = 64;
/// A multiply-add takes about as long as this many in a GEMM.
const COST: usize = 8;

/// Each task has some pixels of some channels. The channels that share weights `[m, c]` are `m` of
/// the results, or for a gradient `m` of the images.
pub(super) struct Forward<'a> {
    problem: &'a Problem<'a>,
    partition: Partition<'a>,
    has_channels_in_lanes: bool,
    acc: Buffer,
    /// Images that are converted to the accumulators' type.
    converted: Buffer,
    weights: Buffer,
}

impl<'a> Forward<'a> {
    pub(super) fn new(problem: &'a Problem<'a>) -> Self {
        let Problem { launch, x, w, z, .. } = problem;
        let has_channels_in_lanes = x.has_channels_last() && w.channels() >= 8;
        let max_channels = w.channels().min(if has_channels_in_lanes { 128 } else { 16 });
        let (size, max) =
            ([z.pixels(), w.channels()], [MAX_ACCUMULATORS / max_channels, max_channels]);
        let mut partition = Partition::new(launch, problem.workers(COST), size, [1, 1], max);
        let (pixels, channels) = (partition.block_rows(), partition.block_columns());
        let (rows, columns) =
            if has_channels_in_lanes { (pixels, channels) } else { (channels, pixels) };
        let acc = partition.reserve(rows, columns);
        let converted = partition.reserve(rows, columns);
        let weights = partition.reserve(w.area().min(MAX_TAPS), channels);
        Forward { problem, partition, has_channels_in_lanes, acc, converted, weights }
    }
}

impl Algorithm for Forward<'_> {
    fn partition(&self) -> &Partition<'_> {
        &self.partition
    }

    fn compute(&self, pixels: Range<usize>, channels: Range<usize>, scratch: Block) {
        let problem @ Problem { launch, x, w, z, .. } = self.problem;
        let orient =
            |block: Block| if self.has_channels_in_lanes { block.transposed() } else { block };
        let acc = orient(self.acc.within(scratch));
        let converted = orient(self.converted.within(scratch));
        let weights = self.weights.within(scratch);
        let (inputs, outputs) = (x.channels() / w.channels(), z.channels() / w.channels());
        let (rows, z, seen) = (channels.len(), z.flattened(), problem.taps_seen(pixels.clone()));
        for output in 0..outputs {
            let first = channels.start * outputs + output;
            problem.broadcast_bias(
                first,
                outputs,
                acc.transposed(),
                Extent { rows: pixels.len(), columns: rows },
            );
            for (input, taps) in (0..inputs)
                .flat_map(|input| chunks(seen.clone(), MAX_TAPS).map(move |taps| (input, taps)))
            {
                zip_taps(
                    problem,
                    input + output,
                    &channels,
                    taps.clone(),
                    weights,
                    |from, to, extent| copy(launch, from, to, extent),
                );
                problem.for_each_piece(
                    pixels.clone(),
                    taps,
                    |Piece { tap, run, inside, values }| {
                        let extent = Extent { rows, columns: inside.len() };
                        if extent.columns > 0 {
                            let values = every_nth_row(
                                inputs,
                                values.from(channels.start * inputs + input, 0),
                            );
                            let weights =
                                Block { row_stride: 1, column_stride: 0, ..weights.from(tap, 0) };
                            let operands = Operands {
                                a: as_acc_type(problem, values, converted, extent),
                                b: weights,
                                c: acc.from(0, run.offset + inside.start),
                            };
                            multiply_add(problem, operands, extent, self.has_channels_in_lanes);
                        }
                    },
                );
            }
            for run in z.runs(pixels.clone()) {
                let extent = Extent { rows, columns: run.len };
                copy(
                    launch,
                    acc.from(0, run.offset),
                    every_nth_row(outputs, z.at(first, run.start)),
                    extent,
                );
            }
        }
    }
}

/// Each task has some taps of some channels.
pub(super) struct WeightGradient<'a> {
    problem: &'a Problem<'a>,
    partition: Partition<'a>,
    totals: Buffer,
    /// The accumulators of one block of pixels.
    acc: Buffer,
    converted_x: Buffer,
    converted_g: Buffer,
}

impl<'a> WeightGradient<'a> {
    /// The pixels that are summed before they are added to the total, which keeps long sums accurate.
    const BLOCK: usize = 256;

    pub(super) fn new(problem: &'a Problem<'a>) -> Self {
        let size = [problem.w.area(), problem.w.channels()];
        let mut partition =
            Partition::new(problem.launch, problem.workers(COST), size, [1, 8], [MAX_TAPS, 32]);
        let (taps, channels) = (partition.block_rows(), partition.block_columns());
        let pixels = problem.z.pixels().min(Self::BLOCK);
        WeightGradient {
            problem,
            totals: partition.reserve(taps, channels),
            acc: partition.reserve(taps, channels),
            converted_x: partition.reserve(pixels, channels),
            converted_g: partition.reserve(pixels, channels),
            partition,
        }
    }
}

impl Algorithm for WeightGradient<'_> {
    fn partition(&self) -> &Partition<'_> {
        &self.partition
    }

    fn compute(&self, taps: Range<usize>, channels: Range<usize>, scratch: Block) {
        let (totals, acc) = (self.totals.within(scratch), self.acc.within(scratch));
        let converted_x = self.converted_x.within(scratch).transposed();
        let converted_g = self.converted_g.within(scratch).transposed();
        let problem @ Problem { launch, w, z: g, .. } = self.problem;
        let (outputs, all) = (w.lengths[0], Extent { rows: taps.len(), columns: channels.len() });
        let (mut wide, mut narrow) = (1_f64, 1_f32);
        // SAFETY: either is a value of that type, and is used only here.
        let one = unsafe {
            match problem.acc_type {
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
                clear(launch, acc, all);
                problem.for_each_piece(
                    pixels,
                    taps.clone(),
                    |Piece { tap, run, inside, values }| {
                        let extent = Extent { rows: channels.len(), columns: inside.len() };
                        if extent.columns > 0 {
                            let g = every_nth_row(
                                outputs,
                                g.at(channels.start * outputs + output, run.start),
                            );
                            let values = as_acc_type(
                                problem,
                                values.from(channels.start, 0),
                                converted_x,
                                extent,
                            );
                            let g =
                                as_acc_type(problem, g.from(0, inside.start), converted_g, extent);
                            let acc = Block { row_stride: 1, column_stride: 0, ..acc.from(tap, 0) };
                            multiply_add(
                                problem,
                                Operands { a: values, b: g, c: acc },
                                extent,
                                true,
                            );
                        }
                    },
                );
                multiply_add(problem, Operands { a: acc, b: one, c: totals }, all, false);
            }
            zip_taps(problem, output, &channels, taps.clone(), totals, |dw, totals, extent| {
                copy(launch, totals, dw, extent)
            });
        }
    }
}

/// Visits each piece of some weights of one filter, with its place in the taps × channels `matrix`.
fn zip_taps(
    problem: &Problem,
    filter: usize,
    channels: &Range<usize>,
    taps: Range<usize>,
    matrix: Block,
    mut visit: impl FnMut(Block, Block, Extent),
) {
    let w = problem.w.slice(0, filter, 1, 1).flattened();
    for run in w.runs(taps) {
        let extent = Extent { rows: run.len, columns: channels.len() };
        visit(w.at(channels.start, run.start).transposed(), matrix.from(run.offset, 0), extent);
    }
}

/// Every `step`th row.
fn every_nth_row(step: usize, block: Block) -> Block {
    Block { row_stride: block.row_stride * step as isize, ..block }
}

/// `block` if it has the accumulators' type, and otherwise a copy in `buffer`.
#[inline]
fn as_acc_type(problem: &Problem, block: Block, buffer: Block, extent: Extent) -> Block {
    if block.dtype() == problem.acc_type {
        return block;
    }
    copy(problem.launch, block, buffer, extent);
    buffer
}

/// `c += a·b`, value by value, along the rows or else `down` the columns.
fn multiply_add(problem: &Problem, blocks: Operands<Block>, extent: Extent, down: bool) {
    let (blocks, extent) =
        if down { (blocks.map(Block::transposed), extent.transposed()) } else { (blocks, extent) };
    vectorize!(problem.launch, L => match (problem.acc_type, extent.columns) {
        (DType::F64, 4..) => add_rows::<f64, 4>(blocks, extent),
        (DType::F64, _) => add_rows::<f64, 1>(blocks, extent),
        (_, 8..) => add_rows::<f32, 8>(blocks, extent),
        (_, 4..) => add_rows::<f32, 4>(blocks, extent),
        _ => add_rows::<f32, 1>(blocks, extent),
    });
}

#[inline(always)]
fn add_rows<T: Accumulator, const N: usize>(blocks: Operands<Block>, extent: Extent) {
    match [blocks.a.column_stride, blocks.b.column_stride] {
        [1, 0] => add_groups::<T, N>(blocks, extent, 1, 0),
        [2, 0] => add_groups::<T, N>(blocks, extent, 2, 0),
        [1, 1] => add_groups::<T, N>(blocks, extent, 1, 1),
        [a_step, b_step] => add_groups::<T, N>(blocks, extent, a_step, b_step),
    }
}

/// The last group of a row overlaps the one before it, so it is summed before any is stored.
#[inline(always)]
fn add_groups<T: Accumulator, const N: usize>(
    Operands { a, b, c }: Operands<Block>,
    extent: Extent,
    a_step: isize,
    b_step: isize,
) {
    let last = extent.columns.checked_sub(N).expect("a row holds a group");
    let read = |block: Block, column_stride| Block { column_stride, ..block }.readable::<T>(extent);
    let (a_first, b_first, c_first) =
        (read(a, a_step), read(b, b_step), c.writable_rows::<T>(extent));
    for row in 0..extent.rows as isize {
        let (a, b) = (
            a_first.wrapping_offset(row * a.row_stride),
            b_first.wrapping_offset(row * b.row_stride),
        );
        let c = c_first.wrapping_offset(row * c.row_stride);
        let rows = Operands { a, b, c: c.cast_const() };
        // SAFETY: each group lies within the checked rows.
        unsafe {
            let last_group = group::<T, N>(rows, a_step, b_step, last);
            let mut at = 0;
            while at < last {
                c.add(at).cast::<[T; N]>().write(group(rows, a_step, b_step, at));
                at += N;
            }
            c.add(last).cast::<[T; N]>().write(last_group);
        }
    }
}

/// # Safety
///
/// `N` values from `first` on must be readable in each row: a step apart in `a` and `b`, and
/// contiguous in `c`.
#[inline(always)]
unsafe fn group<T: Accumulator, const N: usize>(
    Operands { a, b, c }: Operands<*const T>,
    a_step: isize,
    b_step: isize,
    first: usize,
) -> [T; N] {
    // SAFETY: the caller passes a group within the rows.
    unsafe {
        let mut acc = c.add(first).cast::<[T; N]>().read();
        for (index, sum) in acc.iter_mut().enumerate() {
            let at = (first + index) as isize;
            *sum = sum.plus(a.offset(at * a_step).read().times(b.offset(at * b_step).read()));
        }
        acc
    }
}
