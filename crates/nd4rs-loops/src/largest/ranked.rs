use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16, u64x8};
use nd4rs_array::Element;

use super::{BLOCK, FEW};

/// A type that [`largest`](super::largest) is compiled for. The others are turned into unsigned keys first.
pub trait Ranked: Element {
    /// A value and its place. The best is the least.
    type Entry: Copy + Ord;

    /// The size of an entry in `u64`s.
    const WORDS: usize = size_of::<Self::Entry>() / 8;
    /// The longest row whose places fit an entry.
    const LONGEST: u64;
    /// What no value is below.
    const LOWEST: Self;

    fn entries(words: &mut [u64]) -> &mut [Self::Entry];
    fn entry(self, place: usize) -> Self::Entry;
    fn value(entry: Self::Entry) -> Self;
    fn place(entry: Self::Entry) -> i64;
    /// A floor for the values that beat this one, if any can.
    fn next(self) -> Option<Self>;
    /// A bit for each value that is not below `floor`.
    fn reaching<S: Simd>(simd: S, block: &[Self; BLOCK], floor: Self) -> u64;
    /// The largest of `values`, none of which is NaN, that `k` of them reach.
    fn kth_largest<S: Simd>(simd: S, values: &[Self; FEW], k: usize) -> Self;
}

macro_rules! in_vectors {
    ($vector:ident, $lanes:literal) => {
        #[inline(always)]
        fn reaching<S: Simd>(simd: S, block: &[Self; BLOCK], floor: Self) -> u64 {
            let mut below = 0;
            for (index, &values) in block.as_chunks::<$lanes>().0.iter().enumerate() {
                let mask = $vector::load_array(simd, values).simd_lt(floor);
                below |= mask.to_bitmask() << (index * $lanes);
            }
            !below
        }

        #[inline(always)]
        fn kth_largest<S: Simd>(simd: S, values: &[Self; FEW], k: usize) -> Self {
            let (zeros, ones) = ($vector::splat(simd, 0.cast()), $vector::splat(simd, 1.cast()));
            let mut floor = $vector::splat(simd, Self::LOWEST);
            let (own, mut reached) = (values.as_chunks::<$lanes>().0, [zeros; FEW / $lanes]);
            for &other in values {
                for (reached, &own) in reached.iter_mut().zip(own) {
                    *reached += $vector::load_array(simd, own).simd_le(other).select(ones, zeros);
                }
            }
            for (reached, &own) in reached.into_iter().zip(own) {
                let larger = floor.max($vector::load_array(simd, own));
                floor = reached.simd_ge(k as Self).select(larger, floor);
            }
            floor.reduce_max()
        }
    };
}

impl Ranked for u32 {
    type Entry = u64;

    const LONGEST: u64 = 1 << 32;
    const LOWEST: u32 = 0;

    in_vectors!(u32x16, 16);

    #[inline(always)]
    fn entries(words: &mut [u64]) -> &mut [u64] {
        words
    }

    #[inline(always)]
    fn entry(self, place: usize) -> u64 {
        u64::from(!self) << 32 | place as u64
    }

    #[inline(always)]
    fn value(entry: u64) -> u32 {
        !(entry >> 32) as u32
    }

    #[inline(always)]
    fn place(entry: u64) -> i64 {
        (entry as u32).into()
    }

    #[inline(always)]
    fn next(self) -> Option<u32> {
        self.checked_add(1)
    }
}

impl Ranked for f32 {
    type Entry = u64;

    const LONGEST: u64 = u32::LONGEST;
    const LOWEST: f32 = f32::NEG_INFINITY;

    in_vectors!(f32x16, 16);

    #[inline(always)]
    fn entries(words: &mut [u64]) -> &mut [u64] {
        words
    }

    #[inline(always)]
    fn entry(self, place: usize) -> u64 {
        let bits = (self + 0.0).to_bits();
        let key = bits ^ ((bits as i32 >> 31) as u32 | SIGN);
        (key | u32::from(self.is_nan()).wrapping_neg()).entry(place)
    }

    #[inline(always)]
    fn value(entry: u64) -> f32 {
        let key = u32::value(entry);
        f32::from_bits(if key < SIGN { !key } else { key ^ SIGN })
    }

    #[inline(always)]
    fn place(entry: u64) -> i64 {
        u32::place(entry)
    }

    #[inline(always)]
    fn next(self) -> Option<f32> {
        (!self.is_nan()).then(|| self.next_up())
    }
}

const SIGN: u32 = 1 << 31;

impl Ranked for u64 {
    type Entry = [u64; 2];

    const LONGEST: u64 = u64::MAX;
    const LOWEST: u64 = 0;

    in_vectors!(u64x8, 8);

    #[inline(always)]
    fn entries(words: &mut [u64]) -> &mut [[u64; 2]] {
        words.as_chunks_mut().0
    }

    #[inline(always)]
    fn entry(self, place: usize) -> [u64; 2] {
        [!self, place as u64]
    }

    #[inline(always)]
    fn value([key, _]: [u64; 2]) -> u64 {
        !key
    }

    #[inline(always)]
    fn place([_, place]: [u64; 2]) -> i64 {
        place as i64
    }

    #[inline(always)]
    fn next(self) -> Option<u64> {
        self.checked_add(1)
    }
}
