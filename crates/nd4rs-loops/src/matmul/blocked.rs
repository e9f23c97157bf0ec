//! The loops around the kernels: over MC × NC blocks of `c`, which are the tasks, then over KC
//! blocks, then over the rows of `a`.

use std::ops::Range;

use nd4rs_array::DType;
use nd4rs_execution::Scratch;

use super::accumulator;
use super::geometry::Geometry;
use super::kernels::{KernelArgs, LayoutOfB};
use super::operands::Operands;
use super::plan::{Accumulators, Path, Plan};
use super::problem::{Addend, Epilogue, Problem};
use crate::parallel::for_each_task;
use crate::strided::{Block, Extent, StridedArray};

/// A worker's scratch memory, in the accumulators' type.
struct Buffers<T = Block> {
    /// NC values of the bias.
    bias: T,
    /// A KC × NC block of `b`, unless it is prepacked or read unpacked.
    packed_b: T,
    /// The rows of `a` for one call of the kernel, where it cannot be read in place.
    packed_a: T,
    /// The accumulators, where `c` cannot hold them.
    acc: T,
}

impl Buffers {
    /// Each is a whole number of cache lines.
    fn lengths(plan: &Plan) -> Buffers<usize> {
        let Plan { format, k, mc, nc, kc, call_rows, .. } = *plan;
        Buffers {
            bias: nc,
            packed_b: match plan.path {
                Path::Pack | Path::FusedPack => format.panel_rows(k.min(kc)) * nc,
                Path::Unpacked => k.min(kc) * format.nr,
                _ => 0,
            },
            packed_a: usize::from(plan.packs_a) * call_rows * Self::a_row_len(plan),
            acc: match plan.accumulators {
                Accumulators::InC => 0,
                Accumulators::PanelBuffer => call_rows * nc,
                Accumulators::BlockBuffer => mc * nc,
            },
        }
    }

    fn a_row_len(plan: &Plan) -> usize {
        plan.format.panel_rows(plan.k.min(plan.kc)).next_multiple_of(16)
    }

    fn at(plan: &Plan, mut memory: Block) -> Buffers {
        let lengths = Self::lengths(plan);
        let mut buffers = Buffers {
            bias: memory.split_off(lengths.bias, 0),
            packed_b: memory.split_off(lengths.packed_b, plan.format.nr),
            packed_a: memory.split_off(lengths.packed_a, Self::a_row_len(plan)),
            acc: memory.split_off(lengths.acc, plan.nc),
        };
        if plan.format.is_vnni {
            buffers.packed_a.span = buffers.packed_a.span.as_bf16();
            buffers.packed_a.row_stride *= 2;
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
    let (blocks, items) = (m_blocks * n.div_ceil(nc), geometry.batch.len());
    let items_per_task = problem.items_per_task();
    for_each_task(launch, *workers, items.div_ceil(items_per_task) * blocks, &|worker, task| {
        let (first_item, block) = (task / blocks * items_per_task, task % blocks);
        let (row, column) = (block % m_blocks * mc, block / m_blocks * nc);
        let extent = Extent { rows: mc.min(m - row), columns: nc.min(n - column) };
        let buffers = Buffers::at(plan, scratch.from(worker, 0));
        let start = Start::of(problem, buffers.bias, [row, column], extent);
        let Operands { a, b, c } = geometry.matrices;
        let matrices = Operands { a: a.from(row, 0), b: b.from(0, column), c: c.from(row, column) };
        let task = Task { problem, plan, buffers, start, matrices, column, extent };
        let items = first_item..items.min(first_item + items_per_task);
        match task.has_one_call_per_item() {
            true => task.compute_by_one_call_each(items),
            false => items.for_each(|item| task.compute(item)),
        }
    });
}

/// What the sums of a task start from.
#[derive(Clone, Copy)]
enum Start {
    Zero,
    /// Values that the kernel reads as its `c_in`.
    Readable(Block),
    /// Values that are first copied to the accumulators.
    Copied(Block),
    C,
}

impl Start {
    fn of(problem: &Problem, buffer: Block, [row, column]: [usize; 2], extent: Extent) -> Start {
        let bias = match problem.epilogue.addend {
            Addend::C => return Start::C,
            Addend::None => return Start::Zero,
            Addend::Bias(bias) => bias.from(row, column),
        };
        if bias.row_stride != 0 {
            return Start::Copied(bias);
        }
        bias.copy_to(problem.launch, buffer, Extent::row(extent.columns));
        Start::Readable(buffer)
    }
}

/// One MC × NC block of `c`, in some items of the batch.
struct Task<'a> {
    problem: &'a Problem<'a>,
    plan: &'a Plan,
    buffers: Buffers,
    start: Start,
    /// Its rows of `a`, its columns of `b`, and its block of `c`, in the first item of all.
    matrices: Operands<Block>,
    /// Where its columns start among all of them.
    column: usize,
    /// MC × NC, or less at the edges.
    extent: Extent,
}

impl Task<'_> {
    /// Whether the kernel's call is all that an item needs, once its `b` is packed.
    fn has_one_call_per_item(&self) -> bool {
        let Task { problem: Problem { geometry, epilogue, hook, .. }, plan, .. } = self;
        plan.k <= plan.kc
            && geometry.reduced.len() == 1
            && !plan.packs_a
            && plan.accumulators == Accumulators::InC
            && epilogue.scale.is_none()
            && hook.is_none()
            && matches!(self.start, Start::Zero | Start::Readable(_))
    }

