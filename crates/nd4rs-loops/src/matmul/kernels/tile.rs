//! A tile's place in `c`, and the epilogue that writes it there.

use super::args::KernelArgs;
use super::registers::Registers;
use crate::simd::Work;
use crate::strided::{Block, Extent};
use nd4rs_array::Element;

/// A matrix with contiguous rows, whose bounds have been checked.
pub(in crate::matmul) struct Rows<T> {
    pub(in crate::matmul) first: *mut T,
    /// In bytes.
    pub(in crate::matmul) stride: isize,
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

    /// The start of each of `N` rows, which an inner loop keeps in registers.
    #[inline(always)]
    pub(super) fn starts<const N: usize>(self) -> [*mut T; N] {
        let mut starts = [self.first; N];
        for (row, start) in starts.iter_mut().enumerate() {
            *start = self.row(row).map_addr(opaque);
        }
        starts
    }

    #[inline(always)]
    pub(super) fn from(self, row: usize, column: usize) -> Self {
        Rows { first: self.row(row).wrapping_add(column), ..self }
    }
}

/// Hides where an address or an offset comes from. The compiler would otherwise find each row from
/// the one before, or step every row's pointer, and those additions can bound an inner loop.
/// `black_box` would pass it through memory.
#[inline(always)]
#[allow(unused_mut, reason = "some architectures have no `asm!`")]
pub(super) fn opaque(mut value: usize) -> usize {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: it has no instruction.
    unsafe {
        std::arch::asm!("/* {} */", inout(reg) value, options(pure, nomem, nostack, preserves_flags));
    }
    value
}

/// Where the sums go, from some row and column of a [`KernelArgs`] on.
#[derive(Clone, Copy)]
pub(super) struct Destination<T> {
    c_in: Rows<T>,
    /// 1, or 0 where each row of `c_in` is one vector.
    c_in_step: usize,
    pub(super) c: Rows<T>,
    lower_bound: T,
    /// Whether there is nothing to add, and no bound.
    pub(super) is_identity: bool,
}

impl<T: Work> Destination<T> {
    /// Checks the bounds of `c_in` and `c`.
    #[inline(always)]
    pub(super) fn of(args: &KernelArgs) -> Self {
        let &KernelArgs { ref c_in, ref c, extent, lower_bound, .. } = args;
        let (c_in_rows, c_in_step) = match c_in {
            Some(c_in) => {
                let is_broadcast = c_in.column_stride == 0;
                let columns = if is_broadcast { 64 / size_of::<T>() } else { extent.columns };
                (
                    Rows::of(c_in.readable_rows::<T>(Extent { columns, ..extent }), c_in),
                    usize::from(!is_broadcast),
                )
            }
            None => (Rows { first: negative_zeros::<T>().cast_mut(), stride: 0 }, 0),
        };
        Destination {
            c_in: c_in_rows,
            c_in_step,
            c: Rows::of(c.writable_rows::<T>(extent), c),
            lower_bound: lower_bound.cast(),
            is_identity: c_in.is_none() && lower_bound == f64::NEG_INFINITY,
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

    /// Applies the epilogue to the first `len` of four sums in a row.
    ///
    /// # Safety
    ///
    /// They must lie within the checked extent.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
    pub(super) unsafe fn write_values(self, sums: [T; 4], len: usize) {
        let (c_in, c) = (self.c_in.first, self.c.first);
        // SAFETY: the caller's promise, and a broadcast row of `c_in` has more than four values.
        unsafe {
            if len == 4 {
                let mut values = c_in.cast::<[T; 4]>().read();
                for at in 0..4 {
                    values[at] = self.clamp(sums[at] + values[at]);
                }
                return c.cast::<[T; 4]>().write(values);
            }
            for at in 0..3 {
                if at < len {
                    c.add(at).write(self.clamp(sums[at] + c_in.add(at).read()));
                }
            }
        }
    }

    #[inline(always)]
    fn clamp(self, value: T) -> T {
        if value < self.lower_bound { self.lower_bound } else { value }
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

/// One vector of the only value whose addition changes no bit.
#[inline(always)]
fn negative_zeros<T: Work>() -> *const T {
    match size_of::<T>() {
        4 => std::ptr::from_ref(&[-0.0_f32; 16]).cast(),
        _ => std::ptr::from_ref(&[-0.0_f64; 8]).cast(),
    }
}
