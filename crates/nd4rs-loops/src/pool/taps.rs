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
        let taps = axis.taps_of(output);
        let first = if taps.is_empty() { 0 } else { axis.position(output, taps.start) as usize };
        // A dilation that is longer than the image leaves one tap at most.
        Taps::row(first * pitch, taps.len(), axis.dilation.min(axis.input) * pitch)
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

/// Sets `target[i]`, for each `i` below `len`, to the fold of `source[tap + i·stride]` over the taps.
/// It may also overwrite later values of `target`.
#[inline(always)]
pub(super) fn fold_run<T: Value, L: Level, const MAX: bool>(
    source: &[T],
    taps: Taps,
    stride: usize,
    target: &mut [T],
    len: usize,
    empty: T,
) {
    if taps.counts[0] == 0 || taps.counts[1] == 0 {
        return target[..len].fill(empty);
    }
    let last =
        taps.first + (taps.counts[0] - 1) * taps.steps[0] + (taps.counts[1] - 1) * taps.steps[1];
    let readable = source[last..].len();
    let room = match stride {
        1 => readable,
        2 => readable / 2,
        _ => 0,
    };
    let vectors = len.div_ceil(T::LANES).min(room.min(target.len()) / T::LANES);
    let (from, to) = (source.as_ptr(), target.as_mut_ptr());
    // SAFETY: that many vectors fit in `target`, and in `source` after its last tap.
    unsafe {
        // The usual windows get loops of their own, with the taps unrolled.
        match taps.counts {
            [1, 2] => fold_vectors::<T, L, MAX>(
                from,
                Taps { counts: [1, 2], ..taps },
                stride,
                to,
                vectors,
            ),
            [1, 3] => fold_vectors::<T, L, MAX>(
                from,
                Taps { counts: [1, 3], ..taps },
                stride,
                to,
                vectors,
            ),
            _ => fold_vectors::<T, L, MAX>(from, taps, stride, to, vectors),
        }
    }
    if vectors * T::LANES < len {
        let done = vectors * T::LANES;
        fold_values::<T, MAX>(&source[done * stride..], taps, stride, &mut target[done..len]);
    }
}

/// # Safety
///
/// `stride` must be 1 or 2 unless there are no `vectors`, and all that they span must be valid.
#[inline(always)]
unsafe fn fold_vectors<T: Value, L: Level, const MAX: bool>(
    from: *const T,
    taps: Taps,
    stride: usize,
    to: *mut T,
    vectors: usize,
) {
    for vector in 0..vectors {
        let at = vector * T::LANES;
        // SAFETY: the caller's promise.
        unsafe {
            let total = if stride == 1 {
                fold_taps!(taps, T::combine_lanes::<L, MAX>, |tap| T::load::<L>(from.add(tap + at)))
            } else {
                fold_taps!(taps, T::combine_lanes::<L, MAX>, |tap| T::load_evens::<L>(
                    from.add(tap + 2 * at)
                ))
            };
            T::store::<L>(to.add(at), total);
        }
    }
}

#[inline(never)]
fn fold_values<T: Value, const MAX: bool>(
    source: &[T],
    taps: Taps,
    stride: usize,
    target: &mut [T],
) {
    for (at, target) in target.iter_mut().enumerate() {
        *target = fold_taps!(taps, T::combine::<MAX>, |tap| source[tap + at * stride]);
    }
}

/// Fills the whole vectors that cover `len` values.
#[inline(always)]
pub(super) fn fill_run<T: Value>(target: &mut [T], len: usize, value: T) {
    for vector in 0..len.div_ceil(T::LANES) {
        target[vector * T::LANES..][..T::LANES].fill(value);
    }
}
