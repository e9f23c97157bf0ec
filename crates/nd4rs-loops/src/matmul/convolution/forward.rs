//! The forward pass, as a GEMM of the weights and the im2col matrix, which is packed a block at a time.
//! For a 1×1 kernel that matrix is the images themselves.

use std::ops::Range;

use super::algorithm::{Algorithm, Buffer, Partition, chunks};
use super::copy::copy;
use super::im2col::Panels;
use super::k_block::{KBlock, KBlocks};
use super::problem::Problem;
use crate::matmul::kernels::LayoutOfB;
use crate::matmul::operands::Operands;
use crate::strided::{Block, Extent};

/// The part of `k` that is accumulated in registers.
const KC: usize = 256;
/// The channels and pixels that are streamed at once: long runs, no more than L1 has ways.
const STREAMED: Extent = Extent { rows: 8, columns: 2048 };
/// Bounds the accumulators of a task.
const MAX_FILTERS: usize = 512;
/// Transposing a weight into a panel takes as long as multiplying it with this many pixels.
const COST_OF_PACKING: usize = 12;

/// Each task has some pixels and some filters.
pub(super) struct Forward<'a> {
    problem: &'a Problem<'a>,
    partition: Partition<'a>,
    blocks: KBlocks,
    /// Whether a vector holds several filters of one pixel, and not several pixels of one filter.
    has_filters_in_lanes: bool,
    buffers: Buffers<Buffer>,
}

struct Buffers<T = Block> {
    /// A block of the im2col matrix.
    patches: T,
    weights: T,
    bias: T,
    acc: T,
}

impl<'a> Forward<'a> {
    pub(super) fn new(problem: &'a Problem<'a>) -> Self {
        let Problem { launch, x, w, z, acc_type, .. } = problem;
        let (size @ [pixels, filters], nr, lanes) =
            ([z.pixels(), z.channels()], problem.nr(), problem.lanes());
        let has_filters_in_lanes = (z.has_channels_last() && 2 * filters >= lanes)
            || filters.next_multiple_of(lanes) as u128 * ((pixels + COST_OF_PACKING) as u128)
                < filters as u128 * pixels.next_multiple_of(lanes) as u128;
        let mut k_block = KBlock::of(w);
        // Where the images and the weights order `k` differently, the larger of them decides.
        k_block.has_taps_last &=
            !(has_filters_in_lanes && x.has_channels_last() && pixels > filters);
        // With one tile of filters, the images are read once, in place.
        let is_streamed = problem.is_pointwise()
            && !has_filters_in_lanes
            && filters <= problem.kernel().format().mr
            && z.lengths[4] >= KC;
        let blocks = k_block.split(if is_streamed { STREAMED.rows } else { KC });

        // The im2col block takes half of L2, and leaves the rest to the weights and accumulators.
        let max_pixels = match is_streamed {
            true => STREAMED.columns,
            false => (launch.l2_cache_bytes() / 2 / KC / acc_type.size()).max(nr),
        };
        let unit = if has_filters_in_lanes { [1, nr] } else { [nr, 1] };
        let mut partition =
            Partition::new(launch, problem.workers(), size, unit, [max_pixels, MAX_FILTERS]);
        let (pixels, filters, kc) =
            (partition.block_rows(), partition.block_columns(), blocks.kc());
        let buffers = if has_filters_in_lanes {
            Buffers {
                // Rows that are a power of two apart would evict each other.
                patches: partition.reserve(pixels, kc + lanes),
                weights: partition.reserve(kc, nr),
                bias: partition.reserve(1, filters),
                acc: partition.reserve(pixels, filters),
            }
        } else {
            Buffers {
                patches: partition.reserve(pixels / nr * kc, nr),
                weights: partition.reserve(filters, kc),
                bias: partition.reserve(filters, lanes),
                acc: partition.reserve(filters, pixels),
            }
        };
        Forward { problem, partition, blocks, has_filters_in_lanes, buffers }
    }

