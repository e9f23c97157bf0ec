//! Moves each float type between memory and vectors.

use std::ops::{Add, Mul};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8, u16x16, u32x16};
use nd4rs_array::{Element, bf16, f16};

use super::registers::{F32s, F64s};
use super::{Level, Several, Vector, step};

/// A float type in memory. The half types are widened to `f32` vectors.
pub(crate) trait Float: Element {
    /// The type that it is computed in.
    type Work: Work;

    const LANES: usize;

    /// # Safety
    ///
    /// `LANES` values must be readable at `from`.
    unsafe fn load<L: Level>(from: *const Self) -> VectorOf<Self, L>;

    /// # Safety
    ///
    /// `LANES` values must be writable at `to`.
    unsafe fn store<L: Level>(to: *mut Self, vector: VectorOf<Self, L>);

    /// Loads `K` vectors. Their lanes may be in any order that [`Self::store_several`] undoes.
    ///
    /// # Safety
    ///
    /// `K·LANES` values must be readable at `from`.
    #[inline(always)]
    unsafe fn load_several<L: Level, const K: usize>(
        from: *const Self,
    ) -> Several<VectorOf<Self, L>, K> {
        step!(for VectorOf<Self, L>, {
            let mut vectors = Several::from(0.0);
            for (index, vector) in vectors.0.iter_mut().enumerate() {
                // SAFETY: the caller passes `K` vectors.
                *vector = unsafe { Self::load::<L>(from.add(index * Self::LANES)) };
            }
            vectors
        })
    }

    /// Stores the results of a formula over what [`Self::load_several`] gave.
    ///
    /// # Safety
    ///
    /// `K·LANES` values must be writable at `to`.
    #[inline(always)]
    unsafe fn store_several<L: Level, const K: usize>(
        to: *mut Self,
        vectors: Several<VectorOf<Self, L>, K>,
    ) {
        step!(for VectorOf<Self, L>, {
            for (index, vector) in vectors.0.iter().enumerate() {
                // SAFETY: the caller passes room for `K` vectors.
                unsafe { Self::store::<L>(to.add(index * Self::LANES), *vector) };
            }
        })
    }
}

/// A type that is computed in: `f32` or `f64`.
pub(crate) trait Work: Float<Work = Self> + Add<Output = Self> + Mul<Output = Self> {
    type Vector<L: Level>: Vector;

    fn splat<L: Level>(self) -> Self::Vector<L>;

    #[inline(always)]
    fn first_of<L: Level>(vector: Self::Vector<L>) -> Self {
        let mut lanes = [Self::default(); 16];
        // SAFETY: no vector has more lanes.
        unsafe { Self::store::<L>(lanes.as_mut_ptr(), vector) };
        lanes[0]
    }

    fn sum_of<L: Level>(vector: Self::Vector<L>) -> Self;
    fn product_of<L: Level>(vector: Self::Vector<L>) -> Self;
    /// No lane may be NaN.
    fn max_of<L: Level>(vector: Self::Vector<L>) -> Self;
    /// No lane may be NaN.
    fn min_of<L: Level>(vector: Self::Vector<L>) -> Self;
}

pub(crate) type VectorOf<T, L> = <<T as Float>::Work as Work>::Vector<L>;

macro_rules! float {
    ($type:ty, $lanes:literal x $stored:ty, $work:ty, $vector:ident, |$loaded:ident| $widen:expr, |$wide:ident| $narrow:expr $(, $more:item)*) => {
        impl Float for $type {
            type Work = $work;

            const LANES: usize = $lanes;

            #[inline(always)]
            unsafe fn load<L: Level>(from: *const Self) -> $vector<L> {
                // SAFETY: the caller's promise.
                let $loaded = unsafe { from.cast::<[$stored; $lanes]>().read() };
                $vector($widen)
            }

            #[inline(always)]
            unsafe fn store<L: Level>(to: *mut Self, $vector($wide): $vector<L>) {
                // SAFETY: the caller's promise.
                unsafe { to.cast::<[$stored; $lanes]>().write($narrow.to_array()) }
            }

            $($more)*
        }
    };
}

