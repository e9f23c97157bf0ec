//! `bf16` convolutions on the CPUs that multiply that type itself, with AMX or AVX-512 BF16.
//!
//! Both factors are gathered into plain `bf16` matrices, a block at a time, and `b` is then packed in
//! the VNNI layout. The factor whose `k` axis is contiguous is `a`, where there is a choice.

use std::ops::Range;

use super::algorithm::{Algorithm, Buffer, Partition, chunks};
use super::copy::{clear, copy};
use super::copy_tensor::copy_tensor;
use super::im2col::Panels;
use super::k_block::{KBlock, KBlocks};
use super::problem::{Connections, Problem};
use super::tensor::Tensor;
use crate::matmul::kernels::{self, KernelArgs, LayoutOfB, Microkernel};
use crate::strided::{Block, Extent};

/// The part of `k` that is accumulated in registers.
const KC: usize = 512;
/// Bounds both sides of a task's block.
const MAX_SIDE: usize = 256;
/// The side of an AMX tile.
const TILE: usize = 32;

/// The microkernel for factors of those types, if it takes them as `bf16`.
pub(super) fn kernel(problem: &Problem, factors: [&Tensor; 2]) -> Option<&'static dyn Microkernel> {
    let types = factors.map(|factor| factor.origin.dtype());
    Some(kernels::select(problem.launch, problem.acc_type, types))
        .filter(|kernel| kernel.format().is_vnni)
}

/// Whether the copies leave anything of the gain over the `f32` kernels. Patches take longer to gather
/// from planes, and the weights of a gradient for planar images would go one value at a time.
pub(super) fn pays(problem: &Problem) -> bool {
    let Problem { x, w, connections, .. } = problem;
    let min_filters =
        if x.has_channels_last() || problem.is_pointwise() { 2 * TILE } else { 4 * TILE };
    let has_dense_weights =
        w.strides[..2].contains(&1) || w.swapped().as_matrix().is_some_and(|w| w.row_stride == 1);
    (*connections == Connections::Full && !problem.skips_padding && w.area() > 0)
        && (w.channels() >= TILE && w.lengths[0] >= min_filters && has_dense_weights)
}

/// Copies one factor into a matrix with a row for each step along `k`.
type Gather<'a> = &'a dyn Fn(Block);

/// A GEMM of two factors that are gathered. Its sums have a row for each value of the first, whichever
/// of them is `a`.
struct Gemm {
    kernel: &'static dyn Microkernel,
    is_first_a: bool,
    /// Whether the source of `b` is contiguous along `k`.
    is_b_column_major: bool,
    a: Buffer,
    b: Buffer,
    panels: Buffer,
    acc: Buffer,
}

impl Gemm {
    fn new(
        kernel: &'static dyn Microkernel,
        partition: &mut Partition,
        [first, second, k]: [usize; 3],
        is_first_a: bool,
        is_b_column_major: bool,
    ) -> Gemm {
        let format = kernel.format();
        let (m, n) = if is_first_a { (first, second) } else { (second, first) };
        // The buffers hold pairs. Rows of an odd number of cache lines do not evict each other.
        let (k_pairs, n) = (format.panel_rows(k), n.next_multiple_of(format.nr));
        let padded = |len: usize| (len.div_ceil(16) | 1) * 16;
        Gemm {
            kernel,
            is_first_a,
            is_b_column_major,
            a: partition.reserve(m.next_multiple_of(format.mr), padded(k_pairs)),
            b: match is_b_column_major {
                true => partition.reserve(n, padded(k_pairs)),
                false => partition.reserve(k, padded(n / 2)),
            },
            panels: partition.reserve(n / format.nr * k_pairs, format.nr),
            acc: partition.reserve(m, padded(n)),
        }
    }

    fn sums(&self, scratch: Block) -> Block {
        let acc = self.acc.within(scratch);
        if self.is_first_a { acc } else { acc.transposed() }
    }

    /// Adds the product of `k` steps to the sums, which have that `extent`.
    fn add(
        &self,
        problem: &Problem,
        factors: [Gather; 2],
        extent: Extent,
        k: usize,
        scratch: Block,
    ) {
        let ([first, second], format) = (factors, self.kernel.format());
        let (gather_a, gather_b, extent) = if self.is_first_a {
            (first, second, extent)
        } else {
            (second, first, extent.transposed())
        };
        let [a, b] = [self.a, self.b].map(|buffer| {
            let pairs = buffer.within(scratch);
            Block { span: pairs.span.as_bf16(), row_stride: 2 * pairs.row_stride, ..pairs }
        });
        let b = if self.is_b_column_major { b.transposed() } else { b };
        let (panels, c, k_pairs) =
            (self.panels.within(scratch), self.acc.within(scratch), format.panel_rows(k));
        gather_a(a.transposed());
        clear(problem.launch, a.from(0, k), Extent { columns: 2 * k_pairs - k, ..extent });
        gather_b(b);
        format.pack(problem.launch, b, Extent { rows: k, ..extent }, panels);
        self.kernel.run(&KernelArgs {
            a,
            b: panels,
            layout_of_b: LayoutOfB::Panels { stride: k_pairs * format.nr },
            c_in: Some(c),
            c,
            lower_bound: f64::NEG_INFINITY,
            extent,
            k: k_pairs,
        });
    }
}

