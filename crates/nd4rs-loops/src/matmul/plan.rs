//! Chooses how a product is computed and how it is cut.

use nd4rs_array::DType;
use nd4rs_execution::LaunchContext;

use super::geometry::Geometry;
use super::packed::PackedWeights;
use super::panels::Format;
use super::single_row;
use crate::strided::{Block, Extent};
use crate::work_type;

/// Bounds the buffer of a task whose output cannot take partial sums.
const MOST_ROWS: usize = 1024;
/// The depth from which a dot product repays the sum across its vector.
pub(super) const WORTH_A_DOT: usize = 64;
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
    /// The size of each `c`.
    pub(super) size: Extent,
    /// The columns of each `a`.
    pub(super) depth: usize,
    /// The steps that are summed in registers before they are added to the result.
    pub(super) block: usize,
    pub(super) sums: Sums,
    /// The size of one task's result.
    pub(super) part: Extent,
}

/// Where a task keeps its sums.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sums {
    /// In `c` itself.
    InPlace,
    /// In a buffer for one strip, which stays in the L1 cache: one block completes them.
    Strip,
    /// In a buffer for the whole part.
    Part,
}

impl Plan {
    pub(super) fn new(
        launch: &LaunchContext,
        geometry: &Geometry,
        sums: DType,
        packed: Option<&PackedWeights>,
        workers: usize,
    ) -> Plan {
        let &Geometry { matrices: [a, b, c], size, depth, .. } = geometry;
        let in_panels = Format::new(launch, sums, [a.dtype(), b.dtype()]);
        let has_whole_vectors = |block: Block| {
            block.column_stride == 1 && (size.columns * sums.size()).is_multiple_of(64)
        };
        let is_loadable = b.dtype().is_float() && work_type([b.dtype()]) == sums;
        let of_b = Extent { rows: depth, ..size };
        // With only a few rows in `a`, each packed value would be used only a few times.
        let path = match (packed.and_then(|packed| packed.panels(b, of_b, in_panels)), size.rows) {
            (Some(first), _) => Path::Packed(first),
            _ if !is_loadable => Path::Pack,
            (_, 1) if has_whole_vectors(b) => Path::SingleRow,
            (_, rows) if rows <= in_panels.tile.rows && has_whole_vectors(b) => Path::Rows,
            (_, ..=4) if b.row_stride == 1 && depth >= WORTH_A_DOT => Path::Columns,
            _ if has_whole_vectors(b) && !in_panels.has_pairs => Path::PackInPassing,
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
        let ways = ways_to_share(geometry.items.len(), workers);
        let part = cut(size, format.tile, most_bytes / sums.size(), ways);
        let sums = if c.dtype() == sums && has_whole_vectors(c) {
            Sums::InPlace
        } else if depth <= block && geometry.terms.len() == 1 {
            Sums::Strip
        } else {
            Sums::Part
        };
        Plan { path, format, size, depth, block, sums, part }
    }
}

/// The fewest parts of each item that give every worker about the same work.
fn ways_to_share(items: usize, workers: usize) -> usize {
    let is_even = |tasks: usize| tasks >= 4 * workers || tasks.is_multiple_of(workers);
    (1..workers).find(|ways| is_even(items * ways)).unwrap_or(workers)
}

/// The size of a task's result: whole tiles, in a number of parts that `ways` divides.
///
/// Columns are cut before rows, because tasks with the same columns each pack them.
fn cut(size: Extent, tile: Extent, most_columns: usize, ways: usize) -> Extent {
    let panels = size.columns.div_ceil(tile.columns).max(1);
    let across =
        panels.div_ceil((most_columns / tile.columns).max(1)).next_multiple_of(ways).min(panels);
    let down = size.rows.div_ceil(MOST_ROWS).max(ways.div_ceil(across));
    Extent {
        rows: size.rows.div_ceil(down).max(1).next_multiple_of(tile.rows),
        columns: panels.div_ceil(across) * tile.columns,
    }
}
