//! A checked convolution, as its algorithms see it.

use std::ops::Range;

use nd4rs_array::DType;
use nd4rs_execution::LaunchContext;

use super::algorithm::chunks;
use super::copy::{clear, copy};
use super::copy_tensor::{copy_tensor, for_each_matrix};
use super::filters::Prepacked;
use super::region::Region;
use super::tensor::Tensor;
use crate::matmul::kernels::{self, Indirection, KernelArgs, LayoutOfB, Microkernel, Offsets};
use crate::matmul::operands::Operands;
use crate::{WindowAxis, work_type};

use crate::matmul::packing::PanelFormat;
use crate::matmul::post_ops::Hook;
use crate::matmul::problem::MIN_WORK_PER_THREAD;
use crate::strided::{Block, Extent};

/// Which channels of the images each channel of the results sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connections {
    /// All of them. The weights are `[outputs, inputs, ..]`.
    Full,
    /// One. The weights are `[m, inputs, ..]`, and output `c·m + j` sees input `c`.
    Depthwise,
}

/// What a convolution computes, apart from its operands.
#[derive(Clone, Copy, Debug)]
pub struct Structure {
    /// The window along the depth, the height and the width.
    pub axes: [WindowAxis; 3],
    /// Those within a group.
    pub connections: Connections,
    /// Above 1, the channels and the `Full` filters fall into that many layers of their own. The
    /// weights have the inputs of one.
    pub groups: usize,
}

/// The operand that is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Target {
    Results,
    Images,
    Weights,
}

/// `z = x ⋆ w + bias`. A weight gradient reads `z` and writes `w`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Problem<'a> {
    pub(super) launch: &'a LaunchContext,
    pub(super) axes: [WindowAxis; 3],
    pub(super) connections: Connections,
    /// Only [`Grouped`](super::grouped::Grouped) takes more than 1.
    pub(super) groups: usize,
    /// The most that it may use.
    pub(super) threads: usize,
    pub(super) x: Tensor,
    pub(super) w: Tensor,
    pub(super) z: Tensor,
    /// `w` again, for a forward pass that need not pack it.
    pub(super) prepacked: Option<Prepacked>,
    /// One row.
    pub(super) bias: Option<Block>,
    /// For the algorithms that [apply it](super::algorithm::Algorithm::applies_hook).
    pub(super) hook: Option<&'a Hook<'a>>,
    /// The type of the accumulators.
    pub(super) acc_type: DType,
    /// Whether taps that see only padding are left out. What they would multiply must be finite.
    pub(super) skips_padding: bool,
}

