//! The accumulator types, for the loops that the compiler vectorises by itself.

use std::ops::{Add, Mul};

use nd4rs_array::{Element, Scalar};
use nd4rs_execution::LaunchContext;

use crate::strided::{Block, Extent};

/// A type that products are accumulated in. Integers wrap.
pub(super) trait Accumulator: Element {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! accumulators {
    ($($type:ty),* => $plus:ident, $times:ident) => {$(
        impl Accumulator for $type {
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.$plus(other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self.$times(other)
            }
        }
    )*};
}

accumulators!(f32, f64 => add, mul);
accumulators!(i32, i64 => wrapping_add, wrapping_mul);

/// Calls a generic function with the [`Accumulator`] that a `DType` names, compiled for the SIMD
/// level.
macro_rules! match_accumulator {
    ($launch:expr, $dtype:expr, $function:ident $arguments:tt) => {
        $crate::simd::vectorize!($launch, L => match $dtype {
            nd4rs_array::DType::F32 => $function::<f32> $arguments,
            nd4rs_array::DType::F64 => $function::<f64> $arguments,
            nd4rs_array::DType::I32 => $function::<i32> $arguments,
            _ => $function::<i64> $arguments,
        })
    };
}

pub(super) use match_accumulator;

/// Multiplies a row-major block of [`Accumulator`]s by `factor`.
pub(super) fn scale(launch: &LaunchContext, acc: Block, extent: Extent, factor: Scalar) {
    match_accumulator!(launch, acc.dtype(), scale_rows(acc, extent, factor))
}

#[inline(always)]
fn scale_rows<T: Accumulator>(acc: Block, extent: Extent, factor: Scalar) {
    let factor = T::from_scalar(factor);
    for row in 0..extent.rows {
        // SAFETY: any bits are an `Accumulator`, and nothing else is read meanwhile.
        for sum in unsafe { acc.from(row, 0).run_mut::<T>(extent.columns) } {
            *sum = sum.times(factor);
        }
    }
}
