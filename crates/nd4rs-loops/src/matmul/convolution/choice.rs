//! Chooses the algorithms of a convolution, from its shapes and strides.

use super::algorithm::Algorithm;
use super::col2im::{self, Col2im};
use super::depthwise::{self, Depthwise};
use super::direct::Direct;
use super::forward::Forward;
use super::grouped::Grouped;
use super::k_block::KBlock;
use super::problem::{Connections, Problem, Target};
use super::weight_gradient::{self, WeightGradient};
use super::{input_gradient, vnni, winograd};
use crate::matmul::kernels::Microkernel;
use crate::strided::Block;

/// What [`run`] will do.
#[derive(Clone, Copy)]
pub(super) struct Survey {
    /// The scratch memory that it needs, in accumulators.
    pub(super) scratch_len: usize,
    /// Whether each of its algorithms [applies the hook](Algorithm::applies_hook).
    pub(super) applies_hook: bool,
}

pub(super) fn survey(problem: &Problem, target: Target) -> Survey {
    let mut survey = Survey { scratch_len: 0, applies_hook: true };
    for_each_algorithm(problem, target, &mut |algorithm| {
        survey.scratch_len = survey.scratch_len.max(algorithm.partition().scratch_len());
        survey.applies_hook &= algorithm.applies_hook();
        !algorithm.may_fail()
    });
    survey
}

/// The [`Algorithm::packing_order`] of the forward pass.
pub(super) fn packing_order(problem: &Problem) -> Option<KBlock> {
    let mut order = None;
    for_each_algorithm(problem, Target::Results, &mut |algorithm| {
        order = algorithm.packing_order();
        true
    });
    order
}

/// Writes the `target`.
pub(super) fn run(problem: &Problem, target: Target, scratch: Block) {
    for_each_algorithm(problem, target, &mut |algorithm| algorithm.run(scratch));
}

/// Takes an algorithm, and tells whether its part of the output needs no other.
type Attempt<'a> = &'a mut dyn FnMut(&dyn Algorithm) -> bool;

/// Offers the algorithms for each part of the output, best first.
fn for_each_algorithm(problem: &Problem, target: Target, attempt: Attempt) {
    let written = match target {
        Target::Results => &problem.z,
        Target::Images => &problem.x,
        Target::Weights => &problem.w,
    };
    match target {
        _ if written.is_empty() => {}
        _ if problem.groups > 1 => _ = attempt(&Grouped::new(problem, target)),
        Target::Results => offer_forward(*problem, attempt),
        Target::Images if col2im::suits(problem) => {
            col2im::strips(problem).for_each(|strip| _ = attempt(&Col2im::new(&strip)));
        }
        Target::Images => {
            input_gradient::phases(problem).for_each(|phase| offer_forward(phase, attempt))
        }
        Target::Weights => offer_weight_gradient(*problem, attempt),
    }
}

fn offer_forward(problem: Problem, attempt: Attempt) {
    let problem = &problem.with_merged_axes();
    if problem.connections == Connections::Depthwise {
        return depthwise::for_each_part(*problem, &mut |part| _ = attempt(&Depthwise::new(part)));
    }
    let bf16 = vnni::kernel(problem, [&problem.x, &problem.w]).filter(|_| vnni::pays(problem));
    _ = !is_amx(bf16) && offer(winograd::Forward::new(problem), attempt)
        || offer(bf16.map(|kernel| vnni::Forward::new(problem, kernel)), attempt)
        || offer(Direct::new(problem), attempt)
        || attempt(&Forward::new(problem));
}

fn offer_weight_gradient(problem: Problem, attempt: Attempt) {
    let problem @ &Problem { connections, w, acc_type, .. } = &problem.with_merged_axes();
    // The parts meet in the gradient itself, which must not round their sums.
    if connections == Connections::Depthwise && w.origin.dtype() == acc_type {
        let mut adds = false;
        return depthwise::for_each_part(*problem, &mut |part| {
            attempt(&WeightGradient::new(part, adds));
            adds = true;
        });
    }
    let bf16 = vnni::kernel(problem, [&problem.x, &problem.z]).filter(|_| vnni::pays(problem));
    _ = !is_amx(bf16) && offer(winograd::WeightGradient::new(problem), attempt)
        || offer(bf16.map(|kernel| vnni::WeightGradient::new(problem, kernel)), attempt)
        || attempt(&WeightGradient::new(&weight_gradient::oriented(*problem), false));
}

fn offer(algorithm: Option<impl Algorithm>, attempt: Attempt) -> bool {
    algorithm.is_some_and(|algorithm| attempt(&algorithm))
}

/// Winograd saves about as much as AVX-512 BF16 does, and far less than AMX.
fn is_amx(kernel: Option<&dyn Microkernel>) -> bool {
    kernel.is_some_and(|kernel| kernel.format().pads_a)
}
