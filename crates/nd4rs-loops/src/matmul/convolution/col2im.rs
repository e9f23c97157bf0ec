//! A strided gradient for the images, or transposed convolution, as one GEMM and a scatter.
//!
//! The GEMM gives what each pixel of the upstream gradient adds through each tap, and col2im adds that
//! up. Where a row's pixels are contiguous, this beats the [phases](super::input_gradient), each of
//! which would gather its weights and scatter its results one value at a time.

use std::ops::Range;

use nd4rs_array::DType;

use super::algorithm::{Algorithm, Buffer, Partition, chunks};
use super::copy::{clear, copy};
use super::copy_tensor::copy_tensor;
use super::im2col::Panels;
use super::k_block::KBlock;
use super::problem::{Connections, Problem};
use super::tensor::{Tensor, runs};
use crate::WindowAxis;
use crate::matmul::accumulator::Accumulator;
use crate::matmul::operands::Operands;
use crate::strided::{Block, Extent};

/// The filters that are accumulated in registers.
const KC: usize = 256;
/// Bounds the channels times the taps of a task.
const MAX_ROWS: usize = 256;
/// The pixels of one GEMM, unless a row has more.
const PIXELS: usize = 256;
/// Longer rows of the upstream gradient are cut.
const MAX_WIDTH: usize = 512;
/// With fewer filters, the scatter would take longer than the GEMM.
const MIN_FILTERS: usize = 16;

/// Each task has some channels of some images, and works down their rows.
pub(super) struct Col2im<'a> {
    problem: &'a Problem<'a>,
    partition: Partition<'a>,
    /// The rows of the upstream gradient in one GEMM.
    rows: usize,
    /// The rows of a channel's band, and their length.
    band: Extent,
    weights: Buffer,
    panels: Buffer,
    zeros: Buffer,
    /// A block of the im2col matrix's gradient.
    patches: Buffer,
    /// For each channel, the rows of the padded image that one GEMM adds to.
    bands: Buffer,
}

/// The positions of the padded image that some `outputs` add to, as a band holds them.
fn span(axis: &WindowAxis, outputs: usize) -> usize {
    outputs * axis.stride + axis.kernel - 1
}

/// Whether col2im is the way to write the `x` of this forward `problem`.
pub(super) fn suits(problem: &Problem) -> bool {
    let Problem { axes: [deep, down, across], x, w, z: g, connections, .. } = problem;
    let suits = |axis: &WindowAxis| {
        (axis.dilation == 1 && axis.stride <= axis.kernel && axis.before >= 0)
            && axis.before as usize + axis.input <= span(axis, axis.output)
    };
    let has_few_channels = x.channels() < problem.kernel().lanes();
    *connections == Connections::Full
        && (*deep == WindowAxis::SINGLE && across.stride > 1 && !g.is_empty())
        && (g.channels() >= MIN_FILTERS && w.area() <= MAX_ROWS)
        && (suits(down) && suits(across))
        // Two phases cost less than cutting the rows.
        && (across.output <= MAX_WIDTH || across.stride > 2)
        && (has_few_channels || !x.has_channels_last())
}

/// Cuts wide images into strips of columns, each with the upstream gradient that reaches it.
pub(super) fn strips<'a>(problem: &Problem<'a>) -> impl Iterator<Item = Problem<'a>> {
    let (problem, WindowAxis { input, output, kernel, stride, before, .. }) =
        (*problem, problem.axes[2]);
    let most = if output <= MAX_WIDTH { input } else { PIXELS * stride - kernel };
    chunks(0..input, input.div_ceil(input.div_ceil(most))).map(move |columns| {
        let [start, end] = [columns.start, columns.end].map(|column| column + before as usize);
        let first = (start + 1).saturating_sub(kernel).div_ceil(stride).min(output - 1);
        let mut strip = problem.narrowed(2, first..end.div_ceil(stride).min(output));
        strip.x = strip.x.slice(4, columns.start, columns.len(), 1);
        strip.axes[2].input = columns.len();
        strip.axes[2].before += columns.start as isize;
        strip
    })
}

