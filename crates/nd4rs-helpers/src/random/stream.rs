//! The random bits.

use nd4rs_array::Element;

/// The sequence of SplitMix64, which can be entered at any index.
#[derive(Clone, Copy)]
pub(super) struct Stream {
    start: u64,
}

impl Stream {
    /// Near seeds start far apart.
    pub(super) fn new(seed: u64) -> Stream {
        Stream { start: Stream { start: seed }.bits(0) }
    }

    /// The rest of the sequence, from `index` on.
    #[inline(always)]
    pub(super) fn skip(self, index: u64) -> Stream {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        Stream { start: self.start.wrapping_add(index.wrapping_mul(GOLDEN_RATIO)) }
    }

    #[inline(always)]
    pub(super) fn bits(self, index: u64) -> u64 {
        let mix = |bits: u64, shift: u32| bits ^ (bits >> shift);
        let bits = mix(self.skip(index + 1).start, 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mix(mix(bits, 27).wrapping_mul(0x94d0_49bb_1331_11eb), 31)
    }

    /// From 0 up to, but not including, 1.
    #[inline(always)]
    pub(super) fn unit(self, index: u64) -> f64 {
        // The top 53 bits as a fraction. Only AVX-512 could convert vectors of them as integers.
        let bits = self.bits(index);
        let upper = f64::from_bits(1_f64.to_bits() | bits >> 12);
        let last = f64::from_bits(0.5_f64.to_bits() | bits >> 11 & 1);
        (upper - 1.5) + last
    }

    /// A whole number below `count`.
    pub(super) fn below(self, index: u64, count: usize) -> usize {
        ((u128::from(self.bits(index)) * count as u128) >> 64) as usize
    }

    /// A sequence of [`unit`](Self::unit)s for one value, which may need any number of them.
    pub(super) fn fork(self, index: usize) -> impl FnMut() -> f64 {
        let mut rest = Stream { start: self.bits(index as u64) };
        move || {
            rest = rest.skip(1);
            rest.unit(0)
        }
    }

    /// Draws a length above 0 and a turn for each value from `first` on, `step` apart.
    #[inline(always)]
    pub(super) fn polar<T: Element>(self, first: usize, step: usize) -> impl FnMut() -> [T; 2] {
        let mut rest = self.skip(2 * first as u64);
        #[inline(always)]
        move || {
            let (length, turn) = (1.0 - rest.unit(0), rest.unit(1));
            rest = rest.skip(2 * step as u64);
            [length.cast(), turn.cast()]
        }
    }
}
