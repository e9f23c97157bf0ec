//! Brings blocks of any type and strides into the form that a loop takes: rows of contiguous values.

use std::mem::MaybeUninit;

use fearless_simd::prelude::*;
use fearless_simd::{u16x32, u32x16, u64x8};
use nd4rs_execution::LaunchContext;

use super::{Block, Extent, MAX_OPERANDS, Tile};
use crate::kernel::{Kernel, LINE, Pointers, Signature};
use crate::simd::{Level, vectorize};

/// From this length on, running a loop of single values on each row costs less than gathering the rows.
const LONG_ROW: usize = 64;
/// The vectors that the repeated inputs of a band share. They must leave most of the L1 cache free.
const REPEATED_LINES: usize = 128;

/// Some rows of the operands, ready for a loop.
pub(crate) struct Band {
    pub(crate) at: Pointers,
    /// Where it starts in the blocks.
    pub(crate) row: usize,
    pub(crate) column: usize,
    pub(crate) extent: Extent,
    /// Whether a loop can take all the rows as one.
    is_flat: bool,
}

impl Band {
    /// The same values in the fewest rows.
    #[inline]
    pub(crate) fn runs(&self) -> Extent {
        if self.is_flat { Extent::row(self.extent.len()) } else { self.extent }
    }
}

/// Runs `kernel` over one block of each operand. An output may be one of the inputs.
pub(crate) fn evaluate(launch: &LaunchContext, kernel: &Kernel, blocks: &[Block], extent: Extent) {
    // SAFETY: the band reaches its values, in the kernel's types.
    let run = |band: &Band| unsafe { kernel.run_rows(launch, &band.at, band.runs()) };
    for_each_band(launch, &kernel.signature, blocks, extent, &run);
}

/// Covers the blocks with bands. The operands that a loop cannot use where they are go through a
/// tile, and `visit` must write the outputs of each band.
pub(crate) fn for_each_band(
    launch: &LaunchContext,
    signature: &Signature,
    blocks: &[Block],
    extent: Extent,
    visit: &dyn Fn(&Band),
) {
    assert!(blocks.len() == signature.operands);
    let mut feed = Feed { launch, signature, visit, is_flat: true, repeated: 0, tiled: 0 };
    let has_long_rows =
        extent.columns >= if signature.is_vectorized() { signature.step } else { LONG_ROW };
    for (index, block) in blocks.iter().enumerate() {
        let may_repeat = signature.is_vectorized() && index >= signature.outputs;
        let is_constant = block.row_stride == 0 || extent.rows == 1;
        if may_repeat && block.column_stride == 0 && (is_constant || has_long_rows) {
            feed.repeated |= 1 << index;
            feed.is_flat &= is_constant;
        } else if block.dtype() != signature.types[index] {
            feed.tiled |= 1 << index;
        } else if !block.is_contiguous(extent) {
            match has_long_rows && block.column_stride == 1 {
                true => feed.is_flat = false,
                false => feed.tiled |= 1 << index,
            }
        }
    }
    match feed.tiled.count_ones() {
        0 => feed.visit_in_place(blocks, 0, 0, extent),
        1..=3 => feed.visit_tiles::<3>(blocks, extent),
        _ => feed.visit_tiles::<MAX_OPERANDS>(blocks, extent),
    }
}

/// How each operand reaches the loop. The sets have a bit for each.
struct Feed<'a> {
    launch: &'a LaunchContext,
    signature: &'a Signature,
    visit: &'a dyn Fn(&Band),
    is_flat: bool,
    /// The inputs that are one value throughout a row.
    repeated: u8,
    tiled: u8,
}

#[repr(align(64))]
struct Lines(MaybeUninit<[[u8; LINE]; REPEATED_LINES]>);

