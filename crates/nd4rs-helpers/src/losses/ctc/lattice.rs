//! The paths through one example's frames, summed in log space.
//!
//! A path moves through the states blank, label 0, blank, label 1, …, blank. With each frame it
//! stays, takes a step, or jumps over a blank between two labels that differ.

use std::ops::{Add, AddAssign, SubAssign};

use nd4rs_array::{Element, InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::math::{exp_nonpositive, log1p};
use nd4rs_loops::{formula, zip_many};

use crate::exponentials::{LogSoftmax, below};
use crate::{Reduction, Result};

/// A type that is computed in.
pub(super) trait Real: Element + Add<Output = Self> + AddAssign + SubAssign {
    /// The logarithm of a probability of 0.
    const NEVER: Self;
}

impl Real for f32 {
    const NEVER: f32 = f32::NEG_INFINITY;
}

impl Real for f64 {
    const NEVER: f64 = f64::NEG_INFINITY;
}

/// The states that a row has before its first, so that each has two to come from.
const MARGIN: usize = 2;

#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub(super) frames: usize,
    pub(super) classes: usize,
    pub(super) labels: usize,
}

impl Sizes {
    fn states(self) -> usize {
        2 * self.labels + 1
    }

    /// The space for the log-probabilities.
    pub(super) fn table_len(self) -> usize {
        self.frames * self.classes
    }

    /// The space for a value of each state in each frame.
    pub(super) fn lattice_len(self) -> usize {
        self.frames.saturating_mul(self.states())
    }

    /// The space that a sweep needs.
    pub(super) fn rows_len(self) -> usize {
        MARGIN + 3 * self.states()
    }
}

pub(super) struct Lattice<'a, T> {
    pub(super) launch: &'a LaunchContext,
    pub(super) sizes: Sizes,
    pub(super) labels: &'a [u64],
    pub(super) blank: usize,
    /// The log-probability of each class in each frame.
    pub(super) table: &'a mut [T],
}

/// The paths from one end of the example to each state of a frame, up to a constant of that frame.
struct Frontier<'a, T> {
    frame: usize,
    /// Without the frame's own log-probability.
    arriving: &'a [T],
    /// With it.
    leaving: &'a [T],
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Forward,
    /// From the last frame and the last state, which then comes first in a row.
    Backward,
}