    /// Only moves the kernel's arguments from item to item. Building them takes as long as a product
    /// of 8 × 8 matrices.
    fn compute_by_one_call_each(&self, items: Range<usize>) {
        let &Task { problem, plan, matrices: Operands { a, b, c }, extent, .. } = self;
        let (c_in, ks) = (self.start_of_sums(0, c, c, extent), 0..plan.k);
        let (first_b, layout_of_b) = self.rows_of_b(b, &ks, true);
        let (lower_bound, k) = (problem.epilogue.lower_bound, plan.format.panel_rows(plan.k));
        let mut args = KernelArgs { a, b: first_b, layout_of_b, c_in, c, lower_bound, extent, k };
        for offsets in items.map(|item| problem.geometry.batch.offsets(item)) {
            (args.a.offset, args.c.offset) = (a.offset + offsets.a, c.offset + offsets.c);
            match plan.path {
                Path::Pack => self.pack(b.shifted(offsets.b), &ks),
                Path::Prepacked(_) => {}
                _ => args.b.offset = b.offset + offsets.b,
            }
            plan.kernel.run(&args);
        }
    }

    #[inline(always)]
    fn compute(&self, item: usize) {
        let (Geometry { batch, reduced, .. }, &Plan { k, kc, .. }) =
            (&self.problem.geometry, self.plan);
        let terms = reduced.len();
        for term in 0..terms {
            let mut start = 0;
            let offsets = batch.offsets(item).plus(reduced.offsets(term));
            loop {
                let end = k.min(start + kc);
                let is_last = term + 1 == terms && end == k;
                self.add_kc_block(offsets, start..end, term == 0 && start == 0, is_last);
                if end == k {
                    break;
                }
                start = end;
            }
        }
    }

