//! The one loop of interpolation: weighted sums of contiguous runs.

use std::ops::Range;

use nd4rs_array::{DType, Element, View, bf16, f16};
use nd4rs_execution::{LaunchContext, Scratch};

use super::Taps;
use crate::Vector;
use crate::simd::{Float, Level, Work, vectorize};
use crate::strided::{Block, Extent};

/// [`Taps`] with their weights in the type that is computed in.
pub(super) struct Weighted<'a> {
    inputs: usize,
    spans: &'a [[u64; 3]],
    weights: View<'a>,
}

/// Whether values of `dtype` are read as they are, for sums in `work`.
pub(super) fn is_source(dtype: DType, work: DType) -> bool {
    dtype == work || (work == DType::F32 && matches!(dtype, DType::U8 | DType::F16 | DType::BF16))
}

impl<'a> Weighted<'a> {
    /// `weights` is what [`Taps::weights_as`] gave.
    pub(super) fn new(taps: &'a Taps, weights: &'a Scratch) -> Self {
        let weights = weights.view();
        assert!(weights.len() >= taps.count());
        Weighted { inputs: taps.inputs(), spans: taps.spans(), weights }
    }

    /// Writes a row of `target` for each of `outputs`, from a row of `source` for each input. The
    /// rows are `len` contiguous values.
    pub(super) fn sum(
        &self,
        launch: &LaunchContext,
        outputs: Range<usize>,
        source: Block,
        target: Block,
        len: usize,
    ) {
        let sum = match source.dtype() {
            DType::U8 => Self::sum_as::<u8>,
            DType::F16 => Self::sum_as::<f16>,
            DType::BF16 => Self::sum_as::<bf16>,
            DType::F32 => Self::sum_as::<f32>,
            _ => Self::sum_as::<f64>,
        };
        if len > 0 {
            sum(self, launch, &self.spans[outputs], [source, target], len);
        }
    }

    fn sum_as<S: Source>(
        &self,
        launch: &LaunchContext,
        spans: &[[u64; 3]],
        [source, target]: [Block; 2],
        len: usize,
    ) {
        assert!(source.dtype() == S::DTYPE && target.dtype() == S::Sum::DTYPE);
        let weights: &[S::Sum] = self.weights.as_slice().expect("they have the sums' type");
        let from = source.readable_rows::<S>(Extent { rows: self.inputs, columns: len });
        let to = target.writable_rows::<S::Sum>(Extent { rows: spans.len(), columns: len });
        vectorize!(launch, L => {
            // Copies, which no store could change.
            let (from, mut to, weights, len) = (from, to, weights, len);
            let (stride, target_stride) = (source.row_stride, target.row_stride);
            for &[first, start, end] in spans {
                // SAFETY: a span lies within the weights and the inputs, whose rows are checked.
                unsafe {
                    let weights = weights.get_unchecked(start as usize..end as usize);
                    Runs { first: from.offset(first as isize * stride), stride, weights }
                        .sum::<L>(to, len);
                }
                to = to.wrapping_offset(target_stride);
            }
        });
    }
}

/// A type that is read without a pass of its own.
trait Source: Element {
    type Sum: Work;

    /// # Safety
    ///
    /// A vector's worth of values must be readable at `from`.
    unsafe fn read<L: Level>(from: *const Self) -> <Self::Sum as Work>::Vector<L>;
}

macro_rules! float_sources {
    ($($type:ty),*) => {$(
        impl Source for $type {
            type Sum = <$type as Float>::Work;

            #[inline(always)]
            unsafe fn read<L: Level>(from: *const Self) -> <Self::Sum as Work>::Vector<L> {
                // SAFETY: the caller's promise.
                unsafe { Self::load::<L>(from) }
            }
        }
    )*};
}

float_sources!(f16, bf16, f32, f64);

impl Source for u8 {
    type Sum = f32;

    #[inline(always)]
    unsafe fn read<L: Level>(from: *const u8) -> <f32 as Work>::Vector<L> {
        let mut wide = [0.0; f32::LANES];
        // SAFETY: the caller's promise, and `wide` is a vector's worth.
        unsafe {
            for (lane, value) in wide.iter_mut().enumerate() {
                *value = f32::from(from.add(lane).read());
            }
            f32::load::<L>(wide.as_ptr())
        }
    }
}

/// The taps of one output: a run for each weight, a stride apart.
struct Runs<'a, S: Source> {
    first: *const S,
    stride: isize,
    weights: &'a [S::Sum],
}

impl<S: Source> Runs<'_, S> {
    /// # Safety
    ///
    /// Each run must have `len` readable values, and as many must be writable at `to`.
    #[inline(always)]
    unsafe fn sum<L: Level>(&self, to: *mut S::Sum, len: usize) {
        /// The values in the narrowest register.
        const SHORT: usize = 4;
        let (lanes, mut at) = (S::Sum::LANES, 0);
        // SAFETY: the caller's promise, and every step ends within `len`.
        unsafe {
            if len < SHORT {
                return (0..len).for_each(|at| self.sum_values::<1>(to, at));
            }
            // A last step may overlap the one before it, and writes the same values there.
            if len < lanes {
                while at < len {
                    self.sum_values::<SHORT>(to, at.min(len - SHORT));
                    at += SHORT;
                }
                return;
            }
            while at + 4 * lanes <= len {
                self.sum_vectors::<L, 4>(to, at);
                at += 4 * lanes;
            }
            if at + 2 * lanes <= len {
                self.sum_vectors::<L, 2>(to, at);
                at += 2 * lanes;
            }
            while at < len {
                self.sum_vectors::<L, 1>(to, at.min(len - lanes));
                at += lanes;
            }
        }
    }

    /// # Safety
    ///
    /// `N` vectors from `at` on must lie within each run and the target.
    #[inline(always)]
    unsafe fn sum_vectors<L: Level, const N: usize>(&self, to: *mut S::Sum, at: usize) {
        let (lanes, mut from) = (S::Sum::LANES, self.first.wrapping_add(at));
        let mut sums = [S::Sum::default().splat::<L>(); N];
        // SAFETY: the caller's promise.
        unsafe {
            for weight in self.weights {
                let weight = weight.splat::<L>();
                for (index, sum) in sums.iter_mut().enumerate() {
                    *sum = S::read::<L>(from.add(index * lanes)).mul_add(weight, *sum);
                }
                from = from.wrapping_offset(self.stride);
            }
            for (index, &sum) in sums.iter().enumerate() {
                S::Sum::store::<L>(to.add(at + index * lanes), sum);
            }
        }
    }

    /// # Safety
    ///
    /// `N` values from `at` on must lie within each run and the target.
    #[inline(always)]
    unsafe fn sum_values<const N: usize>(&self, to: *mut S::Sum, at: usize) {
        let (mut sums, mut from) = ([S::Sum::default(); N], self.first.wrapping_add(at));
        // SAFETY: the caller's promise.
        unsafe {
            for &weight in self.weights {
                for (index, sum) in sums.iter_mut().enumerate() {
                    *sum = *sum + from.add(index).read().cast::<S::Sum>() * weight;
                }
                from = from.wrapping_offset(self.stride);
            }
            to.add(at).cast::<[S::Sum; N]>().write(sums);
        }
    }
}
