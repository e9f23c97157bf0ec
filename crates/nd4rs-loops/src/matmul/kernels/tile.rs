//! A tile's place in `c`, and the epilogue that writes it there.

use super::args::KernelArgs;
use super::registers::Registers;
use crate::simd::Work;
use crate::strided::{Block, Extent};
use nd4rs_array::Element;

/// A matrix with contiguous rows, whose bounds have been checked.
pub(super) struct Rows<T> {
    pub(super) first: *mut T,
    /// In bytes.
    pub(super) stride: isize,
}

impl<T> Clone for Rows<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Rows<T> {}

impl<T> Rows<T> {
    /// The rows of `block`, whose `first` value has been checked as an `E`.
    #[inline(always)]
    pub(super) fn of<E>(first: *const E, block: &Block) -> Self {
        let stride = block.row_stride.wrapping_mul(size_of::<E>() as isize);
        Rows { first: first.cast_mut().cast(), stride }
    }

    #[inline(always)]
    pub(super) fn row(self, row: usize) -> *mut T {
        self.first.wrapping_byte_offset(row as isize * self.stride)
    }

    #[inline(always)]
    pub(super) fn from(self, row: usize, column: usize) -> Self {
        Rows { first: self.row(row).wrapping_add(column), ..self }
    }
}

/// Where the sums go, from some row and column of a [`KernelArgs`] on.
#[derive(Clone, Copy)]
pub(super) struct Destination<T> {
    c_in: Rows<T>,
    /// 1, or 0 where each row of `c_in` is one vector.
    c_in_step: usize,
    pub(super) c: Rows<T>,
    lower_bound: T,
}

impl<T: Work> Destination<T> {
    /// Checks the bounds of `c_in` and `c`.
    #[inline(always)]
    pub(super) fn of(args: &KernelArgs) -> Self {
        let KernelArgs { c_in, c, extent, .. } = args;
        let c_in_step = usize::from(c_in.column_stride != 0);
        let columns = if c_in_step == 1 { extent.columns } else { 64 / size_of::<T>() };
        Destination {
            c_in: Rows::of(c_in.readable_rows::<T>(Extent { columns, ..*extent }), c_in),
            c_in_step,
            c: Rows::of(c.writable_rows::<T>(*extent), c),
            lower_bound: args.lower_bound.cast(),
        }
    }

    #[inline(always)]
    pub(super) fn from(self, row: usize, column: usize) -> Self {
        let c_in = self.c_in.from(row, column * self.c_in_step);
        Destination { c_in, c: self.c.from(row, column), ..self }
    }

    /// Applies the epilogue to one register of sums.
    ///
    /// # Safety
    ///
    /// The whole register must lie within the checked extent.
    #[inline(always)]
    pub(super) unsafe fn write<R: Registers<Acc = T>>(self, registers: R, sums: R::Register) {
        // SAFETY: the caller's promise.
        unsafe {
            let (start, bound) =
                (registers.load(self.c_in.first), registers.splat(self.lower_bound));
            registers.store(self.c.first, registers.add_and_clamp(sums, start, bound));
        }
    }

    /// Applies the epilogue to a tile of any size that is in memory.
    ///
    /// # Safety
    ///
    /// `extent` must lie within the checked one, and `sums` hold it in whole registers.
    #[inline(always)]
    pub(super) unsafe fn write_tile<R: Registers<Acc = T>>(
        self,
        registers: R,
        sums: Rows<T>,
        extent: Extent,
    ) {
        let (whole, rest) = (extent.columns / R::LANES, extent.columns % R::LANES);
        let bound = registers.splat(self.lower_bound);
        for row in 0..extent.rows {
            // SAFETY: the caller's promise.
            unsafe {
                for column in (0..whole).map(|register| register * R::LANES) {
                    let sums = registers.load(sums.row(row).add(column));
                    self.from(row, column).write(registers, sums);
                }
                if rest > 0 {
                    let column = whole * R::LANES;
                    let (last, sums) = (self.from(row, column), sums.row(row).add(column));
                    let start = registers.load_first(last.c_in.first, rest);
                    let values = registers.add_and_clamp(registers.load(sums), start, bound);
                    registers.store_first(last.c.first, rest, values);
                }
            }
        }
    }
}
