//! Where each value lies in a stage, and how large a region it holds.

use super::super::k_block::KBlock;
use super::super::problem::Problem;
use super::super::region::{Grid, PIXEL_AXES};
use super::super::tensor::Tensor;
use crate::WindowAxis;
use crate::matmul::kernels::OffsetTable;

/// The most positions of one channel that a block of taps spans. A larger window is taken in parts.
const MAX_WINDOW: usize = 1024;
/// From this dilation on, the taps share too little, and each has a line of its own.
const SPARSE: usize = 8;
/// A stage is no larger in a larger cache, where it would only make the tasks too few.
const MAX_BYTES: usize = 256 << 10;

/// The order of the values in a stage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in super::super) enum Order {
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
    pub(in super::super) fn of(x: &Tensor) -> Order {
        if x.has_channels_last() { Order::ChannelsLast } else { Order::ChannelsFirst }
    }
}

/// How one axis of the images is staged: as a line of positions for each phase of the taps.
#[derive(Clone, Copy)]
pub(super) struct StagedAxis {
    pub(super) window: WindowAxis,
    /// From one position of a line to the next, in the image. It is 1 or the stride.
    pub(super) step: usize,
    /// Taps that are this many apart share a line.
    pub(super) period: usize,
    /// From one of those taps to the next, along the line.
    pub(super) tap_step: usize,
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

    pub(super) fn line_len(&self, outputs: usize, taps: usize) -> usize {
        (outputs - 1) * self.output_step + 1 + self.halo(taps)
    }

    /// The line that starts with `tap` of `output`, as the taps of a window.
    pub(super) fn line(&self, output: usize, tap: usize, len: usize) -> WindowAxis {
        let before = -self.window.position(output, tap);
        WindowAxis { kernel: len, dilation: self.step, before, ..self.window }
    }
}

/// The layout of a stage, and the regions that it has room for. The first of its four axes is the
/// batch, over which the window is the identity.
pub(in super::super) struct StageLayout {
    pub(super) axes: [StagedAxis; 4],
    /// The regions of the results.
    pub(in super::super) pixels: Grid,
    /// The blocks of one channel's taps.
    pub(in super::super) taps: Grid,
    /// Along a line of each axis.
    pub(super) strides: [usize; 4],
    /// From one line of each axis to the next.
    pub(super) phase_strides: [usize; 4],
    pub(super) channel_stride: usize,
    /// Its values, or 0 where the images serve as their own stage.
    pub(in super::super) len: usize,
}

impl StageLayout {
    /// The whole `k` axis of those weights, in the order of the stage's taps.
    pub(in super::super) fn k_axis(&self, w: &Tensor) -> KBlock {
        KBlock { has_taps_last: self.channel_stride != 1, ..KBlock::of(w) }
    }

    /// The blocks of taps that are staged at once. Most kernels are one.
    pub(in super::super) fn tap_blocks(problem: &Problem) -> Grid {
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
    pub(in super::super) fn capacity(problem: &Problem) -> usize {
        (problem.launch.l2_cache_bytes() / 4).min(MAX_BYTES) / problem.acc_type.size()
    }

    /// For that many channels, and regions of at most `max_pixels`. It depends on nothing else but
    /// the shapes and the cache.
    pub(in super::super) fn new(
        problem: &Problem,
        order: Order,
        channels: usize,
        max_pixels: usize,
    ) -> Self {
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
    pub(in super::super) fn in_place(problem: &Problem, max_pixels: usize) -> Option<Self> {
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

    /// Gives the weights a pixel for each of [`Stage::taps`](super::Stage::taps), and a channel for each filter.
    pub(in super::super) fn along_k(&self, w: &Tensor) -> Tensor {
        w.along_k(self.k_axis(w).has_taps_last)
    }

    /// From one pixel of the results to the next, along each axis.
    pub(in super::super) fn pixel_strides(&self) -> [usize; 4] {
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
