//! The gradient for the images, as convolutions of the upstream gradient.
//!
//! Positions that lie a whole number of strides apart, a phase, are seen by the same taps. So each
//! phase is a convolution of stride 1 with those taps in reverse, and no work goes to zeros.

use super::Connections;
use super::work::Problem;
use crate::WindowAxis;

/// For each phase of the non-empty `x`, the convolution that computes it from `z`.
pub(super) fn of<'a>(problem: &Problem<'a>) -> impl Iterator<Item = Problem<'a>> {
    let counts = problem.axes.map(|axis| axis.stride.min(axis.input));
    let w = if problem.connections == Connections::Full { problem.w.swapped() } else { problem.w };
    let whole = Problem { x: problem.z, w, z: problem.x, ..*problem };
    (0..counts.iter().product()).map(move |index: usize| {
        let starts =
            [index / counts[2] / counts[1], index / counts[2] % counts[1], index % counts[2]];
        starts
            .into_iter()
            .enumerate()
            .fold(whole, |phase, (axis, start)| narrow(phase, axis, start))
    })
}

/// Keeps the positions from `start` on of one axis, whose window is still the forward one.
fn narrow(mut phase: Problem, axis: usize, start: usize) -> Problem {
    let forward @ WindowAxis { input, output, kernel, stride, dilation, .. } = phase.axes[axis];
    let common = greatest_common_divisor(stride, dilation);
    let period = stride / common;
    // From where a tap of the first window lies to `start`.
    let distance = |tap| start as isize - forward.position(0, tap);
    // Empty weights can have any number of taps.
    let candidates = if phase.w.is_empty() { 0..0 } else { kernel.saturating_sub(period)..kernel };
    let last = candidates.rev().find(|&tap| distance(tap) % stride as isize == 0);
    let (positions, taps) =
        ((input - start).div_ceil(stride), last.map_or(0, |last| last / period + 1));
    phase.z = phase.z.part(axis + 2, start, positions, stride as isize);
    phase.w = phase.w.part(axis + 2, last.unwrap_or(0), taps, -(period as isize));
    phase.axes[axis] = WindowAxis {
        input: output,
        output: positions,
        kernel: taps,
        stride: 1,
        dilation: dilation / common,
        before: last.map_or(0, |last| -distance(last) / stride as isize),
    };
    phase
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
