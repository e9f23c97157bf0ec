//! Chooses a product's kernel, packing and block sizes.

use nd4rs_array::DType;
use nd4rs_execution::LaunchContext;

use super::geometry::Geometry;
use super::kernels::{self, MAX_ACC_BYTES, Microkernel};
use super::operands::Operands;
use super::packed_weights::PackedWeights;
use super::packing::PanelFormat;
use crate::strided::{Block, Extent};
use crate::work_type;

/// The most rows of a panel in one KC block. One panel of `a` and one of `b` then fit any L1 cache.
pub(super) const MAX_PANEL_ROWS: usize = 256;
/// Bounds the accumulator buffer of a task that cannot accumulate in `c`.
const MAX_MC: usize = 1024;
/// A part of any L1 cache.
const L1_BYTES: usize = 16 << 10;
/// The results that a hook takes at a time. They stay in L2, beside the panels.
const HOOKED_BYTES: usize = 32 << 10;
/// The rows of a column-major `a` that are packed together: whole tiles, and whole cache lines.
const TRANSPOSED_ROWS: usize = 48;
/// The multiply-adds that repay packing in the VNNI layout, and setting AMX up.
const MIN_VNNI_WORK: usize = 1 << 15;

/// How `b` reaches the registers.
#[derive(Clone, Copy, Debug)]
pub(super) enum Path {
    /// Each task packs it, one KC × NC block at a time.
    Pack,
    /// As `Pack`, but by the microkernel while it multiplies the first rows of `a`.
    FusedPack,
    /// It was packed ahead, each panel over the whole of `k`. This is the first.
    Prepacked(Block),

    /// It is row-major and `a` has at most MR rows: the microkernel reads it unpacked.
    Unpacked,
    /// It is column-major and `a` has few rows: the dot-product kernel reads it unpacked.
    Dot,
}

/// Where a task keeps its accumulators between KC blocks, and until the epilogue is done.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Accumulators {
    /// In `c` itself.
    InC,
    /// In a buffer for one call of the kernel, which stays in the L1 cache. There is only one KC block.
    PanelBuffer,
    /// In an MC × NC buffer.
    BlockBuffer,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub(super) kernel: &'static dyn Microkernel,
    pub(super) format: PanelFormat,
    pub(super) path: Path,
    pub(super) accumulators: Accumulators,
    /// Whether `a` is copied to a row-major buffer, and not read in place.
    pub(super) packs_a: bool,
    /// The most rows of `a` in one call of the kernel.
    pub(super) call_rows: usize,
    pub(super) k: usize,
    pub(super) mc: usize,
    pub(super) nc: usize,
    pub(super) kc: usize,
}

impl Plan {
    /// `fastest` is the microkernel for the factors' types.
    pub(super) fn new(
        launch: &LaunchContext,
        geometry: &Geometry,
        fastest: &'static dyn Microkernel,
        prepacked: Option<&PackedWeights>,
        workers: usize,
    ) -> Plan {
        let &Geometry { matrices: Operands { a, c, .. }, m, n, k, .. } = geometry;
        let (kernel, path) = choose_path(launch, geometry, fastest, prepacked);
        let format @ PanelFormat { acc_type, mr, .. } = kernel.format();
        let size = acc_type.size();
        let even_kc = |max: usize| k.div_ceil(k.div_ceil(max).max(1)).max(1).next_multiple_of(32);
        let is_small = k.saturating_mul(n * size) <= L1_BYTES;
        let (kc, max_nc_bytes) = match path {
            Path::Unpacked if m == 1 => (MAX_PANEL_ROWS, MAX_ACC_BYTES),
            // More rows of `b` than the L1 cache has ways would evict each other.
            Path::Unpacked if !is_small && n > 4 * format.nr => (8, L1_BYTES / m.max(1)),
            Path::Dot => (even_kc(L1_BYTES / size / m.clamp(1, 4)), L1_BYTES / m.max(1)),
            _ => {
                let kc = even_kc(MAX_PANEL_ROWS << usize::from(format.is_vnni));
                // The panels take half of the L2 cache, and leave the rest to `a` and `c` as they pass.
                (kc, launch.l2_cache_bytes() / 2 / format.panel_rows(kc))
            }
        };
        let ways = ways_to_split(geometry.batch.len(), workers);
        let Extent { rows: mc, columns: nc } =
            block_size(Extent { rows: m, columns: n }, format, max_nc_bytes / size, ways);
        let accumulators = if c.dtype() == acc_type && c.column_stride == 1 {
            Accumulators::InC
        } else if k <= kc && geometry.reduced.len() == 1 {
            Accumulators::PanelBuffer
        } else {
            Accumulators::BlockBuffer
        };

        let is_row_major = a.has_contiguous_rows(Extent::row(k));
        let packs_a = match path {
            _ if format.is_vnni => {
                format.pads_a || !is_row_major || !k.is_multiple_of(format.k_step)
            }
            _ if a.dtype() != acc_type => true,
            Path::Dot => !is_row_major,
            // A copy repays itself only if it is read often, and spares the cache.
            _ => !is_row_major && n > 2 * format.nr && m.saturating_mul(k) > L1_BYTES / size,
        };
        let buffered = usize::from(packs_a) * format.panel_rows(k.min(kc))
            + usize::from(accumulators != Accumulators::InC) * nc;
        let is_transposed = packs_a && a.is_column_major() || c.is_column_major();
        let call_rows = match path {
            Path::Dot => m.max(1),
            _ if buffered == 0 => mc,
            _ if is_transposed => TRANSPOSED_ROWS.next_multiple_of(mr).min(mc),
            _ => (L1_BYTES / (buffered * size) / mr * mr).clamp(mr, mc),
        };
        Plan { kernel, format, path, accumulators, packs_a, call_rows, k, mc, nc, kc }
    }