impl<T: Real> Lattice<'_, T> {
    pub(super) fn loss(&self, rows: &mut [T]) -> Result<T> {
        Ok((0.0 - self.sweep(Direction::Forward, rows, &mut |_| {})?).cast())
    }

    /// Turns the table into the gradient: each probability, less the share of the paths that have
    /// that class in that frame.
    pub(super) fn into_gradient(self, rows: &mut [T], shares: &mut [T]) -> Result {
        let (Sizes { frames, classes, .. }, states) = (self.sizes, self.sizes.states());
        let shares = &mut shares[..frames * states];
        let likelihood = self.sweep(Direction::Forward, rows, &mut |front| {
            shares[front.frame * states..][..states].copy_from_slice(front.leaving);
        })?;
        if likelihood == f64::NEG_INFINITY {
            self.table.fill(T::default());
            return Ok(());
        }
        self.sweep(Direction::Backward, rows, &mut |front| {
            let row = shares[front.frame * states..][..states].iter_mut().rev();
            row.zip(front.arriving).for_each(|(share, &paths)| *share += paths);
        })?;
        // Every path has one state in each frame, so a frame's shares add up to 1.
        let mut by_frame = ViewMut::from_slice(shares, [frames, states])?;
        log_softmax(self.launch, InOut::in_place(&mut by_frame))?;
        exponentiate(self.launch, &mut by_frame)?;
        exponentiate(self.launch, &mut ViewMut::from_slice(self.table, [frames, classes])?)?;
        for (frame, shares) in shares.chunks_exact(states).enumerate() {
            for (state, &share) in shares.iter().enumerate() {
                self.table[frame * classes + self.class_of(state)] -= share;
            }
        }
        Ok(())
    }

    /// Shows `visit` each frame in turn, and returns the log-probability of all paths.
    fn sweep(
        &self,
        direction: Direction,
        rows: &mut [T],
        visit: &mut dyn FnMut(Frontier<T>),
    ) -> Result<f64> {
        let (Sizes { frames, classes, .. }, states) = (self.sizes, self.sizes.states());
        let nth = |at, count| if direction == Direction::Forward { at } else { count - 1 - at };
        let class_of = |state| self.class_of(nth(state, states));
        let (penalties, rest) = rows[..self.sizes.rows_len()].split_at_mut(states);
        let (arriving, reached) = rest.split_at_mut(states);
        for (state, penalty) in penalties.iter_mut().enumerate() {
            let can_jump = state >= 2 && class_of(state) != class_of(state - 2);
            *penalty = if can_jump { T::default() } else { T::NEVER };
        }
        reached.fill(T::NEVER);
        reached[MARGIN] = T::default();

        // Each row is kept near 0, or a long example's would grow until its differences were lost.
        let mut taken_out = 0.0;
        for frame in (0..frames).map(|step| nth(step, frames)) {
            advance(self.launch, reached, penalties, arriving)?;
            let (leaving, mut peak) = (&mut reached[MARGIN..], T::NEVER);
            for (state, paths) in leaving.iter_mut().enumerate() {
                *paths = arriving[state] + self.table[frame * classes + class_of(state)];
                peak = if *paths > peak { *paths } else { peak };
            }
            if peak > T::NEVER {
                leaving.iter_mut().for_each(|paths| *paths -= peak);
                taken_out += peak.cast::<f64>();
            }
            visit(Frontier { frame, arriving, leaving });
        }
        // A path may end on the last label or the last blank: on what leads to that blank.
        advance(self.launch, reached, penalties, arriving)?;
        Ok(taken_out + arriving[states - 1].cast::<f64>())
    }

    fn class_of(&self, state: usize) -> usize {
        if state.is_multiple_of(2) { self.blank } else { self.labels[state / 2] as usize }
    }
}

/// Sums the ways into each state. `penalties` are −∞ for those that no jump reaches, and else 0.
fn advance<T: Real>(
    launch: &LaunchContext,
    reached: &[T],
    penalties: &[T],
    arriving: &mut [T],
) -> Result {
    let shape = [penalties.len()];
    let from = |back: usize| View::from_slice(&reached[MARGIN - back..][..penalties.len()], shape);
    let others = [&from(1)?, &from(2)?, &View::from_slice(penalties, shape)?];
    add_ways(launch, InOut::new(&from(0)?, &mut ViewMut::from_slice(arriving, shape)?), others)
}

fn add_ways(launch: &LaunchContext, stay_sum: InOut, others: [&View; 3]) -> Result {
    let log_sum_exp = formula!(|stay, step, jump, penalty| {
        let (higher, jump) = (stay.max(step), jump + penalty);
        let peak = higher.max(jump);
        let lesser = exp_nonpositive(below(stay.min(step), peak))
            + exp_nonpositive(below(higher.min(jump), peak));
        peak + log1p(lesser)
    });
    zip_many(launch, [stay_sum], others, log_sum_exp)
}

/// Along the last axis.
pub(super) fn log_softmax(launch: &LaunchContext, x_z: InOut) -> Result {
    let mut lanes = Reduction::new(x_z.input_spec(), &[-1])?.lanes(launch)?;
    let (x, z) = lanes.in_out(x_z)?;
    lanes.run_fused([x, z], LogSoftmax);
    Ok(())
}

fn exponentiate(launch: &LaunchContext, logs: &mut ViewMut) -> Result {
    zip_many(launch, [InOut::in_place(logs)], [], formula!(|x| exp_nonpositive(x)))
}
