//! What the algorithms share: the division of an output into tasks, and their scratch memory.

use std::ops::Range;

use nd4rs_execution::LaunchContext;

use super::k_block::KBlock;
use crate::parallel::for_each_task;
use crate::strided::Block;

/// A way to compute an output that is seen as a matrix, such as pixels by filters.
pub(super) trait Algorithm: Sync {
    fn partition(&self) -> &Partition<'_>;

    /// Computes one block of the output. `scratch` holds the [`Buffer`]s of its worker.
    fn compute(&self, rows: Range<usize>, columns: Range<usize>, scratch: Block);

    /// The `k` axis of the panels that it packs the weights into, if it could read prepacked ones.
    fn packing_order(&self) -> Option<KBlock> {
        None
    }

    /// Whether it should apply the problem's hook. If not, it is given none, and a pass over the
    /// results follows.
    fn applies_hook(&self) -> bool {
        false
    }

    /// Whether [`finish`](Self::finish) can be false.
    fn may_fail(&self) -> bool {
        false
    }

    /// Runs after the last block, and tells whether what was computed can stay.
    fn finish(&self, _shared: Block) -> bool {
        true
    }
}

impl dyn Algorithm + '_ {
    /// Computes every block, and tells whether that has succeeded. `scratch` has
    /// [`Partition::scratch_len`] values.
    pub(super) fn run(&self, mut scratch: Block) -> bool {
        let &Partition { launch, workers, size, block, worker_scratch_len, .. } = self.partition();
        let counts = [0, 1].map(|axis| size[axis].div_ceil(block[axis]));
        let scratch = scratch.split_off(self.partition().scratch_len(), worker_scratch_len);
        for_each_task(launch, workers, counts[0] * counts[1], &|worker, task| {
            let [rows, columns] = blocks_of(task, [0, 1].map(|axis| (size[axis], block[axis])));
            self.compute(rows, columns, scratch.from(worker, 0));
        });
        self.finish(self.partition().shared(scratch))
    }
}

/// An output of two axes, divided into one block for each task.
pub(super) struct Partition<'a> {
    launch: &'a LaunchContext,
    workers: usize,
    size: [usize; 2],
    block: [usize; 2],
    worker_scratch_len: usize,
    shared_scratch_len: usize,
}

impl<'a> Partition<'a> {
    /// Blocks of whole `unit`s, no larger than about `max`, in a number that the workers can share.
    ///
    /// For that the longer side is split, because each task packs its share of both factors.
    pub(super) fn new(
        launch: &'a LaunchContext,
        workers: usize,
        size: [usize; 2],
        unit: [usize; 2],
        max: [usize; 2],
    ) -> Self {
        let mut counts = [0, 1].map(|axis| size[axis].div_ceil(max[axis]));
        let block = |counts: [usize; 2]| {
            [0, 1].map(|axis| size[axis].div_ceil(counts[axis]).next_multiple_of(unit[axis]))
        };
        while counts[0] * counts[1] < 8 * workers
            && !(counts[0] * counts[1]).is_multiple_of(workers)
        {
            let [rows, columns] = block(counts);
            counts[usize::from(columns > rows)] += 1;
        }
        Self::of_blocks(launch, workers, size, block(counts))
    }

    pub(super) fn of_blocks(
        launch: &'a LaunchContext,
        workers: usize,
        size: [usize; 2],
        block: [usize; 2],
    ) -> Self {
        Partition { launch, workers, size, block, worker_scratch_len: 0, shared_scratch_len: 0 }
    }

    /// A list of jobs, as rows.
    pub(super) fn of_jobs(launch: &'a LaunchContext, workers: usize, jobs: usize) -> Self {
        Self::of_blocks(
            launch,
            workers.min(jobs),
            [jobs, 1],
            [Self::jobs_per_task(workers, jobs), 1],
        )
    }

    /// Leaves each of several workers enough tasks to even out their times.
    pub(super) fn jobs_per_task(workers: usize, jobs: usize) -> usize {
        if workers > 1 { (jobs / (4 * workers)).max(1) } else { jobs }
    }

    /// The most rows that a task has.
    pub(super) fn block_rows(&self) -> usize {
        self.block[0]
    }

    /// The most columns that a task has.
    pub(super) fn block_columns(&self) -> usize {
        self.block[1]
    }

    /// Adds a row-major buffer, a whole number of cache lines long, to each worker's scratch memory.
    pub(super) fn reserve(&mut self, rows: usize, columns: usize) -> Buffer {
        let (offset, len) = (self.worker_scratch_len, (rows * columns).next_multiple_of(16));
        self.worker_scratch_len += len;
        Buffer { offset, len, columns }
    }

    /// Adds scratch memory that the tasks divide among themselves.
    pub(super) fn reserve_shared(&mut self, len: usize) {
        self.shared_scratch_len = len;
    }

    /// Finds that memory from any worker's.
    pub(super) fn shared(&self, scratch: Block) -> Block {
        Block { offset: (self.workers * self.worker_scratch_len) as isize, ..scratch }
    }

    pub(super) fn scratch_len(&self) -> usize {
        self.workers * self.worker_scratch_len + self.shared_scratch_len
    }
}

/// The place of a row-major matrix in a worker's scratch memory.
#[derive(Clone, Copy)]
pub(super) struct Buffer {
    offset: usize,
    len: usize,
    columns: usize,
}

impl Buffer {
    pub(super) fn within(self, scratch: Block) -> Block {
        scratch.shifted(self.offset as isize).split_off(self.len, self.columns)
    }

    pub(super) fn clear(self, scratch: Block) {
        self.within(scratch).zero_run(self.len);
    }
}

/// Consecutive ranges of at most `max` that cover `range`.
pub(super) fn chunks(range: Range<usize>, max: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(max).map(move |start| start..range.end.min(start + max))
}

/// The block of a `job` along each axis, where the jobs are counted in row-major order. An axis is its
/// length and that of a block.
pub(super) fn blocks_of<const N: usize>(
    mut job: usize,
    axes: [(usize, usize); N],
) -> [Range<usize>; N] {
    let mut blocks = [const { 0..0 }; N];
    for (block, (len, step)) in blocks.iter_mut().zip(axes).rev() {
        let start = job % len.div_ceil(step) * step;
        (*block, job) = (start..len.min(start + step), job / len.div_ceil(step));
    }
    blocks
}
