//! Panels: columns of `b`, as many as a tile has, with their rows one after another.

use nd4rs_array::{DType, bf16, f16};
use nd4rs_execution::LaunchContext;

use crate::simd::{Float, Level, at_level, vectorize};
use crate::strided::{Block, Extent, TILE, Tile};

/// The rows of a panel that one block of the sum takes.
const BLOCK: usize = 256;

/// What the inner loop multiplies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Format {
    /// The type of the sums, and of a panel's values.
    pub(super) sums: DType,
    /// Whether each value holds the bits of two `bf16`, from two steps of the sum.
    pub(super) has_pairs: bool,
    /// The size of the result that fits the registers.
    pub(super) tile: Extent,
}

impl Format {
    pub(super) fn new(launch: &LaunchContext, sums: DType, factors: [DType; 2]) -> Format {
        let (rows, vectors) = at_level!(launch, L => L::PRODUCT_TILE);
        let vectors = if sums.is_float() { vectors } else { 1 };
        let has_pairs =
            sums == DType::F32 && factors == [DType::BF16; 2] && multiplies_pairs(launch);
        Format { sums, has_pairs, tile: Extent { rows, columns: vectors * 64 / sums.size() } }
    }

    pub(super) fn without_pairs(self) -> Format {
        Format { has_pairs: false, ..self }
    }

    /// The steps of the sum in one block.
    pub(super) fn block(self) -> usize {
        BLOCK << usize::from(self.has_pairs)
    }

    /// The rows that a panel needs for `steps` steps of the sum.
    pub(super) fn panel_rows(self, steps: usize) -> usize {
        if self.has_pairs { steps.div_ceil(2) } else { steps }
    }

    /// Copies `b` into consecutive panels from the first of `panels` on, and pads them with zeros.
    pub(super) fn pack(self, launch: &LaunchContext, b: Block, extent: Extent, panels: Block) {
        let (width, rows) = (self.tile.columns, self.panel_rows(extent.rows));
        let panels = Block { row_stride: width as isize, ..panels };
        let whole = if b.column_stride == 1 { extent.columns / width } else { 0 };
        let by_vectors = Extent { columns: whole, ..extent };
        let done = vectorize!(launch, L => match (b.dtype(), self.sums) {
            _ if self.has_pairs => pack_pairs(b, panels, by_vectors),
            (DType::F64, DType::F64) => pack_rows::<L, f64>(b, panels, by_vectors),
            (DType::F32, DType::F32) => pack_rows::<L, f32>(b, panels, by_vectors),
            (DType::F16, DType::F32) => pack_rows::<L, f16>(b, panels, by_vectors),
            (DType::BF16, DType::F32) => pack_rows::<L, bf16>(b, panels, by_vectors),
            _ => 0,
        });
        for index in done..extent.columns.div_ceil(width) {
            let (source, panel) = (b.from(0, index * width), panels.from(index * rows, 0));
            let part = Extent { columns: width.min(extent.columns - index * width), ..extent };
            if self.has_pairs {
                gather_pairs(launch, source, panel, part);
                continue;
            }
            if part.columns < width {
                // Stale values would not reach the result, but subnormal ones are slow.
                panel.zero_run(rows * width);
            }
            source.copy_to(launch, panel, part);
        }
    }
}

pub(super) fn multiplies_pairs(launch: &LaunchContext) -> bool {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512bf16") {
        return at_level!(launch, L => L::MAY_MULTIPLY_PAIRS);
    }
    _ = launch;
    false
}

/// Packs `extent.columns` whole panels, reading `b` in the order of its memory, and returns that count.
#[inline(always)]
fn pack_rows<L: Level, T: Float>(b: Block, panels: Block, extent: Extent) -> usize {
    let width = L::PRODUCT_TILE.1 * T::LANES;
    let of_b = Extent { columns: extent.columns * width, ..extent };
    let (from, to) =
        (b.readable_rows::<T>(of_b), panels.writable_rows::<T::Work>(Extent::row(of_b.len())));
    for row in 0..extent.rows {
        let (from, to) =
            (from.wrapping_offset(row as isize * b.row_stride), to.wrapping_add(row * width));
        for panel in 0..extent.columns {
            for at in (0..width).step_by(T::LANES) {
                // SAFETY: this is a vector of a whole panel, and both are checked.
                unsafe {
                    let vector = T::load::<L>(from.add(panel * width + at));
                    T::Work::store::<L>(to.add(panel * extent.rows * width + at), vector);
                }
            }
        }
    }
    extent.columns
}

/// The columns of a panel of pairs.
const PAIRS_WIDTH: usize = 64;

/// As [`pack_rows`], with each two rows joined. An odd last row is joined with zeros.
#[inline(always)]
fn pack_pairs(b: Block, panels: Block, extent: Extent) -> usize {
    let (rows, of_b) =
        (extent.rows.div_ceil(2), Extent { columns: extent.columns * PAIRS_WIDTH, ..extent });
    let from = b.readable_rows::<u16>(of_b);
    let to =
        panels.writable_rows::<u32>(Extent::row(rows * of_b.columns)).cast::<[u32; PAIRS_WIDTH]>();
    for row in 0..rows {
        for panel in 0..extent.columns {
            let line = |step: usize| {
                from.wrapping_offset(step as isize * b.row_stride)
                    .cast::<[u16; PAIRS_WIDTH]>()
                    .wrapping_add(panel)
            };
            // SAFETY: these are rows of a whole panel, and both are checked.
            unsafe {
                let low = &*line(2 * row);
                let high =
                    if 2 * row + 1 < extent.rows { &*line(2 * row + 1) } else { &[0; PAIRS_WIDTH] };
                join(low, high, &mut *to.add(panel * rows + row));
            }
        }
    }
    extent.columns
}

#[inline(always)]
fn join(low: &[u16; PAIRS_WIDTH], high: &[u16; PAIRS_WIDTH], pairs: &mut [u32; PAIRS_WIDTH]) {
    for ((pair, &low), &high) in pairs.iter_mut().zip(low).zip(high) {
        *pair = u32::from(high) << 16 | u32::from(low);
    }
}

/// Packs one panel of pairs, of any strides and width, by way of a tile.
fn gather_pairs(launch: &LaunchContext, b: Block, panel: Block, extent: Extent) {
    const ROWS: usize = TILE / PAIRS_WIDTH;
    let mut tile = Tile::new();
    // SAFETY: the tile is cleared before it is read.
    let tile = unsafe { Block::over(&mut tile, DType::BF16, PAIRS_WIDTH) };
    tile.zero_run(TILE);
    for start in (0..extent.rows).step_by(ROWS) {
        let rows = ROWS.min(extent.rows - start);
        b.from(start, 0).copy_to(launch, tile, Extent { rows, ..extent });
        vectorize!(launch, L => pack_pairs(tile, panel.from(start / 2, 0), Extent { rows, columns: 1 }));
    }
}
