//! Cuts strided operands into small matrices, and moves those to and from contiguous tiles.

mod array;
mod axes;
mod bands;
mod block;
mod blocks;
mod convert;
mod copy;
mod moves;
mod span;
mod transpose;

use std::mem::MaybeUninit;

pub(crate) use array::StridedArray;
pub(crate) use axes::Offsets;
pub use axes::{Axes, Axis};
pub(crate) use bands::{Band, evaluate, for_each_band, members};
pub(crate) use block::{Block, Extent};
pub(crate) use blocks::for_each_block;
pub(crate) use moves::move_run;
pub(crate) use span::Span;
pub(crate) use transpose::shuffle;
#[cfg(target_arch = "x86_64")]
pub(crate) use transpose::turn_half;

/// The most arrays in one loop, outputs and inputs together.
pub(crate) const MAX_OPERANDS: usize = 8;

/// The most values in a [`Tile`]. The tiles of three `f32` operands stay in a 32 KiB L1 cache.
pub(crate) const TILE: usize = 2048;

/// The side of the square that one task takes, where one operand is row-major and another column-major.
const SQUARE_SIDE: usize = 128;

/// The rows of a tile in which one operand is row-major and another column-major.
const TRANSPOSE_ROWS: usize = 32;

/// Stack space for [`TILE`] values of any type.
#[repr(align(64))]
pub(crate) struct Tile(#[allow(dead_code, reason = "blocks reach it")] MaybeUninit<[u64; TILE]>);

impl Tile {
    #[inline(always)]
    pub(crate) const fn new() -> Tile {
        Tile(MaybeUninit::uninit())
    }
}
