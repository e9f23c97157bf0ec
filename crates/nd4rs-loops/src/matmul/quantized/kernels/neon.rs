//! Products of bytes on AArch64. Stable Rust has no intrinsics for its dot products, so they are in `asm!`.

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};
use std::mem::transmute;

use nd4rs_execution::{LaunchContext, SimdLevel};

use super::portable::{DotProduct, dots_by};
use super::{Dots, Kernels, Tiled};
use crate::matmul::quantized::{Lanes, middle};
use crate::simd::enter_with;

/// Fastest first.
pub(super) fn available(launch: &LaunchContext) -> impl Iterator<Item = Kernels> {
    let is_neon = launch.simd() == SimdLevel::Neon;
    let all = [
        (
            is_neon && is_aarch64_feature_detected!("i8mm"),
            Kernels::of(&Tiled::<_, 5, 2>(Neon::<USDOT>)),
        ),
        (
            is_neon && is_aarch64_feature_detected!("dotprod"),
            Kernels::of(&Tiled::<_, 5, 2>(Neon::<SDOT>)),
        ),
    ];
    all.into_iter().filter_map(|(is_there, kernels)| is_there.then_some(kernels))
}

/// Unsigned bytes times signed ones, as the codes and the activations are.
const USDOT: u8 = 0;
/// Signed times signed. That suits codes of 4 bits.
const SDOT: u8 = 1;
/// The same, with the middle code taken off each.
const CENTERED_SDOT: u8 = 2;

/// Four registers to a panel. A value proves that the CPU has the instruction.
#[derive(Clone, Copy, Debug)]
struct Neon<const INSTRUCTION: u8>;

impl<const INSTRUCTION: u8> DotProduct for Neon<INSTRUCTION> {
    type Register = [uint8x16_t; 4];

    #[inline(always)]
    fn register(self, words: Lanes<u32>) -> Self::Register {
        // SAFETY: any bits are valid in both.
        unsafe { transmute::<Lanes<u32>, Self::Register>(words) }
    }

    #[inline(always)]
    fn words(self, register: Self::Register) -> Lanes<i32> {
        // SAFETY: as above.
        unsafe { transmute::<Self::Register, Lanes<i32>>(register) }
    }

    #[inline(always)]
    fn nibbles(self, mut words: Self::Register, part: usize) -> Self::Register {
        for at in 0..4 {
            // SAFETY: every AArch64 CPU has NEON.
            words[at] = unsafe {
                if part == 0 {
                    vandq_u8(words[at], vdupq_n_u8(0xf))
                } else {
                    vshrq_n_u8::<4>(words[at])
                }
            };
        }
        words
    }

    #[inline(always)]
    fn dot(self, mut sums: Self::Register, codes: Self::Register, x: u32) -> Self::Register {
        // SAFETY: `self` proves that the CPU has the instructions.
        unsafe {
            let x = vreinterpretq_u8_u32(vdupq_n_u32(x));
            for at in 0..4 {
                sums[at] = match INSTRUCTION {
                    USDOT => usdot(sums[at], codes[at], x),
                    SDOT => sdot(sums[at], codes[at], x),
                    _ => sdot(sums[at], veorq_u8(codes[at], vdupq_n_u8(0x80)), x),
                };
            }
        }
        sums
    }
}

impl Dots for Neon<USDOT> {
    enter_with!("i8mm");

    #[inline(always)]
    fn dots<const BITS: usize, const ROWS: usize, const RUN: usize>(
        self,
        start: [i32; ROWS],
        x: &[u32],
        codes: &[Lanes<u32>],
    ) -> [Lanes<i32>; ROWS] {
        dots_by::<_, BITS, ROWS, RUN>(self, start, x, codes)
    }
}

impl Dots for Neon<SDOT> {
    enter_with!("dotprod");

    #[inline(always)]
    fn dots<const BITS: usize, const ROWS: usize, const RUN: usize>(
        self,
        mut start: [i32; ROWS],
        x: &[u32],
        codes: &[Lanes<u32>],
    ) -> [Lanes<i32>; ROWS] {
        if BITS == 4 {
            return dots_by::<_, BITS, ROWS, RUN>(self, start, x, codes);
        }
        // What centring the codes takes off each sum.
        for (index, run) in x.chunks_exact(RUN / 4).enumerate() {
            start[index % ROWS] = start[index % ROWS].wrapping_add(middle(8) * sum_of_bytes(run));
        }
        dots_by::<_, BITS, ROWS, RUN>(Neon::<CENTERED_SDOT>, start, x, codes)
    }
}

/// Of a run, whose words are a multiple of four.
#[inline(always)]
fn sum_of_bytes(words: &[u32]) -> i32 {
    // SAFETY: every AArch64 CPU has NEON, and any bits are valid in a register.
    unsafe {
        let mut sums = vdupq_n_s16(0);
        for &four in words.as_chunks::<4>().0 {
            sums = vpadalq_s8(sums, transmute::<[u32; 4], int8x16_t>(four));
        }
        vaddlvq_s16(sums)
    }
}

macro_rules! dot_instruction {
    ($name:ident, $feature:literal) => {
        /// Adds the four products in each lane of `a` and `b` to that of `sums`.
        #[inline]
        #[target_feature(enable = $feature)]
        fn $name(mut sums: uint8x16_t, a: uint8x16_t, b: uint8x16_t) -> uint8x16_t {
            // SAFETY: the function has the feature, and the instruction touches only these registers.
            unsafe {
                asm!(
                    concat!(stringify!($name), " {0:v}.4s, {1:v}.16b, {2:v}.16b"),
                    inout(vreg) sums,
                    in(vreg) a,
                    in(vreg) b,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            sums
        }
    };
}

dot_instruction!(usdot, "i8mm");
dot_instruction!(sdot, "dotprod");
