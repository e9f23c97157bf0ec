//! Where a loop finds its operands.

use std::ops::Range;

use super::LINE;
use crate::strided::MAX_OPERANDS;

/// Rows of contiguous values: those of the outputs, then those of the inputs.
#[derive(Clone, Copy)]
pub(crate) struct Pointers {
    pub(crate) first: [*mut u8; MAX_OPERANDS],
    /// From one row to the next.
    pub(crate) row_bytes: [isize; MAX_OPERANDS],
    /// All ones, or 0 for an input that is one value throughout a row, written out over as many
    /// vectors as the loop takes at a time.
    /// Of a set of bits, the compiler would make a test and a move in each turn of the loop.
    index_masks: [i8; MAX_OPERANDS],
}

impl Pointers {
    #[inline(always)]
    pub(crate) fn new(first: [*mut u8; MAX_OPERANDS]) -> Self {
        Pointers { first, row_bytes: [0; MAX_OPERANDS], index_masks: [-1; MAX_OPERANDS] }
    }

    #[inline(always)]
    pub(crate) fn set_repeated(&mut self, input: usize) {
        self.index_masks[input] = 0;
    }

    /// How far each operand moves for `bytes` along a row.
    #[inline(always)]
    pub(super) fn column_bytes(&self, bytes: usize) -> [isize; MAX_OPERANDS] {
        self.index_masks.map(|mask| bytes as isize & isize::from(mask))
    }

    /// The same operands, from `rows` further down and `bytes` further along.
    #[inline(always)]
    pub(crate) fn from(mut self, rows: usize, bytes: usize) -> Self {
        let along = self.column_bytes(bytes);
        for (index, first) in self.first.iter_mut().enumerate() {
            *first = first.wrapping_offset(rows as isize * self.row_bytes[index] + along[index]);
        }
        self
    }

    /// Whole vectors that start with the first `bytes` of each of the `inputs`.
    ///
    /// # Safety
    ///
    /// Those bytes must be readable, and be a cache line at most.
    pub(crate) unsafe fn copied(
        &self,
        inputs: Range<usize>,
        bytes: usize,
        copies: &mut [[u64; LINE / 8]; MAX_OPERANDS],
    ) -> Pointers {
        let first = copies.each_mut().map(|values| values.as_mut_ptr().cast::<u8>());
        for input in inputs {
            // SAFETY: the caller's promise.
            unsafe { first[input].copy_from_nonoverlapping(self.first[input], bytes) };
        }
        Pointers::new(first)
    }

    /// Where an input has its values from `at` on.
    #[inline(always)]
    pub(super) fn of_input<T>(&self, input: usize, at: usize) -> *const T {
        self.first[input].cast::<T>().wrapping_add(at & self.index_masks[input] as usize)
    }
}

/// Moves each of the first `count` pointers by its step. It is compiled into each formula, and so
/// counts by hand.
#[inline(always)]
pub(super) fn advance(
    pointers: &mut [*mut u8; MAX_OPERANDS],
    steps: &[isize; MAX_OPERANDS],
    count: usize,
) {
    let mut index = 0;
    while index < count {
        pointers[index] = pointers[index].wrapping_offset(steps[index]);
        index += 1;
    }
}