/// The `k` axis of the forward pass, in the order in which the images are read fastest.
fn k_blocks(Problem { x, w, .. }: &Problem, max: usize) -> KBlocks {
    let whole = KBlock::of(w);
    KBlock { has_taps_last: whole.has_taps_last && !x.has_channels_last(), ..whole }.split(max)
}

/// Each task has some pixels and some filters.
pub(super) struct Forward<'a> {
    problem: &'a Problem<'a>,
    partition: Partition<'a>,
    blocks: KBlocks,
    gemm: Gemm,
}

impl<'a> Forward<'a> {
    pub(super) fn new(problem: &'a Problem<'a>, kernel: &'static dyn Microkernel) -> Self {
        let Problem { launch, x, w, z, .. } = problem;
        let (blocks, size) = (k_blocks(problem, KC), [z.pixels(), z.channels()]);
        let mut partition =
            Partition::new(launch, problem.workers(), size, [TILE; 2], [MAX_SIDE; 2]);
        let sizes = [partition.block_rows(), partition.block_columns(), blocks.kc()];
        let has_pixels_in_a = x.has_channels_last();
        let gemm = Gemm::new(
            kernel,
            &mut partition,
            sizes,
            has_pixels_in_a,
            has_pixels_in_a && w.strides[0] != 1,
        );
        Forward { problem, partition, blocks, gemm }
    }
}

impl Algorithm for Forward<'_> {
    fn partition(&self) -> &Partition<'_> {
        &self.partition
    }

    fn compute(&self, pixels: Range<usize>, filters: Range<usize>, scratch: Block) {
        let problem @ Problem { launch, w, z, .. } = self.problem;
        let (sums, z) = (self.gemm.sums(scratch), z.flattened());
        let extent = Extent { rows: pixels.len(), columns: filters.len() };
        // The bias is converted once, and then repeated.
        problem.broadcast_bias(filters.start, 1, sums, Extent::row(filters.len()));
        copy(
            launch,
            Block { row_stride: 0, ..sums },
            sums.from(1, 0),
            Extent { rows: extent.rows - 1, ..extent },
        );
        for k_block in self.blocks.with_taps(0..w.area()) {
            let patches = |to| problem.im2col(&k_block, pixels.clone(), Panels::single(to));
            let weights = |to| k_block.copy_weights(launch, w, filters.clone(), to);
            self.gemm.add(problem, [&patches, &weights], extent, k_block.len(), scratch);
        }
        for run in z.runs(pixels) {
            let target = z.at(filters.start, run.start).transposed();
            copy(launch, sums.from(run.offset, 0), target, Extent { rows: run.len, ..extent });
        }
    }
}

/// Each task has one block of the channels and taps, and some filters. The sums run over the pixels.
pub(super) struct WeightGradient<'a> {
    problem: &'a Problem<'a>,
    partition: Partition<'a>,
    blocks: KBlocks,
    gemm: Gemm,
}

impl<'a> WeightGradient<'a> {
    pub(super) fn new(problem: &'a Problem<'a>, kernel: &'static dyn Microkernel) -> Self {
        let Problem { launch, x, z: g, .. } = problem;
        let blocks = k_blocks(problem, MAX_SIDE);
        let size = [blocks.count(), g.channels()];
        let mut partition =
            Partition::new(launch, problem.workers(), size, [1, TILE], [1, MAX_SIDE]);
        let sizes = [blocks.kc(), partition.block_columns(), g.pixels().min(KC)];
        // The upstream gradient is `a`, since it is the smaller factor if that must be transposed.
        let gemm = Gemm::new(kernel, &mut partition, sizes, false, !x.has_channels_last());
        WeightGradient { problem, partition, blocks, gemm }
    }
}

impl Algorithm for WeightGradient<'_> {
    fn partition(&self) -> &Partition<'_> {
        &self.partition
    }

    fn compute(&self, block: Range<usize>, filters: Range<usize>, scratch: Block) {
        let problem @ Problem { launch, w, z, .. } = self.problem;
        let (k_block, sums, g) =
            (self.blocks.get(block.start), self.gemm.sums(scratch), z.flattened());
        let extent = Extent { rows: k_block.len(), columns: filters.len() };
        clear(launch, sums, extent);
        for pixels in chunks(0..g.pixels(), KC) {
            let patches = |to: Block| {
                problem.im2col(&k_block, pixels.clone(), Panels::single(to.transposed()))
            };
            let upstream = |to: Block| {
                for run in g.runs(pixels.clone()) {
                    let source = g.at(filters.start, run.start).transposed();
                    copy(
                        launch,
                        source,
                        to.from(run.offset, 0),
                        Extent { rows: run.len, ..extent },
                    );
                }
            };
            self.gemm.add(problem, [&patches, &upstream], extent, pixels.len(), scratch);
        }
        k_block.zip_weights(w, filters, sums, &|dw, sums| copy_tensor(launch, sums, dw));
    }
}