    /// Whether those weights are best read in place, a filter at a time.
    fn takes_dot_products(&self, b: Block) -> bool {
        let problem = self.problem;
        problem.has_few_pixels()
            && !problem.reads_unpacked(&b)
            && problem.reads_unpacked(&b.transposed())
    }

    /// The hook, if the microkernel can do all its work.
    fn lower_bound(&self) -> Option<f64> {
        self.problem.hook?.as_lower_bound()
    }

    /// The blocks of `k` that those pixels need, each with the lower bound of the sums that it leaves.
    fn k_blocks(&self, pixels: &Range<usize>) -> impl Iterator<Item = (KBlock, f64)> {
        let mut blocks = self.blocks.with_taps(self.problem.taps_seen(pixels.clone())).peekable();
        std::iter::from_fn(move || {
            let block = blocks.next()?;
            let lower_bound = self.lower_bound().filter(|_| blocks.peek().is_none());
            Some((block, lower_bound.unwrap_or(f64::NEG_INFINITY)))
        })
    }

    /// `acc = patchesᵀ·weightsᵀ + bias`, a panel of the weights at a time.
    fn gemm_pixels_by_filters(
        &self,
        pixels: &Range<usize>,
        filters: &Range<usize>,
        Buffers { patches, weights: panel, bias, acc }: Buffers,
    ) {
        let problem @ Problem { launch, w, .. } = self.problem;
        bias.zero_run(self.partition.block_columns());
        problem.broadcast_bias(filters.start, 1, bias, Extent { rows: 1, columns: filters.len() });
        for (index, (k_block, lower_bound)) in self.k_blocks(pixels).enumerate() {
            let in_place = problem
                .im2col_in_place(&k_block, pixels)
                .filter(|a| a.row_stride == 1 && a.dtype() == acc.dtype());
            let a = in_place.map_or(patches, Block::transposed);
            if in_place.is_none() {
                problem.im2col(&k_block, pixels.clone(), Panels::single(patches.transposed()));
            }
            let c_in = if index == 0 { Block { row_stride: 0, ..bias } } else { acc };
            for panel_filters in chunks(filters.clone(), panel.row_stride as usize) {
                let (column, extent) = (
                    panel_filters.start - filters.start,
                    Extent { rows: pixels.len(), columns: panel_filters.len() },
                );
                let unpacked = k_block.as_matrix(w, panel_filters.start);
                let prepacked = problem.prepacked_panel(&k_block, panel_filters.start);
                let (b, layout_of_b) = match (unpacked, prepacked) {
                    (Some(b), _) if self.takes_dot_products(b) => (b, LayoutOfB::ColumnMajor),
                    (_, Some(b)) => (b, LayoutOfB::Panels { stride: 0 }),
                    (Some(b), _) if problem.reads_unpacked(&b) => {
                        (b, LayoutOfB::RowMajor { pack_to: panel, keeps_panels: true })
                    }
                    _ => {
                        k_block.pack_weights(launch, w, panel_filters, panel);
                        (panel, LayoutOfB::Panels { stride: 0 })
                    }
                };
                let blocks = Operands { a, b, c: acc.from(0, column) };
                let c_in = c_in.from(0, column);
                problem.gemm_of(blocks, layout_of_b, c_in, lower_bound, extent, k_block.len());
            }
        }
    }

