//! Folds several runs of values into one.

use super::value::Value;
use crate::WindowAxis;
use crate::simd::Level;

/// Where the runs start: a grid of offsets, which may have none.
#[derive(Clone, Copy)]
pub(super) struct Taps {
    first: usize,
    counts: [usize; 2],
    steps: [usize; 2],
}

impl Taps {
    #[inline(always)]
    pub(super) fn row(first: usize, count: usize, step: usize) -> Taps {
        Taps { first, counts: [1, count], steps: [0, step] }
    }

    /// The taps of `output` that lie in the image, whose positions are `pitch` values apart.
    #[inline(always)]
    pub(super) fn along(axis: &WindowAxis, output: usize, pitch: usize) -> Taps {
        let (first, count) = axis.seen_by(output);
        // A dilation that is longer than the image leaves one tap at most.
        Taps::row(first * pitch, count, axis.dilation.min(axis.input) * pitch)
    }

    /// The outputs from `output` on whose taps are its own, shifted: how many, and the shift.
    #[inline(always)]
    pub(super) fn alike(axis: &WindowAxis, output: usize, pitch: usize) -> (usize, usize) {
        let spare = axis.input as isize - 1 - axis.position(output, axis.kernel - 1);
        if axis.is_uneven || axis.position(output, 0) < 0 || spare < axis.stride as isize {
            return (1, 0);
        }
        ((spare as usize / axis.stride + 1).min(axis.output - output), axis.stride * pitch)
    }

    /// The first offset and the last, if there are any.
    #[inline(always)]
    pub(super) fn ends(self) -> Option<[usize; 2]> {
        let reach = |axis: usize| Some(self.counts[axis].checked_sub(1)? * self.steps[axis]);
        Some([self.first, self.first + reach(0)? + reach(1)?])
    }

    /// Those of a row of taps.
    #[inline(always)]
    pub(super) fn offsets(self) -> impl Iterator<Item = usize> {
        (0..self.counts[1]).map(move |tap| self.first + tap * self.steps[1])
    }

    /// This row of taps, from each tap of the row `outer`.
    #[inline(always)]
    pub(super) fn in_each_of(self, outer: Taps) -> Taps {
        Taps {
            first: outer.first + self.first,
            counts: [outer.counts[1], self.counts[1]],
            steps: [outer.steps[1], self.steps[1]],
        }
    }
}

/// Folds `$load` of each tap's `$offset`. A closure would not be sure to get the level's instructions.
macro_rules! fold_taps {
    ($taps:ident, $combine:expr, |$offset:ident| $load:expr) => {{
        let $offset = $taps.first;
        let mut total = $load;
        for outer in 0..$taps.counts[0] {
            for inner in usize::from(outer == 0)..$taps.counts[1] {
                let $offset = $taps.first + outer * $taps.steps[0] + inner * $taps.steps[1];
                total = $combine(total, $load);
            }
        }
        total
    }};
}

/// Evenly spaced runs of `len` results, whose taps lie alike.
#[derive(Clone, Copy)]
pub(super) struct Runs {
    pub(super) count: usize,
    pub(super) len: usize,
    /// From one run to the next, in the source and in the target.
    pub(super) pitches: [usize; 2],
}

/// Sets value `i` of each run in `target` to the fold over the taps of value `tap + i·stride` of its
/// run in `source`. It may also overwrite what lies between and after the runs in `target`.
#[inline(never)]
pub(super) fn fold_runs<T: Value, L: Level, const MAX: bool>(
    source: &[T],
    taps: Taps,
    stride: usize,
    target: &mut [T],
    runs: Runs,
    empty: T,
) {
    L::enter(
        #[inline(always)]
        || fold_each_run::<T, L, MAX>(source, taps, stride, target, runs, empty),
    )
}

