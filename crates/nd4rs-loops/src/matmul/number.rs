//! The arithmetic of the loops that the compiler vectorises by itself.

use std::ops::{Add, Mul};

use nd4rs_array::{Element, Scalar};
use nd4rs_execution::LaunchContext;

use crate::strided::{Block, Extent};

/// A type that sums are kept in. Integers wrap.
pub(super) trait Number: Element {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! numbers {
    ($($type:ty),* => $plus:ident, $times:ident) => {$(
        impl Number for $type {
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

numbers!(f32, f64 => add, mul);
numbers!(i32, i64 => wrapping_add, wrapping_mul);

/// Calls a generic function with the [`Number`] that a `DType` names, compiled for the SIMD level.
macro_rules! for_number {
    ($launch:expr, $dtype:expr, $function:ident $arguments:tt) => {
        $crate::simd::vectorize!($launch, L => match $dtype {
            nd4rs_array::DType::F32 => $function::<f32> $arguments,
            nd4rs_array::DType::F64 => $function::<f64> $arguments,
            nd4rs_array::DType::I32 => $function::<i32> $arguments,
            _ => $function::<i64> $arguments,
        })
    };
}

pub(super) use for_number;

/// Multiplies `sums`, which are [`Number`]s in contiguous rows.
pub(super) fn scale(launch: &LaunchContext, sums: Block, extent: Extent, factor: Scalar) {
    for_number!(launch, sums.dtype(), scale_rows(sums, extent, factor))
}

#[inline(always)]
fn scale_rows<T: Number>(sums: Block, extent: Extent, factor: Scalar) {
    let factor = T::from_scalar(factor);
    for row in 0..extent.rows {
        // SAFETY: any bits are a `Number`, and nothing else is read meanwhile.
        for sum in unsafe { sums.from(row, 0).run_mut::<T>(extent.columns) } {
            *sum = sum.times(factor);
        }
    }
}
