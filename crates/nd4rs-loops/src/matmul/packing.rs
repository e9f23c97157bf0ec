//! Packing: copying `b` into panels of NR columns, each row-major and contiguous.

use nd4rs_array::{DType, bf16, f16};
use nd4rs_execution::LaunchContext;

use crate::simd::{Float, Level, at_level, vectorize};
use crate::strided::{Block, Extent, TILE, Tile};

/// The rows of a panel in one KC block.
const KC: usize = 256;

/// The layout of the panels that a microkernel reads, and the size of its tile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct PanelFormat {
    /// The type of the accumulators, and of a panel's values.
    pub(super) acc_type: DType,
    /// Whether the panels have the VNNI layout, which `vdpbf16ps` reads: each 32-bit value holds
    /// two `bf16`, from consecutive rows of `b`.
    pub(super) is_vnni: bool,
    /// The rows of a tile.
    pub(super) mr: usize,
    /// The columns of a tile, and of a panel.
    pub(super) nr: usize,
}

impl PanelFormat {
    pub(super) fn new(
        launch: &LaunchContext,
        acc_type: DType,
        input_types: [DType; 2],
    ) -> PanelFormat {
        let (mr, vectors) = at_level!(launch, L => (L::MR, L::NR_VECTORS));
        let vectors = if acc_type.is_float() { vectors } else { 1 };
        let is_vnni =
            acc_type == DType::F32 && input_types == [DType::BF16; 2] && has_bf16_dot(launch);
        PanelFormat { acc_type, is_vnni, mr, nr: vectors * 64 / acc_type.size() }
    }

    pub(super) fn without_vnni(self) -> PanelFormat {
        PanelFormat { is_vnni: false, ..self }
    }

    /// The columns of `a`, and rows of `b`, in one KC block.
    pub(super) fn kc(self) -> usize {
        KC << usize::from(self.is_vnni)
    }

    /// The rows that a panel needs for `k` rows of `b`.
    pub(super) fn panel_rows(self, k: usize) -> usize {
        if self.is_vnni { k.div_ceil(2) } else { k }
    }

    /// Copies `b` into consecutive panels from the first of `panels` on, and pads them with zeros.
    pub(super) fn pack(self, launch: &LaunchContext, b: Block, extent: Extent, panels: Block) {
        let (nr, rows) = (self.nr, self.panel_rows(extent.rows));
        let panels = Block { row_stride: nr as isize, ..panels };
        let whole = if b.column_stride == 1 { extent.columns / nr } else { 0 };
        let by_vectors = Extent { columns: whole, ..extent };
        let done = vectorize!(launch, L => match (b.dtype(), self.acc_type) {
            _ if self.is_vnni => pack_vnni(b, panels, by_vectors),
            (DType::F64, DType::F64) => pack_rows::<L, f64>(b, panels, by_vectors),
            (DType::F32, DType::F32) => pack_rows::<L, f32>(b, panels, by_vectors),
            (DType::F16, DType::F32) => pack_rows::<L, f16>(b, panels, by_vectors),
            (DType::BF16, DType::F32) => pack_rows::<L, bf16>(b, panels, by_vectors),
            _ => 0,
        });
        for index in done..extent.columns.div_ceil(nr) {
            let (source, panel) = (b.from(0, index * nr), panels.from(index * rows, 0));
            let part = Extent { columns: nr.min(extent.columns - index * nr), ..extent };
            if self.is_vnni {
                pack_vnni_strided(launch, source, panel, part);
                continue;
            }
            if part.columns < nr {
                // Stale values would not reach the result, but subnormal ones are slow.
                panel.zero_run(rows * nr);
            }
            source.copy_to(launch, panel, part);
        }
    }

    /// The inverse of [`pack`](Self::pack): copies `panels` back into `b`.
    pub(super) fn unpack(self, launch: &LaunchContext, panels: Block, extent: Extent, b: Block) {
        let (nr, rows) = (self.nr, self.panel_rows(extent.rows));
        for index in 0..extent.columns.div_ceil(nr) {
            let (panel, target) = (panels.from(index * rows, 0), b.from(0, index * nr));
            let part = Extent { columns: nr.min(extent.columns - index * nr), ..extent };
            if !self.is_vnni {
                panel.copy_to(launch, target, part);
                continue;
            }
            // The even rows are the low halves, which come first on x86, and the odd rows the high ones.
            for half in 0..2 {
                let source = Block {
                    span: panel.span.as_bf16(),
                    offset: 2 * panel.offset + half as isize,
                    row_stride: 2 * nr as isize,
                    column_stride: 2,
                };
                let target = Block { row_stride: 2 * target.row_stride, ..target.from(half, 0) };
                source.copy_to(launch, target, Extent { rows: (part.rows + 1 - half) / 2, ..part });
            }
        }
    }
}

