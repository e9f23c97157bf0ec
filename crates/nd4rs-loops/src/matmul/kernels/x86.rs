//! The vector registers of x86-64, and the choice among its microkernels.

use std::arch::x86_64::*;
use std::marker::PhantomData;
use std::mem::transmute;

use nd4rs_array::DType;
use nd4rs_execution::{LaunchContext, SimdLevel};

use super::amx::{Amx, Hardware};
use super::registers::Registers;
use super::vector::VectorKernel;
use super::{Microkernel, cpu};
use crate::simd::Float;

/// `None` at the baseline level.
#[inline]
pub(super) fn select(
    launch: &LaunchContext,
    acc_type: DType,
    input_types: [DType; 2],
) -> Option<&'static dyn Microkernel> {
    const AVX512: Avx512<f32> = Avx512(PhantomData);
    // SAFETY: it is returned only where the CPU has AMX and the process may use it.
    const TILES: Hardware = unsafe { Hardware::assume_granted() };
    let is_bf16 = acc_type == DType::F32 && input_types == [DType::BF16; 2];
    let has_512_bits = match launch.simd() {
        SimdLevel::Avx512 if is_bf16 && cpu::has_amx_bf16() => return Some(&Amx(TILES, AVX512)),
        SimdLevel::Avx512 if is_bf16 && cpu::has_fast_bf16_dot() => {
            return Some(&VectorKernel(Avx512::<f32, true>(PhantomData)));
        }
        SimdLevel::Avx512 => true,
        SimdLevel::Avx2 => cpu::has_early_avx512(),
        _ => return None,
    };
    Some(match (has_512_bits, acc_type) {
        (true, DType::F32) => &VectorKernel(AVX512),
        (true, _) => &VectorKernel(Avx512::<f64>(PhantomData)),
        (false, DType::F32) => &VectorKernel(Avx2::<f32>(PhantomData)),
        (false, _) => &VectorKernel(Avx2::<f64>(PhantomData)),
    })
}

/// 16 registers of 256 bits, with FMA and F16C.
#[derive(Clone, Copy, Debug)]
struct Avx2<T>(PhantomData<T>);

/// 32 registers of 512 bits. It needs only AVX-512F, and for `VNNI`, AVX-512 BF16.
#[derive(Clone, Copy, Debug)]
struct Avx512<T, const VNNI: bool = false>(PhantomData<T>);

/// The items of [`Registers`] that differ only in their intrinsics.
macro_rules! intrinsics {
    ($features:literal, $acc:ty, $register:ty, $splat:ident, $add:ident, $max:ident, $min:ident, $store:ident) => {
        type Acc = $acc;
        type Register = $register;

        const LANES: usize = size_of::<$register>() / size_of::<$acc>();
        const MR: usize = 6;
        const NR_REGISTERS: usize = size_of::<$register>() / 16;

        crate::simd::enter_with!($features);

        #[inline(always)]
        fn splat(self, value: $acc) -> $register {
            // SAFETY: `self` proves that the CPU has the instruction.
            unsafe { $splat(value) }
        }

        #[inline(always)]
        fn add(self, a: $register, b: $register) -> $register {
            // SAFETY: `self` proves that the CPU has the instruction.
            unsafe { $add(a, b) }
        }

        #[inline(always)]
        fn add_and_clamp(self, a: $register, b: $register, lower_bound: $register) -> $register {
            // SAFETY: `self` proves that the CPU has them. `max` keeps a NaN in its second operand.
            unsafe { $max(lower_bound, $add(a, b)) }
        }

        #[inline(always)]
        fn at_most(self, a: $register, upper_bound: $register) -> $register {
            // SAFETY: as above, and so does `min`.
            unsafe { $min(upper_bound, a) }
        }

        #[inline(always)]
        unsafe fn store(self, to: *mut $acc, values: $register) {
            // SAFETY: the caller's promise.
            unsafe { $store(to, values) }
        }
    };
}

impl Registers for Avx2<f32> {
    intrinsics!(
        "avx2,fma,f16c",
        f32,
        __m256,
        _mm256_set1_ps,
        _mm256_add_ps,
        _mm256_max_ps,
        _mm256_min_ps,
        _mm256_storeu_ps
    );

