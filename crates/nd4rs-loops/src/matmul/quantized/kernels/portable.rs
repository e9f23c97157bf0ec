//! The loop around an instruction that sums four products of bytes in each lane, and plain Rust in its place.

use std::fmt::Debug;

use super::Dots;
use crate::matmul::quantized::{Lanes, PANEL, lanes};

/// VNNI, or its like.
pub(super) trait DotProduct: Copy + Debug + Sync {
    /// A word for each column of a panel.
    type Register: Copy;

    fn register(self, words: Lanes<u32>) -> Self::Register;

    fn words(self, register: Self::Register) -> Lanes<i32>;

    /// The low half of each byte for `part` 0, or else the high half.
    fn nibbles(self, words: Self::Register, part: usize) -> Self::Register;

    /// Adds the products of each lane's unsigned bytes with the signed ones of `x`.
    fn dot(self, sums: Self::Register, codes: Self::Register, x: u32) -> Self::Register;
}

/// [`Dots::dots`] by that instruction.
#[inline(always)]
pub(super) fn dots_by<D: DotProduct, const BITS: usize, const ROWS: usize, const RUN: usize>(
    isa: D,
    start: [i32; ROWS],
    x: &[u32],
    codes: &[Lanes<u32>],
) -> [Lanes<i32>; ROWS] {
    let words = RUN * BITS / 32;
    let mut sums = [isa.register([0; _]); ROWS];
    for row in 0..ROWS {
        sums[row] = isa.register([start[row] as u32; _]);
    }
    for run in 0..codes.len() / words {
        let (x, codes) =
            (&x[run * ROWS * RUN / 4..][..ROWS * RUN / 4], &codes[run * words..][..words]);
        for word in 0..words {
            for part in 0..8 / BITS {
                let whole = isa.register(codes[word]);
                let bytes = if BITS == 4 { isa.nibbles(whole, part) } else { whole };
                for row in 0..ROWS {
                    sums[row] = isa.dot(sums[row], bytes, x[row * RUN / 4 + part * words + word]);
                }
            }
        }
    }
    let mut out = [[0; _]; ROWS];
    for row in 0..ROWS {
        out[row] = isa.words(sums[row]);
    }
    out
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Plain;

impl DotProduct for Plain {
    type Register = Lanes<u32>;

    #[inline(always)]
    fn register(self, words: Lanes<u32>) -> Lanes<u32> {
        words
    }

    #[inline(always)]
    fn words(self, register: Lanes<u32>) -> Lanes<i32> {
        lanes(|column| register[column] as i32)
    }

    #[inline(always)]
    fn nibbles(self, words: Lanes<u32>, part: usize) -> Lanes<u32> {
        lanes(|column| words[column] >> (4 * part) & 0x0f0f_0f0f)
    }

    #[inline(always)]
    fn dot(self, mut sums: Lanes<u32>, codes: Lanes<u32>, x: u32) -> Lanes<u32> {
        // Each product fits 16 bits, which every instruction set can multiply.
        for column in 0..PANEL {
            for byte in 0..4 {
                let product = i16::from((codes[column] >> (8 * byte)) as u8)
                    * i16::from((x >> (8 * byte)) as i8);
                sums[column] = sums[column].wrapping_add_signed(product.into());
            }
        }
        sums
    }
}

impl Dots for Plain {
    #[inline(always)]
    fn enter(self, kernel: impl FnOnce()) {
        kernel()
    }

    #[inline(never)]
    fn dots<const BITS: usize, const ROWS: usize, const RUN: usize>(
        self,
        start: [i32; ROWS],
        x: &[u32],
        codes: &[Lanes<u32>],
    ) -> [Lanes<i32>; ROWS] {
        dots_by::<_, BITS, ROWS, RUN>(self, start, x, codes)
    }
}
