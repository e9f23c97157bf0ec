//! The maximum or the sum of each place of a sliding window.
//!
//! Both are separable. For a strip of output rows, the input rows under each are first folded into
//! one, with whole vectors, and then the columns of that.

mod gradient;
mod taps;
mod value;

use std::ops::RangeInclusive;

use nd4rs_array::{ArrayError, DType, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;

pub use self::gradient::pool_gradient;
use self::taps::{Runs, Taps, fold_runs, fold_values};
use self::value::Value;
use crate::simd::{Baseline, Level, at_level};
use crate::{Fold, Result, Tasks, WindowAxis};

/// A strip's folded rows stay in the L1 cache.
const STRIP_BYTES: usize = 12 << 10;
/// Room after a strip for the vectors that run past its end.
const SLACK: usize = 32;
/// So many repay a row for each point.
const MANY_CHANNELS: usize = 32;
/// Vectors cannot load at these strides, but are quick enough to fold the skipped places too.
const DENSE_STRIDES: RangeInclusive<usize> = 3..=8;

/// Folds each place of a window over `x` into `z`. One that has only padding gives `empty`, which
/// must leave the fold of any other as it is.
///
/// The arrays are contiguous, not empty, and of one type: `f32` or `f64`, or for a maximum also
/// `i64` or `u64`. They hold volumes with the lengths of `axes`, and `channels` values at each point.
pub fn pool(
    launch: &LaunchContext,
    fold: Fold,
    [depth, height, width]: [WindowAxis; 3],
    channels: usize,
    empty: &View,
    x: &View,
    z: &mut ViewMut,
) -> Result {
    check([depth, height, width], channels, x.spec(), z.spec())?;
    empty.spec().require_shape("empty", &[])?;
    let axes = match [depth, height, width] {
        [_, _, WindowAxis::SINGLE] => [width, depth, height],
        // As a column, a long sequence of many channels falls into strips.
        [WindowAxis::SINGLE, WindowAxis::SINGLE, _] if channels >= MANY_CHANNELS => {
            [depth, width, height]
        }
        axes => axes,
    };
    let plan = Plan::new(axes, channels);
    macro_rules! run {
        ($T:ty, $max:literal) => {
            plan.run::<$T>(launch, empty, x, z, &|strip| {
                at_level!(launch, L => plan.fold_strip::<$T, L, $max>(strip))
            })
        };
        ($T:ty) => {
            plan.run::<$T>(launch, empty, x, z, &|strip| plan.fold_strip::<$T, Baseline, true>(strip))
        };
    }
    match (fold, x.dtype()) {
        (Fold::Max, DType::F32) => run!(f32, true),
        (Fold::Max, DType::F64) => run!(f64, true),
        (Fold::Max, DType::I64) => run!(i64),
        (Fold::Max, DType::U64) => run!(u64),
        (Fold::Sum, DType::F32) => run!(f32, false),
        (Fold::Sum, DType::F64) => run!(f64, false),
        (_, dtype) => Err(ArrayError::Value(format!("{dtype} cannot be pooled by {fold:?}"))),
    }
}

/// What keeps the arithmetic on places from overflowing, and the places within the arrays.
fn check(axes: [WindowAxis; 3], channels: usize, x: SpecRef, z: SpecRef) -> Result {
    require_shape!(axes.iter().all(WindowAxis::is_valid), "the window {axes:?} is out of range");
    let volumes = |len: usize, lengths: [usize; 3]| {
        let each = lengths.into_iter().try_fold(channels, usize::checked_mul)?;
        (len > 0 && len.is_multiple_of(each)).then(|| len / each)
    };
    let images = volumes(x.len(), axes.map(|axis| axis.input));
    require_shape!(
        images.is_some() && images == volumes(z.len(), axes.map(|axis| axis.output)),
        "the window {axes:?} over {channels} channels does not lead from {x} to {z}"
    );
    Ok(())
}

#[derive(Clone, Copy)]
struct Plan {
    axes: [WindowAxis; 3],
    channels: usize,
    /// The padding that is written out around each folded row, so that vectors can run along it.
    /// There is none where they run along the channels, where it would dwarf the row, or where the
    /// windows are uneven.
    gap: Option<usize>,
}

/// Consecutive rows of the output, which may belong to several volumes.
struct Strip<'a, T> {
    first_row: usize,
    empty: T,
    x: &'a [T],
    folded: &'a mut [T],
    z: &'a mut [T],
}

impl Plan {
    fn new(axes: [WindowAxis; 3], channels: usize) -> Plan {
        let width = axes[2];
        let after = width.position(width.output - 1, width.kernel - 1) + 1 - width.input as isize;
        let gap = width.before.max(after).max(0) as usize;
        let has_gap = channels == 1 && gap <= width.input + SLACK && !width.is_uneven;
        Plan { axes, channels, gap: has_gap.then_some(gap) }
    }

    fn folds_every_place(self) -> bool {
        self.gap.is_some() && DENSE_STRIDES.contains(&self.axes[2].stride)
    }

