//! The stage: a copy of what a region of the results sees of the images, with its padding, in the
//! accumulators' type.
//!
//! There, each value of the im2col matrix lies at the offset of its pixel plus that of its tap. So an
//! indirect kernel needs only two small tables, and has no edges to mind.

use std::ops::Range;

use super::algorithm::chunks;
use super::copy_tensor::copy_tensor;
use super::problem::{Connections, Problem};
use super::region::{Grid, PIXEL_AXES, Region};
use super::tensor::Tensor;
use crate::WindowAxis;
use crate::matmul::kernels::{IndirectArgs, OffsetTable, Offsets};
use crate::strided::{Block, Extent};

/// The most positions of one channel that a block of taps spans. A larger window is taken in parts.
const MAX_WINDOW: usize = 1024;
/// From this dilation on, the taps share too little, and each has a line of its own.
const SPARSE: usize = 8;
/// A stage is no larger in a larger cache, where it would only make the tasks too few.
const MAX_BYTES: usize = 256 << 10;

/// The order of the values in a stage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Order {
    ChannelsLast,
    ChannelsFirst,
    /// Channels first, with the phases of a stride apart. What a tap sees from a row of the results
    /// is then contiguous.
    Polyphase,
    /// As `Polyphase`, with a copy for each column of taps. What a tap sees from a whole plane of the
    /// results is then contiguous.
    Unrolled,
}

impl Order {
    /// The order that `x` is copied to without a transposition.
    pub(super) fn of(x: &Tensor) -> Order {
        if x.has_channels_last() { Order::ChannelsLast } else { Order::ChannelsFirst }
    }
}

/// How one axis of the images is staged: as a line of positions for each phase of the taps.
#[derive(Clone, Copy)]
struct StagedAxis {
    window: WindowAxis,
    /// From one position of a line to the next, in the image. It is 1 or the stride.
    step: usize,
    /// Taps that are this many apart share a line.
    period: usize,
    /// From one of those taps to the next, along the line.
    tap_step: usize,
    /// From one output to the next, along the line.
    output_step: usize,
}

impl StagedAxis {
    fn new(window: WindowAxis, taps: usize, order: Order, is_last: bool) -> Self {
        let WindowAxis { stride, dilation, .. } = window;
        let has_gaps = stride > (taps - 1) * dilation + 1;
        let (period, tap_step) = if dilation >= SPARSE || is_last && order == Order::Unrolled {
            (taps, 0)
        } else if has_gaps || matches!(order, Order::Polyphase | Order::Unrolled) {
            (window.period(), dilation / (stride / window.period()))
        } else {
            return Self::dense(window);
        };
        StagedAxis { window, step: stride, period, tap_step, output_step: 1 }
    }

    /// One line, as in the image.
    fn dense(window: WindowAxis) -> Self {
        StagedAxis {
            window,
            step: 1,
            period: 1,
            tap_step: window.dilation,
            output_step: window.stride,
        }
    }

    /// The positions that the taps add to a line.
    fn halo(&self, taps: usize) -> usize {
        (taps - 1) / self.period * self.tap_step
    }

    fn line_len(&self, outputs: usize, taps: usize) -> usize {
        (outputs - 1) * self.output_step + 1 + self.halo(taps)
    }

    /// The line that starts with `tap` of `output`, as the taps of a window.
    fn line(&self, output: usize, tap: usize, len: usize) -> WindowAxis {
        let before = -self.window.position(output, tap);
        WindowAxis { kernel: len, dilation: self.step, before, ..self.window }
    }
}

/// The layout of a stage, and the regions that it has room for. The first of its four axes is the
/// batch, over which the window is the identity.
pub(super) struct StageLayout {
    axes: [StagedAxis; 4],
    /// The regions of the results.
    pub(super) pixels: Grid,
    /// The blocks of one channel's taps.
    pub(super) taps: Grid,
    /// Along a line of each axis.
    strides: [usize; 4],
    /// From one line of each axis to the next.
    phase_strides: [usize; 4],
    channel_stride: usize,
    /// Its values, or 0 where the images serve as their own stage.
    pub(super) len: usize,
}

