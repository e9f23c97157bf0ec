//! The gemv kernel, for one row of `a` and a row-major `b`.
//!
//! It is bound by reading `b`, so it reads a few whole rows at a time, which the hardware
//! prefetcher follows, and in aligned loads. The accumulators stay in the L1 cache.

use std::mem::MaybeUninit;

use super::args::KernelArgs;
use super::registers::Registers;
use super::tile::{Destination, Rows};
use crate::simd::Float;
use crate::strided::Extent;

/// The most bytes of accumulators.
pub(in crate::matmul) const MAX_ACC_BYTES: usize = 16 << 10;

/// The accumulators, with room to align them as `b` is.
#[repr(align(64))]
struct Room(MaybeUninit<[u8; MAX_ACC_BYTES + 64]>);

/// A narrower row is one tile, whose accumulators are better kept in registers.
#[inline(always)]
pub(super) fn suits<R: Registers>(extent: Extent) -> bool {
    extent.rows == 1 && (R::NR + 1..=MAX_ACC_BYTES / size_of::<R::Acc>()).contains(&extent.columns)
}

/// A frame this large is probed page by page, so it is entered only where it is needed.
#[inline(never)]
pub(super) fn multiply<R: Registers, B: Float<Work = R::Acc>>(registers: R, args: &KernelArgs) {
    let &KernelArgs { ref a, ref b, extent, k, .. } = args;
    assert!(suits::<R>(extent));
    // Each of its rows is one value.
    let a = Rows::of(a.readable::<R::Acc>(Extent::row(k)), &a.transposed());
    let b = Rows::<B>::of(b.readable_rows::<B>(Extent { rows: k, ..extent }), b);
    let (destination, mut room) = (Destination::of(args), Room(MaybeUninit::uninit()));
    let misalignment = b.first.addr() / size_of::<B>() % R::LANES;
    let acc = room.0.as_mut_ptr().cast::<R::Acc>().wrapping_add(misalignment);
    registers.enter(
        #[inline(always)]
        move || {
            let zero = registers.splat(R::Acc::default());
            let mut gemv = Gemv {
                registers,
                acc,
                first: (R::LANES - misalignment) % R::LANES,
                last: extent.columns - R::LANES,
                ends: [zero; 2],
            };
            let whole = k - k % UNROLL;
            // SAFETY: the blocks are checked, and the room holds the columns.
            unsafe {
                acc.write_bytes(0, extent.columns.next_multiple_of(R::LANES));
                for p in (0..whole).step_by(UNROLL) {
                    gemv.add_rows::<B, UNROLL>(a.from(p, 0), b.from(p, 0));
                }
                for p in whole..k {
                    gemv.add_rows::<B, 1>(a.from(p, 0), b.from(p, 0));
                }
                registers.store(acc, gemv.ends[0]);
                registers.store(acc.add(gemv.last), gemv.ends[1]);
                destination.write_tile(registers, Rows { first: acc, stride: 0 }, extent);
            }
        },
    )
}

/// The rows of `b` that share each load and store of the accumulators.
const UNROLL: usize = 8;

struct Gemv<R: Registers> {
    registers: R,
    /// One for each column.
    acc: *mut R::Acc,
    /// The first column at which the first row of `b` is aligned.
    first: usize,
    /// The column of the last register.
    last: usize,
    /// The sums of the first register of columns and of the last, which overlap the aligned ones.
    ends: [R::Register; 2],
}

#[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
impl<R: Registers> Gemv<R> {
    /// # Safety
    ///
    /// `ROWS` values of `a` and rows of `b` must be readable, and the accumulators initialised.
    #[inline(always)]
    unsafe fn add_rows<B: Float<Work = R::Acc>, const ROWS: usize>(
        &mut self,
        a: Rows<R::Acc>,
        b: Rows<B>,
    ) {
        let registers = self.registers;
        let mut factors = [self.ends[0]; ROWS];
        let rows = b.starts::<ROWS>();
        // SAFETY: the caller's promise.
        unsafe {
            for row in 0..ROWS {
                factors[row] = registers.splat(a.row(row).read());
                for (sum, column) in self.ends.iter_mut().zip([0, self.last]) {
                    *sum = registers.multiply_add(
                        factors[row],
                        registers.load(rows[row].add(column)),
                        *sum,
                    );
                }
            }
            let mut column = self.first;
            while column < self.last {
                let mut sum = registers.load(self.acc.add(column));
                for row in 0..ROWS {
                    sum = registers.multiply_add(
                        factors[row],
                        registers.load(rows[row].add(column)),
                        sum,
                    );
                }
                registers.store(self.acc.add(column), sum);
                column += R::LANES;
            }
        }
    }
}
