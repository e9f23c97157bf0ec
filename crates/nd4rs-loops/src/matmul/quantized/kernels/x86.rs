//! Products of bytes on x86-64, and the choice among them.

use std::arch::x86_64::*;
use std::mem::transmute;

use nd4rs_execution::{LaunchContext, SimdLevel};

use super::amx::Amx;
use super::portable::{DotProduct, dots_by};
use super::short_sums::ShortSums;
use super::{Dots, Kernels, Tiled};
use crate::matmul::kernels::amx::Hardware;
use crate::matmul::kernels::cpu;
use crate::matmul::quantized::{CHUNK, Lanes};
use crate::simd::enter_with;

/// Fastest first. Cascade Lake has AVX-512 VNNI, but too little else for that level.
pub(super) fn available(launch: &LaunchContext) -> impl Iterator<Item = Kernels> {
    static AVX512: Tiled<Avx512Vnni, 12, 4> = Tiled(Avx512Vnni);
    // SAFETY: it is given only where the CPU has AMX and the process may use it.
    static AMX: Amx<Hardware> = Amx(unsafe { Hardware::assume_granted() }, &AVX512);
    let (is_avx512, is_avx2) =
        (launch.simd() == SimdLevel::Avx512, launch.simd() == SimdLevel::Avx2);
    let has_avx512_vnni =
        (is_avx512 || is_avx2 && cpu::has_early_avx512()) && is_x86_feature_detected!("avx512vnni");
    let all = [
        (has_avx512_vnni && cpu::has_amx_int8(), Kernels { exact: &AMX, ..Kernels::of(&AVX512) }),
        (has_avx512_vnni, Kernels::of(&AVX512)),
        (
            (is_avx512 || is_avx2) && is_x86_feature_detected!("avxvnni"),
            Kernels::of(&Tiled::<_, 5, 2>(AvxVnni)),
        ),
        (is_avx512 || is_avx2, Kernels { exact: &ShortSums, blocks: &Tiled::<_, 4, 2>(Avx2) }),
    ];
    all.into_iter().filter_map(|(is_there, kernels)| is_there.then_some(kernels))
}

/// The items of [`Dots`] that differ only in the width of their registers.
macro_rules! with_registers {
    (256, $features:literal) => {
        with_registers!(
            $features,
            __m256,
            __m256i,
            2,
            _mm256_cvtepi32_ps,
            _mm256_set1_ps,
            _mm256_mul_ps,
            _mm256_fmadd_ps
        );
    };
    (512, $features:literal) => {
        with_registers!(
            $features,
            __m512,
            __m512i,
            1,
            _mm512_cvtepi32_ps,
            _mm512_set1_ps,
            _mm512_mul_ps,
            _mm512_fmadd_ps
        );
    };
    ($features:literal, $floats:ty, $integers:ty, $count:literal, $convert:ident, $splat:ident, $multiply:ident, $fma:ident) => {
        enter_with!($features);

        #[inline(always)]
        fn add_scaled(
            self,
            totals: &mut Lanes<f32>,
            sums: Lanes<i32>,
            x_scale: f32,
            scales: Lanes<f32>,
        ) {
            // SAFETY: as above, and any bits are valid in a register.
            unsafe {
                let sums = transmute::<Lanes<i32>, [$integers; $count]>(sums);
                let [scales, mut new] =
                    transmute::<[Lanes<f32>; 2], [[$floats; $count]; 2]>([scales, *totals]);
                for at in 0..$count {
                    new[at] =
                        $fma($convert(sums[at]), $multiply($splat(x_scale), scales[at]), new[at]);
                }
                *totals = transmute::<[$floats; $count], Lanes<f32>>(new);
            }
        }
    };
}

/// `vpdpbusd` or its like, in so many registers to a panel.
macro_rules! vnni {
    ($name:ty, $width:tt, $features:literal, [$register:ty; $count:literal], $splat:ident, $shift:ident, $and:ident, $dot:expr) => {
        impl DotProduct for $name {
            type Register = [$register; $count];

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
                for at in 0..$count {
                    // SAFETY: `self` proves that the CPU has the instructions.
                    words[at] = unsafe {
                        $and(
                            if part == 0 { words[at] } else { $shift::<4>(words[at]) },
                            $splat(0x0f0f_0f0f),
                        )
                    };
                }
                words
            }

            #[inline(always)]
            fn dot(
                self,
                mut sums: Self::Register,
                codes: Self::Register,
                x: u32,
            ) -> Self::Register {
                for at in 0..$count {
                    // SAFETY: as above.
                    sums[at] = unsafe { $dot(sums[at], codes[at], $splat(x as i32)) };
                }
                sums
            }
        }

        impl Dots for $name {
            with_registers!($width, $features);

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
    };
}

