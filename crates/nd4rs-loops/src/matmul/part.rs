//! One task's part of a product.

use std::ops::Range;

use nd4rs_array::bf16;
use nd4rs_execution::{LaunchContext, Scratch};

use super::dots::dots;
use super::plan::{Path, Plan, Sums};
use super::single_row::single_row;
use super::tile::{Sweep, strip_height, sweep};
use super::{Product, integers, number};
use crate::parallel::for_each_task;
use crate::strided::{Block, Extent, StridedArray};

/// A worker's scratch memory, in the type of the sums.
pub(super) struct Buffers {
    /// The part's bias, as one row.
    bias: Block,
    /// One block of the part's panels, where they are not packed ahead.
    panels: Block,
    /// One block of a strip of `a`, where it cannot be read as it lies.
    strip: Block,
    /// The part's sums, where `c` cannot hold them.
    sums: Block,
}

impl Buffers {
    /// Each is a whole number of cache lines.
    fn lengths(plan: &Plan) -> [usize; 4] {
        let Plan { format, part, block, .. } = *plan;
        let panels = if let Path::Pack | Path::PackInPassing = plan.path {
            format.panel_rows(plan.depth.min(block)) * part.columns
        } else {
            0
        };
        let sums = match plan.sums {
            Sums::InPlace => 0,
            Sums::Strip => plan.strip_rows() * part.columns,
            Sums::Part => part.len(),
        };
        [part.columns, panels, plan.strip_rows() * format.panel_rows(block), sums]
    }

    pub(super) fn len(plan: &Plan) -> usize {
        Self::lengths(plan).iter().sum()
    }

    fn at(plan: &Plan, mut memory: Block) -> Buffers {
        let ([bias, panels, strip, sums], format) = (Self::lengths(plan), plan.format);
        let mut buffers = Buffers {
            bias: memory.split_off(bias, 0),
            panels: memory.split_off(panels, format.tile.columns),
            strip: memory.split_off(strip, plan.block),
            sums: memory.split_off(sums, plan.part.columns),
        };
        if format.has_pairs {
            buffers.strip.span = buffers.strip.span.as_bf16();
        }
        buffers
    }
}

impl Plan {
    /// The rows of `a` that cross `b` together.
    fn strip_rows(&self) -> usize {
        if let Path::Columns = self.path { self.size.rows.max(1) } else { self.format.tile.rows }
    }

    /// Runs the inner loop that this plan laid `strip` out for.
    #[inline(always)]
    fn multiply(&self, launch: &LaunchContext, strip: &Sweep) {
        match self.path {
            Path::SingleRow => single_row(launch, strip),
            Path::Columns => dots(launch, strip),
            _ if self.format.sums.is_float() => sweep(launch, strip, self.format.has_pairs),
            _ => integers::sweep(launch, strip),
        }
    }
}

/// Computes every part of every item. `scratch` has [`Buffers::len`] values for each worker.
pub(super) fn compute_parts(product: &Product, plan: &Plan, scratch: &mut Scratch) {
    let (Product { launch, geometry, workers, .. }, Plan { size, part, .. }) = (product, plan);
    // SAFETY: the scratch is borrowed, and each of its rows is one worker's.
    let scratch = unsafe { StridedArray::new(scratch.view_mut().raw(), true).as_matrix() };
    let down = size.rows.div_ceil(part.rows);
    let parts = down * size.columns.div_ceil(part.columns);
    for_each_task(launch, *workers, geometry.items.len() * parts, &|worker, task| {
        let (item, index) = (task / parts, task % parts);
        let (row, column) = (index % down * part.rows, index / down * part.columns);
        let [a, b, c] = geometry.items.advance(geometry.matrices, item);
        let part = Part {
            product,
            plan,
            buffers: Buffers::at(plan, scratch.from(worker, 0)),
            matrices: [a.from(row, 0), b.from(0, column), c.from(row, column)],
            column,
            extent: Extent {
                rows: part.rows.min(size.rows - row),
                columns: part.columns.min(size.columns - column),
            },
        };
        part.compute();
    });
}

/// One task.
struct Part<'a> {
    product: &'a Product<'a>,
    plan: &'a Plan,
    buffers: Buffers,
    /// Its rows of `a`, its columns of `b`, and its `c`.
    matrices: [Block; 3],
    /// Where its columns start among all of them.
    column: usize,
    /// The size of its `c`.
    extent: Extent,
}

