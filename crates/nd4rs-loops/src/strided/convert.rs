//! Casts contiguous values from one type to another.

use std::mem::MaybeUninit;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16};
use nd4rs_array::{DType, Element, bf16, f16};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;

use super::{Block, Extent, move_run};
use crate::simd::{Float, Level, prefetch, vectorize};

/// Casts the `len` consecutive values from the start of `source` on.
#[inline]
pub(super) fn convert(launch: &LaunchContext, source: Block, target: Block, len: usize) {
    let (from, to) = (
        source.readable_rows::<u8>(Extent::row(len)),
        target.writable_rows::<u8>(Extent::row(len)),
    );
    // SAFETY: both runs are checked, and each arm has their types.
    unsafe {
        match (source.dtype(), target.dtype()) {
            (same, other) if same == other => move_run(launch, from, to, len * same.size()),
            (DType::F16, DType::F32) => {
                vectorize!(launch, L => by_vectors::<L, f16, f32>(from, to, len))
            }
            (DType::BF16, DType::F32) => {
                vectorize!(launch, L => by_vectors::<L, bf16, f32>(from, to, len))
            }
            (DType::F32, DType::F16) => {
                vectorize!(launch, L => by_vectors::<L, f32, f16>(from, to, len))
            }
            (DType::F32, DType::BF16) => {
                vectorize!(launch, L => by_vectors::<L, f32, bf16>(from, to, len))
            }
            (DType::F32, DType::I32) => {
                vectorize!(launch, L => truncate::<L>(from.cast(), to.cast(), len, [i32::MIN, i32::MAX]))
            }
            // Formulas take wide integers in `f64`, and with them the other operands.
            (DType::F32, DType::F64) => cast_at_level(launch, from, to, len, |x: f32| f64::from(x)),
            (DType::F64, DType::F32) => cast_at_level(launch, from, to, len, |x: f64| x as f32),
            (DType::I32, DType::F64) => cast_at_level(launch, from, to, len, |x: i32| f64::from(x)),
            (DType::I64, DType::F64) => cast_at_level(launch, from, to, len, by_halves),
            (DType::F32, DType::I16) => truncate_narrow::<i16>(launch, from.cast(), to.cast(), len),
            (DType::F32, DType::I8) => truncate_narrow::<i8>(launch, from.cast(), to.cast(), len),
            (DType::F32, DType::U8) => truncate_narrow::<u8>(launch, from.cast(), to.cast(), len),
            (source, target) => match_dtype!(source, S => match_dtype!(target, T => {
                cast_each::<S, T>(from.cast(), to.cast(), len);
            })),
        }
    }
}

/// Casts between two float types that are computed in the same type.
///
/// # Safety
///
/// `len` values must be readable at `from`, and writable at `to`.
#[inline(always)]
unsafe fn by_vectors<L: Level, S: Float, T: Float<Work = S::Work>>(
    from: *const u8,
    to: *mut u8,
    len: usize,
) {
    let (from, to, whole) = (from.cast::<S>(), to.cast::<T>(), len - len % S::LANES);
    // SAFETY: whole vectors below `len`, then one of padded copies.
    unsafe {
        for at in (0..whole).step_by(S::LANES) {
            // Narrow stores keep too few cache lines on their way.
            prefetch(to.wrapping_add(at + 512));
            T::store::<L>(to.add(at), S::load::<L>(from.add(at)));
        }
        if whole < len {
            // A cast of single values would give NaN other bits, and so would show where work was cut.
            let (mut source, mut target) = ([S::default(); 16], [T::default(); 16]);
            source.as_mut_ptr().copy_from_nonoverlapping(from.add(whole), len - whole);
            T::store::<L>(target.as_mut_ptr(), S::load::<L>(source.as_ptr()));
            to.add(whole).copy_from_nonoverlapping(target.as_ptr(), len - whole);
        }
    }
}

/// A plain loop, for the compiler to vectorise at each level.
///
/// # Safety
///
/// `len` values must be readable at `from`, and writable at `to`.
#[inline(never)]
unsafe fn cast_at_level<S, T>(
    launch: &LaunchContext,
    from: *const u8,
    to: *mut u8,
    len: usize,
    cast: impl Fn(S) -> T,
) {
    vectorize!(launch, _L => {
        // Copies, which no store could change.
        let (from, to, len) = (from.cast::<S>(), to.cast::<T>(), len);
        for at in 0..len {
            // SAFETY: the caller passes `len` values.
            unsafe { to.add(at).write(cast(from.add(at).read())) };
        }
    });
}

/// `x as f64`, for which only AVX-512 has a vector instruction. Each half of `x` becomes the last
/// digits of a float, exactly, and their sum rounds once.
#[inline(always)]
fn by_halves(x: i64) -> f64 {
    const LOW: f64 = (1_u128 << 52) as f64;
    const HIGH: f64 = (1_u128 << 84) as f64;
    const SIGN: f64 = (1_u128 << 63) as f64;
    let unsigned = x as u64 ^ 1 << 63;
    let high = f64::from_bits(HIGH.to_bits() | unsigned >> 32) - (HIGH + SIGN + LOW);
    high + f64::from_bits(LOW.to_bits() | unsigned & 0xffff_ffff)
}

/// Casts `f32` to `i32` within bounds. The compiler does not vectorise a plain `as`.
///
/// # Safety
///
/// `len` values must be readable at `from`, and writable at `to`.
#[inline(always)]
unsafe fn truncate<L: Level>(from: *const f32, to: *mut i32, len: usize, [low, high]: [i32; 2]) {
    let whole = len - len % 16;
    // SAFETY: the caller passes `len` values.
    unsafe {
        for at in (0..whole).step_by(16) {
            let floats = f32x16::load_array(L::proof(), from.add(at).cast::<[f32; 16]>().read());
            let integers = floats.to_int_precise::<i32x16<L>>().max(low).min(high);
            to.add(at).cast::<[i32; 16]>().write(integers.to_array());
        }
        for at in whole..len {
            to.add(at).write((from.add(at).read() as i32).clamp(low, high));
        }
    }
}

/// # Safety
///
/// `len` values must be readable at `from`, and writable at `to`.
unsafe fn truncate_narrow<T: Element>(
    launch: &LaunchContext,
    from: *const f32,
    to: *mut T,
    len: usize,
) {
    const CHUNK: usize = 256;
    let bounds = [f32::MIN, f32::MAX].map(|end| end.cast::<T>().cast());
    let mut room = MaybeUninit::<[i32; CHUNK]>::uninit();
    for start in (0..len).step_by(CHUNK) {
        let (wide, len) = (room.as_mut_ptr().cast(), CHUNK.min(len - start));
        // SAFETY: the caller passes these values, and they fit the room.
        unsafe {
            vectorize!(launch, L => truncate::<L>(from.add(start), wide, len, bounds));
            cast_each(wide, to.add(start), len);
        }
    }
}

/// # Safety
///
/// `len` values must be readable at `from`, and writable at `to`.
#[inline(never)]
unsafe fn cast_each<S: Element, T: Element>(from: *const S, to: *mut T, len: usize) {
    for at in 0..len {
        // SAFETY: the caller passes `len` values.
        unsafe { to.add(at).write(from.add(at).read().cast()) };
    }
}
