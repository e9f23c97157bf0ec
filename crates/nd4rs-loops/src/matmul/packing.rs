//! Packing: copying `b` into panels of NR columns, each row-major and contiguous.

use nd4rs_array::{DType, bf16, f16};
use nd4rs_execution::LaunchContext;

use crate::simd::{Float, Level, vectorize};
use crate::strided::{Block, Extent, TILE, Tile};

/// A microkernel's tile, and the layout of the panels that it reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct PanelFormat {
    /// The type of the accumulators, and of a panel's values.
    pub(super) acc_type: DType,
    /// Whether the panels have the VNNI layout: each 32-bit value holds two `bf16`, from
    /// consecutive rows of `b`.
    pub(super) is_vnni: bool,
    /// The rows of a tile.
    pub(super) mr: usize,
    /// The columns of a tile, and of a panel. They are a multiple of 64 bytes.
    pub(super) nr: usize,
    /// `k` is padded with zeros to a multiple of this.
    pub(super) k_step: usize,
    /// Whether `a` must be packed, into a buffer with whole tiles of rows.
    pub(super) pads_a: bool,
}

impl PanelFormat {
    pub(super) const fn plain(acc_type: DType, tile: Extent) -> PanelFormat {
        let Extent { rows: mr, columns: nr } = tile;
        PanelFormat { acc_type, is_vnni: false, mr, nr, k_step: 1, pads_a: false }
    }

    /// `k_step` is even, and the columns are a multiple of [`VNNI_COLUMNS`].
    pub(super) const fn vnni(tile: Extent, k_step: usize) -> PanelFormat {
        PanelFormat { is_vnni: true, k_step, ..PanelFormat::plain(DType::F32, tile) }
    }

    /// The rows that a panel needs for `k` rows of `b`.
    #[inline(always)]
    pub(super) fn panel_rows(self, k: usize) -> usize {
        if self.is_vnni { k.next_multiple_of(self.k_step) / 2 } else { k }
    }

    /// Copies `b` into consecutive panels from the first of `panels` on, and pads them with zeros.
    pub(super) fn pack(self, launch: &LaunchContext, b: Block, extent: Extent, panels: Block) {
        let (nr, rows) = (self.nr, self.panel_rows(extent.rows));
        let panels = Block { row_stride: nr as isize, ..panels };
        let whole = if b.column_stride == 1 { extent.columns / nr } else { 0 };
        let done = match whole {
            0 => 0,
            _ => {
                self.pack_by_rows(launch, b, Extent { columns: whole * nr, ..extent }, panels) / nr
            }
        };
        for index in done..extent.columns.div_ceil(nr) {
            let (source, panel) = (b.from(0, index * nr), panels.from(index * rows, 0));
            let part = Extent { columns: nr.min(extent.columns - index * nr), ..extent };
            if part.columns < nr || self.is_vnni && 2 * rows > extent.rows {
                // Stale columns would not reach the result, but subnormal ones are slow.
                panel.zero_run(rows * nr);
            }
            match self.is_vnni {
                true => pack_vnni_panel(launch, source, part, panel),
                false => source.copy_to(launch, panel, part),
            }
        }
    }