#[derive(Clone, Copy, Debug)]
struct AvxVnni;

#[derive(Clone, Copy, Debug)]
struct Avx512Vnni;

vnni!(
    AvxVnni,
    256,
    "avx2,fma,avxvnni",
    [__m256i; 2],
    _mm256_set1_epi32,
    _mm256_srli_epi32,
    _mm256_and_si256,
    _mm256_dpbusd_avx_epi32
);
vnni!(
    Avx512Vnni,
    512,
    "avx512f,avx512vnni",
    [__m512i; 1],
    _mm512_set1_epi32,
    _mm512_srli_epi32,
    _mm512_and_si512,
    _mm512_dpbusd_epi32
);

/// `vpmaddubsw` saturates on codes of 8 bits, so those are widened for `vpmaddwd`. With 4 bits, a whole chunk
/// sums within 16 bits.
#[derive(Clone, Copy, Debug)]
pub(super) struct Avx2;

impl Dots for Avx2 {
    const WIDENS: bool = true;

    with_registers!(256, "avx2,fma");

    #[inline(always)]
    fn dots<const BITS: usize, const ROWS: usize, const RUN: usize>(
        self,
        start: [i32; ROWS],
        x: &[u32],
        codes: &[Lanes<u32>],
    ) -> [Lanes<i32>; ROWS] {
        // Each word of codes meets two of activations, whatever its bits.
        let (words, chunk_words) = (RUN * BITS / 32, CHUNK * BITS / 32);
        // SAFETY: `self` proves that the CPU has the instructions, and any bits are valid in a register.
        unsafe {
            let mut sums = [[_mm256_setzero_si256(); 2]; ROWS];
            for row in 0..if BITS == 8 { ROWS } else { 0 } {
                sums[row] = [_mm256_set1_epi32(start[row]); 2];
            }
            for run in 0..codes.len() / words {
                let x = &x[run * ROWS * 2 * words..][..ROWS * 2 * words];
                let codes = &codes[run * words..][..words];
                for word in 0..words {
                    let [left, right] = transmute::<Lanes<u32>, [__m256i; 2]>(codes[word]);
                    for part in 0..2 {
                        let codes = [half::<BITS>(left, part), half::<BITS>(right, part)];
                        for row in 0..ROWS {
                            let at =
                                row * 2 * words + word + (word / chunk_words + part) * chunk_words;
                            let x = _mm256_set1_epi32(x[at] as i32);
                            for side in 0..2 {
                                sums[row][side] = match BITS {
                                    8 => _mm256_add_epi32(
                                        sums[row][side],
                                        _mm256_madd_epi16(codes[side], x),
                                    ),
                                    _ => _mm256_add_epi16(
                                        sums[row][side],
                                        _mm256_maddubs_epi16(codes[side], x),
                                    ),
                                };
                                sums[row][side] = pinned(sums[row][side]);
                            }
                        }
                    }
                }
            }
            let mut out = [[0; _]; ROWS];
            for row in 0..ROWS {
                for side in 0..if BITS == 4 { 2 } else { 0 } {
                    let pairs = _mm256_madd_epi16(sums[row][side], _mm256_set1_epi16(1));
                    sums[row][side] = _mm256_add_epi32(pairs, _mm256_set1_epi32(start[row]));
                }
                out[row] = transmute::<[__m256i; 2], Lanes<i32>>(sums[row]);
            }
            out
        }
    }
}

/// The even codes of each word for `part` 0, or else the odd ones, each with twice its bits.
#[inline]
#[target_feature(enable = "avx2")]
fn half<const BITS: usize>(words: __m256i, part: usize) -> __m256i {
    match (BITS, part) {
        (8, 0) => _mm256_and_si256(words, _mm256_set1_epi16(0xff)),
        (8, _) => _mm256_srli_epi16::<8>(words),
        (_, 0) => _mm256_and_si256(words, _mm256_set1_epi8(0xf)),
        _ => _mm256_and_si256(_mm256_srli_epi16::<4>(words), _mm256_set1_epi8(0xf)),
    }
}

/// Keeps the compiler from regrouping a sum, which takes more registers than there are.
#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn pinned(mut sum: __m256i) -> __m256i {
    // SAFETY: it has no instruction.
    unsafe {
        std::arch::asm!("/* {0} */", inout(ymm_reg) sum, options(nomem, nostack, preserves_flags))
    };
    sum
}
