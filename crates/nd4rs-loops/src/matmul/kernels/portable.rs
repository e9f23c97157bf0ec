//! The registers of the baseline level, which every CPU of an architecture has.

use std::marker::PhantomData;

use nd4rs_array::DType;

use super::Microkernel;
use super::registers::Registers;
use super::vector::VectorKernel;
use crate::Vector;
use crate::simd::{Baseline, Float, Level, VectorOf, Work};

pub(super) fn select(acc_type: DType) -> &'static dyn Microkernel {
    match acc_type {
        DType::F32 => &VectorKernel(Portable::<f32>(PhantomData)),
        _ => &VectorKernel(Portable::<f64>(PhantomData)),
    }
}

/// One portable vector is four registers of SSE2 or NEON, which has twice as many of them.
#[derive(Clone, Copy, Debug)]
struct Portable<T>(PhantomData<T>);

impl<T: Work> Registers for Portable<T> {
    type Acc = T;
    type Register = VectorOf<T, Baseline>;

    const LANES: usize = T::LANES;
    const MR: usize = if cfg!(target_arch = "aarch64") { 6 } else { 2 };
    const NR_REGISTERS: usize = 1;

    #[inline(always)]
    fn enter(self, kernel: impl FnOnce()) {
        Baseline::enter(kernel)
    }

    #[inline(always)]
    fn splat(self, value: T) -> Self::Register {
        value.splat::<Baseline>()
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
        (a + b).max(lower_bound)
    }

    #[inline(always)]
    fn at_most(self, a: Self::Register, upper_bound: Self::Register) -> Self::Register {
        a.min(upper_bound)
    }

    #[inline(always)]
    fn sum_each(self, registers: [Self::Register; 4]) -> [T; 4] {
        registers.map(T::sum_of::<Baseline>)
    }

    #[inline(always)]
    unsafe fn load<B: Float<Work = T>>(self, from: *const B) -> Self::Register {
        // SAFETY: the caller's promise.
        unsafe { B::load::<Baseline>(from) }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut T, values: Self::Register) {
        // SAFETY: the caller's promise.
        unsafe { T::store::<Baseline>(to, values) }
    }
}
