//! Copies of blocks with short rows, which im2col is made of.

use fearless_simd::prelude::*;
use fearless_simd::{u32x4, u32x8};
use nd4rs_array::{DType, bf16, f16};
use nd4rs_execution::LaunchContext;

use super::algorithm::chunks;
use crate::simd::{Float, Level, prefetch, vectorize};
use crate::strided::{Block, Extent, shuffle};

/// Copying a value within a row takes as long as this many multiply-adds in a GEMM.
pub(super) const COPYING: usize = 3;
/// The same within a transposition.
pub(super) const TRANSPOSING: usize = 6;
/// The same for a value that is moved alone.
pub(super) const GATHERING: usize = 16;

/// One axis of a source and a target: its length, and the stride of each.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub(super) len: usize,
    pub(super) source: isize,
    pub(super) target: isize,
}

impl Axis {
    pub(super) const SINGLE: Axis = Axis { len: 1, source: 1, target: 1 };

    #[inline(always)]
    pub(super) fn advance(self, [source, target]: [Block; 2], index: usize) -> [Block; 2] {
        [source.shifted(index as isize * self.source), target.shifted(index as isize * self.target)]
    }
}

/// [`Block::copy_to`], with less to do for each row.
pub(super) fn copy(launch: &LaunchContext, source: Block, target: Block, extent: Extent) {
    copy_matrices(launch, [source, target], extent, Axis::SINGLE);
}

/// Copies a matrix for each index along `outer`.
#[inline(never)]
pub(super) fn copy_matrices(
    launch: &LaunchContext,
    blocks: [Block; 2],
    extent: Extent,
    outer: Axis,
) {
    vectorize!(launch, L => for index in 0..outer.len {
        let [source, target] = outer.advance(blocks, index);
        copy_inline::<L>(launch, source, target, extent);
    });
}

pub(super) fn clear(launch: &LaunchContext, target: Block, extent: Extent) {
    copy(launch, Block::zeros(target.dtype()), target, extent)
}

#[inline(always)]
pub(super) fn copy_inline<L: Level>(
    launch: &LaunchContext,
    source: Block,
    target: Block,
    extent: Extent,
) {
    let (source, target, extent) = match target.column_stride {
        1 => (source, target, extent),
        2 if target.row_stride != 1 => return scatter(launch, source, target, extent),
        _ => (source.transposed(), target.transposed(), extent.transposed()),
    };
    let is_plain = source.dtype() == target.dtype() && target.column_stride == 1;
    match (source.dtype().size(), source.column_stride) {
        _ if extent.len() == 0 => {}
        (4, 0) if is_plain => copy_rows::<0>(source, target, extent),
        (4, 1) if is_plain => copy_rows::<1>(source, target, extent),
        (4, 2) if is_plain && extent.columns >= 8 => copy_every_other::<L>(source, target, extent),
        (4, 2) if is_plain => copy_rows::<2>(source, target, extent),
        (4, _) if is_plain && source.row_stride == 1 && extent.rows.min(extent.columns) >= 4 => {
            match extent.columns {
                8.. if const { <L as Simd>::u8s::LEN >= 32 } => {
                    transpose::<L, 8>(source, target, extent)
                }
                _ => transpose::<L, 4>(source, target, extent),
            }
        }
        (_, 1) if target.column_stride == 1 && extent.columns >= 16 => {
            convert(launch, source, target, extent)
        }
        _ => source.copy_to(launch, target, extent),
    }
}

/// Copies to every other value of each row, as a phase of stride 2 does.
#[inline(never)]
fn scatter(launch: &LaunchContext, source: Block, target: Block, extent: Extent) {
    if [source.dtype(), target.dtype()] != [DType::F32; 2] {
        return source.copy_to(launch, target, extent);
    }
    let from = source.readable::<f32>(extent);
    let to = Block { column_stride: 2, ..target }.writable::<f32>(extent);
    for row in 0..extent.rows as isize {
        let (from, to) = (
            from.wrapping_offset(row * source.row_stride),
            to.wrapping_offset(row * target.row_stride),
        );
        for column in 0..extent.columns as isize {
            // SAFETY: both values lie within the checked extent.
            unsafe {
                to.offset(2 * column).write(from.offset(column * source.column_stride).read())
            };
        }
    }
}

/// Copies contiguous rows of a vector or more.
#[inline(never)]
fn convert(launch: &LaunchContext, source: Block, target: Block, extent: Extent) {
    vectorize!(launch, L => match (source.dtype(), target.dtype()) {
        (DType::F16, DType::F32) => convert_rows::<L, f16, f32>(source, target, extent),
        (DType::BF16, DType::F32) => convert_rows::<L, bf16, f32>(source, target, extent),
        (DType::F32, DType::F16) => convert_rows::<L, f32, f16>(source, target, extent),
        (DType::F32, DType::BF16) => convert_rows::<L, f32, bf16>(source, target, extent),
        (DType::F64, DType::F64) => convert_rows::<L, f64, f64>(source, target, extent),
        _ => source.copy_to(launch, target, extent),
    });
}

/// The last vector of a row overlaps the one before it.
#[inline(always)]
fn convert_rows<L: Level, S: Float, T: Float<Work = S::Work>>(
    source: Block,
    target: Block,
    extent: Extent,
) {
    let (from, to) = (source.readable_rows::<S>(extent), target.writable_rows::<T>(extent));
    let last = extent.columns.checked_sub(S::LANES).expect("a row holds a vector");
    for row in 0..extent.rows as isize {
        let (from, to) = (
            from.wrapping_offset(row * source.row_stride),
            to.wrapping_offset(row * target.row_stride),
        );
        for index in 0..extent.columns.div_ceil(S::LANES) {
            let at = last.min(index * S::LANES);
            // SAFETY: the vector lies within the row.
            unsafe { T::store::<L>(to.add(at), S::load::<L>(from.add(at))) };
        }
    }
}