impl StageLayout {
    /// The blocks of taps that are staged at once. Most kernels are one.
    pub(super) fn tap_blocks(problem: &Problem) -> Grid {
        let (mut size, mut max, mut room) = ([1; 4], [1; 4], MAX_WINDOW);
        for (axis, window) in problem.axes.iter().enumerate().rev() {
            let spacing = if window.dilation >= SPARSE { 1 } else { window.dilation };
            let taps = window.kernel.clamp(1, (room - 1) / spacing + 1);
            (size[axis + 1], max[axis + 1]) = (window.kernel, taps);
            room /= (taps - 1) * spacing + 1;
        }
        Grid::new(size, max)
    }

    /// The values that a stage should hold: a quarter of L2.
    pub(super) fn capacity(problem: &Problem) -> usize {
        (problem.launch.l2_cache_bytes() / 4).min(MAX_BYTES) / problem.acc_type.size()
    }

    /// For that many channels, and regions of at most `max_pixels`. It depends on nothing else but
    /// the shapes and the cache.
    pub(super) fn new(problem: &Problem, order: Order, channels: usize, max_pixels: usize) -> Self {
        let (taps, [deep, down, across]) = (Self::tap_blocks(problem), problem.axes);
        let batch = WindowAxis::identity(problem.z.lengths[0]);
        let windows = [batch, deep, down, across];
        let axes: [_; 4] =
            std::array::from_fn(|at| StagedAxis::new(windows[at], taps.cell[at], order, at == 3));
        let phases: [usize; 4] = std::array::from_fn(|axis| taps.cell[axis].min(axes[axis].period));
        let capacity = Self::capacity(problem) / (channels * phases.iter().product::<usize>());
        let pixels = regions(&axes, taps.cell, capacity, max_pixels);

        // Strides of many cache lines would crowd a few sets of the cache.
        let lanes = problem.lanes();
        let padded = |len: usize| if len.is_multiple_of(8 * lanes) { len + lanes } else { len };
        let mut len = if order == Order::ChannelsLast { padded(channels) } else { 1 };
        let (mut strides, mut phase_strides) = ([0; 4], [0; 4]);
        for axis in (0..4).rev() {
            strides[axis] = len;
            len *= axes[axis].line_len(pixels.cell[axis], taps.cell[axis]);
        }
        for axis in (0..4).rev() {
            phase_strides[axis] = len;
            len *= phases[axis];
        }
        let (channel_stride, len) = match order {
            Order::ChannelsLast => (1, len),
            _ => (padded(len), padded(len) * channels),
        };
        // A kernel reads whole vectors.
        let len = len + lanes;
        StageLayout { axes, pixels, taps, strides, phase_strides, channel_stride, len }
    }

    /// The layout of the images themselves, if they have the right type and no window meets the padding.
    pub(super) fn in_place(problem: &Problem, max_pixels: usize) -> Option<Self> {
        let Problem { axes: [deep, down, across], x, z, acc_type, .. } = *problem;
        let windows = [WindowAxis::identity(z.lengths[0]), deep, down, across];
        let mut strides = [0; 5];
        let mut reach = 0_usize;
        for (at, stride) in strides.iter_mut().enumerate().filter(|&(at, _)| x.lengths[at] > 1) {
            *stride = usize::try_from(x.strides[at]).ok()?;
            reach = reach.saturating_add(stride.saturating_mul(x.lengths[at] - 1));
        }
        if x.origin.dtype() != acc_type
            || reach > u32::MAX as usize
            || windows.iter().any(|window| window.interior().len() < window.output.max(1))
        {
            return None;
        }
        let (taps, axes) = (Self::tap_blocks(problem), windows.map(StagedAxis::dense));
        let pixels = regions(&axes, [1; 4], usize::MAX, max_pixels);
        let (channel_stride, strides) = (strides[1], PIXEL_AXES.map(|axis| strides[axis]));
        Some(StageLayout {
            axes,
            pixels,
            taps,
            strides,
            phase_strides: [0; 4],
            channel_stride,
            len: 0,
        })
    }