    #[inline(always)]
    fn multiply_add(self, a: __m256, b: __m256, sum: __m256) -> __m256 {
        // SAFETY: `self` proves that the CPU has the instruction.
        unsafe { _mm256_fmadd_ps(a, b, sum) }
    }

    #[inline(always)]
    fn sum_each(self, [a, b, c, d]: [__m256; 4]) -> [f32; 4] {
        // SAFETY: `self` proves that the CPU has the instructions.
        unsafe {
            let ab = _mm256_add_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
            let cd = _mm256_add_ps(_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
            let halves =
                _mm256_add_ps(_mm256_shuffle_ps::<0x44>(ab, cd), _mm256_shuffle_ps::<0xee>(ab, cd));
            transmute(_mm_add_ps(
                _mm256_castps256_ps128(halves),
                _mm256_extractf128_ps::<1>(halves),
            ))
        }
    }

    #[inline(always)]
    unsafe fn load<T: Float<Work = f32>>(self, from: *const T) -> __m256 {
        // SAFETY: the caller passes 8 values, and each arm reads that many of its type.
        unsafe {
            match T::DTYPE {
                DType::F16 => _mm256_cvtph_ps(_mm_loadu_si128(from.cast())),
                DType::BF16 => {
                    let halves = _mm256_cvtepu16_epi32(_mm_loadu_si128(from.cast()));
                    _mm256_castsi256_ps(_mm256_slli_epi32::<16>(halves))
                }
                _ => _mm256_loadu_ps(from.cast()),
            }
        }
    }

    #[inline(always)]
    unsafe fn load_first(self, from: *const f32, len: usize) -> __m256 {
        // SAFETY: the caller passes `len` values, and the mask keeps out the others.
        unsafe {
            let lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
            _mm256_maskload_ps(from, _mm256_cmpgt_epi32(_mm256_set1_epi32(len as i32), lanes))
        }
    }
}

impl Registers for Avx2<f64> {
    intrinsics!(
        "avx2,fma",
        f64,
        __m256d,
        _mm256_set1_pd,
        _mm256_add_pd,
        _mm256_max_pd,
        _mm256_min_pd,
        _mm256_storeu_pd
    );

    #[inline(always)]
    fn multiply_add(self, a: __m256d, b: __m256d, sum: __m256d) -> __m256d {
        // SAFETY: `self` proves that the CPU has the instruction.
        unsafe { _mm256_fmadd_pd(a, b, sum) }
    }

    #[inline(always)]
    fn sum_each(self, [a, b, c, d]: [__m256d; 4]) -> [f64; 4] {
        // SAFETY: `self` proves that the CPU has the instructions.
        unsafe {
            let (ab, cd) = (_mm256_hadd_pd(a, b), _mm256_hadd_pd(c, d));
            transmute(_mm256_add_pd(
                _mm256_permute2f128_pd::<0x20>(ab, cd),
                _mm256_permute2f128_pd::<0x31>(ab, cd),
            ))
        }
    }

    #[inline(always)]
    unsafe fn load<T: Float<Work = f64>>(self, from: *const T) -> __m256d {
        // SAFETY: the caller's promise, and only `f64` is summed in `f64`.
        unsafe { _mm256_loadu_pd(from.cast()) }
    }

    #[inline(always)]
    unsafe fn load_first(self, from: *const f64, len: usize) -> __m256d {
        // SAFETY: the caller passes `len` values, and the mask keeps out the others.
        unsafe {
            let lanes = _mm256_setr_epi64x(0, 1, 2, 3);
            _mm256_maskload_pd(from, _mm256_cmpgt_epi64(_mm256_set1_epi64x(len as i64), lanes))
        }
    }
}

impl<const VNNI: bool> Registers for Avx512<f32, VNNI> {
    intrinsics!(
        "avx512f",
        f32,
        __m512,
        _mm512_set1_ps,
        _mm512_add_ps,
        _mm512_max_ps,
        _mm512_min_ps,
        _mm512_storeu_ps
    );

    const IS_VNNI: bool = VNNI;

    #[inline(always)]
    fn multiply_add(self, a: __m512, b: __m512, sum: __m512) -> __m512 {
        // SAFETY: `self` proves that the CPU has the instruction.
        unsafe { if VNNI { vdpbf16ps(a, b, sum) } else { _mm512_fmadd_ps(a, b, sum) } }
    }