impl Problem<'_> {
    /// Merges the spatial axes along which the window is the identity. A 1×1 kernel then sees one
    /// row for each image, or for the whole batch, which is a plain GEMM.
    pub(super) fn with_merged_axes(mut self) -> Self {
        let identity = WindowAxis::identity;
        for axis in [1, 0] {
            match (self.x.merged(axis + 2), self.z.merged(axis + 2)) {
                (Some(x), Some(z))
                    if is_identity(&self.axes[axis]) && is_identity(&self.axes[2]) =>
                {
                    (self.x, self.z, self.axes[axis], self.axes[2]) =
                        (x, z, identity(1), identity(x.lengths[4]));
                }
                _ => break,
            }
        }
        if let (true, Some(x), Some(z)) =
            (self.is_pointwise(), self.x.as_one_row(), self.z.as_one_row())
        {
            (self.x, self.z, self.axes) = (x, z, [1, 1, x.lengths[4]].map(identity));
        }
        self
    }

    /// Whether each pixel of the results sees the same pixel of the images, and no other.
    pub(super) fn is_pointwise(&self) -> bool {
        self.axes.iter().all(is_identity)
    }

    /// Whether the pixels are too few to repay packing the weights.
    pub(super) fn has_few_pixels(&self) -> bool {
        self.z.pixels() < 16
    }

    /// Keeps some results along one of the three axes.
    pub(super) fn narrowed(mut self, axis: usize, outputs: Range<usize>) -> Self {
        let window = self.axes[axis];
        self.z = self.z.slice(axis + 2, outputs.start, outputs.len(), 1);
        self.axes[axis] = WindowAxis {
            output: outputs.len(),
            before: -window.position(outputs.start, 0),
            ..window
        };
        self
    }

    /// A range of the taps, counted through the kernel, outside which those `pixels` see only padding.
    pub(super) fn taps_seen(&self, pixels: Range<usize>) -> Range<usize> {
        let ([deep, down, across], all) = (self.axes, self.w.area());
        if !self.skips_padding {
            return 0..all;
        }
        let (mut first, mut end) = (all, 0);
        for run in self.z.runs(pixels) {
            let [_, plane, row, column] = run.start;
            let (planes, rows) = (deep.taps_of(plane), down.taps_of(row));
            let columns = across.taps_of(column + run.len - 1).start..across.taps_of(column).end;
            if !(planes.is_empty() || rows.is_empty() || columns.is_empty()) {
                let row_start =
                    |plane: usize, row: usize| (plane * down.kernel + row) * across.kernel;
                first = first.min(row_start(planes.start, rows.start) + columns.start);
                end = end.max(row_start(planes.end - 1, rows.end - 1) + columns.end);
            }
        }
        first.min(end)..end.min(all)
    }

    /// Whether those `pixels` may see the image through any of `taps`.
    pub(super) fn may_see(&self, pixels: &Region, taps: &Region) -> bool {
        !self.skips_padding
            || self.axes.iter().zip(1..).all(|(window, axis)| {
                let [first, last] = pixels.reach(taps, axis, window);
                last >= 0 && first < window.input as isize
            })
    }

    /// The values in a vector.
    pub(super) fn lanes(&self) -> usize {
        64 / self.acc_type.size()
    }

    /// The columns of a packed panel.
    pub(super) fn nr(&self) -> usize {
        self.kernel().format().nr
    }

    pub(super) fn kernel(&self) -> &'static dyn Microkernel {
        kernels::select(self.launch, self.acc_type, [self.acc_type; 2])
    }

    /// How an indirect kernel reads `a` from the images, with a row at each of those offsets.
    pub(super) fn indirection<'t>(&self, rows: Offsets<'t>) -> Indirection<'t> {
        match self.connections {
            Connections::Full => Indirection::A(rows),
            Connections::Depthwise => Indirection::LaneByLane(rows),
        }
    }

    /// What that many columns cost an indirect kernel, in lanes. A tile of one register's width waits
    /// for its loads.
    pub(super) fn lanes_for(&self, columns: usize) -> usize {
        let lanes = self.kernel().lanes();
        columns.next_multiple_of(lanes).max(lanes * 4 / 3)
    }

    /// The width of an indirect kernel's panels of `k` rows: whole tiles, as many as stay in L1.
    pub(super) fn panel_width(&self, k: usize, columns: usize) -> usize {
        const PANEL_BYTES: usize = 16 << 10;
        let (nr, fitting) = (self.nr(), PANEL_BYTES / self.acc_type.size() / k);
        (fitting / nr * nr).max(nr).min(columns.next_multiple_of(self.kernel().lanes()))
    }

    /// Copies the channels of `values` into one panel after another, with a row for each pixel.
    pub(super) fn pack_panels(&self, values: &Tensor, panels: Block) {
        let (format, width) = (self.kernel().format(), panels.row_stride as usize);
        let is_wide = values.has_channels_last()
            && values.channels() > width
            && width.is_multiple_of(self.lanes());
        if let Some(matrix) = values.as_matrix().filter(|_| is_wide) {
            let extent = Extent { rows: values.pixels(), columns: values.channels() };
            return PanelFormat { nr: width, ..format }.pack(self.launch, matrix, extent, panels);
        }
        for (index, channels) in chunks(0..values.channels(), width).enumerate() {
            let (values, panel) =
                (values.with_channels(&channels), panels.from(index * values.pixels(), 0));
            copy_tensor(self.launch, &values, &values.laid_out_as(panel));
        }
    }

    /// Whether an indirect kernel can use the channels of each pixel of `values` in place.
    pub(super) fn has_whole_registers(&self, values: &Tensor) -> bool {
        values.origin.dtype() == self.acc_type
            && values.has_channels_last()
            && values.channels().is_multiple_of(self.kernel().lanes())
    }

    /// `values` as a matrix of pixels by channels, if an indirect kernel can use that in place.
    pub(super) fn as_whole_registers(&self, values: &Tensor) -> Option<Block> {
        self.has_whole_registers(values).then(|| values.as_matrix())?
    }

    /// The threads that the work would repay, if there were that many.
    pub(super) fn useful_workers(&self) -> usize {
        /// The copies for one depthwise result take as long as this many multiply-adds in a GEMM.
        const DEPTHWISE_COPIES: usize = 24;
        let weights = self.w.pixels() * self.w.channels();
        let per_pixel = match self.connections {
            Connections::Full => weights.max(self.z.channels()),
            Connections::Depthwise => weights
                .saturating_mul(2)
                .saturating_add(self.z.channels().saturating_mul(DEPTHWISE_COPIES)),
        };
        self.z.pixels().saturating_mul(per_pixel) / MIN_WORK_PER_THREAD
    }

    /// The threads worth waking.
    pub(super) fn workers(&self) -> usize {
        self.useful_workers().clamp(1, self.threads)
    }

    /// Sets each row of `target` to the bias of the channels from `first` on, `step` apart.
    pub(super) fn broadcast_bias(&self, first: usize, step: usize, target: Block, extent: Extent) {
        let Some(bias) = self.bias else { return clear(self.launch, target, extent) };
        let column_stride = bias.column_stride * step as isize;
        let bias = Block { row_stride: 0, column_stride, ..bias.from(0, first) };
        copy(self.launch, bias, target, extent);
    }

    /// Whether the hook beats a pass afterwards, in an algorithm on the indirect kernel.
    pub(super) fn hook_pays(&self) -> bool {
        self.bounds().is_some()
            || self.hook.is_some_and(|hook| hook.pays(self.launch, self.workers()))
    }

    /// The hook, if the indirect kernel can do all its work.
    pub(super) fn bounds(&self) -> Option<[f64; 2]> {
        self.hook?.as_bounds()
    }

    /// Applies any other hook to a part of the results, whose sums are complete.
    pub(super) fn apply_hook(&self, z: &Tensor) {
        if let Some(hook) = self.hook.filter(|_| self.bounds().is_none()) {
            for_each_matrix(z, &|block, extent| hook.apply(self.launch, block, extent));
        }
    }

    /// `c = a·b + c_in`, where `b` is the first of some panels, `panel_rows` rows apart.
    pub(super) fn gemm(
        &self,
        blocks: Operands<Block>,
        c_in: Block,
        extent: Extent,
        k: usize,
        panel_rows: usize,
    ) {
        let stride = panel_rows * blocks.b.row_stride as usize;
        self.gemm_of(blocks, LayoutOfB::Panels { stride }, c_in, f64::NEG_INFINITY, extent, k);
    }

    /// The same for any layout of `b`, and with a lower bound.
    pub(super) fn gemm_of(
        &self,
        Operands { a, b, c }: Operands<Block>,
        layout_of_b: LayoutOfB,
        c_in: Block,
        lower_bound: f64,
        extent: Extent,
        k: usize,
    ) {
        self.kernel().run(&KernelArgs {
            a,
            b,
            layout_of_b,
            c_in: Some(c_in),
            c,
            lower_bound,
            extent,
            k,
        })
    }

    /// Whether the microkernel can pack `b` while it multiplies.
    pub(super) fn reads_unpacked(&self, b: &Block) -> bool {
        b.column_stride == 1 && b.dtype().is_float() && work_type([b.dtype()]) == self.acc_type
    }
}

fn is_identity(axis: &WindowAxis) -> bool {
    *axis == WindowAxis::identity(axis.input)
}
