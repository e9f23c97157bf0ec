use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

/// A SIMD vector of `f32` or `f64` values. Every operation works lane by lane.
///
/// An `f64` stands for a vector of that value, rounded to the lanes' type: `x * 0.5`,
/// `x.max(0.0)`, `V::from(1.0) / x`.
///
/// A function over vectors needs `#[inline(always)]`. It gets the instructions of a SIMD level
/// only by being inlined into a driver, and is many times slower otherwise.
pub trait Vector:
    Bits
    + From<f64>
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Div<f64, Output = Self>
{
    /// The result of a comparison.
    type Mask: Mask<Self>;

    /// Whether the lanes are `f64`, and not `f32`.
    const IS_F64: bool;

    /// The magnitude.
    fn abs(self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// The nearest whole number at or below.
    fn floor(self) -> Self;
    /// The nearest whole number at or above.
    fn ceil(self) -> Self;
    /// The nearest whole number towards 0.
    fn trunc(self) -> Self;
    /// The nearest whole number, and the even one of two.
    fn round_ties_even(self) -> Self;
    /// This magnitude with the sign of `sign`.
    fn copysign(self, sign: Self) -> Self;
    /// `self * factor + addend`, with one rounding at every level but `baseline`.
    fn mul_add(self, factor: impl Into<Self>, addend: impl Into<Self>) -> Self;
    /// The larger value. A NaN in `self` stays; what one in `bound` does is unspecified.
    fn max(self, bound: impl Into<Self>) -> Self;
    /// The smaller value. A NaN in `self` stays; what one in `bound` does is unspecified.
    fn min(self, bound: impl Into<Self>) -> Self;
    /// Where `self == other`.
    fn eq(self, other: impl Into<Self>) -> Self::Mask;
    /// Where `self < other`.
    fn lt(self, other: impl Into<Self>) -> Self::Mask;
    /// Where `self <= other`.
    fn le(self, other: impl Into<Self>) -> Self::Mask;

    /// Where `self` is NaN.
    #[inline(always)]
    fn is_nan(self) -> Self::Mask {
        !self.eq(self)
    }

    /// Where `self > other`.
    #[inline(always)]
    fn gt(self, other: impl Into<Self>) -> Self::Mask {
        other.into().lt(self)
    }

    /// Where `self >= other`.
    #[inline(always)]
    fn ge(self, other: impl Into<Self>) -> Self::Mask {
        other.into().le(self)
    }
}

/// A truth value for each lane of a `V`. A comparison with NaN is false.
pub trait Mask<V>:
    AtLevel + BitAnd<Output = Self> + BitOr<Output = Self> + Not<Output = Self>
{
    /// `if_true` in the lanes that are true, and `if_false` in the others.
    fn select(self, if_true: impl Into<V>, if_false: impl Into<V>) -> V;

    /// Whether any lane is true. Which values share a vector depends on how the work is cut, so a
    /// lane's result must not depend on the answer.
    #[doc(hidden)]
    fn any(self) -> bool;
}

/// Compiles an operation as a small function of the level of `Self`, which the optimiser tidies
/// once and then inlines. Expanded anew in each formula, it would take several times as long.
///
/// Each copy of a vector outside a step is left for the optimiser to remove in every formula. So a
/// step borrows its operands, and converts them itself.
macro_rules! step {
    (for $vector:ty, $operation:expr) => {
        <$vector as $crate::simd::AtLevel>::at_level(
            #[inline(always)]
            || $operation,
        )
    };
    ($operation:expr) => {
        $crate::simd::step!(for Self, $operation)
    };
}

pub(crate) use sealed::AtLevel;
pub(super) use sealed::Bits;
pub(crate) use step;

mod sealed {
    pub trait AtLevel: Copy {
        /// Runs `operation` in a function that has the instructions of this type's level.
        fn at_level<R>(operation: impl FnOnce() -> R) -> R;
    }

    /// What the vector maths needs of a float's representation.
    pub trait Bits: AtLevel {
        /// 1.5 times the power of two at which a float's last bit is worth 1. Adding it rounds a
        /// value to an integer, and leaves that integer in the low bits.
        const ROUNDER: f64;
        /// The exponent field of 1.0.
        const BIAS: f64;

        /// The float whose exponent field is the low bits of `self`.
        fn low_bits_as_exponent(self) -> Self;
        /// `ROUNDER` plus the exponent field of a positive value.
        fn exponent_as_low_bits(self) -> Self;
        /// `self * factor - product` with one rounding, at every level.
        fn product_error(self, factor: Self, product: Self) -> Self;
        /// `function` of each lane and that of `other`, one at a time. It is for cases that are rare.
        fn zip_lanes(self, other: Self, function: fn(f64, f64) -> f64) -> Self;
    }
}
