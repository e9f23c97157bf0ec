//! The stage: a copy of what a region of the results sees of the images, with its padding, in the
//! accumulators' type.
//!
//! There, each value of the im2col matrix lies at the offset of its pixel plus that of its tap. So an
//! indirect kernel needs only two small tables, and has no edges to mind.

mod layout;

use std::ops::Range;

use layout::StagedAxis;
pub(super) use layout::{Order, StageLayout};

use super::algorithm::chunks;
use super::copy_tensor::copy_tensor;
use super::problem::{Connections, Problem};
use super::region::{PIXEL_AXES, Region};
use super::tensor::Tensor;
use crate::matmul::kernels::{IndirectArgs, OffsetTable, Offsets};
use crate::strided::{Block, Extent};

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
                bounds: problem.bounds(),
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
