//! What differs between SIMD levels, and the step from a run-time level to code compiled for it.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u16x16};
use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};

/// A SIMD level as a type. Only [`at_level!`] may name one, so the CPU has it wherever it is used.
pub(crate) trait Level: Simd {
    /// Whether the `max` and `min` instructions give NaN where their second operand is NaN.
    const MAX_KEEPS_SECOND_NAN: bool = true;
    /// Whether a formula is compiled for the half types too, and not run on tiles of `f32`.
    const WIDENS_IN_REGISTERS: bool = false;
    /// Whether a vector is one register, so that a formula needs several to keep the CPU busy.
    const INTERLEAVES: bool = false;
    /// Whether it has [`Self::masked_load`] and [`Self::masked_store`].
    const HAS_MASKED_MOVES: bool = false;
    /// Whether programs over lanes are also compiled whole. Few CPUs stop at SSE2, so it goes without.
    const FUSES_PASSES: bool = true;

    /// The token that fearless_simd takes as proof of the level.
    fn proof() -> Self;

    /// Runs `kernel` in a function of its own that has the instructions of this level.
    #[inline(always)]
    fn enter<R>(kernel: impl FnOnce() -> R) -> R {
        Self::proof().vectorize(kernel)
    }

    /// The `len` bytes at `from`, which are 64 at most, and then zeros. It touches no others.
    ///
    /// # Safety
    ///
    /// Those bytes must be readable.
    unsafe fn masked_load(_from: *const u8, _len: usize) -> [u64; 8] {
        unreachable!("only AVX-512 masks bytes")
    }

    /// Writes the first `len` of `bytes`, and touches no others.
    ///
    /// # Safety
    ///
    /// `len` bytes, 64 at most, must be writable at `to`.
    unsafe fn masked_store(_to: *mut u8, _len: usize, _bytes: [u64; 8]) {
        unreachable!("only AVX-512 masks bytes")
    }

    #[inline(always)]
    fn widen_f16(halves: u16x16<Self>) -> f32x16<Self> {
        let mut wide = [0.0; 16];
        halves.as_slice().reinterpret_cast::<half::f16>().convert_to_f32_slice(&mut wide);
        f32x16::load_array(Self::proof(), wide)
    }

    #[inline(always)]
    fn narrow_f16(wide: f32x16<Self>) -> u16x16<Self> {
        let mut halves = [0; 16];
        halves.reinterpret_cast_mut::<half::f16>().convert_from_f32_slice(wide.as_slice());
        u16x16::load_array(Self::proof(), halves)
    }
}

#[cfg(target_arch = "x86_64")]
pub(crate) type Baseline = fearless_simd::Sse2;
/// Every AArch64 CPU has NEON.
#[cfg(target_arch = "aarch64")]
pub(crate) type Baseline = fearless_simd::Neon;
/// WebAssembly cannot ask at run time, so the build chooses.
#[cfg(target_feature = "simd128")]
pub(crate) type Baseline = fearless_simd::WasmSimd128;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64", target_feature = "simd128")))]
pub(crate) type Baseline = fearless_simd::Fallback;

/// Evaluates an expression with `L` as the level that a `LaunchContext` has chosen.
macro_rules! at_level {
    ($launch:expr, $L:ident => $body:expr) => {
        match $launch.simd() {
            #[cfg(target_arch = "x86_64")]
            nd4rs_execution::SimdLevel::Avx512 => $crate::simd::at_level!(Avx512 as $L, $body),
            #[cfg(target_arch = "x86_64")]
            nd4rs_execution::SimdLevel::Avx2 => $crate::simd::at_level!(Avx2 as $L, $body),
            _ => {
                type $L = $crate::simd::Baseline;
                $body
            }
        }
    };
    ($level:ident as $L:ident, $body:expr) => {{
        type $L = fearless_simd::$level;
        $body
    }};
}

