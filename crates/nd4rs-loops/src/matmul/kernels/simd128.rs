//! The 128-bit registers of the baseline level: NEON, SSE2 or WebAssembly's.

use std::marker::PhantomData;

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f64x4, u32x4};
use nd4rs_array::DType;

use super::Microkernel;
use super::registers::Registers;
use super::vector::VectorKernel;
use crate::simd::{Baseline, Float, Level};

pub(super) fn select(acc_type: DType) -> &'static dyn Microkernel {
    match acc_type {
        DType::F32 => &VectorKernel(Simd128::<f32>(PhantomData)),
        _ => &VectorKernel(Simd128::<f64>(PhantomData)),
    }
}

/// The rows of a tile, each of four registers. NEON has 32 of them, and SSE2 16. WebAssembly's become those of its
/// host, which may have as few.
const MR: usize = if cfg!(target_arch = "aarch64") { 6 } else { 2 };

/// Four values at a time, which for `f64` take two registers.
#[derive(Clone, Copy, Debug)]
struct Simd128<T>(PhantomData<T>);

/// The items of [`Registers`] that differ only in their types.
macro_rules! four_lanes {
    ($acc:ty, $vector:ident) => {
        type Acc = $acc;
        type Register = $vector<Baseline>;

        const LANES: usize = 4;
        const MR: usize = MR;
        const NR_REGISTERS: usize = 64 / size_of::<Self::Register>();

        #[inline(always)]
        fn enter(self, kernel: impl FnOnce()) {
            Baseline::enter(kernel)
        }

        #[inline(always)]
        fn splat(self, value: $acc) -> Self::Register {
            $vector::splat(Baseline::proof(), value)
        }

        #[inline(always)]
        fn add(self, a: Self::Register, b: Self::Register) -> Self::Register {
            a + b
        }

        #[inline(always)]
        fn multiply_add(
            self,
            a: Self::Register,
            b: Self::Register,
            sum: Self::Register,
        ) -> Self::Register {
            a.mul_add(b, sum)
        }

        #[inline(always)]
        fn add_and_clamp(
            self,
            a: Self::Register,
            b: Self::Register,
            lower_bound: Self::Register,
        ) -> Self::Register {
            (a + b).simd_lt(lower_bound).select(lower_bound, a + b)
        }

        #[inline(always)]
        fn at_most(self, a: Self::Register, upper_bound: Self::Register) -> Self::Register {
            upper_bound.simd_lt(a).select(upper_bound, a)
        }

        #[inline(always)]
        fn sum_each(self, [a, b, c, d]: [Self::Register; 4]) -> [$acc; 4] {
            let (ab, cd) = (a.unzip_low(b) + a.unzip_high(b), c.unzip_low(d) + c.unzip_high(d));
            (ab.unzip_low(cd) + ab.unzip_high(cd)).to_array()
        }

        #[inline(always)]
        unsafe fn store(self, to: *mut $acc, values: Self::Register) {
            // SAFETY: the caller's promise.
            unsafe { to.cast::<[$acc; 4]>().write_unaligned(values.to_array()) }
        }
    };
}

impl Registers for Simd128<f32> {
    four_lanes!(f32, f32x4);

    #[inline(always)]
    unsafe fn load<T: Float<Work = f32>>(self, from: *const T) -> Self::Register {
        let simd = Baseline::proof();
        if const { size_of::<T>() == 4 } {
            // SAFETY: the caller's promise.
            return f32x4::load_array(simd, unsafe { from.cast::<[f32; 4]>().read_unaligned() });
        }
        // SAFETY: as above.
        let halves @ [a, b, c, d] = unsafe { from.cast::<[u16; 4]>().read_unaligned() };
        match T::DTYPE {
            DType::F16 => f32x4::load_array(simd, widen_f16(halves)),
            _ => f32x4::from_bits(
                u32x4::load_array(simd, [a.into(), b.into(), c.into(), d.into()]) << 16,
            ),
        }
    }
}

impl Registers for Simd128<f64> {
    four_lanes!(f64, f64x4);

    #[inline(always)]
    unsafe fn load<T: Float<Work = f64>>(self, from: *const T) -> Self::Register {
        // SAFETY: the caller's promise, and no other type is widened to `f64`.
        f64x4::load_array(Baseline::proof(), unsafe { from.cast::<[f64; 4]>().read_unaligned() })
    }
}

/// Rust 1.89 has no intrinsic for it.
#[cfg(target_arch = "aarch64")]
#[inline(always)]
fn widen_f16(halves: [u16; 4]) -> [f32; 4] {
    use std::arch::aarch64::{float32x4_t, uint16x4_t};
    use std::mem::transmute;

    let wide: float32x4_t;
    // SAFETY: every AArch64 CPU has the instruction, and any bits are valid in these types.
    unsafe {
        std::arch::asm!(
            "fcvtl {wide:v}.4s, {halves:v}.4h",
            wide = lateout(vreg) wide,
            halves = in(vreg) transmute::<[u16; 4], uint16x4_t>(halves),
            options(pure, nomem, nostack),
        );
        transmute::<float32x4_t, [f32; 4]>(wide)
    }
}

#[cfg(not(target_arch = "aarch64"))]
#[inline(always)]
fn widen_f16(halves: [u16; 4]) -> [f32; 4] {
    halves.map(|bits| nd4rs_array::f16::from_bits(bits).to_f32())
}
