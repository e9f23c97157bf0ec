//! The two implementations of [`Vector`].

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8, mask32x16, mask64x8};

use super::vector::{AtLevel, Bits, step};
use super::{Level, Mask, Vector};

macro_rules! operators {
    ($type:ident: $($trait:ident $method:ident),*) => {$(
        impl<L: Level, Other: Into<Self>> $trait<Other> for $type<L> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Other) -> Self {
                step!($type($trait::$method(self.0, Into::<Self>::into(other).0)))
            }
        }
    )*};
}

macro_rules! at_level {
    ($($type:ident),*) => {$(
        impl<L: Level> AtLevel for $type<L> {
            #[inline(always)]
            fn at_level<R>(operation: impl FnOnce() -> R) -> R {
                L::proof().vectorize(operation)
            }
        }
    )*};
}

/// Methods that fearless_simd has under the same name.
macro_rules! unary {
    ($($method:ident),*) => {$(
        #[inline(always)]
        fn $method(self) -> Self {
            step!(Self(self.0.$method()))
        }
    )*};
}

macro_rules! vector {
    ($vector:ident($inner:ident), $mask:ident($inner_mask:ident), $lanes:literal x $float:ident) => {
        #[derive(Clone, Copy)]
        pub(crate) struct $vector<L: Level>(pub(super) $inner<L>);

        #[derive(Clone, Copy)]
        pub(crate) struct $mask<L: Level>($inner_mask<L>);

        operators!($vector: Add add, Sub sub, Mul mul, Div div);
        operators!($mask: BitAnd bitand, BitOr bitor);

        impl<L: Level> From<f64> for $vector<L> {
            #[inline(always)]
            fn from(value: f64) -> Self {
                step!($vector($inner::load_array(L::proof(), [value as $float; $lanes])))
            }
        }

        impl<L: Level> Neg for $vector<L> {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                step!($vector(-self.0))
            }
        }

        impl<L: Level> Not for $mask<L> {
            type Output = Self;

            #[inline(always)]
            fn not(self) -> Self {
                step!($mask(!self.0))
            }
        }

        at_level!($vector, $mask);

        impl<L: Level> Mask<$vector<L>> for $mask<L> {
            #[inline(always)]
            fn select(
                self,
                if_true: impl Into<$vector<L>>,
                if_false: impl Into<$vector<L>>,
            ) -> $vector<L> {
                step!($vector(self.0.select(if_true.into().0, if_false.into().0)))
            }

            #[inline(always)]
            fn any(self) -> bool {
                step!(self.0.any_true())
            }
        }

        impl<L: Level> Bits for $vector<L> {
            const ROUNDER: f64 = (3_u64 << ($float::MANTISSA_DIGITS - 2)) as f64;
            const BIAS: f64 = ($float::MAX_EXP - 1) as f64;

            #[inline(always)]
            fn low_bits_as_exponent(self) -> Self {
                step!($vector($inner::from_bits(self.0.to_bits() << ($float::MANTISSA_DIGITS - 1))))
            }

            #[inline(always)]
            fn exponent_as_low_bits(self) -> Self {
                $vector(step!({
                    let exponent = self.0.to_bits() >> ($float::MANTISSA_DIGITS - 1);
                    $inner::from_bits(exponent | (Self::ROUNDER as $float).to_bits())
                }))
            }

            #[inline(always)]
            fn product_error(self, factor: Self, product: Self) -> Self {
                step!($vector(self.0.mul_sub_precise(factor.0, product.0)))
            }

            #[inline(always)]
            fn zip_lanes(self, other: Self, function: fn(f64, f64) -> f64) -> Self {
                #[cold]
                fn zip([a, b]: [[$float; $lanes]; 2], function: fn(f64, f64) -> f64) -> [$float; $lanes] {
                    std::array::from_fn(|lane| function(a[lane].into(), b[lane].into()) as $float)
                }
                step!({
                    let lanes = zip([self.0.to_array(), other.0.to_array()], function);
                    $vector($inner::load_array(L::proof(), lanes))
                })
            }
        }

        impl<L: Level> Vector for $vector<L> {
            type Mask = $mask<L>;

            const IS_F64: bool = size_of::<$float>() == 8;

            unary!(abs, sqrt, floor, ceil, trunc, round_ties_even);

            #[inline(always)]
            fn copysign(self, sign: Self) -> Self {
                step!($vector(self.0.copysign(sign.0)))
            }

            #[inline(always)]
            fn mul_add(self, factor: impl Into<Self>, addend: impl Into<Self>) -> Self {
                step!($vector(self.0.mul_add(factor.into().0, addend.into().0)))
            }

            #[inline(always)]
            fn max(self, bound: impl Into<Self>) -> Self {
                let bound = bound.into();
                if L::MAX_KEEPS_SECOND_NAN {
                    step!($vector(bound.0.max(self.0)))
                } else {
                    self.lt(bound).select(bound, self)
                }
            }

            #[inline(always)]
            fn min(self, bound: impl Into<Self>) -> Self {
                let bound = bound.into();
                if L::MAX_KEEPS_SECOND_NAN {
                    step!($vector(bound.0.min(self.0)))
                } else {
                    self.gt(bound).select(bound, self)
                }
            }

            #[inline(always)]
            fn eq(self, other: impl Into<Self>) -> $mask<L> {
                step!($mask(self.0.simd_eq(other.into().0)))
            }

            #[inline(always)]
            fn lt(self, other: impl Into<Self>) -> $mask<L> {
                step!($mask(self.0.simd_lt(other.into().0)))
            }

            #[inline(always)]
            fn le(self, other: impl Into<Self>) -> $mask<L> {
                step!($mask(self.0.simd_le(other.into().0)))
            }
        }
    };
}

vector!(F32s(f32x16), Mask32s(mask32x16), 16 x f32);
vector!(F64s(f64x8), Mask64s(mask64x8), 8 x f64);
