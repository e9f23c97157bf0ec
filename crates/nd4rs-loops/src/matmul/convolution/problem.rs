//! A checked convolution, as its algorithms see it.

use std::ops::Range;

use nd4rs_array::DType;
use nd4rs_execution::LaunchContext;

use super::copy::{clear, copy};
use super::tensor::Tensor;
use crate::WindowAxis;
use crate::matmul::kernels::{self, KernelArgs, LayoutOfB, Microkernel};
use crate::matmul::operands::Operands;

use crate::matmul::problem::MIN_WORK_PER_THREAD;
use crate::parallel::workers_for;
use crate::strided::{Block, Extent};

/// Which channels of the images each channel of the results sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connections {
    /// All of them. The weights are `[outputs, inputs, ..]`.
    Full,
    /// One. The weights are `[m, inputs, ..]`, and output `c·m + j` sees input `c`.
    Depthwise,
}

/// `z = x ⋆ w + bias`. A weight gradient reads `z` and writes `w`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Problem<'a> {
    pub(super) launch: &'a LaunchContext,
    pub(super) axes: [WindowAxis; 3],
    pub(super) connections: Connections,
    pub(super) x: Tensor,
    pub(super) w: Tensor,
    pub(super) z: Tensor,
    /// One row.
    pub(super) bias: Option<Block>,
    /// The type of the accumulators.
    pub(super) acc_type: DType,
    /// Whether taps that see only padding are left out. What they would multiply must be finite.
    pub(super) skips_padding: bool,
}

impl Problem<'_> {
    /// Merges the spatial axes along which the window is the identity. A 1×1 kernel then sees one
    /// row for each image, which is a plain GEMM.
    pub(super) fn with_merged_axes(mut self) -> Self {
        let identity = |len| WindowAxis { input: len, output: len, ..WindowAxis::SINGLE };
        let is_identity = |axis: WindowAxis| axis == identity(axis.input);
        for axis in [1, 0] {
            match (self.x.merged(axis + 2), self.z.merged(axis + 2)) {
                (Some(x), Some(z)) if is_identity(self.axes[axis]) && is_identity(self.axes[2]) => {
                    (self.x, self.z, self.axes[axis], self.axes[2]) =
                        (x, z, identity(1), identity(x.lengths[4]));
                }
                _ => break,
            }
        }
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
    pub(super) fn sees_any(&self, pixels: &Range<usize>, taps: &Range<usize>) -> bool {
        let seen = self.taps_seen(pixels.clone());
        seen.start < taps.end && taps.start < seen.end
    }

    /// The values in a vector.
    pub(super) fn lanes(&self) -> usize {
        64 / self.acc_type.size()
    }

    /// The columns of a packed panel.
    pub(super) fn nr(&self) -> usize {
        self.kernel().format().nr
    }

    fn kernel(&self) -> &'static dyn Microkernel {
        kernels::select(self.launch, self.acc_type, [self.acc_type; 2])
    }

    /// The threads worth waking, if each multiply-add costs as much as `cost` of them in a GEMM.
    pub(super) fn workers(&self, cost: usize) -> usize {
        let weights = self.w.pixels() * self.w.channels();
        let products = self.z.pixels().saturating_mul(weights.max(self.z.channels()));
        workers_for(self.launch, products.saturating_mul(cost), MIN_WORK_PER_THREAD)
    }

    /// Sets each row of `target` to the bias of the channels from `first` on, `step` apart.
    pub(super) fn broadcast_bias(&self, first: usize, step: usize, target: Block, extent: Extent) {
        let Some(bias) = self.bias else { return clear(self.launch, target, extent) };
        let column_stride = bias.column_stride * step as isize;
        let bias = Block { row_stride: 0, column_stride, ..bias.from(0, first) };
        copy(self.launch, bias, target, extent);
    }

    /// `c = a·b + c_in`, where `b` is the first of some panels, `panel_rows` rows apart.
    pub(super) fn gemm(
        &self,
        Operands { a, b, c }: Operands<Block>,
        c_in: Block,
        extent: Extent,
        k: usize,
        panel_rows: usize,
    ) {
        let layout_of_b = LayoutOfB::Panels { stride: panel_rows * b.row_stride as usize };
        let lower_bound = f64::NEG_INFINITY;
        self.kernel().run(&KernelArgs { a, b, layout_of_b, c_in, c, lower_bound, extent, k })
    }
}
