//! The gradient for the images, by polyphase decomposition into forward convolutions.
//!
//! Positions that are a whole number of strides apart, a phase, are seen by the same taps. So each
//! phase is a stride-1 convolution of the upstream gradient with those taps in reverse, and no work
//! goes to zeros.

use super::problem::{Connections, Problem};
use crate::WindowAxis;

/// The convolutions that compute the non-empty `x` from `z`, in order.
///
/// A long stride leaves most phases with no tap, so one empty sum first writes the bias to them all.
pub(super) fn phases<'a>(problem: &Problem<'a>) -> impl Iterator<Item = Problem<'a>> {
    let w = if problem.connections == Connections::Full { problem.w.swapped() } else { problem.w };
    let whole = Problem { x: problem.z, w, z: problem.x, ..*problem };
    let axes = problem.axes;
    // Empty weights can have any number of taps.
    let phases =
        move |axis: usize| Phase::all(axes[axis]).take(if w.is_empty() { 0 } else { usize::MAX });
    let is_covered =
        (0..3).all(|axis| phases(axis).count() == axes[axis].stride.min(axes[axis].input));
    let narrowed = move |problem, axis| phases(axis).map(move |phase| phase.narrow(problem, axis));
    let with_taps = narrowed(whole, 0)
        .flat_map(move |planes| narrowed(planes, 1))
        .flat_map(move |rows| narrowed(rows, 2));
    (!is_covered).then(|| without_taps(whole)).into_iter().chain(with_taps)
}

/// The positions of one axis that are seen by some taps.
#[derive(Clone, Copy)]
struct Phase {
    start: usize,
    last_tap: usize,
}

impl Phase {
    fn all(axis: WindowAxis) -> impl Iterator<Item = Phase> {
        let start = move |tap| axis.position(0, tap).rem_euclid(axis.stride as isize) as usize;
        (axis.kernel.saturating_sub(axis.period())..axis.kernel)
            .map(move |last_tap| Phase { start: start(last_tap), last_tap })
            .filter(move |phase| phase.start < axis.input)
    }

    /// Keeps these positions of one axis, whose window is still the forward one.
    fn narrow(self, mut problem: Problem, axis: usize) -> Problem {
        let forward @ WindowAxis { input, output, stride, dilation, .. } = problem.axes[axis];
        let (Phase { start, last_tap }, period) = (self, forward.period());
        let (positions, taps) = ((input - start).div_ceil(stride), last_tap / period + 1);
        problem.z = problem.z.slice(axis + 2, start, positions, stride as isize);
        problem.w = problem.w.slice(axis + 2, last_tap, taps, -(period as isize));
        problem.axes[axis] = WindowAxis {
            input: output,
            output: positions,
            kernel: taps,
            dilation: dilation / (stride / period),
            before: (forward.position(0, last_tap) - start as isize) / stride as isize,
            ..WindowAxis::SINGLE
        };
        problem
    }
}

fn without_taps(mut problem: Problem) -> Problem {
    problem.w.lengths[2..].fill(0);
    problem.axes = problem.axes.map(|forward| WindowAxis {
        input: forward.output,
        output: forward.input,
        kernel: 0,
        ..WindowAxis::SINGLE
    });
    problem
}