    #[inline(always)]
    fn sum_each(self, registers: [__m512; 4]) -> [f32; 4] {
        // SAFETY: `self` proves that the CPU has the instructions, and AVX2 with them.
        unsafe {
            let [a, b, c, d, e, f, g, h] = transmute::<[__m512; 4], [__m256; 8]>(registers);
            Avx2::<f32>(PhantomData).sum_each([
                _mm256_add_ps(a, b),
                _mm256_add_ps(c, d),
                _mm256_add_ps(e, f),
                _mm256_add_ps(g, h),
            ])
        }
    }

    #[inline(always)]
    unsafe fn load<T: Float<Work = f32>>(self, from: *const T) -> __m512 {
        // SAFETY: the caller passes 16 values, and each arm reads that many of its type.
        unsafe {
            match T::DTYPE {
                DType::F16 => _mm512_cvtph_ps(_mm256_loadu_si256(from.cast())),
                DType::BF16 => {
                    let halves = _mm512_cvtepu16_epi32(_mm256_loadu_si256(from.cast()));
                    _mm512_castsi512_ps(_mm512_slli_epi32::<16>(halves))
                }
                _ => _mm512_loadu_ps(from.cast()),
            }
        }
    }

    #[inline(always)]
    unsafe fn load_first(self, from: *const f32, len: usize) -> __m512 {
        // SAFETY: the caller passes `len` values, and the mask keeps out the others.
        unsafe { _mm512_maskz_loadu_ps((1 << len) - 1, from) }
    }

    #[inline(always)]
    unsafe fn store_first(self, to: *mut f32, len: usize, values: __m512) {
        // SAFETY: the caller passes room for `len` values, and the mask keeps out the others.
        unsafe { _mm512_mask_storeu_ps(to, (1 << len) - 1, values) }
    }
}

impl Registers for Avx512<f64> {
    intrinsics!(
        "avx512f",
        f64,
        __m512d,
        _mm512_set1_pd,
        _mm512_add_pd,
        _mm512_max_pd,
        _mm512_min_pd,
        _mm512_storeu_pd
    );

    #[inline(always)]
    fn multiply_add(self, a: __m512d, b: __m512d, sum: __m512d) -> __m512d {
        // SAFETY: `self` proves that the CPU has the instruction.
        unsafe { _mm512_fmadd_pd(a, b, sum) }
    }

    #[inline(always)]
    fn sum_each(self, registers: [__m512d; 4]) -> [f64; 4] {
        // SAFETY: `self` proves that the CPU has the instructions, and AVX2 with them.
        unsafe {
            let [a, b, c, d, e, f, g, h] = transmute::<[__m512d; 4], [__m256d; 8]>(registers);
            Avx2::<f64>(PhantomData).sum_each([
                _mm256_add_pd(a, b),
                _mm256_add_pd(c, d),
                _mm256_add_pd(e, f),
                _mm256_add_pd(g, h),
            ])
        }
    }

    #[inline(always)]
    unsafe fn load<T: Float<Work = f64>>(self, from: *const T) -> __m512d {
        // SAFETY: the caller's promise, and only `f64` is summed in `f64`.
        unsafe { _mm512_loadu_pd(from.cast()) }
    }

    #[inline(always)]
    unsafe fn load_first(self, from: *const f64, len: usize) -> __m512d {
        // SAFETY: the caller passes `len` values, and the mask keeps out the others.
        unsafe { _mm512_maskz_loadu_pd((1 << len) - 1, from) }
    }

    #[inline(always)]
    unsafe fn store_first(self, to: *mut f64, len: usize, values: __m512d) {
        // SAFETY: the caller passes room for `len` values, and the mask keeps out the others.
        unsafe { _mm512_mask_storeu_pd(to, (1 << len) - 1, values) }
    }
}

/// The intrinsic could be inlined only into code that is compiled for AVX-512 BF16 as a whole.
///
/// # Safety
///
/// The CPU must have AVX-512 BF16.
#[inline]
#[target_feature(enable = "avx512f")]
unsafe fn vdpbf16ps(a: __m512, b: __m512, mut sums: __m512) -> __m512 {
    // SAFETY: the caller has seen that the CPU has the instruction, which touches no memory.
    unsafe {
        std::arch::asm!(
            "vdpbf16ps {}, {}, {}", inout(zmm_reg) sums, in(zmm_reg) a, in(zmm_reg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}
