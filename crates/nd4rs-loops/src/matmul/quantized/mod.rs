//! Products with weights of 8 or 4 bits.
//!
//! Weights are unsigned *codes* in one layout, which every instruction set reads as it is. A *word* of 32 bits has
//! the codes of one column for consecutive `k`, the first in its lowest bits. A *panel* is the words of 16
//! columns, so the whole is `[panels, words, 16]`. The activations are signed bytes, since the dot-product
//! instructions take one factor of each kind, and are arranged anew for each call.
//!
//! | Module | Its job |
//! |---|---|
//! | [`integer`] | exact sums in `i32`, with zero points and scales in the epilogue |
//! | [`blocks`] | weights with a scale for each block of `k`, times activations that are quantised likewise |
//! | [`floats`] | the same weights times floats |
//! | [`encode`] | makes both kinds of weights |
//! | [`kernels`] | the sums of products of bytes, for each instruction set |

#![allow(
    clippy::needless_range_loop,
    reason = "an iterator that is not inlined would ruin a kernel"
)]

mod activations;
mod blocks;
mod encode;
mod floats;
mod grid;
mod integer;
mod kernels;
mod rounding;
#[cfg(test)]
mod tests;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16};

use crate::simd::Level;
pub use blocks::{BlockFormat, BlockWeights};
pub use encode::{pack_bytes, packed_shape};
pub use integer::IntegerProduct;
pub use rounding::try_quantize_to_bytes;

/// The columns of a panel.
const PANEL: usize = 16;
/// The activations that share a scale.
const CHUNK: usize = 32;
/// Exact sums take `k` in steps of this, a row of an AMX tile.
const SPAN: usize = 64;

/// One value for each column of a panel.
type Lanes<T> = [T; PANEL];

/// What `value` gives for each column. Unlike `array::from_fn`, it is sure to be inlined.
#[inline(always)]
fn lanes<T: Copy + Default>(value: impl Fn(usize) -> T) -> Lanes<T> {
    let mut all = [T::default(); PANEL];
    for column in 0..PANEL {
        all[column] = value(column);
    }
    all
}

/// The code that stands for 0, unless a zero point is given.
#[inline(always)]
const fn middle(bits: usize) -> i32 {
    1 << (bits - 1)
}

/// Those values in registers.
#[inline(always)]
fn load<L: Level>(values: &Lanes<f32>) -> f32x16<L> {
    f32x16::load_array_ref(L::proof(), values)
}

#[inline(always)]
fn splat<L: Level>(value: f32) -> f32x16<L> {
    f32x16::splat(L::proof(), value)
}

/// The nearest integers, for values of under 2²². SSE2 has no instruction that rounds.
#[inline(always)]
fn nearest<L: Level>(values: f32x16<L>) -> i32x16<L> {
    const SHIFT: f32 = (3 << 22) as f32;
    (values + SHIFT).bitcast::<i32x16<L>>() - SHIFT.to_bits() as i32
}