impl<'a> Col2im<'a> {
    /// For one of the [`strips`] of a problem that [`suits`].
    pub(super) fn new(problem: &'a Problem<'a>) -> Self {
        let Problem { launch, axes: [_, down, across], x, w, z: g, .. } = problem;
        let (items, nr, lanes) = (x.lengths[0], problem.nr(), problem.lanes());
        let max_items =
            PIXELS.div_ceil(g.area()).max(Partition::jobs_per_task(problem.workers(), items));
        let (size, max) = ([items, x.channels()], [max_items, MAX_ROWS / w.area()]);
        let mut partition = Partition::new(launch, problem.workers(), size, [1, 1], max);
        let (channels, kc) = (partition.block_columns(), g.channels().min(KC));
        let rows = (PIXELS / across.output).clamp(1, partition.block_rows() * down.output);
        let pixels = (rows * across.output).next_multiple_of(nr);
        let band = Extent {
            rows: span(down, rows.min(down.output)),
            columns: span(across, across.output),
        };
        Col2im {
            problem,
            rows,
            band,
            // Rows of an odd number of cache lines do not evict each other.
            weights: partition.reserve(kc, ((channels * w.area()).div_ceil(lanes) | 1) * lanes),
            panels: partition.reserve(pixels / nr * kc, nr),
            zeros: partition.reserve(1, pixels),
            patches: partition.reserve(channels * w.area(), pixels + lanes),
            bands: partition.reserve(channels, band.len()),
            partition,
        }
    }

    /// `patches = weightsᵀ·g`, for some pixels. `w` has a filter for each channel.
    fn multiply(&self, w: &Tensor, pixels: Range<usize>, packs_weights: bool, scratch: Block) {
        let (problem, g) = (self.problem, self.problem.z);
        let (weights, c) =
            (self.weights.within(scratch).transposed(), self.patches.within(scratch));
        let (b, nr) = (self.panels.within(scratch), problem.nr());
        let axes = [2, 3, 4].map(|axis| WindowAxis::identity(g.lengths[axis]));
        let upstream = Problem { axes, x: g, ..*problem }.with_merged_axes();
        for filters in chunks(0..g.channels(), KC) {
            if packs_weights {
                let w = w.with_channels(&filters);
                copy_tensor(problem.launch, &w, &w.laid_out_as(weights));
            }
            let c_in = match filters.start {
                0 => Block { row_stride: 0, ..self.zeros.within(scratch) },
                _ => c,
            };
            let k_block = KBlock { channels: filters, taps: 0..1, has_taps_last: false };
            let k = k_block.len();
            match upstream.im2col_in_place(&k_block, &pixels) {
                Some(g) => problem.kernel().format().pack(
                    problem.launch,
                    g,
                    Extent { rows: k, columns: pixels.len() },
                    b,
                ),
                None => upstream.im2col(
                    &k_block,
                    pixels.clone(),
                    Panels { first: b, width: nr, stride: k * nr },
                ),
            }
            let extent = Extent { rows: w.pixels(), columns: pixels.len() };
            problem.gemm(Operands { a: weights, b, c }, c_in, extent, k, k);
        }
    }

