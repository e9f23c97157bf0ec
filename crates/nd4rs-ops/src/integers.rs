//! Element-wise functions of two integers, written once for every integer type.

use std::ops::{Add, BitAnd, BitOr, BitXor, Sub};

use nd4rs_array::{ArrayError, DType, Element, InOut, View};
use nd4rs_dispatch::match_dtype;
use nd4rs_helpers::{LaunchContext, by_value};
use nd4rs_loops::zip_values;

/// `z = function(x, y)`, for any [`Integer`].
pub(crate) trait IntegerFunction: Copy + Sync {
    /// Whether casting `y` to the result's type first leaves the result as it is, as in a sum. If
    /// not, and that type may not hold `y`, the function runs in a wider one.
    const IS_MODULAR: bool = false;

    fn apply<T: Integer>(self, x: T, y: T) -> T;

    /// Applies the function to operands that broadcast. A bool counts as a `u8`.
    fn zip(self, launch: &LaunchContext, x_z: InOut, y: &View) -> Result<(), ArrayError> {
        let dtype = match x_z.output_spec().dtype() {
            dtype if Self::IS_MODULAR && dtype != DType::Bool => Some(dtype),
            dtype => by_value::common_type(dtype, y),
        };
        match dtype {
            Some(dtype) => match_dtype!(dtype,
                T in INTEGERS => zip_as::<T>(self, launch, x_z, y),
                _ => zip_as::<u8>(self, launch, x_z, y)
            ),
            None => by_value::zip_integers(launch, x_z, y, &move |x, y| self.apply(x, y)),
        }
    }
}

fn zip_as<T: Integer + Element>(
    function: impl IntegerFunction,
    launch: &LaunchContext,
    x_z: InOut,
    y: &View,
) -> Result<(), ArrayError> {
    zip_values(launch, x_z, y, move |x: T, y: T| function.apply(x, y))
}

/// The methods that the primitive integers have in common, but no trait of the standard library.
pub(crate) trait Integer:
    Copy
    + Ord
    + Default
    + From<bool>
    + Into<i128>
    + TryInto<u32>
    + Add<Output = Self>
    + Sub<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
{
    fn wrapping_add(self, other: Self) -> Self;
    fn wrapping_sub(self, other: Self) -> Self;
    fn wrapping_mul(self, other: Self) -> Self;
    fn wrapping_div(self, other: Self) -> Self;
    fn wrapping_rem(self, other: Self) -> Self;
    fn unbounded_shl(self, bits: u32) -> Self;
    fn unbounded_shr(self, bits: u32) -> Self;
    fn rotate_left(self, bits: u32) -> Self;
    fn rotate_right(self, bits: u32) -> Self;
}

macro_rules! impl_integer {
    ($($type:ty),+) => {$(
        impl Integer for $type {
            #[inline(always)] fn wrapping_add(self, other: Self) -> Self { self.wrapping_add(other) }
            #[inline(always)] fn wrapping_sub(self, other: Self) -> Self { self.wrapping_sub(other) }
            #[inline(always)] fn wrapping_mul(self, other: Self) -> Self { self.wrapping_mul(other) }
            #[inline(always)] fn wrapping_div(self, other: Self) -> Self { self.wrapping_div(other) }
            #[inline(always)] fn wrapping_rem(self, other: Self) -> Self { self.wrapping_rem(other) }
            #[inline(always)] fn unbounded_shl(self, bits: u32) -> Self { self.unbounded_shl(bits) }
            #[inline(always)] fn unbounded_shr(self, bits: u32) -> Self { self.unbounded_shr(bits) }
            #[inline(always)] fn rotate_left(self, bits: u32) -> Self { self.rotate_left(bits) }
            #[inline(always)] fn rotate_right(self, bits: u32) -> Self { self.rotate_right(bits) }
        }
    )+};
}

impl_integer!(i8, i16, i32, i64, i128, u8, u16, u32, u64);