    /// Packs whole panels, reading `b` in the order of its memory. Returns the columns that it has
    /// packed, which are none if it does not know the types.
    fn pack_by_rows(
        self,
        launch: &LaunchContext,
        b: Block,
        extent: Extent,
        panels: Block,
    ) -> usize {
        let rows = self.panel_rows(extent.rows);
        vectorize!(launch, L => match (b.dtype(), self.acc_type) {
            _ if self.is_vnni => interleave_rows(b, extent, panels, rows),
            (DType::F64, DType::F64) => widen_rows::<L, f64>(b, extent, panels),
            (DType::F32, DType::F32) => widen_rows::<L, f32>(b, extent, panels),
            (DType::F16, DType::F32) => widen_rows::<L, f16>(b, extent, panels),
            (DType::BF16, DType::F32) => widen_rows::<L, bf16>(b, extent, panels),
            _ => 0,
        })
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

/// Returns the columns of `extent`, which are whole panels.
#[inline(always)]
fn widen_rows<L: Level, T: Float>(b: Block, extent: Extent, panels: Block) -> usize {
    let nr = panels.row_stride as usize;
    assert!(nr.is_multiple_of(T::LANES) && extent.columns.is_multiple_of(nr));
    let (from, to) =
        (b.readable_rows::<T>(extent), panels.writable_rows::<T::Work>(Extent::row(extent.len())));
    for row in 0..extent.rows {
        let (from, to) =
            (from.wrapping_offset(row as isize * b.row_stride), to.wrapping_add(row * nr));
        for column in (0..extent.columns).step_by(nr) {
            for at in (0..nr).step_by(T::LANES) {
                // SAFETY: this is a vector of a whole panel, and both are checked.
                unsafe {
                    let vector = T::load::<L>(from.add(column + at));
                    T::Work::store::<L>(to.add(column * extent.rows + at), vector);
                }
            }
        }
    }
    extent.columns
}

/// The columns that are interleaved at a time.
const VNNI_COLUMNS: usize = 32;

/// As [`widen_rows`], into panels of `rows` rows in the VNNI layout. Rows past `b` are zeros.
#[inline(always)]
fn interleave_rows(b: Block, extent: Extent, panels: Block, rows: usize) -> usize {
    let nr = panels.row_stride as usize;
    assert!(nr.is_multiple_of(VNNI_COLUMNS) && extent.columns.is_multiple_of(nr));
    let from = b.readable_rows::<u16>(extent);
    let to = panels.writable_rows::<u32>(Extent::row(rows * extent.columns));
    for row in 0..rows {
        for column in (0..extent.columns).step_by(nr) {
            for at in (0..nr).step_by(VNNI_COLUMNS) {
                let part_of = |row: usize| match row < extent.rows {
                    true => from
                        .wrapping_offset(row as isize * b.row_stride)
                        .wrapping_add(column + at)
                        .cast(),
                    false => std::ptr::from_ref(&[0; VNNI_COLUMNS]),
                };
                // SAFETY: these are parts of a whole panel, and both are checked.
                unsafe {
                    let pairs = to.add(column * rows + row * nr + at);
                    interleave(&*part_of(2 * row), &*part_of(2 * row + 1), &mut *pairs.cast());
                }
            }
        }
    }
    extent.columns
}

#[inline(always)]
fn interleave(
    low: &[u16; VNNI_COLUMNS],
    high: &[u16; VNNI_COLUMNS],
    pairs: &mut [u32; VNNI_COLUMNS],
) {
    for ((pair, &low), &high) in pairs.iter_mut().zip(low).zip(high) {
        *pair = u32::from(high) << 16 | u32::from(low);
    }
}

/// Packs one VNNI panel of any strides and width, whose padding is already zeros.
fn pack_vnni_panel(launch: &LaunchContext, b: Block, extent: Extent, panel: Block) {
    // The columns of a column-major `b` already hold the pairs.
    if let Some(pairs) = b.pairs_of_rows().filter(|_| extent.rows.is_multiple_of(2)) {
        return pairs.copy_to(launch, panel, Extent { rows: extent.rows / 2, ..extent });
    }
    let (nr, mut tile) = (panel.row_stride as usize, Tile::new());
    // SAFETY: the tile is cleared before it is read.
    let tile = unsafe { Block::over(&mut tile, DType::BF16, nr) };
    tile.zero_run(TILE);
    for start in (0..extent.rows).step_by(TILE / nr) {
        let rows = (TILE / nr).min(extent.rows - start);
        b.from(start, 0).copy_to(launch, tile, Extent { rows, ..extent });
        let (part, target) = (Extent { rows, columns: nr }, panel.from(start / 2, 0));
        vectorize!(launch, L => interleave_rows(tile, part, target, rows.div_ceil(2)));
    }
}
