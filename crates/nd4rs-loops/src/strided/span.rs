//! The memory that a loop may touch, and the check of a matrix against it.

use nd4rs_array::DType;

/// Consecutive values of one type: an array from its lowest address to its highest, or a buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    start: *mut u8,
    len: usize,
    dtype: DType,
    is_writable: bool,
}

// SAFETY: whoever makes a span promises that threads keep out of each other's way.
unsafe impl Sync for Span {}

impl Span {
    /// # Safety
    ///
    /// The span checks bounds, the size of an element and the right to write. The caller answers for
    /// the rest, as long as it or a [`Block`](super::Block) of it is in use:
    ///
    /// - `len` aligned values lie at `start`, and stay borrowed, exclusively if `is_writable`.
    /// - Only the array's own elements are used, and none is read before it has a value.
    /// - An element that a step writes is not used by another thread meanwhile, nor by that step
    ///   as another element.
    #[inline(always)]
    pub(crate) unsafe fn new(start: *mut u8, len: usize, dtype: DType, is_writable: bool) -> Span {
        Span { start, len, dtype, is_writable }
    }

    /// One 0, which can only be read.
    #[inline(always)]
    pub(super) fn zero(dtype: DType) -> Span {
        static ZERO: u64 = 0;
        Span { start: (&raw const ZERO).cast_mut().cast(), len: 1, dtype, is_writable: false }
    }

    #[inline(always)]
    pub(super) fn dtype(self) -> DType {
        self.dtype
    }

    /// Where value `index` would lie, unchecked.
    #[inline(always)]
    pub(super) fn address(self, index: isize) -> *mut u8 {
        self.start.wrapping_offset(index.wrapping_mul(self.dtype.size() as isize))
    }

    /// The same `f32` values, each as two `bf16`.
    pub(crate) fn as_bf16(self) -> Span {
        assert!(self.dtype == DType::F32);
        Span { len: 2 * self.len, dtype: DType::BF16, ..self }
    }

    /// The same `bf16` values from `first` on, each two as one `f32`, if that is aligned.
    pub(super) fn as_pairs(self, first: isize) -> Option<Span> {
        let (start, len) = (self.address(first), self.len.checked_sub(first.try_into().ok()?)? / 2);
        let is_aligned = self.dtype == DType::BF16 && start.cast::<f32>().is_aligned();
        is_aligned.then_some(Span { start, len, dtype: DType::F32, ..self })
    }

    /// `len` of its values, from `first` on.
    #[inline(always)]
    pub(super) fn part(self, first: isize, len: usize) -> Span {
        Span { start: self.checked(first, [(len, 1), (1, 0)], false), len, ..self }
    }

    /// The address of value `first`, once it is seen that the span holds the matrix that starts there.
    /// Each of the `axes` is a length and a stride. `T` is an element, or a byte of one.
    #[inline(always)]
    pub(super) fn checked<T>(
        self,
        first: isize,
        axes: [(usize, isize); 2],
        writes: bool,
    ) -> *mut T {
        let is_allowed = (size_of::<T>() == 1 || size_of::<T>() == self.dtype.size())
            && (self.is_writable || !writes)
            && self.holds(first, axes).is_some();
        if !is_allowed && axes.iter().all(|&(len, _)| len > 0) {
            refuse(self.len, self.dtype, first, axes[0].0, axes[1].0);
        }
        match size_of::<T>() {
            1 => self.address(first).cast(),
            _ => self.start.cast::<T>().wrapping_offset(first),
        }
    }

    #[inline(always)]
    fn holds(self, first: isize, axes: [(usize, isize); 2]) -> Option<()> {
        let (mut lowest, mut highest) = (first, first);
        for (len, stride) in axes {
            let reach = isize::try_from(len.wrapping_sub(1)).ok()?.checked_mul(stride)?;
            (lowest, highest) =
                (lowest.checked_add(reach.min(0))?, highest.checked_add(reach.max(0))?);
        }
        (lowest >= 0 && (highest as usize) < self.len).then_some(())
    }
}

/// It takes scalars, so that the callers need not keep a block in memory for it.
#[cold]
#[inline(never)]
fn refuse(len: usize, dtype: DType, first: isize, rows: usize, columns: usize) -> ! {
    panic!("a loop may not use {rows}×{columns} values from {first} on in {len} of {dtype}")
}

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;

    use super::*;

    #[test]
    fn only_what_lies_within_is_allowed() {
        let allows = |first, axes, writes| {
            // SAFETY: nothing is read or written.
            let span = unsafe { Span::new(std::ptr::null_mut(), 12, DType::F32, false) };
            catch_unwind(|| span.checked::<f32>(first, axes, writes)).is_ok()
        };
        assert!(allows(0, [(3, 4), (4, 1)], false) && allows(8, [(3, -4), (4, 1)], false));
        assert!(allows(99, [(0, 4), (4, 1)], false));
        assert!(!allows(1, [(3, 4), (4, 1)], false) && !allows(7, [(3, -4), (4, 1)], false));
        assert!(!allows(-1, [(1, 0), (1, 0)], false) && !allows(12, [(1, 0), (1, 0)], false));
        assert!(!allows(0, [(5, 1 << (isize::BITS - 2)), (1, 0)], false));
        assert!(!allows(0, [(1, 0), (1, 0)], true));
        assert!(
            catch_unwind(|| Span::zero(DType::F32).checked::<f64>(0, [(1, 0); 2], false)).is_err()
        );
    }
}
