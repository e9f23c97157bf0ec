//! Copies of blocks with short rows, which im2col is made of.

use fearless_simd::prelude::*;
use fearless_simd::{u32x4, u32x8};
use nd4rs_execution::LaunchContext;

use crate::simd::{Level, vectorize};
use crate::strided::{Block, Extent, shuffle};

/// [`Block::copy_to`], with less to do for each row.
pub(super) fn copy(launch: &LaunchContext, source: Block, target: Block, extent: Extent) {
    vectorize!(launch, L => copy_inline::<L>(launch, source, target, extent));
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
        _ => (source.transposed(), target.transposed(), extent.transposed()),
    };
    let is_plain = source.dtype() == target.dtype() && target.column_stride == 1;
    match (source.dtype().size(), source.column_stride) {
        _ if extent.len() == 0 => {}
        (4, 0) if is_plain => copy_rows::<0>(source, target, extent),
        (4, 1) if is_plain => copy_rows::<1>(source, target, extent),
        (4, 2) if is_plain => copy_rows::<2>(source, target, extent),
        (4, _) if is_plain && source.row_stride == 1 && extent.rows.min(extent.columns) >= 4 => {
            transpose::<L>(source, target, extent);
        }
        _ => source.copy_to(launch, target, extent),
    }
}

#[inline(always)]
fn copy_rows<const STEP: usize>(source: Block, target: Block, extent: Extent) {
    match extent.columns {
        8.. => gather::<STEP, 8>(source, target, extent),
        4.. => gather::<STEP, 4>(source, target, extent),
        _ => gather::<STEP, 1>(source, target, extent),
    }
}

/// Copies a column-major block to a row-major one, by 4×4 transposes. Those at the edges overlap
/// their neighbours, so that rows of 7 or 14 leave no single values.
#[inline(always)]
fn transpose<L: Level>(source: Block, target: Block, extent: Extent) {
    /// The columns whose rows are one cache line of the target.
    const BAND: usize = 16;
    assert!(extent.rows.min(extent.columns) >= 4);
    let (from, to) = (
        source.transposed().readable_rows::<u32>(extent.transposed()),
        target.writable_rows::<u32>(extent),
    );
    for band in (0..extent.columns).step_by(BAND) {
        for row in (0..extent.rows.div_ceil(4)).map(|index| (4 * index).min(extent.rows - 4)) {
            for index in 0..(extent.columns - band).min(BAND).div_ceil(4) {
                let column = (band + 4 * index).min(extent.columns - 4);
                // SAFETY: the square lies within the checked extent.
                unsafe {
                    let from = from.add(row).offset(column as isize * source.column_stride);
                    let to = to.add(column).offset(row as isize * target.row_stride);
                    let mut lines = [u32x4::splat(L::proof(), 0); 4];
                    for (index, line) in lines.iter_mut().enumerate() {
                        let values =
                            from.offset(index as isize * source.column_stride).cast::<[u32; 4]>();
                        *line = u32x4::load_array(L::proof(), values.read());
                    }
                    for (index, line) in shuffle(shuffle(lines)).into_iter().enumerate() {
                        to.offset(index as isize * target.row_stride)
                            .cast::<[u32; 4]>()
                            .write(line.to_array());
                    }
                }
            }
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
            if at == last {
                break;
            }
            at = last.min(at + N);
        }
        (from, to) =
            (from.wrapping_offset(source.row_stride), to.wrapping_offset(target.row_stride));
    }
}