impl Feed<'_> {
    /// A frame this large is probed page by page, so it is entered only where it is needed.
    #[inline(never)]
    fn visit_tiles<const TILES: usize>(&self, blocks: &[Block], extent: Extent) {
        let mut tiles = [const { Tile::new() }; TILES];
        let Signature { types, outputs, .. } = *self.signature;
        let is_column_major = members(self.tiled).any(|index| blocks[index].is_column_major());
        for (row, column, part) in extent.tiles(is_column_major) {
            let has_whole_rows = part.columns == extent.columns;
            let mut usable = [blocks[0]; MAX_OPERANDS];
            for (usable, block) in usable.iter_mut().zip(blocks) {
                *usable = block.from(row, column);
            }
            for (index, tile) in members(self.tiled).zip(&mut tiles) {
                // SAFETY: an input's tile is filled here, and an output's by the visit.
                let tile = unsafe { Block::over(tile, types[index], part.columns) };
                let is_filled = row > 0 && has_whole_rows && blocks[index].row_stride == 0;
                if index >= outputs && !is_filled {
                    usable[index].copy_to(self.launch, tile, part);
                }
                usable[index] = tile;
            }
            // A block that is contiguous as a whole is not so in a part with shorter rows.
            let feed = Feed { is_flat: self.is_flat && has_whole_rows, ..*self };
            feed.visit_in_place(&usable[..blocks.len()], row, column, part);
            for output in members(self.tiled).take_while(|&index| index < outputs) {
                usable[output].copy_to(self.launch, blocks[output].from(row, column), part);
            }
        }
    }

    /// Each block that is not repeated must have its loop's type, and contiguous rows.
    #[inline]
    fn visit_in_place(&self, blocks: &[Block], row: usize, column: usize, extent: Extent) {
        let at = Pointers::new([std::ptr::null_mut(); MAX_OPERANDS]);
        let mut band = Band { at, row, column, extent, is_flat: self.is_flat };
        for (index, block) in blocks.iter().enumerate() {
            if self.repeated >> index & 1 == 1 {
                band.at.set_repeated(index);
                continue;
            }
            assert!(block.dtype() == self.signature.types[index]);
            assert!(!self.is_flat || block.is_contiguous(extent));
            band.at.row_bytes[index] = block.row_stride.wrapping_mul(block.dtype().size() as isize);
            band.at.first[index] = match index < self.signature.outputs {
                true => block.writable_rows(extent),
                false => block.readable_rows::<u8>(extent).cast_mut(),
            };
        }
        match self.repeated {
            0 => (self.visit)(&band),
            _ => self.visit_repeating(blocks, &mut band),
        }
    }

    /// Writes out the repeated inputs as vectors, for as many rows at a time as there is room.
    #[inline(never)]
    fn visit_repeating(&self, blocks: &[Block], band: &mut Band) {
        let mut room = Lines(MaybeUninit::uninit());
        let (rows, lines) =
            (band.extent.rows, self.signature.lines(self.launch, band.runs().columns));
        let share = REPEATED_LINES / (self.repeated.count_ones() as usize * lines);
        let (most_rows, mut row) = (if self.is_flat { rows } else { share }, 0);
        while row < rows {
            band.extent.rows = most_rows.min(rows - row);
            for (place, index) in members(self.repeated).enumerate() {
                let to =
                    room.0.as_mut_ptr().cast::<u8>().wrapping_add(place * share * lines * LINE);
                let is_constant = self.is_flat || blocks[index].row_stride == 0;
                band.at.first[index] = to;
                band.at.row_bytes[index] = if is_constant { 0 } else { (lines * LINE) as isize };
                let count = if is_constant { 1 } else { band.extent.rows };
                // SAFETY: each input has its share of the room, and no more rows than that.
                unsafe { self.repeat(blocks[index].from(row, 0), count, to, lines) };
            }
            (self.visit)(band);
            band.at = band.at.from(most_rows, 0);
            (row, band.row) = (row + most_rows, band.row + most_rows);
        }
    }

    /// Fills `lines` cache lines with the first value of each of `rows` rows, in the loop's type.
    ///
    /// # Safety
    ///
    /// Those must be writable at `to`, and the rows be [`REPEATED_LINES`] at most.
    #[inline]
    unsafe fn repeat(&self, mut values: Block, rows: usize, to: *mut u8, lines: usize) {
        let (dtype, mut converted) =
            (self.signature.dtype(), MaybeUninit::<[u64; REPEATED_LINES]>::uninit());
        if values.dtype() != dtype {
            // SAFETY: it is filled here.
            let column = unsafe { Block::over(&mut converted, dtype, 1) };
            values.copy_to(self.launch, column, Extent::row(rows).transposed());
            values = column;
        }
        // SAFETY: the caller's promise.
        vectorize!(self.launch, L => unsafe {
            match dtype.size() {
                2 => splat::<L, u16x32<L>>(values, rows, to.cast(), lines),
                4 => splat::<L, u32x16<L>>(values, rows, to.cast(), lines),
                _ => splat::<L, u64x8<L>>(values, rows, to.cast(), lines),
            }
        });
    }
}

/// It stores whole vectors, because a load could not take its value from narrower stores.
///
/// # Safety
///
/// `lines` vectors for each row must be writable at `to`.
#[inline(always)]
unsafe fn splat<L: Level, V: SimdBase<L>>(
    values: Block,
    rows: usize,
    to: *mut V::Array,
    lines: usize,
) {
    let first = values.readable::<V::Element>(Extent::row(rows).transposed());
    for line in 0..lines {
        for row in 0..rows {
            // SAFETY: the caller's promise, and the values are checked.
            unsafe {
                let value = first.offset(row as isize * values.row_stride).read();
                to.add(row * lines + line).write(V::splat(L::proof(), value).to_array());
            }
        }
    }
}

/// The operands in a set, in order.
#[inline]
pub(crate) fn members(mut set: u8) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (set != 0).then_some(set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        first
    })
}
