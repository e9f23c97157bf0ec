//! The loops around the kernels: over MC × NC blocks of `c`, which are the tasks, then over KC
//! blocks, then over the panels of `a`.

use std::ops::Range;

use nd4rs_array::bf16;
use nd4rs_execution::{LaunchContext, Scratch};

use super::accumulator;
use super::kernels::{KernelArgs, dot, float, gemv, integer};
use super::operands::Operands;
use super::plan::{Accumulators, Path, Plan};
use super::problem::{Epilogue, Problem};
use crate::parallel::for_each_task;
use crate::strided::{Block, Extent, StridedArray};

/// A worker's scratch memory, in the accumulators' type.
struct Buffers<T = Block> {
    /// NC values of the bias.
    bias: T,
    /// A KC × NC block of `b`, unless it is prepacked or read unpacked.
    packed_b: T,
    /// An MR × KC panel of `a`, where it cannot be read in place.
    packed_a: T,
    /// The accumulators, where `c` cannot hold them.
    acc: T,
}

impl Buffers {
    /// Each is a whole number of cache lines.
    fn lengths(plan: &Plan) -> Buffers<usize> {
        let Plan { format, k, mc, nc, kc, .. } = *plan;
        Buffers {
            bias: nc,
            packed_b: match plan.path {
                Path::Pack | Path::FusedPack => format.panel_rows(k.min(kc)) * nc,
                _ => 0,
            },
            packed_a: plan.a_panel_rows() * format.panel_rows(kc),
            acc: match plan.accumulators {
                Accumulators::InC => 0,
                Accumulators::PanelBuffer => plan.a_panel_rows() * nc,
                Accumulators::BlockBuffer => mc * nc,
            },
        }
    }

    fn at(plan: &Plan, mut memory: Block) -> Buffers {
        let lengths = Self::lengths(plan);
        let mut buffers = Buffers {
            bias: memory.split_off(lengths.bias, 0),
            packed_b: memory.split_off(lengths.packed_b, plan.format.nr),
            packed_a: memory.split_off(lengths.packed_a, plan.kc),
            acc: memory.split_off(lengths.acc, plan.nc),
        };
        if plan.format.is_vnni {
            buffers.packed_a.span = buffers.packed_a.span.as_bf16();
        }
        buffers
    }
}

/// The values of scratch memory that each worker needs.
pub(super) fn scratch_len(plan: &Plan) -> usize {
    let Buffers { bias, packed_b, packed_a, acc } = Buffers::lengths(plan);
    bias + packed_b + packed_a + acc
}

/// Computes every block of every `c`. `scratch` has a row of [`scratch_len`] for each worker.
pub(super) fn compute(problem: &Problem, plan: &Plan, scratch: &mut Scratch) {
    let Problem { launch, geometry, workers, .. } = problem;
    let (m, n, &Plan { mc, nc, .. }) = (geometry.m, geometry.n, plan);
    // SAFETY: the scratch is borrowed, and each of its rows is one worker's.
    let scratch = unsafe { StridedArray::new(scratch.view_mut().raw(), true).as_matrix() };
    let m_blocks = m.div_ceil(mc);
    let blocks = m_blocks * n.div_ceil(nc);
    for_each_task(launch, *workers, geometry.batch.len() * blocks, &|worker, task| {
        let (item, block) = (task / blocks, task % blocks);
        let (row, column) = (block % m_blocks * mc, block / m_blocks * nc);
        let Operands { a, b, c } = geometry.batch.advance(geometry.matrices, item);
        let task = Task {
            problem,
            plan,
            buffers: Buffers::at(plan, scratch.from(worker, 0)),
            matrices: Operands { a: a.from(row, 0), b: b.from(0, column), c: c.from(row, column) },
            column,
            extent: Extent { rows: mc.min(m - row), columns: nc.min(n - column) },
        };
        task.compute();
    });
}

/// One MC × NC block of `c`.
struct Task<'a> {
    problem: &'a Problem<'a>,
    plan: &'a Plan,
    buffers: Buffers,
    /// Its rows of `a`, its columns of `b`, and its block of `c`.
    matrices: Operands<Block>,
    /// Where its columns start among all of them.
    column: usize,
    /// MC × NC, or less at the edges.
    extent: Extent,
}

/// Where a kernel reads a KC block of `b`. The fields are those of [`KernelArgs`].
struct BPanels {
    b: Block,
    panel_stride: usize,
    pack_to: Option<Block>,
}

