//! Several vectors as one. A formula over them interleaves their steps, which keeps the CPU busy
//! while each waits for its own last result.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use super::vector::{AtLevel, Bits, step};
use super::{Mask, Vector};

#[derive(Clone, Copy)]
pub(crate) struct Several<V, const K: usize>(pub(crate) [V; K]);

/// `Several` of an expression of the parts at each index. `array::map` is not always inlined.
macro_rules! each {
    ($($operand:ident = $source:expr),+ => $result:expr) => {
        step!({
            $(let $operand: Several<_, K> = $source;)+
            let mut results = [{ $(let $operand = $operand.0[0];)+ $result }; K];
            for index in 1..K {
                $(let $operand = $operand.0[index];)+
                results[index] = $result;
            }
            Several(results)
        })
    };
}

macro_rules! operators {
    (binary: $($trait:ident $method:ident),*) => {$(
        impl<V: $trait<Output = V> + AtLevel, Other: Into<Self>, const K: usize> $trait<Other> for Several<V, K> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Other) -> Self {
                each!(a = self, b = other.into() => $trait::$method(a, b))
            }
        }
    )*};
    ($($trait:ident $method:ident),*) => {$(
        impl<V: $trait<Output = V> + AtLevel, const K: usize> $trait for Several<V, K> {
            type Output = Self;

            #[inline(always)]
            fn $method(self) -> Self {
                each!(a = self => $trait::$method(a))
            }
        }
    )*};
}

operators!(binary: Add add, Sub sub, Mul mul, Div div, BitAnd bitand, BitOr bitor);
operators!(Neg neg, Not not);

/// Methods that pass their operands on to each part.
macro_rules! forward {
    ($($method:ident($($operand:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[inline(always)]
        fn $method(self $(, $operand: $type)*) -> $result {
            each!(this = self $(, $operand = Into::<Self>::into($operand))* => this.$method($($operand),*))
        }
    )*};
}

impl<V: Vector, const K: usize> From<f64> for Several<V, K> {
    #[inline(always)]
    fn from(value: f64) -> Self {
        step!(Several([V::from(value); K]))
    }
}

impl<V: AtLevel, const K: usize> AtLevel for Several<V, K> {
    #[inline(always)]
    fn at_level<R>(operation: impl FnOnce() -> R) -> R {
        V::at_level(operation)
    }
}

impl<V: Vector, const K: usize> Mask<Several<V, K>> for Several<V::Mask, K> {
    #[inline(always)]
    fn select(
        self,
        if_true: impl Into<Several<V, K>>,
        if_false: impl Into<Several<V, K>>,
    ) -> Several<V, K> {
        each!(mask = self, a = if_true.into(), b = if_false.into() => mask.select(a, b))
    }

    #[inline(always)]
    fn any(self) -> bool {
        let mut union = self.0[0];
        for index in 1..K {
            union = union | self.0[index];
        }
        union.any()
    }
}

impl<V: Vector, const K: usize> Bits for Several<V, K> {
    const ROUNDER: f64 = V::ROUNDER;
    const BIAS: f64 = V::BIAS;

    forward! {
        low_bits_as_exponent() -> Self;
        exponent_as_low_bits() -> Self;
        product_error(factor: Self, product: Self) -> Self;
    }

    #[inline(always)]
    fn zip_lanes(self, other: Self, function: fn(f64, f64) -> f64) -> Self {
        each!(this = self, other = other => this.zip_lanes(other, function))
    }
}

impl<V: Vector, const K: usize> Vector for Several<V, K> {
    type Mask = Several<V::Mask, K>;

    const IS_F64: bool = V::IS_F64;

    forward! {
        abs() -> Self;
        sqrt() -> Self;
        floor() -> Self;
        ceil() -> Self;
        trunc() -> Self;
        round_ties_even() -> Self;
        copysign(sign: Self) -> Self;
        mul_add(factor: impl Into<Self>, addend: impl Into<Self>) -> Self;
        max(bound: impl Into<Self>) -> Self;
        min(bound: impl Into<Self>) -> Self;
        eq(other: impl Into<Self>) -> Self::Mask;
        lt(other: impl Into<Self>) -> Self::Mask;
        le(other: impl Into<Self>) -> Self::Mask;
    }
}