float!(f32, 16 x f32, f32, F32s, |values| f32x16::load_array(L::proof(), values), |wide| wide);
float!(f64, 8 x f64, f64, F64s, |values| f64x8::load_array(L::proof(), values), |wide| wide);
float!(f16, 16 x u16, f32, F32s, |bits| L::widen_f16(u16x16::load_array(L::proof(), bits)), |wide| L::narrow_f16(wide));
float!(
    bf16, 16 x u16, f32, F32s, |bits| widen_bf16(u16x16::load_array(L::proof(), bits)), |wide| narrow_bf16(wide),
    /// The even values go to one vector and the odd ones to the next, which takes no shuffle.
    #[inline(always)]
    unsafe fn load_several<L: Level, const K: usize>(from: *const Self) -> Several<F32s<L>, K> {
        step!(for F32s<L>, {
            let mut vectors = Several::<F32s<L>, K>::from(0.0);
            let (twos, last) = vectors.0.as_chunks_mut::<2>();
            // SAFETY: the caller passes `K` vectors.
            unsafe {
                for (index, two) in twos.iter_mut().enumerate() {
                    let pairs = u32x16::load_array(L::proof(), from.cast::<[u32; 16]>().add(index).read_unaligned());
                    *two = [F32s(f32x16::from_bits(pairs << 16)), F32s(f32x16::from_bits(pairs & UPPER_HALF))];
                }
                for vector in last {
                    *vector = Self::load(from.add((K - 1) * 16));
                }
            }
            vectors
        })
    },
    #[inline(always)]
    unsafe fn store_several<L: Level, const K: usize>(to: *mut Self, vectors: Several<F32s<L>, K>) {
        step!(for F32s<L>, {
            let (twos, last) = vectors.0.as_chunks::<2>();
            // SAFETY: the caller passes room for `K` vectors.
            unsafe {
                for (index, [lower, upper]) in twos.iter().enumerate() {
                    let pairs = (round_to_bf16(lower.0) >> 16) | (round_to_bf16(upper.0) & UPPER_HALF);
                    to.cast::<[u32; 16]>().add(index).write_unaligned(pairs.to_array());
                }
                for vector in last {
                    Self::store(to.add((K - 1) * 16), *vector);
                }
            }
        })
    }
);

const UPPER_HALF: u32 = 0xffff_0000;

macro_rules! totals {
    () => {
        totals!(sum_of reduce_sum, product_of reduce_product, max_of reduce_max, min_of reduce_min);
    };
    ($($method:ident $reduce:ident),*) => {$(
        #[inline(always)]
        fn $method<L: Level>(vector: Self::Vector<L>) -> Self {
            vector.0.$reduce()
        }
    )*};
}

impl Work for f32 {
    type Vector<L: Level> = F32s<L>;

    totals!();

    #[inline(always)]
    fn splat<L: Level>(self) -> F32s<L> {
        F32s(f32x16::splat(L::proof(), self))
    }
}

impl Work for f64 {
    type Vector<L: Level> = F64s<L>;

    totals!();

    #[inline(always)]
    fn splat<L: Level>(self) -> F64s<L> {
        F64s(f64x8::splat(L::proof(), self))
    }
}

#[inline(always)]
fn widen_bf16<L: Level>(halves: u16x16<L>) -> f32x16<L> {
    let (low, high) = halves.widen();
    f32x16::from_bits(low.combine(high) << 16)
}

#[inline(always)]
fn narrow_bf16<L: Level>(wide: f32x16<L>) -> u16x16<L> {
    let (low, high) = (round_to_bf16(wide) >> 16).split();
    low.relaxed_narrow(high)
}

/// Leaves the nearest `bf16`, ties to even, in the upper half of each lane. The hardware instruction
/// for this would flush subnormals to zero.
#[inline(always)]
fn round_to_bf16<L: Level>(wide: f32x16<L>) -> u32x16<L> {
    let bits: u32x16<L> = wide.to_bits();
    let below_half = (bits & (1 << 16))
        .simd_eq(0)
        .select(u32x16::splat(wide.simd, 0x7fff), u32x16::splat(wide.simd, 0x8000));
    wide.is_nan().select(u32x16::splat(wide.simd, f32::NAN.to_bits()), bits + below_half)
}
