//! One task's part of a product.

use nd4rs_array::DType;

use super::Product;
use super::dots::dots;
use super::plan::{Path, Plan};
use super::single_row::single_row;
use super::tile::{Sweep, sweep};
use crate::strided::{Block, Extent};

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
        let sums = if plan.sums_in_place { 0 } else { part.len() };
        [part.columns, panels, plan.strip_rows() * format.panel_rows(block), sums]
    }

    pub(super) fn len(plan: &Plan) -> usize {
        Self::lengths(plan).iter().sum()
    }

    fn at(plan: &Plan, mut next: *mut u8) -> Buffers {
        let format = plan.format;
        let [bias, panels, strip, sums] = Self::lengths(plan).map(|len| {
            let first = next;
            next = next.wrapping_add(len * format.sums.size());
            first
        });
        Buffers {
            bias: Block::dense(bias, format.sums, 0),
            panels: Block::dense(panels, format.sums, format.tile.columns),
            strip: Block::dense(
                strip,
                if format.has_pairs { DType::BF16 } else { format.sums },
                plan.block,
            ),
            sums: Block::dense(sums, format.sums, plan.part.columns),
        }
    }
}

impl Plan {
    /// The rows of `a` that cross `b` together.
    fn strip_rows(&self) -> usize {
        if let Path::Columns = self.path { self.size.rows.max(1) } else { self.format.tile.rows }
    }
}

impl Product<'_> {
    /// Computes the part of `c` that starts at `row` and `column`.
    ///
    /// # Safety
    ///
    /// The operands must be borrowed. That part of `c`, and [`Buffers::len`] values at `scratch`,
    /// must be the caller's alone.
    pub(super) unsafe fn compute_part(&self, row: usize, column: usize, scratch: *mut u8) {
        let Product { launch, plan, .. } = self;
        let rows = plan.part.rows.min(plan.size.rows - row);
        let columns = plan.part.columns.min(plan.size.columns - column);
        let buffers = Buffers::at(plan, scratch);
        let output = self.c.from(row, column);
        let sums = if plan.sums_in_place { output } else { buffers.sums };

        // SAFETY: every extent lies within its operand and its buffer.
        unsafe {
            buffers.bias.first.write_bytes(0, plan.part.columns * plan.format.sums.size());
            if let Some(bias) = self.bias {
                bias.from(0, column).copy_to(launch, buffers.bias, Extent { rows: 1, columns });
            }
            for start in (0..plan.depth.max(1)).step_by(plan.block) {
                let steps = plan.block.min(plan.depth - start);
                let is_last = start + steps == plan.depth;
                let as_it_lies = (self.b.from(start, column), plan.format.tile.columns);
                let panels =
                    self.panels(start, column, Extent { rows: steps, columns }, buffers.panels);
                for (first, rows) in strips(rows, plan.strip_rows()) {
                    let (c, extent) = (sums.from(first, 0), Extent { rows, columns });
                    let ((b, panel_stride), packs_to) = match plan.path {
                        Path::SingleRow | Path::Rows | Path::Columns => (as_it_lies, None),
                        Path::PackInPassing if first == 0 => {
                            (as_it_lies, Some(buffers.panels.first))
                        }
                        _ => (panels, None),
                    };
                    let strip = Sweep {
                        a: self.strip_of_a(
                            row + first,
                            start,
                            Extent { rows, columns: steps },
                            buffers.strip,
                        ),
                        b,
                        panel_stride,
                        packs_to,
                        addend: if start == 0 { buffers.bias } else { c },
                        c,
                        floor: if is_last { self.floor } else { f64::NEG_INFINITY },
                        extent,
                        depth: plan.format.panel_rows(steps),
                    };
                    match plan.path {
                        Path::SingleRow => single_row(launch, &strip),
                        Path::Columns => dots(launch, &strip),
                        _ => sweep(launch, &strip, plan.format.has_pairs),
                    }
                    if is_last && !plan.sums_in_place {
                        c.copy_to(launch, output.from(first, 0), extent);
                    }
                }
            }
        }
    }

    /// The first panel of a block of `b`, and the distance to the next.
    unsafe fn panels(
        &self,
        start: usize,
        column: usize,
        extent: Extent,
        buffer: Block,
    ) -> (Block, usize) {
        let (format, width) = (self.plan.format, self.plan.format.tile.columns);
        match self.plan.path {
            Path::Packed(first) => {
                let rows = format.panel_rows(self.plan.depth);
                return (
                    first.from(column / width * rows + format.panel_rows(start), 0),
                    rows * width,
                );
            }
            // SAFETY: the caller passes a block within `b`, whose panels fit the buffer.
            Path::Pack => unsafe {
                format.pack(self.launch, self.b.from(start, column), extent, buffer.first)
            },
            _ => {}
        }
        (buffer, format.panel_rows(extent.rows) * width)
    }

    /// Rows of `a` as they lie if the inner loop can read them so, and otherwise a copy in `buffer`.
    unsafe fn strip_of_a(&self, row: usize, start: usize, extent: Extent, buffer: Block) -> Block {
        let a = self.a.from(row, start);
        let lacks_half_a_pair = self.plan.format.has_pairs && extent.columns % 2 == 1;
        if a.dtype == buffer.dtype && a.has_contiguous_rows(extent) && !lacks_half_a_pair {
            return a;
        }
        // SAFETY: the caller passes a strip within `a`. The buffer has an even length, so it holds
        // the strip and any missing half.
        unsafe {
            a.copy_to(self.launch, buffer, extent);
            for row in (0..extent.rows).filter(|_| lacks_half_a_pair) {
                buffer.from(row, extent.columns).first.cast::<u16>().write(0);
            }
        }
        buffer
    }
}

/// The first row and the height of each strip. They are as even as can be, because a strip of one or
/// two rows has too few sums to keep the multipliers busy.
fn strips(rows: usize, tallest: usize) -> impl Iterator<Item = (usize, usize)> {
    let count = rows.div_ceil(tallest);
    let (height, taller) = (rows / count, rows % count);
    (0..count).map(move |index| {
        (index * height + index.min(taller), height + usize::from(index < taller))
    })
}
