//! A layer in groups, each of which is a convolution of its own.

use std::ops::Range;

use super::algorithm::{Algorithm, Buffer, Partition};
use super::choice::{self, Survey};
use super::k_block::KBlock;
use super::problem::{Connections, Problem, Target};
use super::tensor::Tensor;
use crate::strided::Block;

/// With more filters for each channel, those fill the registers better than the channels would.
const MAX_DEPTHWISE_FILTERS: usize = 3;

/// The same layer for the depthwise kernels, if each of several groups is one channel with few filters.
pub(super) fn as_depthwise<'a>(problem: &Problem<'a>) -> Option<Problem<'a>> {
    let Problem { groups, mut w, .. } = *problem;
    let filters = w.lengths[0] / groups;
    if groups == 1 || w.channels() != 1 || filters > MAX_DEPTHWISE_FILTERS {
        return None;
    }
    (w.lengths[0], w.lengths[1]) = (filters, groups);
    w.strides[1] = w.strides[0].wrapping_mul(filters as isize);
    Some(Problem { connections: Connections::Depthwise, groups: 1, w, ..*problem })
}

/// Each task has some groups. Where those are too few for the threads, they share each in turn.
pub(super) struct Grouped<'a> {
    /// That of the first group.
    first: Problem<'a>,
    target: Target,
    partition: Partition<'a>,
    scratch: Buffer,
    applies_hook: bool,
}

impl<'a> Grouped<'a> {
    pub(super) fn new(problem: &Problem<'a>, target: Target) -> Self {
        let (Problem { launch, groups, x, w, z, .. }, workers) = (*problem, problem.workers());
        let share = |all: Tensor, axis: usize| all.slice(axis, 0, all.lengths[axis] / groups, 1);
        let mut first =
            Problem { groups: 1, x: share(x, 1), w: share(w, 0), z: share(z, 1), ..*problem };
        let is_even = groups >= 4 * workers || groups.is_multiple_of(workers);
        let workers = if is_even || first.workers() < groups { workers } else { 1 };
        if workers > 1 {
            first.threads = 1;
        }
        let mut partition = Partition::of_jobs(launch, workers, groups);
        let Survey { scratch_len, applies_hook } = choice::survey(&first, target);
        let scratch = partition.reserve(1, scratch_len);
        Grouped { first, target, partition, scratch, applies_hook }
    }

    fn group(&self, index: usize) -> Problem<'a> {
        let Problem { x, w, z, bias, .. } = self.first;
        let shifted = |first: Tensor, axis: usize| {
            first.slice(axis, index * first.lengths[axis], first.lengths[axis], 1)
        };
        let channels = if self.target == Target::Images { x.channels() } else { z.channels() };
        let bias = bias.map(|bias| bias.from(0, index * channels));
        let prepacked = self.first.prepacked_group(index);
        Problem {
            x: shifted(x, 1),
            w: shifted(w, 0),
            z: shifted(z, 1),
            prepacked,
            bias,
            ..self.first
        }
    }
}

impl Algorithm for Grouped<'_> {
    fn partition(&self) -> &Partition<'_> {
        &self.partition
    }

    fn packing_order(&self) -> Option<KBlock> {
        choice::packing_order(&self.first)
    }

    /// For more than a clamp, a few interleaved channels would have to be gathered.
    fn applies_hook(&self) -> bool {
        let first @ Problem { z, .. } = &self.first;
        let has_long_rows = z.strides[4] == 1 || z.channels() >= first.lanes();
        self.applies_hook
            && (has_long_rows || first.hook.is_some_and(|hook| hook.as_bounds().is_some()))
    }

    fn compute(&self, groups: Range<usize>, _: Range<usize>, scratch: Block) {
        for index in groups {
            choice::run(&self.group(index), self.target, self.scratch.within(scratch));
        }
    }
}