#[inline(always)]
fn copy_rows<const STEP: usize>(source: Block, target: Block, extent: Extent) {
    match extent.columns {
        16.. if STEP < 2 => gather::<STEP, 16>(source, target, extent),
        8.. => gather::<STEP, 8>(source, target, extent),
        4.. => gather::<STEP, 4>(source, target, extent),
        _ => gather::<STEP, 1>(source, target, extent),
    }
}

/// Copies a column-major block to a row-major one, in pieces of 4 rows and `N` columns. Those at the
/// edges overlap their neighbours, so that rows of 7 or 14 leave no single values.
#[inline(always)]
fn transpose<L: Level, const N: usize>(source: Block, target: Block, extent: Extent) {
    assert!(extent.rows >= 4 && extent.columns >= N);
    let (from, to) = (
        source.transposed().readable_rows::<u32>(extent.transposed()),
        target.writable_rows::<u32>(extent),
    );
    // The side whose lines lie further apart is walked along a few of them at a time.
    let band = match source.column_stride {
        stride if stride < target.row_stride.abs() => 128,
        // More lines than that would evict each other from their one set of the cache.
        stride if stride % 512 == 0 => 8,
        _ => 16,
    };
    for columns in chunks(0..extent.columns, band) {
        for row in (0..extent.rows.div_ceil(4)).map(|index| (4 * index).min(extent.rows - 4)) {
            for index in 0..columns.len().div_ceil(N) {
                let column = (columns.start + N * index).min(extent.columns - N);
                // SAFETY: the piece lies within the checked extent.
                unsafe {
                    let from = from.add(row).offset(column as isize * source.column_stride);
                    let to = to.add(column).offset(row as isize * target.row_stride);
                    transpose_piece::<L, N>(from, source.column_stride, to, target.row_stride);
                }
            }
        }
    }
}

/// # Safety
///
/// `N` lines of 4 values, a stride apart, must be readable at `from`, and 4 lines of `N` writable at
/// `to`. `N` is 4, or 8 at a level that has registers of that many.
#[inline(always)]
unsafe fn transpose_piece<L: Level, const N: usize>(
    from: *const u32,
    from_stride: isize,
    to: *mut u32,
    to_stride: isize,
) {
    // SAFETY: the caller's promise. Every such level has AVX2.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if N == 8 {
            return crate::strided::turn_half(from.cast(), from_stride, to.cast(), to_stride);
        }
        let mut lines = [u32x4::splat(L::proof(), 0); 4];
        for (index, line) in lines.iter_mut().enumerate() {
            let values = from.offset(index as isize * from_stride).cast::<[u32; 4]>();
            *line = u32x4::load_array(L::proof(), values.read());
        }
        for (index, line) in shuffle(shuffle(lines)).into_iter().enumerate() {
            to.offset(index as isize * to_stride).cast::<[u32; 4]>().write(line.to_array());
        }
    }
}

/// Copies rows whose values, of four bytes, are two apart. The rows have at least eight.
#[inline(always)]
pub(super) fn copy_every_other<L: Level>(source: Block, target: Block, extent: Extent) {
    // SAFETY: the group is checked, and the second load ends with its last value.
    unsafe {
        in_groups(
            source,
            target,
            extent,
            2,
            #[inline(always)]
            |from| {
                let low = u32x8::load_array(L::proof(), from.cast::<[u32; 8]>().read());
                let high = u32x8::load_array(L::proof(), from.add(7).cast::<[u32; 8]>().read());
                low.unzip_low(low).split().0.combine(high.unzip_high(high).split().0).to_array()
            },
        );
    }
}

#[inline(always)]
pub(super) fn gather<const STEP: usize, const N: usize>(
    source: Block,
    target: Block,
    extent: Extent,
) {
    // SAFETY: the group is checked.
    unsafe {
        in_groups(
            source,
            target,
            extent,
            STEP,
            #[inline(always)]
            |from| {
                let mut group = [0; N];
                for (index, value) in group.iter_mut().enumerate() {
                    *value = from.add(index * STEP).read();
                }
                group
            },
        );
    }
}

/// Copies each row `N` values at a time, which `read` takes from the first of a checked group. The
/// last group overlaps the one before it.
#[inline(always)]
fn in_groups<const N: usize>(
    source: Block,
    target: Block,
    extent: Extent,
    step: usize,
    read: impl Fn(*const u32) -> [u32; N],
) {
    let (mut from, mut to) = (
        Block { column_stride: step as isize, ..source }.readable::<u32>(extent),
        target.writable_rows::<u32>(extent),
    );
    let last = extent.columns.checked_sub(N).expect("a row holds a group");
    for _ in 0..extent.rows {
        let mut at = 0;
        loop {
            // SAFETY: the group lies within the row.
            unsafe { to.add(at).cast::<[u32; N]>().write(read(from.add(at * step))) };
            if N >= 16 {
                // The hardware takes a while to find each row.
                prefetch(from.wrapping_offset(2 * source.row_stride).wrapping_add(at * step));
            }
            if at == last {
                break;
            }
            at = last.min(at + N);
        }
        (from, to) =
            (from.wrapping_offset(source.row_stride), to.wrapping_offset(target.row_stride));
    }
}
