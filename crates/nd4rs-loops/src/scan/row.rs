//! The running sum of a row. Each vector is scanned by itself, so that only one addition a vector
//! waits for the one before.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f64x4};

use super::accumulator::{Accumulator, Sum};
use super::{Job, Scan};
use crate::simd::{Level, vectorize};

/// The vectors that go through each stage together. One alone would leave the CPU waiting.
const TOGETHER: usize = 4;
/// The values of a block of the [`Sum`].
const BLOCK: usize = 512;

/// The vectors have two halves of 16 bytes, since shifts are cheap only within those.
macro_rules! sum {
    ($name:ident, $lanes:literal x $float:ident, $vector:ident, $($slide:literal)*) => {
        pub(super) fn $name(job: &Job, row: usize) {
            const GROUP: usize = TOGETHER * $lanes;

            #[inline(always)]
            fn run<L: Level>(job: &Job, scan: Scan, row: usize) {
                let (len, (x, z)) = (job.len, job.pointers::<$float>(row * job.len, job.len));
                let zeros = $vector::splat(L::proof(), 0.0);
                let (whole, mut state) = (len / GROUP * GROUP, <Sum as Accumulator<$float>>::START);
                for start in (0..whole).step_by(BLOCK) {
                    let (bases, mut total) = ($vector::splat(L::proof(), state.0), zeros);
                    for group in start / GROUP..whole.min(start + BLOCK) / GROUP {
                        let at = |index: usize| scan.place(group * GROUP + index * $lanes, len + 1 - $lanes);
                        let mut sums = [zeros; TOGETHER];
                        for (index, sums) in sums.iter_mut().enumerate() {
                            // SAFETY: a whole vector lies in the row from there.
                            let values = unsafe { x.add(at(index)).cast::<[$float; $lanes]>().read() };
                            let values = $vector::load_array(L::proof(), values);
                            *sums = if scan.reverse { values.reverse() } else { values };
                        }
                        $(for sums in &mut sums {
                            *sums += zeros.slide_within_blocks::<$slide>(*sums);
                        })*
                        for sums in &mut sums {
                            let first_half = $vector::splat(L::proof(), sums[$lanes / 2 - 1]);
                            *sums += first_half.shift_elements_right::<{ $lanes / 2 }>(0.0);
                        }
                        for (index, sums) in sums.into_iter().enumerate() {
                            let own = if scan.exclusive { sums.shift_elements_right::<1>(0.0) } else { sums };
                            let results = bases + (total + own);
                            let results = if scan.reverse { results.reverse() } else { results };
                            // SAFETY: as above.
                            unsafe { z.add(at(index)).cast::<[$float; $lanes]>().write(results.to_array()) };
                            total += $vector::splat(L::proof(), sums[$lanes - 1]);
                        }
                    }
                    // All lanes are equal. Reading just one would make the compiler split the vector.
                    state = Sum::end_block(Sum::take(state, total.reduce_max()));
                }
                for at in (whole..len).map(|step| scan.place(step, len)) {
                    // SAFETY: the place is in the row.
                    unsafe { z.add(at).write(scan.advance::<_, Sum>(&mut state, x.add(at).read())) };
                }
            }

            vectorize!(job.launch, L => match job.scan.reverse {
                true => run::<L>(job, Scan { reverse: true, ..job.scan }, row),
                false => run::<L>(job, Scan { reverse: false, ..job.scan }, row),
            })
        }
    };
}

sum!(sum_f32, 8 x f32, f32x8, 3 2);
sum!(sum_f64, 4 x f64, f64x4, 1);