#[inline(always)]
fn fold_each_run<T: Value, L: Level, const MAX: bool>(
    source: &[T],
    taps: Taps,
    stride: usize,
    target: &mut [T],
    runs: Runs,
    empty: T,
) {
    let Runs { count, len, pitches: [source_pitch, target_pitch] } = runs;
    if taps.counts[0] == 0 || taps.counts[1] == 0 {
        return (0..count).for_each(|run| target[run * target_pitch..][..len].fill(empty));
    }
    let reach = |axis: usize| (taps.counts[axis] - 1).saturating_mul(taps.steps[axis]);
    let last = taps.first.saturating_add(reach(0)).saturating_add(reach(1));
    let (readable, writable, wanted) = (source[last..].len(), target.len(), len.div_ceil(T::LANES));
    let vectors_in = |run: usize| {
        let room = if (1..=2).contains(&stride) {
            readable.saturating_sub(run.saturating_mul(source_pitch)) >> (stride - 1)
        } else {
            0
        };
        wanted.min(room.min(writable.saturating_sub(run.saturating_mul(target_pitch))) / T::LANES)
    };
    // The runs that have room for whole vectors go together, and the others one by one.
    let (mut start, mut end) =
        (0, (1..count).rfind(|&run| vectors_in(run) == wanted).unwrap_or(0) + 1);
    while start < count {
        let (source, target) =
            (&source[start * source_pitch..], &mut target[start * target_pitch..]);
        let (from, to, done) =
            (source.as_ptr(), target.as_mut_ptr(), vectors_in(end - 1) * T::LANES);
        let runs = Runs { count: end - start, len: done, ..runs };
        // SAFETY: that many vectors fit in the last of these runs, after its last tap.
        unsafe {
            // The usual windows get loops of their own, with the taps unrolled.
            match taps.counts {
                [1, 2] => fold_vectors::<T, L, MAX>(
                    from,
                    Taps { counts: [1, 2], ..taps },
                    stride,
                    to,
                    runs,
                ),
                [1, 3] => fold_vectors::<T, L, MAX>(
                    from,
                    Taps { counts: [1, 3], ..taps },
                    stride,
                    to,
                    runs,
                ),
                _ => fold_vectors::<T, L, MAX>(from, taps, stride, to, runs),
            }
        }
        if done < len {
            fold_values::<T, MAX>(
                &source[done * stride..],
                taps,
                &mut target[done..len],
                [stride, 1],
            );
        }
        (start, end) = (end, end + 1);
    }
}

/// # Safety
///
/// `stride` must be 1 or 2 unless the runs have no whole vector, and all that those span must be valid.
#[inline(always)]
unsafe fn fold_vectors<T: Value, L: Level, const MAX: bool>(
    from: *const T,
    taps: Taps,
    stride: usize,
    to: *mut T,
    runs: Runs,
) {
    for run in 0..runs.count {
        for vector in 0..runs.len / T::LANES {
            // SAFETY: the caller's promise.
            unsafe {
                let (from, at) = (from.add(run * runs.pitches[0]), vector * T::LANES);
                let total = if stride == 1 {
                    fold_taps!(taps, T::combine_lanes::<L, MAX>, |tap| T::load::<L>(
                        from.add(tap + at)
                    ))
                } else {
                    fold_taps!(taps, T::combine_lanes::<L, MAX>, |tap| T::load_evens::<L>(
                        from.add(tap + 2 * at)
                    ))
                };
                T::store::<L>(to.add(run * runs.pitches[1] + at), total);
            }
        }
    }
}

/// One value at a time. `steps` lead from each to the next, in the source and in the target.
#[inline(never)]
pub(super) fn fold_values<T: Value, const MAX: bool>(
    source: &[T],
    taps: Taps,
    target: &mut [T],
    [source_step, target_step]: [usize; 2],
) {
    for (at, target) in target.iter_mut().step_by(target_step).enumerate() {
        *target = fold_taps!(taps, T::combine::<MAX>, |tap| source[tap + at * source_step]);
    }
}