/// [`at_level!`], with the expression compiled for the instructions of that level.
macro_rules! vectorize {
    ($launch:expr, $L:ident => $body:expr) => {
        $crate::simd::at_level!($launch, $L => {
            <$L as $crate::simd::Level>::enter(#[inline(always)] || $body)
        })
    };
}

/// The `enter` of a microkernel whose value proves that the CPU has these features.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! enter_with {
    ($features:literal) => {
        #[inline(always)]
        fn enter(self, kernel: impl FnOnce()) {
            #[target_feature(enable = $features)]
            fn enter(kernel: impl FnOnce()) {
                kernel()
            }
            // SAFETY: `self` proves that the CPU has the instructions.
            unsafe { enter(kernel) }
        }
    };
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(crate) use enter_with;
pub(crate) use {at_level, vectorize};

/// Asks for the cache line at `address`, which need not be valid, to be brought to the L2 cache.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    _ = address;
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use fearless_simd::{Avx2, Avx512, Sse2, f32x8, u16x8};

    use super::*;

    impl Level for Sse2 {
        const FUSES_PASSES: bool = false;

        #[inline(always)]
        fn proof() -> Self {
            // SAFETY: every x86-64 CPU has SSE2.
            unsafe { Self::assume_supported() }
        }

        /// Any caller could inline it, and each that did would have it optimised once more.
        #[inline(never)]
        fn enter<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
    }

    impl Level for Avx2 {
        const WIDENS_IN_REGISTERS: bool = true;

        #[inline(always)]
        fn proof() -> Self {
            // SAFETY: a `LaunchContext` chose this level, so the CPU has it.
            unsafe { Self::assume_supported() }
        }

        #[inline(always)]
        fn widen_f16(halves: u16x16<Self>) -> f32x16<Self> {
            let (low, high) = halves.split();
            // SAFETY: this level includes F16C.
            let (low, high) =
                unsafe { (_mm256_cvtph_ps(low.into()), _mm256_cvtph_ps(high.into())) };
            f32x8::simd_from(halves.simd, low).combine(high)
        }

        #[inline(always)]
        fn narrow_f16(wide: f32x16<Self>) -> u16x16<Self> {
            let (low, high) = wide.split();
            // SAFETY: this level includes F16C.
            let (low, high) = unsafe {
                (_mm256_cvtps_ph::<NEAREST>(low.into()), _mm256_cvtps_ph::<NEAREST>(high.into()))
            };
            u16x8::simd_from(wide.simd, low).combine(high)
        }
    }

    impl Level for Avx512 {
        const WIDENS_IN_REGISTERS: bool = true;
        const INTERLEAVES: bool = true;
        const HAS_MASKED_MOVES: bool = true;

        #[inline(always)]
        fn proof() -> Self {
            // SAFETY: a `LaunchContext` chose this level, so the CPU has it.
            unsafe { Self::assume_supported() }
        }

        #[inline(always)]
        unsafe fn masked_load(from: *const u8, len: usize) -> [u64; 8] {
            // SAFETY: the caller passes `len` bytes, and the level includes AVX-512BW and BMI2.
            unsafe { transmute(_mm512_maskz_loadu_epi8(_bzhi_u64(!0, len as u32), from.cast())) }
        }

        #[inline(always)]
        unsafe fn masked_store(to: *mut u8, len: usize, bytes: [u64; 8]) {
            // SAFETY: as for `masked_load`.
            unsafe {
                let bytes = transmute::<[u64; 8], __m512i>(bytes);
                _mm512_mask_storeu_epi8(to.cast(), _bzhi_u64(!0, len as u32), bytes);
            }
        }

        #[inline(always)]
        fn widen_f16(halves: u16x16<Self>) -> f32x16<Self> {
            // SAFETY: this level includes AVX-512F.
            unsafe { _mm512_cvtph_ps(halves.into()) }.simd_into(halves.simd)
        }

        #[inline(always)]
        fn narrow_f16(wide: f32x16<Self>) -> u16x16<Self> {
            // SAFETY: this level includes AVX-512F.
            unsafe { _mm512_cvtps_ph::<NEAREST>(wide.into()) }.simd_into(wide.simd)
        }
    }

    const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT;
}

#[cfg(target_arch = "aarch64")]
impl Level for fearless_simd::Neon {
    #[inline(always)]
    fn proof() -> Self {
        // SAFETY: every AArch64 CPU has NEON.
        unsafe { Self::assume_supported() }
    }
}

#[cfg(target_feature = "simd128")]
impl Level for fearless_simd::WasmSimd128 {
    /// They do, but are slow on x86. A comparison and a selection become one fast instruction.
    const MAX_KEEPS_SECOND_NAN: bool = false;

    #[inline(always)]
    fn proof() -> Self {
        Self::assume_supported()
    }

    /// An engine allocates registers better in a small function.
    #[inline(never)]
    fn enter<R>(kernel: impl FnOnce() -> R) -> R {
        kernel()
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64", target_feature = "simd128")))]
impl Level for fearless_simd::Fallback {
    const MAX_KEEPS_SECOND_NAN: bool = false;

    #[inline(always)]
    fn proof() -> Self {
        Self::new()
    }
}
