//! What an instruction set gives to the [vector kernels](super::vector).

use std::fmt::Debug;

use crate::simd::{Float, Work};

/// The vector registers of one instruction set, holding one type. A value proves that the CPU has
/// them.
pub(in crate::matmul) trait Registers: Copy + Debug + Sync {
    /// The type of the accumulators.
    type Acc: Work;
    type Register: Copy;

    const LANES: usize;
    /// The rows of a tile, at most 6. Its accumulators fit the registers beside their operands.
    const MR: usize;
    /// The registers in a row of a tile, at most 4. They make up whole portable vectors, of 64 bytes.
    const NR_REGISTERS: usize;
    const NR: usize = Self::NR_REGISTERS * Self::LANES;
    /// Whether [`Self::multiply_add`] takes each lane of its factors as two `bf16`.
    const IS_VNNI: bool = false;

    /// Runs `kernel` in a function of its own that has these instructions.
    fn enter(self, kernel: impl FnOnce());

    fn splat(self, value: Self::Acc) -> Self::Register;

    fn add(self, a: Self::Register, b: Self::Register) -> Self::Register;

    fn multiply_add(
        self,
        a: Self::Register,
        b: Self::Register,
        sum: Self::Register,
    ) -> Self::Register;

    /// `max(a + b, lower_bound)`, where a sum that is NaN stays so.
    fn add_and_clamp(
        self,
        a: Self::Register,
        b: Self::Register,
        lower_bound: Self::Register,
    ) -> Self::Register;

    /// `min(a, upper_bound)`, where NaN stays so.
    fn at_most(self, a: Self::Register, upper_bound: Self::Register) -> Self::Register;

    /// The sum of each register's lanes. All four are taken in the same order.
    fn sum_each(self, registers: [Self::Register; 4]) -> [Self::Acc; 4];

    /// Widens a half type.
    ///
    /// # Safety
    ///
    /// `LANES` values must be readable at `from`.
    unsafe fn load<T: Float<Work = Self::Acc>>(self, from: *const T) -> Self::Register;

    /// # Safety
    ///
    /// `LANES` values must be writable at `to`.
    unsafe fn store(self, to: *mut Self::Acc, values: Self::Register);

    /// `len` values, fewer than `LANES`, and then zeros. It touches no others.
    ///
    /// # Safety
    ///
    /// `len` values must be readable at `from`.
    #[inline(always)]
    unsafe fn load_first(self, from: *const Self::Acc, len: usize) -> Self::Register {
        // SAFETY: the caller's promise.
        unsafe { load_by_copy(self, from, len) }
    }

    /// Writes the first `len` values, fewer than `LANES`, and touches no others.
    ///
    /// # Safety
    ///
    /// `len` values must be writable at `to`.
    #[inline(always)]
    unsafe fn store_first(self, to: *mut Self::Acc, len: usize, values: Self::Register) {
        let mut lanes = [Self::Acc::default(); MAX_LANES];
        // SAFETY: the array holds any register, and the caller passes room for `len` values.
        unsafe {
            self.store(lanes.as_mut_ptr(), values);
            copy_short(lanes.as_ptr(), to, len, Self::LANES);
        }
    }
}

const MAX_LANES: usize = 16;

/// [`Registers::load_first`] for any type that is widened to the accumulators'.
///
/// # Safety
///
/// `len` values, fewer than `R::LANES`, must be readable at `from`.
#[inline(always)]
pub(super) unsafe fn load_first<R: Registers, T: Float<Work = R::Acc>>(
    registers: R,
    from: *const T,
    len: usize,
) -> R::Register {
    // SAFETY: the caller's promise, and the cast is to the same type.
    unsafe {
        match const { size_of::<T>() == size_of::<R::Acc>() } {
            true => registers.load_first(from.cast(), len),
            false => load_by_copy(registers, from, len),
        }
    }
}

/// # Safety
///
/// As for [`load_first`].
#[inline(always)]
unsafe fn load_by_copy<R: Registers, T: Float<Work = R::Acc>>(
    registers: R,
    from: *const T,
    len: usize,
) -> R::Register {
    let mut lanes = [T::default(); MAX_LANES];
    // SAFETY: the caller passes `len` values, and the array holds any register.
    unsafe {
        copy_short(from, lanes.as_mut_ptr(), len, R::LANES);
        registers.load(lanes.as_ptr())
    }
}

/// Copies a piece of fixed size for each bit of `len`, which is quicker than a call to `memcpy`.
///
/// # Safety
///
/// `len` values, fewer than `lanes`, must be readable at `from` and writable at `to`.
#[inline(always)]
unsafe fn copy_short<T>(from: *const T, to: *mut T, len: usize, lanes: usize) {
    for piece in [8, 4, 2, 1] {
        if piece < lanes && len & piece != 0 {
            let at = len & !(2 * piece - 1);
            // SAFETY: the pieces add up to `len`.
            unsafe { to.add(at).copy_from_nonoverlapping(from.add(at), piece) };
        }
    }
}