    /// `acc = weights·patches + bias`, with the weights read in place if they can be.
    fn gemm_filters_by_pixels(
        &self,
        pixels: &Range<usize>,
        filters: &Range<usize>,
        Buffers { patches, weights, bias, acc }: Buffers,
    ) {
        let problem @ Problem { launch, w, .. } = self.problem;
        let (nr, panel_rows) = (patches.row_stride as usize, self.blocks.kc());
        let panels = Panels { first: patches, width: nr, stride: panel_rows * nr };
        let extent = Extent { rows: filters.len(), columns: pixels.len() };
        if !pixels.len().is_multiple_of(nr) {
            // Stale values would not reach the result, but subnormal ones are slow.
            let last = patches.from(pixels.len() / nr * panel_rows, 0);
            last.zero_run(panels.stride);
        }
        let of_bias = Extent { rows: problem.lanes(), columns: filters.len() };
        problem.broadcast_bias(filters.start, 1, bias.transposed(), of_bias);
        for (index, (k_block, lower_bound)) in self.k_blocks(pixels).enumerate() {
            let unpacked =
                problem.im2col_in_place(&k_block, pixels).filter(|b| problem.reads_unpacked(b));
            if unpacked.is_none() {
                problem.im2col(&k_block, pixels.clone(), panels);
            }
            let a = match k_block.as_matrix(w, filters.start) {
                _ if k_block.len() == 0 => weights,
                Some(a) if a.dtype() == acc.dtype() && a.row_stride == 1 => a.transposed(),
                _ => {
                    k_block.copy_weights(launch, w, filters.clone(), weights.transposed());
                    weights
                }
            };
            let c_in = if index == 0 { Block { column_stride: 0, ..bias } } else { acc };
            let (b, layout_of_b) = match unpacked {
                Some(b) => (
                    b,
                    LayoutOfB::RowMajor {
                        pack_to: patches,
                        keeps_panels: filters.len() > problem.kernel().format().mr,
                    },
                ),
                None => (patches, LayoutOfB::Panels { stride: panels.stride }),
            };
            let blocks = Operands { a, b, c: acc };
            problem.gemm_of(blocks, layout_of_b, c_in, lower_bound, extent, k_block.len());
        }
    }
}

impl Algorithm for Forward<'_> {
    fn partition(&self) -> &Partition<'_> {
        &self.partition
    }

    fn packing_order(&self) -> Option<KBlock> {
        let (problem, whole) = (self.problem, self.blocks.whole());
        let takes_dot_products =
            whole.as_matrix(&problem.w, 0).is_some_and(|b| self.takes_dot_products(b));
        (self.has_filters_in_lanes && !takes_dot_products).then_some(whole)
    }

    /// A residual in the rows of a task's planes is slower to read than in one pass.
    fn applies_hook(&self) -> bool {
        let Problem { launch, hook, .. } = self.problem;
        self.lower_bound().is_some()
            || hook.is_some_and(|hook| hook.is_pass_slow(launch, self.problem.workers()))
    }

    fn compute(&self, pixels: Range<usize>, filters: Range<usize>, scratch: Block) {
        let (problem, z) = (self.problem, self.problem.z.flattened());
        let orient =
            |block: Block| if self.has_filters_in_lanes { block.transposed() } else { block };
        let whole_row = z.runs(pixels.clone()).next().filter(|run| run.len == pixels.len());
        let in_place = whole_row
            .map(|run| orient(z.at(filters.start, run.start)))
            .filter(|z| z.dtype() == problem.acc_type && z.column_stride == 1);
        let buffer = self.buffers.acc.within(scratch);
        let buffers = Buffers {
            patches: self.buffers.patches.within(scratch),
            weights: self.buffers.weights.within(scratch),
            bias: self.buffers.bias.within(scratch),
            acc: in_place.unwrap_or(buffer),
        };
        match self.has_filters_in_lanes {
            true => self.gemm_pixels_by_filters(&pixels, &filters, buffers),
            false => self.gemm_filters_by_pixels(&pixels, &filters, buffers),
        }
        let hook = problem.hook.filter(|_| self.lower_bound().is_none());
        for run in z.runs(pixels) {
            let (target, extent) =
                (z.at(filters.start, run.start), Extent { rows: filters.len(), columns: run.len });
            if in_place.is_none() {
                copy(problem.launch, orient(buffer).from(0, run.offset), target, extent);
            }
            if let Some(hook) = hook {
                hook.apply(problem.launch, target, extent);
            }
        }
    }
}
