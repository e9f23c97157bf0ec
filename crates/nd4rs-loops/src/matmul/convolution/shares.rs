//! The division of a weight gradient's long sums, for weights that alone would make too few tasks.

use std::ops::Range;

use nd4rs_array::DType;

use super::copy_tensor::copy_tensor;
use super::problem::{Connections, Problem};
use super::tensor::Tensor;
use crate::matmul::accumulator::Accumulator;
use crate::strided::Block;

/// The tasks that are aimed for.
const TASKS: usize = 16;
/// Bounds the values of all the partial sums.
const MAX_PARTIAL_SUMS: usize = 1 << 19;

/// Even shares of some terms. They depend only on the shapes, and their sums are added in order.
#[derive(Clone, Copy)]
pub(super) struct Shares {
    pub(super) count: usize,
    terms: usize,
}

impl Shares {
    /// For weights in that many `blocks`, with at least `min_terms` in each of several shares.
    pub(super) fn new(problem: &Problem, blocks: usize, terms: usize, min_terms: usize) -> Shares {
        let bounds =
            [terms / min_terms, problem.useful_workers(), MAX_PARTIAL_SUMS / weights(problem)];
        let count = bounds.into_iter().fold(TASKS / blocks, usize::min);
        Shares { count: 1 << count.max(1).ilog2(), terms }
    }

    pub(super) fn scratch_len(&self, problem: &Problem) -> usize {
        if self.count > 1 { self.count * weights(problem) } else { 0 }
    }

    /// The terms of one share.
    pub(super) fn range(&self, share: usize) -> Range<usize> {
        let start =
            |share: usize| (self.terms as u128 * share as u128 / self.count as u128) as usize;
        start(share)..start(share + 1)
    }

    /// Where the sums of one share go: to the gradient, or to their place in `scratch`. There, the axis
    /// that the kernels have in their lanes is contiguous.
    pub(super) fn target(&self, problem: &Problem, share: usize, scratch: Block) -> Tensor {
        if self.count == 1 {
            return problem.w;
        }
        let in_lanes =
            |w: Tensor| if problem.connections == Connections::Full { w.swapped() } else { w };
        let w = in_lanes(problem.w);
        let matrix = Block { row_stride: w.channels() as isize, ..scratch };
        in_lanes(w.laid_out_as(matrix.from(share * w.pixels(), 0)))
    }

    /// Completes the gradient, once every task has ended.
    pub(super) fn add_up(&self, problem: &Problem, scratch: Block) {
        if self.count > 1 {
            let add =
                if problem.acc_type == DType::F64 { add_runs::<f64> } else { add_runs::<f32> };
            add(scratch, self.count, weights(problem));
            copy_tensor(problem.launch, &self.target(problem, 0, scratch), &problem.w);
        }
    }
}

fn weights(Problem { w, .. }: &Problem) -> usize {
    w.pixels() * w.channels()
}

/// Adds `count` consecutive runs of `len` values to the first of them.
fn add_runs<T: Accumulator>(runs: Block, count: usize, len: usize) {
    assert!(runs.dtype() == T::DTYPE);
    // SAFETY: the type is checked, and the tasks have ended.
    let (total, others) = unsafe { runs.run_mut::<T>(count * len) }.split_at_mut(len);
    for run in others.chunks_exact(len) {
        for (sum, &value) in total.iter_mut().zip(run) {
            *sum = sum.plus(value);
        }
    }
}