/// Whether the CPU, at the level of `launch`, has a `bf16` dot-product instruction.
pub(super) fn has_bf16_dot(launch: &LaunchContext) -> bool {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512bf16") {
        return at_level!(launch, L => L::MAY_HAVE_BF16_DOT);
    }
    _ = launch;
    false
}

/// Packs `extent.columns` whole panels, reading `b` in the order of its memory, and returns that count.
#[inline(always)]
fn pack_rows<L: Level, T: Float>(b: Block, panels: Block, extent: Extent) -> usize {
    let nr = L::NR_VECTORS * T::LANES;
    let of_b = Extent { columns: extent.columns * nr, ..extent };
    let (from, to) =
        (b.readable_rows::<T>(of_b), panels.writable_rows::<T::Work>(Extent::row(of_b.len())));
    for row in 0..extent.rows {
        let (from, to) =
            (from.wrapping_offset(row as isize * b.row_stride), to.wrapping_add(row * nr));
        for panel in 0..extent.columns {
            for at in (0..nr).step_by(T::LANES) {
                // SAFETY: this is a vector of a whole panel, and both are checked.
                unsafe {
                    let vector = T::load::<L>(from.add(panel * nr + at));
                    T::Work::store::<L>(to.add(panel * extent.rows * nr + at), vector);
                }
            }
        }
    }
    extent.columns
}

/// NR in the VNNI layout.
const VNNI_NR: usize = 64;

/// As [`pack_rows`], in the VNNI layout. An odd last row is interleaved with zeros.
#[inline(always)]
fn pack_vnni(b: Block, panels: Block, extent: Extent) -> usize {
    let (rows, of_b) =
        (extent.rows.div_ceil(2), Extent { columns: extent.columns * VNNI_NR, ..extent });
    let from = b.readable_rows::<u16>(of_b);
    let to = panels.writable_rows::<u32>(Extent::row(rows * of_b.columns)).cast::<[u32; VNNI_NR]>();
    for row in 0..rows {
        for panel in 0..extent.columns {
            let b_row = |row: usize| {
                from.wrapping_offset(row as isize * b.row_stride)
                    .cast::<[u16; VNNI_NR]>()
                    .wrapping_add(panel)
            };
            // SAFETY: these are rows of a whole panel, and both are checked.
            unsafe {
                let low = &*b_row(2 * row);
                let high =
                    if 2 * row + 1 < extent.rows { &*b_row(2 * row + 1) } else { &[0; VNNI_NR] };
                interleave(low, high, &mut *to.add(panel * rows + row));
            }
        }
    }
    extent.columns
}

#[inline(always)]
fn interleave(low: &[u16; VNNI_NR], high: &[u16; VNNI_NR], pairs: &mut [u32; VNNI_NR]) {
    for ((pair, &low), &high) in pairs.iter_mut().zip(low).zip(high) {
        *pair = u32::from(high) << 16 | u32::from(low);
    }
}

/// Packs one VNNI panel, of any strides and width, by way of a buffer on the stack.
fn pack_vnni_strided(launch: &LaunchContext, b: Block, panel: Block, extent: Extent) {
    const ROWS: usize = TILE / VNNI_NR;
    let mut tile = Tile::new();
    // SAFETY: the tile is cleared before it is read.
    let tile = unsafe { Block::over(&mut tile, DType::BF16, VNNI_NR) };
    tile.zero_run(TILE);
    for start in (0..extent.rows).step_by(ROWS) {
        let rows = ROWS.min(extent.rows - start);
        b.from(start, 0).copy_to(launch, tile, Extent { rows, ..extent });
        vectorize!(launch, L => pack_vnni(tile, panel.from(start / 2, 0), Extent { rows, columns: 1 }));
    }
}

#[cfg(all(test, target_endian = "little"))]
mod tests {
    use super::*;

    /// Packing needs no special instruction, so this runs on CPUs that never choose the layout.
    #[test]
    fn the_vnni_layout_unpacks_to_what_was_packed() {
        let launch = LaunchContext::global();
        let format = PanelFormat { acc_type: DType::F32, is_vnni: true, mr: 6, nr: VNNI_NR };
        for (rows, columns) in [(1, 1), (4, 64), (7, 130)] {
            let extent = Extent { rows, columns };
            let mut values: Vec<_> =
                (0..extent.len()).map(|at| bf16::from_bits(0x3000 + at as u16)).collect();
            let mut unpacked = vec![bf16::ZERO; extent.len()];
            let mut panels =
                vec![0_f32; format.panel_rows(rows) * columns.next_multiple_of(format.nr)];
            // SAFETY: each vector has that type, and is used through its block alone meanwhile.
            let (b, panels, target) = unsafe {
                (
                    Block::over(&mut values[..], DType::BF16, columns),
                    Block::over(&mut panels[..], DType::F32, format.nr),
                    Block::over(&mut unpacked[..], DType::BF16, columns),
                )
            };
            format.pack(launch, b, extent, panels);
            format.unpack(launch, panels, extent, target);
            assert_eq!(unpacked, values);
        }
    }
}