impl Task<'_> {
    fn compute(&self) {
        let Task { problem: Problem { launch, geometry, epilogue, .. }, plan, buffers, .. } = self;
        let terms = geometry.reduced.len();
        buffers.bias.zero_run(plan.nc);
        if let Some(bias) = epilogue.bias {
            let row = Extent { rows: 1, ..self.extent };
            bias.from(0, self.column).copy_to(launch, buffers.bias, row);
        }
        for term in 0..terms {
            let matrices = geometry.reduced.advance(self.matrices, term);
            for start in (0..plan.k.max(1)).step_by(plan.kc) {
                let ks = start..plan.k.min(start + plan.kc);
                let is_last = term + 1 == terms && ks.end == plan.k;
                self.add_kc_block(matrices, ks, term == 0 && start == 0, is_last);
            }
        }
    }

    /// Accumulates the range `ks` of `k`. The first block starts from the bias, and the last applies
    /// the rest of the epilogue and writes `c`.
    #[inline(always)]
    fn add_kc_block(
        &self,
        Operands { a, b, c }: Operands<Block>,
        ks: Range<usize>,
        is_first: bool,
        is_last: bool,
    ) {
        let Task { problem, plan, buffers, .. } = self;
        let Problem { launch, epilogue: Epilogue { lower_bound, scale, .. }, .. } = **problem;
        // Where nothing is done between the panels of `a`, one call takes all but the first. With a
        // small `k`, much of the time would otherwise go to starting the kernel.
        let takes_all_panels = plan.accumulators == Accumulators::InC
            && plan.format.acc_type.is_float()
            && scale.is_none()
            && self.reads_a_in_place(a, ks.len());
        let mut row = 0;
        while row < self.extent.rows {
            let rows = match self.extent.rows - row {
                left if takes_all_panels && row > 0 => left,
                left => float::next_tile_rows(left, plan.a_panel_rows()),
            };
            let (c, extent) = (c.from(row, 0), Extent { rows, ..self.extent });
            let acc = match plan.accumulators {
                Accumulators::InC => c,
                Accumulators::PanelBuffer => buffers.acc,
                Accumulators::BlockBuffer => buffers.acc.from(row, 0),
            };
            let BPanels { b, panel_stride, pack_to } = self.b_panels(b, &ks, row == 0);
            let args = KernelArgs {
                a: self.a_panel(a.from(row, ks.start), Extent { rows, columns: ks.len() }),
                b,
                panel_stride,
                pack_to,
                c_in: if is_first { buffers.bias } else { acc },
                c: acc,
                lower_bound: if is_last { lower_bound } else { f64::NEG_INFINITY },
                extent,
                k: plan.format.panel_rows(ks.len()),
            };
            run_kernel(launch, plan, &args);
            if is_last && let Some(scale) = scale {
                accumulator::scale(launch, acc, extent, scale);
            }
            if is_last && plan.accumulators != Accumulators::InC {
                acc.copy_to(launch, c, extent);
            }
            row += rows;
        }
    }

    /// The rows `ks` of `b`. Where they need packing, that is done for the first panel of `a`.
    #[inline(always)]
    fn b_panels(&self, b: Block, ks: &Range<usize>, is_first_a_panel: bool) -> BPanels {
        let (format, nr) = (self.plan.format, self.plan.format.nr);
        let (b, buffer) = (b.from(ks.start, 0), self.buffers.packed_b);
        let unpacked = BPanels { b, panel_stride: nr, pack_to: None };
        let packed = |b, rows: usize| BPanels { b, panel_stride: rows * nr, pack_to: None };
        let in_buffer = packed(buffer, format.panel_rows(ks.len()));
        match self.plan.path {
            Path::Gemv | Path::Unpacked | Path::Dot => unpacked,
            Path::Pack | Path::FusedPack if !is_first_a_panel => in_buffer,
            Path::FusedPack => BPanels { pack_to: Some(buffer), ..unpacked },
            Path::Pack => {
                let extent = Extent { rows: ks.len(), ..self.extent };
                format.pack(self.problem.launch, b, extent, buffer);
                in_buffer
            }
            Path::Prepacked(first) => {
                let rows = format.panel_rows(self.plan.k);
                packed(first.from(format.panel_rows(ks.start), self.column * rows), rows)
            }
        }
    }

    /// Whether the kernel can read `k` columns of `a` with no packing.
    #[inline(always)]
    fn reads_a_in_place(&self, a: Block, k: usize) -> bool {
        a.dtype() == self.buffers.packed_a.dtype()
            && a.has_contiguous_rows(Extent { rows: 1, columns: k })
            && !self.needs_vnni_padding(k)
    }

    #[inline(always)]
    fn needs_vnni_padding(&self, k: usize) -> bool {
        self.plan.format.is_vnni && k % 2 == 1
    }

    /// `a` itself if the kernel can read it in place, and otherwise a row-major copy.
    #[inline(always)]
    fn a_panel(&self, a: Block, extent: Extent) -> Block {
        if self.reads_a_in_place(a, extent.columns) {
            return a;
        }
        let buffer = self.buffers.packed_a;
        a.copy_to(self.problem.launch, buffer, extent);
        for row in (0..extent.rows).filter(|_| self.needs_vnni_padding(extent.columns)) {
            buffer.from(row, extent.columns).set(bf16::ZERO);
        }
        buffer
    }
}

/// Runs the kernel that `plan` laid `args` out for.
#[inline(always)]
fn run_kernel(launch: &LaunchContext, plan: &Plan, args: &KernelArgs) {
    match plan.path {
        Path::Gemv => gemv::run(launch, args),
        Path::Dot => dot::run(launch, args),
        _ if plan.format.acc_type.is_float() => float::run(launch, args, plan.format.is_vnni),
        _ => integer::run(launch, args),
    }
}
