//! Moves values of one size between blocks that are not whole squares.

use std::mem::MaybeUninit;
use std::ops::Range;

use nd4rs_execution::LaunchContext;

use super::{Block, Extent};
use crate::simd::vectorize;

type Line = MaybeUninit<[u8; LINE]>;
const LINE: usize = 64;

/// `memcpy`, but where glibc would take to `rep movsb` for runs that are not aligned alike. On Zen
/// that is a quarter slower, and 15 times slower if the target is just ahead within a page.
///
/// # Safety
///
/// `len` bytes must be readable at `from`, and writable at `to` and apart from those.
#[inline]
pub(crate) unsafe fn move_run(launch: &LaunchContext, from: *const u8, to: *mut u8, len: usize) {
    const BY_STRING_MOVES: Range<usize> = 2 << 10..2 << 20;
    // SAFETY: the caller's promise.
    unsafe {
        if BY_STRING_MOVES.contains(&len) && !(from.addr() ^ to.addr()).is_multiple_of(32) {
            move_by_lines(launch, from, to, len);
        } else {
            to.copy_from_nonoverlapping(from, len);
        }
    }
}

/// # Safety
///
/// As for [`move_run`], and `len` must be a line or more.
unsafe fn move_by_lines(launch: &LaunchContext, from: *const u8, to: *mut u8, len: usize) {
    vectorize!(launch, L => {
        // SAFETY: each line lies within both runs.
        let move_at = |at| unsafe { to.add(at).cast::<Line>().write(from.add(at).cast::<Line>().read()) };
        move_at(0);
        let mut at = LINE - to.addr() % LINE;
        while at < len - LINE {
            move_at(at);
            at += LINE;
        }
        move_at(len - LINE);
    });
}

impl Block {
    /// [`copy_to`](Self::copy_to) for two blocks of one type.
    pub(super) fn move_to(self, target: Block, extent: Extent) {
        assert!(self.dtype() == target.dtype());
        match self.dtype().size() {
            _ if extent.len() == 0 => {}
            1 => self.move_each::<u8>(target, extent),
            2 => self.move_each::<u16>(target, extent),
            4 => self.move_each::<u32>(target, extent),
            _ => self.move_each::<u64>(target, extent),
        }
    }

    fn move_each<T: Copy>(self, target: Block, extent: Extent) {
        let Extent { rows, columns } = extent;

        let is_woven = self.row_stride == 1 && target.is_contiguous(extent);
        let is_row_major = self.column_stride == 1 && target.column_stride == 1;
        match (columns, columns * size_of::<T>()) {
            (_, 2..4) if is_row_major => move_short_rows::<2>(self, target, extent),
            (_, 4..8) if is_row_major => move_short_rows::<4>(self, target, extent),
            (_, 8..16) if is_row_major => move_short_rows::<8>(self, target, extent),
            (_, 16..32) if is_row_major => move_short_rows::<16>(self, target, extent),
            (_, 32..64) if is_row_major => move_short_rows::<32>(self, target, extent),
            (_, 64..128) if is_row_major => move_short_rows::<64>(self, target, extent),
            (2, _) if is_woven => interleave::<T, 2>(self, target, rows),
            (3, _) if is_woven => interleave::<T, 3>(self, target, rows),
            (4, _) if is_woven => interleave::<T, 4>(self, target, rows),
            _ => self.move_lines::<T>(target, extent),
        }
    }

    fn move_lines<T: Copy>(self, target: Block, extent: Extent) {
        // Reading along the denser axis uses up each cache line at once, before a stride of a
        // power of two can evict it. Very short rows are better walked across, too.
        let reads_down = self.is_column_major();
        let (source, target, lines, len) = if (reads_down && extent.rows >= 8) || extent.columns < 4
        {
            (self.transposed(), target.transposed(), extent.columns, extent.rows)
        } else {
            (self, target, extent.rows, extent.columns)
        };
        let extent = Extent { rows: lines, columns: len };
        let (from, to) = (source.readable::<T>(extent), target.writable::<T>(extent));
        for line in 0..lines as isize {
            let (from, to) = (
                from.wrapping_offset(line * source.row_stride),
                to.wrapping_offset(line * target.row_stride),
            );
            // SAFETY: both lines lie within the checked extent.
            unsafe {
                match (source.column_stride, target.column_stride) {
                    (0, 1) => move_line(from, 0, to, 1, len),
                    (-1, 1) => move_line(from, -1, to, 1, len),
                    (2, 1) => move_line(from, 2, to, 1, len),
                    (from_step, 1) => move_line(from, from_step, to, 1, len),
                    (from_step, to_step) => move_line(from, from_step, to, to_step, len),
                }
            }
        }
    }
}

/// Inlined so that constant steps are vectorised.
///
/// # Safety
///
/// `len` values, a step apart, must be readable at `from` and writable at `to`.
#[inline(always)]
unsafe fn move_line<T: Copy>(
    from: *const T,
    from_step: isize,
    to: *mut T,
    to_step: isize,
    len: usize,
) {
    for at in 0..len as isize {
        // SAFETY: the caller passes two lines of `len` values.
        unsafe { to.offset(at * to_step).write(from.offset(at * from_step).read()) };
    }
}

/// Moves each row of `HALF` to twice as many bytes as two pieces, which may overlap.
fn move_short_rows<const HALF: usize>(source: Block, target: Block, extent: Extent) {
    let size = source.dtype().size();
    let second = (extent.columns * size).checked_sub(HALF).expect("a row holds a piece");
    let (mut from, mut to) =
        (source.readable_rows::<u8>(extent), target.writable_rows::<u8>(extent));
    for _ in 0..extent.rows {
        // SAFETY: both pieces lie within the row.
        unsafe {
            to.copy_from_nonoverlapping(from, HALF);
            to.add(second).copy_from_nonoverlapping(from.add(second), HALF);
        }
        from = from.wrapping_offset(source.row_stride * size as isize);
        to = to.wrapping_offset(target.row_stride * size as isize);
    }
}

/// Weaves `N` contiguous columns into contiguous rows.
fn interleave<T: Copy, const N: usize>(source: Block, target: Block, rows: usize) {
    let (from, stride) = (
        source.transposed().readable_rows::<T>(Extent { rows: N, columns: rows }),
        source.column_stride,
    );
    let to = target.writable_rows::<T>(Extent::row(rows * N));
    for row in 0..rows {
        // SAFETY: the row lies within both checked extents.
        unsafe {
            let values: [T; N] =
                std::array::from_fn(|column| from.add(row).offset(column as isize * stride).read());
            to.cast::<[T; N]>().add(row).write(values);
        }
    }
}
