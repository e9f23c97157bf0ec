//! Chooses a product's kernel, packing and block sizes.

use nd4rs_array::DType;
use nd4rs_execution::LaunchContext;

use super::geometry::{Geometry, MIN_DOT_K};
use super::kernels::gemv;
use super::operands::Operands;
use super::packed_weights::PackedWeights;
use super::packing::PanelFormat;
use crate::strided::{Block, Extent};
use crate::work_type;

/// Bounds the accumulator buffer of a task that cannot accumulate in `c`.
const MAX_MC: usize = 1024;
/// The accumulators of a task that streams `b` unpacked: a part of any L1 cache.
const STREAMING_ACC_BYTES: usize = 16 << 10;

/// How `b` reaches the registers.
#[derive(Clone, Copy, Debug)]
pub(super) enum Path {
    /// Each task packs it, one KC × NC block at a time.
    Pack,
    /// As `Pack`, but by the microkernel while it multiplies the first panel of `a`, which hides
    /// the time that packing takes.
    FusedPack,
    /// It was packed ahead, each panel over the whole of `k`. This is the first.
    Prepacked(Block),
    /// It is row-major and `a` is one row: the gemv kernel reads it unpacked.
    Gemv,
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
    /// In an MR × NC buffer, which stays in the L1 cache. There is only one KC block.
    PanelBuffer,
    /// In an MC × NC buffer.
    BlockBuffer,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub(super) path: Path,
    pub(super) format: PanelFormat,
    pub(super) accumulators: Accumulators,
    pub(super) m: usize,
    pub(super) k: usize,
    pub(super) mc: usize,
    pub(super) nc: usize,
    pub(super) kc: usize,
}

impl Plan {
    pub(super) fn new(
        launch: &LaunchContext,
        geometry: &Geometry,
        acc_type: DType,
        prepacked: Option<&PackedWeights>,
        workers: usize,
    ) -> Plan {
        let &Geometry { matrices: Operands { a, b, c }, m, n, k, .. } = geometry;
        let extents = geometry.extents();
        let packed = PanelFormat::new(launch, acc_type, [a.dtype(), b.dtype()]);
        let has_whole_vectors =
            |block: Block| block.column_stride == 1 && (n * acc_type.size()).is_multiple_of(64);
        let is_loadable = b.dtype().is_float() && work_type([b.dtype()]) == acc_type;
        // With only a few rows in `a`, each packed value would be used only a few times.
        let path = match (prepacked.and_then(|weights| weights.panels(b, extents.b, packed)), m) {
            (Some(first), _) => Path::Prepacked(first),
            _ if !is_loadable => Path::Pack,
            (_, 1) if has_whole_vectors(b) => Path::Gemv,
            _ if m <= packed.mr && has_whole_vectors(b) => Path::Unpacked,
            (_, ..=4) if b.row_stride == 1 && k >= MIN_DOT_K => Path::Dot,
            _ if has_whole_vectors(b) && !packed.is_vnni => Path::FusedPack,
            _ => Path::Pack,
        };
        let plain = packed.without_vnni();
        let (format, kc, max_nc_bytes) = match path {
            Path::Gemv => (plain, plain.kc(), gemv::MAX_ACC_BYTES),
            // More rows of `b` than the L1 cache has ways would evict each other.
            Path::Unpacked => (plain, 8, STREAMING_ACC_BYTES / m.max(1)),
            Path::Dot => (plain, 1024, STREAMING_ACC_BYTES / m.max(1)),
            // The panels take half of the L2 cache, and leave the rest to `a` and `c` as they pass.
            _ => (packed, packed.kc(), launch.l2_cache_bytes() / 2 / plain.kc()),
        };
        let ways = ways_to_split(geometry.batch.len(), workers);
        let Extent { rows: mc, columns: nc } =
            block_size(extents.c, format, max_nc_bytes / acc_type.size(), ways);
        let accumulators = if c.dtype() == acc_type && has_whole_vectors(c) {
            Accumulators::InC
        } else if k <= kc && geometry.reduced.len() == 1 {
            Accumulators::PanelBuffer
        } else {
            Accumulators::BlockBuffer
        };
        Plan { path, format, accumulators, m, k, mc, nc, kc }
    }

    /// The rows in a panel of `a`: MR, except that the dot-product kernel takes all of them.
    pub(super) fn a_panel_rows(&self) -> usize {
        if let Path::Dot = self.path { self.m.max(1) } else { self.format.mr }
    }
}

/// The fewest blocks of each `c` that give every worker about the same work.
fn ways_to_split(batch: usize, workers: usize) -> usize {
    let is_even = |tasks: usize| tasks >= 4 * workers || tasks.is_multiple_of(workers);
    (1..workers).find(|ways| is_even(batch * ways)).unwrap_or(workers)
}

/// MC × NC: whole tiles, in a number of blocks that `ways` divides.
///
/// `n` is split before `m`, because tasks with the same columns of `b` each pack them.
fn block_size(c: Extent, format: PanelFormat, max_nc: usize, ways: usize) -> Extent {
    let PanelFormat { mr, nr, .. } = format;
    let panels = c.columns.div_ceil(nr).max(1);
    let n_blocks = panels.div_ceil((max_nc / nr).max(1)).next_multiple_of(ways).min(panels);
    let m_blocks = c.rows.div_ceil(MAX_MC).max(ways.div_ceil(n_blocks));
    Extent {
        rows: c.rows.div_ceil(m_blocks).max(1).next_multiple_of(mr),
        columns: panels.div_ceil(n_blocks) * nr,
    }
}
