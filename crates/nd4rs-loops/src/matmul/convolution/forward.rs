//! The results of a convolution, as the product of the weights and the patches.

use std::ops::Range;

use super::patches::Panels;
use super::steps::{Blocks, Steps};
use super::transfer::transfer;
use super::work::{BUFFERS, Method, Problem, Work, chunks};
use crate::strided::{Block, Extent};

/// The steps that are summed in registers before they are added to the result.
const BLOCK: usize = 256;
/// Bounds the sums of a task.
const MOST_FILTERS: usize = 512;
/// Packing a weight across its rows takes as long as multiplying it with this many pixels.
const COST_OF_PACKING: usize = 12;

/// Each task has some pixels and some filters.
pub(super) struct Forward<'a> {
    problem: &'a Problem<'a>,
    work: Work<'a>,
    blocks: Blocks,
    /// Whether a vector holds several filters of one pixel, and not several pixels of one filter.
    has_filters_in_lanes: bool,
}

impl<'a> Forward<'a> {
    pub(super) fn new(problem: &'a Problem<'a>) -> Self {
        let Problem { launch, x, w, z, sums, .. } = problem;
        let (size @ [pixels, filters], tile, lanes) =
            ([z.pixels(), z.channels()], problem.tile(), problem.lanes());
        let has_filters_in_lanes = (z.has_channels_last() && 2 * filters >= lanes)
            || filters.next_multiple_of(lanes) as u128 * ((pixels + COST_OF_PACKING) as u128)
                < filters as u128 * pixels.next_multiple_of(lanes) as u128;
        let mut steps = Steps::of(w);
        // Where the two factors lie in different orders, the larger one has its way.
        steps.has_taps_last &= !(has_filters_in_lanes && x.has_channels_last() && pixels > filters);
        let blocks = steps.in_blocks(BLOCK);

        // The patches take half of the L2 cache, and leave the rest to the weights and the sums.
        let most_pixels = (launch.l2_cache_bytes() / 2 / BLOCK / sums.size()).max(tile.columns);
        let unit = if has_filters_in_lanes { [1, tile.columns] } else { [tile.columns, 1] };
        let mut work =
            Work::new(launch, problem.workers(1), size, unit, [most_pixels, MOST_FILTERS]);
        let ([pixels, filters], depth) = (work.part, blocks.most_steps());
        work.buffers = if has_filters_in_lanes {
            // Rows that lie a power of two apart would evict each other.
            [
                [pixels, depth + lanes],
                [depth, tile.columns],
                [1, filters],
                [pixels, filters],
                [0; 2],
            ]
        } else {
            let panel_rows = pixels / tile.columns * depth;
            [
                [panel_rows, tile.columns],
                [filters, depth],
                [filters, lanes],
                [filters, pixels],
                [0; 2],
            ]
        };
        Forward { problem, work, blocks, has_filters_in_lanes }
    }

    /// `sums = patchesᵀ·weightsᵀ + bias`, a panel of the weights at a time.
    fn sum_by_pixels(
        &self,
        [pixels, filters]: &[Range<usize>; 2],
        [patches, panel, bias, sums]: [Block; 4],
    ) {
        let problem @ Problem { launch, w, .. } = self.problem;
        bias.zero_run(self.work.part[1]);
        problem.spread_bias([filters.start, 1], bias, Extent { rows: 1, columns: filters.len() });
        for (index, steps) in self.blocks.with_taps(problem.taps_seen(pixels.clone())).enumerate() {
            problem.pack_patches(&steps, pixels.clone(), Panels::single(patches.transposed()));
            let addend = if index == 0 { Block { row_stride: 0, ..bias } } else { sums };
            for some in chunks(filters.clone(), panel.row_stride as usize) {
                let (column, extent) = (
                    some.start - filters.start,
                    Extent { rows: pixels.len(), columns: some.len() },
                );
                steps.pack_weights(launch, w, some, panel);
                problem.multiply(
                    [patches, panel, addend.from(0, column), sums.from(0, column)],
                    extent,
                    [steps.len(); 2],
                );
            }
        }
    }

    /// `sums = weights·patches + bias`, with the weights read as they lie if they can be.
    fn sum_by_filters(
        &self,
        [pixels, filters]: &[Range<usize>; 2],
        [patches, weights, bias, sums]: [Block; 4],
    ) {
        let problem @ Problem { launch, w, .. } = self.problem;
        let (width, panel_rows) = (patches.row_stride as usize, self.blocks.most_steps());
        let panels = Panels { first: patches, width, stride: panel_rows * width };
        let extent = Extent { rows: filters.len(), columns: pixels.len() };
        if !pixels.len().is_multiple_of(width) {
            // Stale values would not reach the result, but subnormal ones are slow.
            let last = patches.from(pixels.len() / width * panel_rows, 0);
            last.zero_run(panels.stride);
        }
        let of_bias = Extent { rows: problem.lanes(), columns: filters.len() };
        problem.spread_bias([filters.start, 1], bias.transposed(), of_bias);
        for (index, steps) in self.blocks.with_taps(problem.taps_seen(pixels.clone())).enumerate() {
            problem.pack_patches(&steps, pixels.clone(), panels);
            let a = match steps.as_matrix(w, filters.start) {
                _ if steps.len() == 0 => weights,
                Some(a) if a.dtype() == sums.dtype() && a.row_stride == 1 => a.transposed(),
                _ => {
                    let copy = |from, to, extent| transfer(launch, from, to, extent);
                    steps.pair_weights(w, filters.clone(), weights.transposed(), copy);
                    weights
                }
            };
            let addend = if index == 0 { Block { column_stride: 0, ..bias } } else { sums };
            problem.multiply([a, patches, addend, sums], extent, [steps.len(), panel_rows]);
        }
    }
}

impl Method for Forward<'_> {
    fn work(&self) -> &Work<'_> {
        &self.work
    }

    fn compute(
        &self,
        part: [Range<usize>; 2],
        [patches, weights, bias, buffer, _]: [Block; BUFFERS],
    ) {
        let (problem, [pixels, filters], z) = (self.problem, &part, self.problem.z.flattened());
        let orient =
            |block: Block| if self.has_filters_in_lanes { block.transposed() } else { block };
        let columns = part[usize::from(self.has_filters_in_lanes)].len();
        let whole_row = z.runs(pixels.clone()).next().filter(|run| run.len == pixels.len());
        let in_place = whole_row.map(|run| orient(z.at(filters.start, run.start))).filter(|z| {
            z.dtype() == problem.sums
                && z.column_stride == 1
                && columns.is_multiple_of(problem.lanes())
        });
        let buffers = [patches, weights, bias, in_place.unwrap_or(buffer)];
        match self.has_filters_in_lanes {
            true => self.sum_by_pixels(&part, buffers),
            false => self.sum_by_filters(&part, buffers),
        }
        for run in z.runs(pixels.clone()).filter(|_| in_place.is_none()) {
            let extent = Extent { rows: filters.len(), columns: run.len };
            transfer(
                problem.launch,
                orient(buffer).from(0, run.offset),
                z.at(filters.start, run.start),
                extent,
            );
        }
    }
}