    /// Adds `patches` for some `rows` of one item's upstream gradient to the band of one `channel`, and
    /// writes the rows of the image that are then complete.
    fn scatter(
        &self,
        [item, channel]: [usize; 2],
        rows: Range<usize>,
        patches: Block,
        band: Block,
    ) {
        let problem @ Problem { launch, axes: [_, down, across], x, acc_type, .. } = self.problem;
        let lines = |rows| Extent { rows, ..self.band };
        let band = Block { row_stride: self.band.columns as isize, ..band };
        let (advance, overlap) = (rows.len() * down.stride, down.kernel - 1);
        let kept = if rows.start == 0 { 0 } else { overlap };
        let fresh = Extent::row(lines(advance + overlap - kept).len());
        match problem.bias {
            Some(_) => problem.broadcast_bias(channel, 0, band.from(kept, 0), fresh),
            None => clear(launch, band.from(kept, 0), fresh),
        }
        let add = if *acc_type == DType::F64 { add_patches::<f64> } else { add_patches::<f32> };
        add([down, across], rows.len(), patches, band);

        let (top, is_last) = (down.position(rows.start, 0), rows.end == down.output);
        let end = down.position(rows.end, if is_last { overlap } else { 0 });
        let [first, end] = [top, end].map(|row| row.clamp(0, down.input as isize));
        let complete = band.from((first - top).max(0) as usize, across.before as usize);
        let image = x.at(channel, [item, 0, first as usize, 0]);
        let extent = Extent { rows: (end - first) as usize, columns: across.input };
        copy(launch, complete, Block { row_stride: x.strides[3], ..image }, extent);
        for row in (0..overlap).filter(|_| !is_last) {
            copy(launch, band.from(advance + row, 0), band.from(row, 0), lines(1));
        }
    }
}

impl Algorithm for Col2im<'_> {
    fn partition(&self) -> &Partition<'_> {
        &self.partition
    }

    fn compute(&self, items: Range<usize>, channels: Range<usize>, scratch: Block) {
        let Problem { axes: [_, down, across], w, .. } = self.problem;
        let (patches, bands) = (self.patches.within(scratch), self.bands.within(scratch));
        let w = w.with_channels(&channels).swapped();
        self.zeros.clear(scratch);
        let all = items.start * down.output..items.end * down.output;
        for rows in chunks(all.clone(), self.rows) {
            let packs_weights = rows.start == all.start || w.channels() > KC;
            self.multiply(
                &w,
                rows.start * across.output..rows.end * across.output,
                packs_weights,
                scratch,
            );
            for run in runs([1, 1, down.output], rows) {
                let [item, .., row] = run.start;
                for (index, channel) in channels.clone().enumerate() {
                    let patches = patches.from(index * w.area(), run.offset * across.output);
                    self.scatter(
                        [item, channel],
                        row..row + run.len,
                        patches,
                        bands.from(index, 0),
                    );
                }
            }
        }
    }
}

/// col2im for one channel. `patches` has a row for each tap, and `rows` rows of pixels in each.
fn add_patches<T: Accumulator>(
    [down, across]: [&WindowAxis; 2],
    rows: usize,
    patches: Block,
    band: Block,
) {
    let (width, pitch) = (across.output, band.row_stride as usize);
    assert!([patches.dtype(), band.dtype()] == [T::DTYPE; 2]);
    // SAFETY: the type is checked, and the two are separate buffers of this worker.
    let (of_tap, band) = unsafe {
        let extent = Extent { rows: down.kernel * across.kernel, columns: rows * width };
        (
            patches.rows::<T>(extent),
            band.run_mut::<T>((rows * down.stride + down.kernel - 1) * pitch),
        )
    };
    // Taps go from the bottom up, so that each sum runs down the rows however those are cut.
    for tap_row in (0..down.kernel).rev() {
        let mut tap = 0;
        while tap < across.kernel {
            let taps = if across.stride == 2 { 2.min(across.kernel - tap) } else { 1 };
            let first = tap_row * across.kernel + tap;
            let (even, odd) = (of_tap(first), of_tap(first + taps - 1));
            for row in 0..rows {
                let line = &mut band[(row * down.stride + tap_row) * pitch + tap..];
                let (even, odd) = (&even[row * width..][..width], &odd[row * width..][..width]);
                if taps == 2 {
                    for ((pair, &even), &odd) in
                        line.as_chunks_mut().0.iter_mut().zip(even).zip(odd)
                    {
                        *pair = [pair[0].plus(even), pair[1].plus(odd)];
                    }
                } else {
                    for (column, &value) in even.iter().enumerate() {
                        line[column * across.stride] = line[column * across.stride].plus(value);
                    }
                }
            }
            tap += taps;
        }
    }
}
