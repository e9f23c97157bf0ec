//! The gradient for the weights, as a GEMM of the im2col matrix and the upstream gradient.

use std::ops::Range;

use super::algorithm::{Algorithm, Buffer, Partition, chunks};
use super::copy::{clear, copy};
use super::im2col::Panels;
use super::k_block::{KBlock, KBlocks};
use super::problem::Problem;
use crate::matmul::operands::Operands;
use crate::strided::{Block, Extent};

/// The pixels that are accumulated in registers.
const KC: usize = 256;
/// An im2col block with this many rows stays in the L2 cache.
const MC: usize = 192;
/// Bounds the accumulators of a task.
const MAX_FILTERS: usize = 256;

/// Each task has one block of the channels and taps, and some filters.
pub(super) struct WeightGradient<'a> {
    problem: &'a Problem<'a>,
    partition: Partition<'a>,
    blocks: KBlocks,
    /// A block of the im2col matrix.
    patches: Buffer,
    /// A panel of the upstream gradient.
    panel: Buffer,
    acc: Buffer,
}

impl<'a> WeightGradient<'a> {
    pub(super) fn new(problem: &'a Problem<'a>) -> Self {
        let (blocks, nr) = (KBlock::of(&problem.w).split(MC), problem.nr());
        let size = [blocks.count(), problem.w.lengths[0]];
        let mut partition =
            Partition::new(problem.launch, problem.workers(1), size, [1, nr], [1, MAX_FILTERS]);
        let (rows, pixels) = (blocks.kc(), problem.z.pixels().min(KC));
        // Rows that are a power of two apart would evict each other.
        let patches = partition.reserve(rows, pixels + problem.lanes());
        let panel = partition.reserve(pixels, nr);
        let acc = partition.reserve(rows, partition.block_columns());
        WeightGradient { problem, partition, blocks, patches, panel, acc }
    }
}

impl Algorithm for WeightGradient<'_> {
    fn partition(&self) -> &Partition<'_> {
        &self.partition
    }

    fn compute(&self, block: Range<usize>, filters: Range<usize>, scratch: Block) {
        let (patches, panel) = (self.patches.within(scratch), self.panel.within(scratch));
        let acc = self.acc.within(scratch);
        let problem @ Problem { launch, w, z, .. } = self.problem;
        let (k_block, g, nr) =
            (self.blocks.get(block.start), z.flattened(), panel.row_stride as usize);
        clear(launch, acc, Extent { rows: k_block.len(), columns: self.partition.block_columns() });
        for pixels in
            chunks(0..g.pixels(), KC).filter(|pixels| problem.sees_any(pixels, &k_block.taps))
        {
            problem.im2col(&k_block, pixels.clone(), Panels::single(patches));
            for panel_filters in chunks(filters.clone(), nr) {
                if panel_filters.len() < nr {
                    clear(launch, panel, Extent { rows: pixels.len(), columns: nr });
                }
                for run in g.runs(pixels.clone()) {
                    let extent = Extent { rows: run.len, columns: panel_filters.len() };
                    copy(
                        launch,
                        g.at(panel_filters.start, run.start).transposed(),
                        panel.from(run.offset, 0),
                        extent,
                    );
                }
                let acc = acc.from(0, panel_filters.start - filters.start);
                let extent = Extent { rows: k_block.len(), columns: panel_filters.len() };
                let operands = Operands { a: patches, b: panel, c: acc };
                problem.gemm(operands, acc, extent, pixels.len(), pixels.len());
            }
        }
        k_block.zip_weights(w, filters, acc, |dw, acc, extent| copy(launch, acc, dw, extent));
    }
}