    /// Has the kernel compute so few rows at a time that a hook finds them in the cache.
    pub(super) fn keep_results_in_cache(&mut self) {
        let PanelFormat { acc_type, mr, .. } = self.format;
        if self.accumulators == Accumulators::InC && !matches!(self.path, Path::Dot) {
            let fitting = HOOKED_BYTES / (self.nc * acc_type.size());
            self.call_rows = self.call_rows.min((fitting / mr).max(1) * mr);
        }
    }
}

/// Only the paths that pack beforehand can use the VNNI layout.
fn choose_path(
    launch: &LaunchContext,
    geometry: &Geometry,
    fastest: &'static dyn Microkernel,
    prepacked: Option<&PackedWeights>,
) -> (&'static dyn Microkernel, Path) {
    let &Geometry { matrices: Operands { b, .. }, m, n, k, .. } = geometry;
    let format @ PanelFormat { acc_type, is_vnni, .. } = fastest.format();
    if let Some(first) =
        prepacked.and_then(|weights| weights.panels(b, geometry.extents().b, format))
    {
        return (fastest, Path::Prepacked(first));
    }
    if !b.dtype().is_float() || work_type([b.dtype()]) != acc_type {
        return (fastest, Path::Pack);
    }
    let plain = if is_vnni { kernels::select(launch, acc_type, [DType::F32; 2]) } else { fastest };
    let is_row_major = b.has_contiguous_rows(Extent::row(n));
    // With only a few rows in `a`, each packed value would be used only a few times.
    let path = match m {
        _ if b.row_stride == 1 && prefers_dot_products(m, n, k) && !(is_vnni && m > 4) => Path::Dot,
        _ if is_row_major && m <= plain.format().mr => Path::Unpacked,
        _ if is_vnni && (m * n).saturating_mul(k) >= MIN_VNNI_WORK => return (fastest, Path::Pack),
        _ if is_row_major => Path::FusedPack,
        _ => Path::Pack,
    };
    (plain, path)
}

/// Whether dot products, with their sums across registers, cost less than transposing `b`.
fn prefers_dot_products(m: usize, n: usize, k: usize) -> bool {
    match k {
        ..8 => false,
        8..64 => m <= 4 || m * n <= 128,
        _ => m < 16,
    }
}

/// The fewest blocks of each `c` that give every worker about the same work.
fn ways_to_split(batch: usize, workers: usize) -> usize {
    let is_even = |tasks: usize| tasks >= 4 * workers || tasks.is_multiple_of(workers);
    (1..workers).find(|ways| is_even(batch * ways)).unwrap_or(workers)
}

/// MC × NC: whole tiles, in a number of blocks that `ways` divides.
///
/// `n` is split before `m` unless it is much the shorter, because tasks with the same columns of `b`
/// each pack them, and tasks with the same rows of `a` only read them.
fn block_size(c: Extent, format: PanelFormat, max_nc: usize, ways: usize) -> Extent {
    let PanelFormat { mr, nr, .. } = format;
    let panels = c.columns.div_ceil(nr).max(1);
    let mut n_blocks = panels.div_ceil((max_nc / nr).max(1));
    if c.columns >= c.rows / 2 {
        n_blocks = n_blocks.next_multiple_of(ways).min(panels);
    }
    let fewest = c.rows.div_ceil(MAX_MC).max(1);
    let m_blocks =
        (fewest..fewest + ways).find(|m_blocks| (m_blocks * n_blocks).is_multiple_of(ways));
    Extent {
        rows: c.rows.div_ceil(m_blocks.unwrap_or(fewest)).max(1).next_multiple_of(mr),
        columns: panels.div_ceil(n_blocks) * nr,
    }
}