    /// Gives the weights a pixel for each of [`Stage::taps`], and a channel for each filter.
    pub(super) fn along_k(&self, w: &Tensor) -> Tensor {
        w.along_k(self.channel_stride != 1)
    }

    /// From one pixel of the results to the next, along each axis.
    pub(super) fn pixel_strides(&self) -> [usize; 4] {
        std::array::from_fn(|axis| self.axes[axis].output_step.wrapping_mul(self.strides[axis]))
    }
}

/// The largest regions whose lines make up no more than `capacity` positions. Rows are kept whole, as
/// long as enough of them remain to outweigh the halo.
fn regions(axes: &[StagedAxis; 4], taps: [usize; 4], capacity: usize, max_pixels: usize) -> Grid {
    const LONG_ROW: usize = 32;
    let max_pixels = max_pixels.clamp(1, OffsetTable::CAPACITY);
    let size = axes.map(|axis| axis.window.output);
    let enough_rows = (3 * axes[2].halo(taps[2])).div_ceil(axes[2].output_step).max(1);
    let mut max = size.map(|len| len.clamp(1, max_pixels));
    for (axis, least) in [(0, 1), (1, 1), (2, enough_rows), (3, LONG_ROW), (2, 1), (3, 1)] {
        let (mut positions, mut pixels) = (capacity, max_pixels);
        for other in (0..4).filter(|&other| other != axis) {
            positions /= axes[other].line_len(max[other], taps[other]);
            pixels /= max[other];
        }
        let line = positions.saturating_sub(axes[axis].halo(taps[axis]));
        let fitting = line.div_ceil(axes[axis].output_step).min(pixels);
        if fitting >= max[axis] {
            break;
        }
        max[axis] = max[axis].min(fitting.max(least));
    }
    Grid::new(size, max)
}

/// A worker's stage, with its tables. It keeps whatever one region leaves right for the next.
pub(super) struct Stage<'a> {
    problem: &'a Problem<'a>,
    layout: &'a StageLayout,
    pub(super) values: Block,
    /// The first and last position of what it holds, along each axis where that meets the padding.
    margins: Option<[[isize; 2]; 4]>,
    pixels: OffsetTable,
    taps: OffsetTable,
    /// The lengths of the boxes that those list.
    listed: [[usize; 4]; 2],
}

impl<'a> Stage<'a> {
    #[inline(always)]
    pub(super) fn new(problem: &'a Problem<'a>, layout: &'a StageLayout, values: Block) -> Self {
        let (pixels, taps) = (OffsetTable::new(), OffsetTable::new());
        Stage { problem, layout, values, margins: None, pixels, taps, listed: [[0; 4]; 2] }
    }

