//! Chooses how a product is computed and how it is cut.

use nd4rs_array::{DType, View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::packed::PackedWeights;
use super::panels::Format;
use super::single_row;
use crate::parallel::workers_for;
use crate::strided::{Block, Extent};
use crate::work_type;

/// Bounds the buffer of a task whose output cannot take partial sums.
const MOST_ROWS: usize = 1024;
/// Below this many multiplications a thread, waking one costs more than it saves.
const PRODUCTS_PER_THREAD: usize = 1 << 18;
/// The partial sums of a task that streams `b`: a part of any L1 cache.
const STREAMED_SUMS_BYTES: usize = 16 << 10;

/// How `b` reaches the registers.
#[derive(Clone, Copy, Debug)]
pub(super) enum Path {
    /// Each task packs its panels, a block at a time.
    Pack,
    /// As `Pack`, by the first strip of `a` as it reads them, which hides the time that takes.
    PackInPassing,
    /// The panels were packed ahead, each over the whole depth. This is the first.
    Packed(Block),
    /// As `Rows`, for one row of `a`.
    SingleRow,
    /// A few rows of `b` at a time are read as they lie.
    Rows,
    /// The columns of `b` are read as they lie, in dot products.
    Columns,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub(super) path: Path,
    pub(super) format: Format,
    /// The size of `c`.
    pub(super) size: Extent,
    /// The steps of each sum.
    pub(super) depth: usize,
    /// The steps that are summed in registers before they are added to the result.
    pub(super) block: usize,
    /// Whether `c` itself can hold the partial sums.
    pub(super) sums_in_place: bool,
    /// The size of one task's result.
    pub(super) part: Extent,
    pub(super) workers: usize,
}

impl Plan {
    pub(super) fn new(launch: &LaunchContext, a: &View, b: &View, c: &ViewMut) -> Plan {
        let (size, depth) = (Extent { rows: c.shape()[0], columns: c.shape()[1] }, a.shape()[1]);
        let sums = work_type([a.dtype(), b.dtype(), c.dtype()]);
        let in_panels = Format::new(launch, sums, [a.dtype(), b.dtype()]);
        let has_whole_vectors = |block: Block| {
            block.column_stride == 1 && (size.columns * sums.size()).is_multiple_of(64)
        };
        let as_it_lies = Block::of_matrix(b.raw());
        let is_loadable = b.dtype() == sums || (sums == DType::F32 && b.dtype().is_float());
        // With only a few rows in `a`, each packed value would be used only a few times.
        let path = match (PackedWeights::panels_of(b, in_panels), size.rows) {
            (Some(first), _) => Path::Packed(first),
            _ if !is_loadable => Path::Pack,
            (_, 1) if has_whole_vectors(as_it_lies) => Path::SingleRow,
            (_, rows) if rows <= in_panels.tile.rows && has_whole_vectors(as_it_lies) => Path::Rows,
            (_, ..=4) if as_it_lies.row_stride == 1 && depth >= 64 => Path::Columns,
            _ if has_whole_vectors(as_it_lies) && !in_panels.has_pairs => Path::PackInPassing,
            _ => Path::Pack,
        };
        let plain = in_panels.without_pairs();
        let (format, block, most_bytes) = match path {
            Path::SingleRow => (plain, plain.block(), single_row::MOST_BYTES),
            // More rows of `b` than the L1 cache has ways would evict each other.
            Path::Rows => (plain, 8, STREAMED_SUMS_BYTES / size.rows.max(1)),
            Path::Columns => (plain, 1024, STREAMED_SUMS_BYTES / size.rows.max(1)),
            // The panels take half of the L2 cache, and leave the rest to `a` and `c` as they pass.
            _ => (in_panels, in_panels.block(), launch.l2_cache_bytes() / 2 / plain.block()),
        };
        let (most_columns, c) = (most_bytes / sums.size(), Block::of_matrix(c.raw()));
        let workers = workers_for(launch, size.len().saturating_mul(depth), PRODUCTS_PER_THREAD);
        let part = cut(size, format.tile, most_columns, workers);
        let sums_in_place = c.dtype == sums && has_whole_vectors(c);
        Plan { path, format, size, depth, block, sums_in_place, part, workers }
    }
}

/// The size of a task's result: whole tiles, in a number of parts that `workers` divides.
///
/// Columns are cut before rows, because tasks with the same columns each pack them.
fn cut(size: Extent, tile: Extent, most_columns: usize, workers: usize) -> Extent {
    let panels = size.columns.div_ceil(tile.columns).max(1);
    let across =
        panels.div_ceil((most_columns / tile.columns).max(1)).next_multiple_of(workers).min(panels);
    let down = size.rows.div_ceil(MOST_ROWS).max(workers.div_ceil(across));
    Extent {
        rows: size.rows.div_ceil(down).max(1).next_multiple_of(tile.rows),
        columns: panels.div_ceil(across) * tile.columns,
    }
}
