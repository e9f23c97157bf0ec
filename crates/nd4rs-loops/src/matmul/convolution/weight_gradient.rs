//! The gradient for the weights, as the product of the patches and the upstream gradient.

use std::ops::Range;

use super::patches::Panels;
use super::steps::{Blocks, Steps};
use super::transfer::{clear, transfer};
use super::work::{BUFFERS, Method, Problem, Work, chunks};
use crate::strided::{Block, Extent};

/// The pixels that are summed in registers before they are added to the result.
const BLOCK: usize = 256;
/// A block of the patches with this many rows stays in the L2 cache.
const MOST_STEPS: usize = 192;
/// Bounds the sums of a task.
const MOST_FILTERS: usize = 256;

/// Each task has one block of the steps, and some filters.
pub(super) struct WeightGradient<'a> {
    problem: &'a Problem<'a>,
    work: Work<'a>,
    blocks: Blocks,
}

impl<'a> WeightGradient<'a> {
    pub(super) fn new(problem: &'a Problem<'a>) -> Self {
        let (blocks, width) = (Steps::of(&problem.w).in_blocks(MOST_STEPS), problem.tile().columns);
        let size = [blocks.count(), problem.w.lengths[0]];
        let mut work =
            Work::new(problem.launch, problem.workers(1), size, [1, width], [1, MOST_FILTERS]);
        let (steps, pixels) = (blocks.most_steps(), problem.z.pixels().min(BLOCK));
        // Rows that lie a power of two apart would evict each other.
        work.buffers[..3].copy_from_slice(&[
            [steps, pixels + problem.lanes()],
            [pixels, width],
            [steps, work.part[1]],
        ]);
        WeightGradient { problem, work, blocks }
    }
}

impl Method for WeightGradient<'_> {
    fn work(&self) -> &Work<'_> {
        &self.work
    }

    fn compute(
        &self,
        [block, filters]: [Range<usize>; 2],
        [patches, panel, sums, ..]: [Block; BUFFERS],
    ) {
        let problem @ Problem { launch, w, z, .. } = self.problem;
        let (steps, g, width) =
            (self.blocks.get(block.start), z.flattened(), panel.row_stride as usize);
        clear(launch, sums, Extent { rows: steps.len(), columns: self.work.part[1] });
        for pixels in
            chunks(0..g.pixels(), BLOCK).filter(|pixels| problem.sees_any(pixels, &steps.taps))
        {
            problem.pack_patches(&steps, pixels.clone(), Panels::single(patches));
            for some in chunks(filters.clone(), width) {
                if some.len() < width {
                    clear(launch, panel, Extent { rows: pixels.len(), columns: width });
                }
                for run in g.runs(pixels.clone()) {
                    let extent = Extent { rows: run.len, columns: some.len() };
                    transfer(
                        launch,
                        g.at(some.start, run.start).transposed(),
                        panel.from(run.offset, 0),
                        extent,
                    );
                }
                let sums = sums.from(0, some.start - filters.start);
                let extent = Extent { rows: steps.len(), columns: some.len() };
                problem.multiply([patches, panel, sums, sums], extent, [pixels.len(); 2]);
            }
        }
        steps.pair_weights(w, filters, sums, |dw, sums, extent| transfer(launch, sums, dw, extent));
    }
}