impl Part<'_> {
    fn compute(&self) {
        let Part { product: Product { launch, geometry, bias, .. }, plan, buffers, .. } = self;
        let terms = geometry.terms.len();
        buffers.bias.zero_run(plan.part.columns);
        if let Some(bias) = bias {
            let row = Extent { rows: 1, ..self.extent };
            bias.from(0, self.column).copy_to(launch, buffers.bias, row);
        }
        for term in 0..terms {
            let matrices = geometry.terms.advance(self.matrices, term);
            for start in (0..plan.depth.max(1)).step_by(plan.block) {
                let steps = start..plan.depth.min(start + plan.block);
                let is_last = term + 1 == terms && steps.end == plan.depth;
                self.add_block(matrices, steps, term == 0 && start == 0, is_last);
            }
        }
    }

    /// Adds some steps to every sum. The first block starts from the bias, and the last writes `c`.
    #[inline(always)]
    fn add_block(&self, [a, b, c]: [Block; 3], steps: Range<usize>, is_first: bool, is_last: bool) {
        let Part { product, plan, buffers, .. } = self;
        let Product { launch, floor, scale, .. } = **product;
        // Where nothing is done between strips, those after the first are one sweep. A shallow
        // product would otherwise spend much of its time on starting them.
        let is_one_sweep = plan.sums == Sums::InPlace
            && plan.format.sums.is_float()
            && scale.is_none()
            && self.is_readable(a, steps.len());
        let mut first = 0;
        while first < self.extent.rows {
            let rows = match self.extent.rows - first {
                left if is_one_sweep && first > 0 => left,
                left => strip_height(left, plan.strip_rows()),
            };
            let (c, extent) = (c.from(first, 0), Extent { rows, ..self.extent });
            let sums = match plan.sums {
                Sums::InPlace => c,
                Sums::Strip => buffers.sums,
                Sums::Part => buffers.sums.from(first, 0),
            };
            let (b, panel_stride, packs_to) = self.source_of_b(b, &steps, first == 0);
            let of_a = Extent { rows, columns: steps.len() };
            let strip = Sweep {
                a: self.strip_of_a(a.from(first, steps.start), of_a),
                b,
                panel_stride,
                packs_to,
                addend: if is_first { buffers.bias } else { sums },
                c: sums,
                floor: if is_last { floor } else { f64::NEG_INFINITY },
                extent,
                depth: plan.format.panel_rows(steps.len()),
            };
            plan.multiply(launch, &strip);
            if is_last && let Some(scale) = scale {
                number::scale(launch, sums, extent, scale);
            }
            if is_last && plan.sums != Sums::InPlace {
                sums.copy_to(launch, c, extent);
            }
            first += rows;
        }
    }

    /// Where a strip reads these steps of `b`: the first panel, the distance to the next, and where
    /// the strip is to pack them. The first strip of a block finds the buffer stale.
    #[inline(always)]
    fn source_of_b(
        &self,
        b: Block,
        steps: &Range<usize>,
        is_first_strip: bool,
    ) -> (Block, usize, Option<Block>) {
        let (format, width) = (self.plan.format, self.plan.format.tile.columns);
        let (b, buffer) = (b.from(steps.start, 0), self.buffers.panels);
        let in_buffer = (buffer, format.panel_rows(steps.len()) * width, None);
        match self.plan.path {
            Path::SingleRow | Path::Rows | Path::Columns => (b, width, None),
            Path::Pack | Path::PackInPassing if !is_first_strip => in_buffer,
            Path::PackInPassing => (b, width, Some(buffer)),
            Path::Pack => {
                let extent = Extent { rows: steps.len(), ..self.extent };
                format.pack(self.product.launch, b, extent, buffer);
                in_buffer
            }
            Path::Packed(first) => {
                let rows = format.panel_rows(self.plan.depth);
                (first.from(format.panel_rows(steps.start), self.column * rows), rows * width, None)
            }
        }
    }

    /// Whether the inner loop can read that many steps of `a` as they lie.
    #[inline(always)]
    fn is_readable(&self, a: Block, steps: usize) -> bool {
        a.dtype() == self.buffers.strip.dtype()
            && a.has_contiguous_rows(Extent { rows: 1, columns: steps })
            && !self.lacks_half_a_pair(steps)
    }

    #[inline(always)]
    fn lacks_half_a_pair(&self, steps: usize) -> bool {
        self.plan.format.has_pairs && steps % 2 == 1
    }

    /// Rows of `a` as they lie if they are readable so, and otherwise a copy.
    #[inline(always)]
    fn strip_of_a(&self, a: Block, extent: Extent) -> Block {
        if self.is_readable(a, extent.columns) {
            return a;
        }
        let buffer = self.buffers.strip;

        a.copy_to(self.product.launch, buffer, extent);
        for row in (0..extent.rows).filter(|_| self.lacks_half_a_pair(extent.columns)) {
            buffer.from(row, extent.columns).set(bf16::ZERO);
        }
        buffer
    }
}
