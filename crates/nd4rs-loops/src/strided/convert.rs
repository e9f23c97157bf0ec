//! Casts contiguous values from one type to another.

use nd4rs_array::{DType, Element, bf16, f16};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;

use super::Block;
use crate::simd::{Float, Level, vectorize};

/// # Safety
///
/// `len` values must be readable from the start of `source`, and writable at that of `target`.
/// The two may not overlap.
#[inline]
pub(super) unsafe fn convert(launch: &LaunchContext, source: Block, target: Block, len: usize) {
    let (from, to) = (source.first, target.first);
    // SAFETY: the caller's promise.
    unsafe {
        match (source.dtype, target.dtype) {
            (same, other) if same == other => to.copy_from_nonoverlapping(from, len * same.size()),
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
            (source, target) => match_dtype!(source, S => match_dtype!(target, T => {
                cast_each::<S, T>(from.cast(), to.cast(), len);
            })),
        }
    }
}

/// Casts between two float types that are computed in the same type.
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

#[inline(never)]
unsafe fn cast_each<S: Element, T: Element>(from: *const S, to: *mut T, len: usize) {
    for at in 0..len {
        // SAFETY: the caller passes `len` values.
        unsafe { to.add(at).write(from.add(at).read().cast()) };
    }
}
