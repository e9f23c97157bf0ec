//! One task's part of a product: packing its operands, and walking its tiles.

use nd4rs_array::DType;

use super::tile::{Sweep, sweep};
use super::{DEPTH, Product};
use crate::strided::{Block, Extent};

/// A worker's scratch memory, in the type of the sums.
pub(super) struct Buffers {
    /// The part's bias, as one row.
    bias: Block,
    /// The columns of `b`, one panel after another. A panel is as wide as a tile.
    panels: Block,
    /// A tile's rows of `a`, where they cannot be read as they lie.
    strip: Block,
    /// The part's sums, where `c` cannot hold them.
    sums: Block,
}

impl Buffers {
    /// Each is a whole number of cache lines.
    fn lengths(product: &Product) -> [usize; 4] {
        let (part, depth) = (product.part, product.depth.min(DEPTH));
        let sums = if product.sums_in_place() { 0 } else { part.len() };
        [part.columns, depth * part.columns, product.tile.rows * DEPTH, sums]
    }

    pub(super) fn len(product: &Product) -> usize {
        Self::lengths(product).iter().sum()
    }

    fn at(product: &Product, mut next: *mut u8) -> Buffers {
        let [bias, panels, strip, sums] = Self::lengths(product).map(|len| {
            let first = next;
            next = next.wrapping_add(len * product.dtype.size());
            move |columns| Block::dense(first, product.dtype, columns)
        });
        Buffers {
            bias: Block { row_stride: 0, ..bias(0) },
            panels: panels(product.tile.columns),
            strip: strip(DEPTH),
            sums: sums(product.part.columns),
        }
    }
}

impl Product<'_> {
    /// Whether `block` has whole vectors of the sums' type along its rows.
    fn has_whole_vectors(&self, block: Block) -> bool {
        let row_bytes = self.size.columns * self.dtype.size();
        block.dtype == self.dtype && block.column_stride == 1 && row_bytes.is_multiple_of(64)
    }

    fn sums_in_place(&self) -> bool {
        self.has_whole_vectors(self.c)
    }

    /// Computes the part of `c` that starts at `row` and `column`.
    ///
    /// # Safety
    ///
    /// The operands must be borrowed. That part of `c`, and [`Buffers::len`] values at `scratch`,
    /// must be the caller's alone.
    pub(super) unsafe fn compute_part(&self, row: usize, column: usize, scratch: *mut u8) {
        let rows = self.part.rows.min(self.size.rows - row);
        let columns = self.part.columns.min(self.size.columns - column);
        let buffers = Buffers::at(self, scratch);
        let output = self.c.from(row, column);
        let sums = if self.sums_in_place() { output } else { buffers.sums };
        // A single strip would read each packed value only once.
        let packs = rows > self.tile.rows || !self.has_whole_vectors(self.b);

        // SAFETY: every extent lies within its operand and its buffer.
        unsafe {
            self.zero(buffers.bias, self.part.columns);
            if let Some(bias) = self.bias {
                bias.from(0, column).copy_to(
                    self.launch,
                    buffers.bias,
                    Extent { rows: 1, columns },
                );
            }
            for start in (0..self.depth.max(1)).step_by(DEPTH) {
                let depth = DEPTH.min(self.depth - start);
                let b = self.b.from(start, column);
                let (b, panel_stride) = if packs {
                    self.pack(b, buffers.panels, Extent { rows: depth, columns });
                    (buffers.panels, depth * self.tile.columns)
                } else {
                    (b, self.tile.columns)
                };
                let floor =
                    if start + depth == self.depth { self.floor } else { f64::NEG_INFINITY };
                for first in (0..rows).step_by(self.tile.rows) {
                    let rows = self.tile.rows.min(rows - first);
                    let a = self.a.from(row + first, start);
                    let a = self.readable(a, buffers.strip, Extent { rows, columns: depth });
                    let c = sums.from(first, 0);
                    let addend = if start == 0 { buffers.bias } else { c };
                    let extent = Extent { rows, columns };
                    let strip = Sweep { a, b, panel_stride, addend, c, floor, extent, depth };
                    match self.dtype {
                        DType::F64 => sweep::<f64>(self.launch, &strip),
                        _ => sweep::<f32>(self.launch, &strip),
                    }
                }
            }
            if !self.sums_in_place() {
                sums.copy_to(self.launch, output, Extent { rows, columns });
            }
        }
    }

    /// Copies `b` into panels. The last is padded with zeros: stale values might be subnormal.
    unsafe fn pack(&self, b: Block, panels: Block, Extent { rows, columns }: Extent) {
        for (index, first) in (0..columns).step_by(self.tile.columns).enumerate() {
            let panel = panels.from(index * rows, 0);
            let columns = self.tile.columns.min(columns - first);
            // SAFETY: the caller passes a readable `b`, and room for its panels.
            unsafe {
                if columns < self.tile.columns {
                    self.zero(panel, rows * self.tile.columns);
                }
                b.from(0, first).copy_to(self.launch, panel, Extent { rows, columns });
            }
        }
    }

    /// `a` itself if its rows are contiguous and in the sums' type, and otherwise a copy in `strip`.
    unsafe fn readable(&self, a: Block, strip: Block, extent: Extent) -> Block {
        if a.dtype == self.dtype && a.has_contiguous_rows(extent) {
            return a;
        }
        // SAFETY: the caller passes a readable `a` that fits the strip.
        unsafe { a.copy_to(self.launch, strip, extent) };
        strip
    }

    unsafe fn zero(&self, buffer: Block, len: usize) {
        // SAFETY: the caller passes a buffer of `len` values.
        unsafe { buffer.first.write_bytes(0, len * self.dtype.size()) };
    }
}
