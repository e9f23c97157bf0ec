//! The types that are pooled, and their vectors.

use std::ops::AddAssign;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8, u32x16, u64x8};
use nd4rs_array::Element;

use crate::simd::Level;

pub(super) trait Value: Element {
    type Vector<L: Level>: Copy;

    const LANES: usize;

    /// The larger value, or NaN if either is one; or without `MAX` the sum.
    fn combine<const MAX: bool>(a: Self, b: Self) -> Self;

    /// [`combine`](Self::combine), lane by lane.
    fn combine_lanes<L: Level, const MAX: bool>(
        a: Self::Vector<L>,
        b: Self::Vector<L>,
    ) -> Self::Vector<L>;

    /// # Safety
    ///
    /// `LANES` values must be readable at `from`.
    unsafe fn load<L: Level>(from: *const Self) -> Self::Vector<L>;

    /// # Safety
    ///
    /// Twice `LANES` values must be readable at `from`.
    unsafe fn load_evens<L: Level>(from: *const Self) -> Self::Vector<L>;

    /// # Safety
    ///
    /// `LANES` values must be writable at `to`.
    unsafe fn store<L: Level>(to: *mut Self, vector: Self::Vector<L>);
}

/// A type that gradients are summed in.
pub(super) trait Real: Value + AddAssign {
    /// In each lane, the largest value so far and its offset.
    type Leaders<L: Level>: Copy;
    type Offset: Element;

    /// −∞ at the offset 0.
    fn no_leaders<L: Level>() -> Self::Leaders<L>;

    /// The lanes of `values` take the lead where they are larger, or the first NaN.
    fn challenge<L: Level>(
        leaders: Self::Leaders<L>,
        values: Self::Vector<L>,
        offset: usize,
    ) -> Self::Leaders<L>;

    fn offsets<L: Level>(leaders: Self::Leaders<L>) -> impl AsRef<[Self::Offset]>;
}

macro_rules! floats {
    ($($type:ident $vector:ident $offset:ident $offsets:ident $lanes:literal),*) => {$(
        impl Real for $type {
            type Leaders<L: Level> = ($vector<L>, $offsets<L>);
            type Offset = $offset;

            #[inline(always)]
            fn no_leaders<L: Level>() -> Self::Leaders<L> {
                ($vector::splat(L::proof(), Self::NEG_INFINITY), $offsets::splat(L::proof(), 0))
            }

            #[inline(always)]
            fn challenge<L: Level>(
                (largest, offsets): Self::Leaders<L>,
                values: $vector<L>,
                offset: usize,
            ) -> Self::Leaders<L> {
                let stays = values.simd_le(largest) | largest.is_nan();
                let offset = $offsets::splat(L::proof(), offset as $offset);
                (stays.select(largest, values), stays.select(offsets, offset))
            }

            #[inline(always)]
            fn offsets<L: Level>((_, offsets): Self::Leaders<L>) -> impl AsRef<[$offset]> {
                offsets.to_array()
            }
        }

        impl Value for $type {
            type Vector<L: Level> = $vector<L>;

            const LANES: usize = $lanes;

            #[inline(always)]
            fn combine<const MAX: bool>(a: Self, b: Self) -> Self {
                // On its own, this comparison needs no branch.
                let larger = if a > b { a } else { b };
                if !MAX { a + b } else if a.is_nan() { a } else { larger }
            }

            #[inline(always)]
            fn combine_lanes<L: Level, const MAX: bool>(a: $vector<L>, b: $vector<L>) -> $vector<L> {
                if !MAX {
                    return a + b;
                }
                let larger = if L::MAX_KEEPS_SECOND_NAN { a.max(b) } else { a.simd_gt(b).select(a, b) };
                a.is_nan().select(a, larger)
            }

            #[inline(always)]
            unsafe fn load<L: Level>(from: *const Self) -> $vector<L> {
                // SAFETY: the caller's promise.
                $vector::load_array(L::proof(), unsafe { from.cast::<[Self; $lanes]>().read() })
            }

            #[inline(always)]
            unsafe fn load_evens<L: Level>(from: *const Self) -> $vector<L> {
                // SAFETY: the caller's promise.
                unsafe { Self::load::<L>(from).unzip_low(Self::load::<L>(from.add($lanes))) }
            }

            #[inline(always)]
            unsafe fn store<L: Level>(to: *mut Self, vector: $vector<L>) {
                // SAFETY: the caller's promise.
                unsafe { to.cast::<[Self; $lanes]>().write(vector.to_array()) }
            }
        }
    )*};
}

floats!(f32 f32x16 u32 u32x16 16, f64 f64x8 u64 u64x8 8);

macro_rules! integers {
    ($($type:ident),*) => {$(
        impl Value for $type {
            type Vector<L: Level> = Self;

            const LANES: usize = 1;

            #[inline(always)]
            fn combine<const MAX: bool>(a: Self, b: Self) -> Self {
                if MAX { Ord::max(a, b) } else { a.wrapping_add(b) }
            }

            #[inline(always)]
            fn combine_lanes<L: Level, const MAX: bool>(a: Self, b: Self) -> Self {
                Self::combine::<MAX>(a, b)
            }

            #[inline(always)]
            unsafe fn load<L: Level>(from: *const Self) -> Self {
                // SAFETY: the caller's promise.
                unsafe { from.read() }
            }

            #[inline(always)]
            unsafe fn load_evens<L: Level>(from: *const Self) -> Self {
                // SAFETY: the caller's promise.
                unsafe { from.read() }
            }

            #[inline(always)]
            unsafe fn store<L: Level>(to: *mut Self, value: Self) {
                // SAFETY: the caller's promise.
                unsafe { to.write(value) }
            }
        }
    )*};
}

integers!(i64, u64);