    /// Accumulates the range `ks` of `k`. The first block starts from the addend, and the last
    /// applies the rest of the epilogue and writes `c`.
    #[inline(always)]
    fn add_kc_block(
        &self,
        offsets: Operands<isize>,
        ks: Range<usize>,
        is_first: bool,
        is_last: bool,
    ) {
        let Task { problem, plan, buffers, .. } = self;
        let Problem { launch, epilogue: Epilogue { lower_bound, scale, .. }, .. } = **problem;
        let Operands { a, b, c } = self.matrices.shifted(offsets);
        if let Path::Pack = plan.path {
            self.pack(b, &ks);
        }
        let mut row = 0;
        while row < self.extent.rows {
            let rows = match self.extent.rows - row {
                left if left <= plan.call_rows => left,
                // A last tile of one or two rows could not hide the latency of its multiply-adds.
                left => plan.call_rows.min(left - plan.format.mr / 2),
            };
            let (c, extent) = (c.from(row, 0), Extent { rows, ..self.extent });
            let acc = match plan.accumulators {
                Accumulators::InC => c,
                Accumulators::PanelBuffer => buffers.acc,
                Accumulators::BlockBuffer => buffers.acc.from(row, 0),
            };
            let c_in = if is_first { self.start_of_sums(row, c, acc, extent) } else { Some(acc) };
            let (b, layout_of_b) = self.rows_of_b(b, &ks, row == 0);
            let args = KernelArgs {
                a: self.rows_of_a(a.from(row, ks.start), Extent { rows, columns: ks.len() }),
                b,
                layout_of_b,
                c_in,
                c: acc,
                lower_bound: if is_last { lower_bound } else { f64::NEG_INFINITY },
                extent,
                k: plan.format.panel_rows(ks.len()),
            };
            plan.kernel.run(&args);
            if is_last && let Some(scale) = scale {
                accumulator::scale(launch, acc, extent, scale);
            }
            if is_last && plan.accumulators != Accumulators::InC {
                acc.copy_to(launch, c, extent);
            }
            if is_last && let Some(hook) = &problem.hook {
                hook.apply(launch, c, extent);
            }
            row += rows;
        }
    }

    /// The `c_in` of the first KC block, from `row` on.
    #[inline(always)]
    fn start_of_sums(&self, row: usize, c: Block, acc: Block, extent: Extent) -> Option<Block> {
        match self.start {
            Start::Zero => return None,
            Start::Readable(values) => return Some(values),
            Start::Copied(values) => values.from(row, 0).copy_to(self.problem.launch, acc, extent),
            Start::C if self.plan.accumulators == Accumulators::InC => {}
            Start::C => c.copy_to(self.problem.launch, acc, extent),
        }
        Some(acc)
    }

    #[inline(always)]
    fn pack(&self, b: Block, ks: &Range<usize>) {
        let extent = Extent { rows: ks.len(), ..self.extent };
        self.plan.format.pack(
            self.problem.launch,
            b.from(ks.start, 0),
            extent,
            self.buffers.packed_b,
        );
    }

    /// Where the kernel finds the rows `ks` of `b`.
    #[inline(always)]
    fn rows_of_b(&self, b: Block, ks: &Range<usize>, is_first_call: bool) -> (Block, LayoutOfB) {
        let format = self.plan.format;
        let (b, pack_to) = (b.from(ks.start, 0), self.buffers.packed_b);
        let panels = |k| LayoutOfB::Panels { stride: format.panel_rows(k) * format.nr };
        match self.plan.path {
            Path::Dot => (b, LayoutOfB::ColumnMajor),
            Path::Unpacked => (b, LayoutOfB::RowMajor { pack_to, keeps_panels: false }),
            Path::FusedPack if is_first_call => {
                (b, LayoutOfB::RowMajor { pack_to, keeps_panels: true })
            }
            Path::Pack | Path::FusedPack => (pack_to, panels(ks.len())),
            Path::Prepacked(first) => {
                let column = self.column * format.panel_rows(self.plan.k);
                (first.from(format.panel_rows(ks.start), column), panels(self.plan.k))
            }
        }
    }

    /// `a` itself if the kernel reads it in place, and otherwise a row-major copy.
    #[inline(always)]
    fn rows_of_a(&self, a: Block, extent: Extent) -> Block {
        if !self.plan.packs_a {
            return a;
        }
        let buffer = self.buffers.packed_a;
        a.copy_to(self.problem.launch, buffer, extent);
        if buffer.dtype() == DType::BF16 {
            let padding = 2 * self.plan.format.panel_rows(extent.columns) - extent.columns;
            for row in (0..extent.rows).filter(|_| padding > 0) {
                buffer.from(row, extent.columns).zero_run(padding);
            }
        }
        buffer
    }
}
