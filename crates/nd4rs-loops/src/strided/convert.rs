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
            (DType::F16, DType::F32) => vectorize!(launch, L => widen::<L, f16>(from, to, len)),
            (DType::BF16, DType::F32) => vectorize!(launch, L => widen::<L, bf16>(from, to, len)),
            (DType::F32, DType::F16) => vectorize!(launch, L => narrow::<L, f16>(from, to, len)),
            (DType::F32, DType::BF16) => vectorize!(launch, L => narrow::<L, bf16>(from, to, len)),
            (source, target) => match_dtype!(source, S => match_dtype!(target, T => {
                cast_each::<S, T>(from.cast(), to.cast(), 0, len);
            })),
        }
    }
}

/// A half type, whose vectors are those of `f32`.
trait Half<L: Level>: Float<Vector<L> = <f32 as Float>::Vector<L>> {}

impl<L: Level> Half<L> for f16 {}
impl<L: Level> Half<L> for bf16 {}

#[inline(always)]
unsafe fn widen<L: Level, H: Half<L>>(from: *const u8, to: *mut u8, len: usize) {
    let (from, to, whole) = (from.cast::<H>(), to.cast::<f32>(), len - len % H::LANES);
    // SAFETY: whole vectors, then single values, all below `len`.
    unsafe {
        for at in (0..whole).step_by(H::LANES) {
            f32::store::<L>(to.add(at), H::load::<L>(from.add(at)));
        }
        cast_each(from, to, whole, len);
    }
}

#[inline(always)]
unsafe fn narrow<L: Level, H: Half<L>>(from: *const u8, to: *mut u8, len: usize) {
    let (from, to, whole) = (from.cast::<f32>(), to.cast::<H>(), len - len % H::LANES);
    // SAFETY: whole vectors, then single values, all below `len`.
    unsafe {
        for at in (0..whole).step_by(H::LANES) {
            H::store::<L>(to.add(at), f32::load::<L>(from.add(at)));
        }
        cast_each(from, to, whole, len);
    }
}

#[inline(never)]
unsafe fn cast_each<S: Element, T: Element>(from: *const S, to: *mut T, start: usize, end: usize) {
    for at in start..end {
        // SAFETY: the caller passes `end` values.
        unsafe { to.add(at).write(from.add(at).read().cast()) };
    }
}