    /// The offset of each pixel of the region.
    pub(super) fn pixels(&self) -> Offsets<'_> {
        self.pixels.all()
    }

    /// The offset of each tap: of every channel, in the order of the stage, unless it is depthwise.
    pub(super) fn taps(&self) -> Offsets<'_> {
        self.taps.all()
    }

    fn list(&mut self, pixels: [usize; 4], taps: [usize; 4]) {
        let StageLayout { axes, strides, phase_strides, channel_stride, .. } = self.layout;
        if self.listed[0] != pixels {
            self.pixels.reset();
            for (&count, stride) in pixels.iter().zip(self.layout.pixel_strides()).rev() {
                self.pixels.repeat(count, stride);
            }
        }
        if self.listed[1] != taps {
            let (inner, outer) = if *channel_stride == 1 { (taps[0], 1) } else { (1, taps[0]) };
            self.taps.reset();
            self.taps.repeat(inner, 1);
            for axis in (1..4).rev() {
                let StagedAxis { period, tap_step, .. } = axes[axis];
                self.taps.repeat_at(taps[axis], &|tap| {
                    tap % period * phase_strides[axis] + tap / period * tap_step * strides[axis]
                });
            }
            self.taps.repeat(outer, *channel_stride);
        }
        self.listed = [pixels, taps];
    }

    /// Takes what those `pixels` see of `x` through those `taps`. `x` is some channels of the images.
    pub(super) fn fill(&mut self, x: &Tensor, pixels: &Region, taps: &Region) {
        let [_, planes, rows, columns] = taps.lengths;
        let channels = if self.problem.connections == Connections::Full { x.channels() } else { 1 };
        self.list(pixels.lengths, [channels, planes, rows, columns]);
        let StageLayout { axes, strides, channel_stride, len, .. } = self.layout;
        if *len == 0 {
            let first =
                |at: usize| axes[at].window.position(pixels.start[at], taps.start[at]) as usize;
            self.values = x.at(0, std::array::from_fn(first));
            return;
        }
        // Regions that meet the padding alike leave each other's zeros in place.
        let margins = std::array::from_fn(|axis| {
            let window = axes[axis].window;
            let [first, last] = pixels.reach(taps, axis, &window);
            let has_padding = first < 0 || last >= window.input as isize;
            if has_padding { [first, last] } else { [0; 2] }
        });
        if self.margins.is_none_or(|written| margins != written && margins != [[0; 2]; 4]) {
            self.values.zero_run(*len);
        }
        self.margins = Some(margins);
        let stage = Tensor::over(self.values, x.lengths, *channel_stride, *strides);
        self.fill_lines(0, *x, stage, pixels, taps);
    }

    /// `c = patchesᵀ·panels + c_in`, for some of the region's pixels.
    pub(super) fn multiply(
        &self,
        pixels: Range<usize>,
        columns: usize,
        panels: Block,
        c_in: Block,
        c: Block,
    ) {
        let (problem, along_k) = (self.problem, self.taps());
        for (panel, columns) in chunks(0..columns, panels.row_stride as usize).enumerate() {
            problem.kernel().run_indirect(&IndirectArgs {
                indirection: problem.indirection(self.pixels().part(pixels.clone())),
                image: self.values,
                along_k,
                dense: panels.from(panel * along_k.len(), 0),
                c_in: c_in.from(0, columns.start),
                c: c.from(0, columns.start),
                extent: Extent { rows: pixels.len(), columns: columns.len() },
            });
        }
    }

    /// The same for the whole region, with a row of `bias`. The sums go to `z`, if need be by way of `acc`.
    pub(super) fn multiply_into(&self, panels: Block, bias: Block, acc: Block, z: &Tensor) {
        /// Shorter rows would leave too many short tiles.
        const LONG_ROW: usize = 24;
        let (problem, bias) = (self.problem, Block { row_stride: 0, ..bias });
        let multiply = |pixels, c| self.multiply(pixels, z.channels(), panels, bias, c);
        if let Some(c) = problem.as_whole_registers(z) {
            multiply(0..z.pixels(), c);
        } else if problem.has_whole_registers(z) && z.lengths[4] >= LONG_ROW {
            for run in z.runs(0..z.pixels()) {
                multiply(run.offset..run.offset + run.len, z.at(0, run.start).transposed());
            }
        } else {
            multiply(0..z.pixels(), acc);
            copy_tensor(problem.launch, &z.laid_out_as(acc), z);
        }
    }

    /// Narrows both tensors to each line of `axis` and of those after it, and copies what is left.
    fn fill_lines(&self, axis: usize, x: Tensor, stage: Tensor, pixels: &Region, taps: &Region) {
        let Some(staged) = self.layout.axes.get(axis) else {
            return copy_tensor(self.problem.launch, &x, &stage);
        };
        for phase in 0..taps.lengths[axis].min(staged.period) {
            let len = staged.line_len(pixels.lengths[axis], taps.lengths[axis] - phase);
            let line = staged.line(pixels.start[axis], taps.start[axis] + phase, len);
            let inside = line.taps_of(0);
            if !inside.is_empty() {
                let (along, first) = (PIXEL_AXES[axis], line.position(0, inside.start) as usize);
                let x = x.slice(along, first, inside.len(), staged.step as isize);
                let mut stage = stage.slice(along, inside.start, inside.len(), 1);
                stage.origin =
                    stage.origin.shifted((phase * self.layout.phase_strides[axis]) as isize);
                self.fill_lines(axis + 1, x, stage, pixels, taps);
            }
        }
    }
}
