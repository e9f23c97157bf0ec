use std::fmt::{Debug, Display};

use half::{bf16, f16};

use crate::{DType, Scalar};

pub(crate) use sealed::Sealed;

mod sealed {
    pub trait Sealed {
        const NAME: &'static str;
    }
}

/// A Rust type that arrays can hold: one for each [`DType`].
///
/// The trait is sealed. Every element is plain data with no padding, and all-zero bytes are its 0.
pub trait Element:
    Sealed + Copy + Default + PartialOrd + Debug + Display + Send + Sync + 'static
{
    /// The run-time name of this type.
    const DTYPE: DType;

    /// The value, exactly.
    fn to_scalar(self) -> Scalar;

    /// Converts by the rules of [`cast`](Element::cast).
    fn from_scalar(value: Scalar) -> Self;

    /// Converts to another element type.
    ///
    /// Integers wrap. A float truncates to an integer and saturates, with NaN as 0. A float result
    /// is rounded once, to nearest. Any number but 0 is `true`.
    #[inline(always)]
    fn cast<T: Element>(self) -> T {
        T::from_scalar(self.to_scalar())
    }
}

/// The eight integer [`Element`]s.
pub trait Integer: Element + Ord + Into<i128> + TryFrom<i128> {
    /// The product, wrapped to the type.
    fn wrapping_mul(self, other: Self) -> Self;
}

macro_rules! element {
    ($type:ident: $dtype:ident, $to_scalar:expr, $from_scalar:expr) => {
        impl Sealed for $type {
            const NAME: &'static str = stringify!($type);
        }

        impl Element for $type {
            const DTYPE: DType = DType::$dtype;

            #[inline(always)]
            fn to_scalar(self) -> Scalar {
                $to_scalar(self.into())
            }

            #[inline(always)]
            fn from_scalar(value: Scalar) -> Self {
                $from_scalar(value)
            }
        }
    };
}

macro_rules! primitives {
    ($scalar:ident: $($type:ident $dtype:ident),*) => {$(
        element!($type: $dtype, Scalar::$scalar, |value| match value {
            Scalar::Bool(value) => u8::from(value) as $type,
            Scalar::Int(value) => value as $type,
            Scalar::UInt(value) => value as $type,
            Scalar::Float(value) => value as $type,
        });
    )*};
}

macro_rules! integers {
    ($scalar:ident: $($type:ident $dtype:ident),*) => {
        primitives!($scalar: $($type $dtype),*);
        $(impl Integer for $type {
            #[inline(always)]
            fn wrapping_mul(self, other: Self) -> Self {
                $type::wrapping_mul(self, other)
            }
        })*
    };
}

integers!(Int: i8 I8, i16 I16, i32 I32, i64 I64);
integers!(UInt: u8 U8, u16 U16, u32 U32, u64 U64);
primitives!(Float: f32 F32, f64 F64);
element!(bool: Bool, Scalar::Bool, |value| f64::from_scalar(value) != 0.0);
element!(f16: F16, Scalar::Float, |value| f16::from_f32(round_to_odd(value)));
element!(bf16: BF16, Scalar::Float, |value| bf16::from_f32(round_to_odd(value)));

/// The `f32` from which a half type rounds as it would from the exact value.
///
/// Rounding to nearest twice can land on a tie that the value was not on. An inexact value
/// therefore takes the neighbour whose last bit is set, which is never a tie.
#[inline]
fn round_to_odd(value: Scalar) -> f32 {
    let nearest = f32::from_scalar(value);
    let excess = match value {
        Scalar::Bool(_) => None,
        Scalar::Int(exact) => nearest.abs().cast::<u64>().partial_cmp(&exact.unsigned_abs()),
        Scalar::UInt(exact) => (nearest as u128).partial_cmp(&exact.into()),
        Scalar::Float(exact) => f64::from(nearest).abs().partial_cmp(&exact.abs()),
    };
    match excess {
        Some(order) if order.is_ne() => {
            f32::from_bits((nearest.to_bits() - u32::from(order.is_gt())) | 1)
        }
        _ => nearest,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_wrap_and_floats_saturate() {
        assert_eq!(300_i32.cast::<u8>(), 44);
        assert_eq!((-1_i8).cast::<u64>(), u64::MAX);
        assert_eq!([300.0, -3.0, 2.9, f32::NAN].map(Element::cast::<u8>), [255, 0, 2, 0]);
        assert_eq!(
            [0.0, -0.0, 1e-300, f64::NAN].map(Element::cast::<bool>),
            [false, false, true, true]
        );
    }

    #[test]
    fn half_types_round_once() {
        let just_past_a_tie = 1.0 + 2_f64.powi(-11) + 2_f64.powi(-40);
        assert_eq!(just_past_a_tie.cast::<f16>().to_f64(), 1.0 + 2_f64.powi(-10));
        let just_short_of_a_tie = -(1.0 + 3.0 * 2_f64.powi(-11) - 2_f64.powi(-40));
        assert_eq!(just_short_of_a_tie.cast::<f16>().to_f64(), -1.0 - 2_f64.powi(-10));
        let integer: i64 = (1 << 62) + (1 << 54) + 1;
        assert_eq!(integer.cast::<bf16>().cast::<i64>(), (1 << 62) + (1 << 55));
        assert_eq!(1e300.cast::<bf16>(), bf16::INFINITY);
        assert_eq!(1e-300.cast::<bf16>(), bf16::ZERO);
    }
}