    fn run<T: Value>(
        self,
        launch: &LaunchContext,
        empty: &View,
        x: &View,
        z: &mut ViewMut,
        fold_strip: &(dyn Fn(Strip<T>) + Sync),
    ) -> Result {
        let (empty, x, z) = (empty.as_slice::<T>()?[0], x.as_slice::<T>()?, z.as_slice_mut::<T>()?);
        let gap = self.gap.unwrap_or(0);
        let pitch = self.axes[2].input * self.channels + gap;
        let all_rows = z.len() / (self.axes[2].output * self.channels);
        let most_rows = (STRIP_BYTES / size_of::<T>() / pitch).min(all_rows);
        let rows = (1..=most_rows).rfind(|&rows| all_rows.is_multiple_of(rows)).unwrap_or(1);
        let strips = all_rows / rows;
        let tasks = Tasks::new(launch, strips, x.len().max(z.len()) / strips);
        let room = (gap + rows * pitch + SLACK).next_multiple_of(SLACK);
        let room = if self.folds_every_place() { 2 * room } else { room };
        let mut scratch = launch.scratch(T::DTYPE, [tasks.workers(), room])?;
        tasks.run(z, scratch.view_mut().into_slice()?, |strip, z, folded| {
            fold_strip(Strip { first_row: strip * rows, empty, x, folded, z });
            Ok(())
        })
    }

    /// Runs are written in rising order, so that each can spill into the next.
    #[inline(always)]
    fn fold_strip<T: Value, L: Level, const MAX: bool>(self, strip: Strip<T>) {
        let Strip { first_row, empty, x, folded, z } = strip;
        let (Plan { axes: [depth, height, width], channels, .. }, gap) =
            (self, self.gap.unwrap_or(0));
        let (row_len, output_len) = (width.input * channels, width.output * channels);
        let (rows, pitch, plane_len) =
            (z.len() / output_len, row_len + gap, height.input * row_len);

        // Sequences with no padding are their own folded rows.
        let is_folded = self.gap == Some(0) && [depth, height] == [WindowAxis::SINGLE; 2];
        let mut row = if is_folded { rows } else { 0 };
        while row < rows {
            let (plane, down) =
                ((first_row + row) / height.output, (first_row + row) % height.output);
            let planes = Taps::along(&depth, plane % depth.output, plane_len);
            let taps = Taps::along(&height, down, row_len).in_each_of(planes);
            let (alike, shift) = Taps::alike(&height, down, row_len);
            let runs = Runs { count: alike.min(rows - row), len: row_len, pitches: [shift, pitch] };
            let volume = &x[plane / depth.output * depth.input * plane_len..];
            fold_runs::<T, L, MAX>(volume, taps, 1, &mut folded[gap + row * pitch..], runs, empty);
            row += runs.count;
        }

        if self.gap.is_some() {
            for at in 0..gap {
                (0..=rows).for_each(|row| folded[row * pitch + at] = empty);
            }
            let taps =
                Taps::row((gap as isize - width.before) as usize, width.kernel, width.dilation);
            let runs = Runs { count: rows, len: output_len, pitches: [pitch, output_len] };
            let is_dense = self.folds_every_place();
            let (folded, places) = folded.split_at_mut(folded.len() >> usize::from(is_dense));
            let folded = if is_folded { &x[first_row * row_len..] } else { folded };
            let (stride, target, runs) = if is_dense {
                let len = (rows - 1) * pitch + (output_len - 1) * width.stride + 1;
                (1, &mut *places, Runs { count: 1, len, ..runs })
            } else {
                (width.stride, &mut *z, runs)
            };
            fold_runs::<T, L, MAX>(folded, taps, stride, target, runs, empty);
            if is_dense {
                for (row, z) in z.chunks_exact_mut(output_len).enumerate() {
                    pick(&places[row * pitch..], width.stride, z);
                }
            }
            return;
        }
        if width.is_uneven && channels == 1 {
            return (0..width.output).for_each(|across| {
                let taps = Taps::along(&width, across, 1);
                fold_values::<T, MAX>(folded, taps, &mut z[across..], [pitch, output_len]);
            });
        }
        for row in 0..rows {
            let mut across = 0;
            while across < width.output {
                let (taps, (count, shift)) =
                    (Taps::along(&width, across, channels), Taps::alike(&width, across, channels));
                let runs = Runs { count, len: channels, pitches: [shift, channels] };
                let target = &mut z[row * output_len + across * channels..];
                fold_runs::<T, L, MAX>(&folded[row * pitch..], taps, 1, target, runs, empty);
                across += count;
            }
        }
    }
}

/// Fills `target` with values of `source` that are `stride` apart.
#[inline(never)]
fn pick<T: Copy>(source: &[T], stride: usize, target: &mut [T]) {
    for (target, run) in target.iter_mut().zip(source.chunks_exact(stride)) {
        *target = run[0];
    }
}
