//! The exponential function, in the forms that its users need.

use std::f64::consts::{LN_2, LOG2_E};

use super::{Extended, TWO_TO_THE_64, by_type, polynomial, polynomial_by_pairs};
use crate::{Mask, Vector};

/// `(eʳ − 1 − r) / r²` for `|r| ≤ ln(2)/2`.
pub(super) const EXPM1_F32: [f64; 5] = [0.001388251, 0.00836658, 0.0416672, 0.16666543, 0.49999997];
pub(super) const EXPM1_F64: [f64; 10] = [
    2.5053776288660072e-8,
    2.7626161433560016e-7,
    2.755740786593568e-6,
    2.4801504978864424e-5,
    0.00019841269718340478,
    0.0013888888931795,
    0.00833333333338996,
    0.04166666666657611,
    0.16666666666666588,
    0.5000000000000006,
];

/// `eˣ`.
#[inline(always)]
pub fn exp<V: Vector>(x: V) -> V {
    let (x, shift, scale) = within_range(x);
    let (power, fraction) = split_exp(x, shift);
    fraction.mul_add(scale, scale) * power
}

/// `eˣ` for `x ≤ 0`, in fewer steps than [`exp`]. Other lanes are unspecified.
#[inline(always)]
pub fn exp_nonpositive<V: Vector>(x: V) -> V {
    let (power, fraction) = split_exp(x.max(by_type::<V, _>(-107.0, -748.0)), V::from(64.0));
    fraction.mul_add(1.0 / TWO_TO_THE_64, 1.0 / TWO_TO_THE_64) * power
}

/// `eˣ` for `x ≤ 0`, times the [`lift`]. It is never subnormal, and takes the fewest steps: so few
/// that it is off by about as much as half a unit in the last place of `x` would make it.
#[doc(hidden)]
#[inline(always)]
pub fn lifted_exp<V: Vector>(x: V) -> V {
    let (floor, shift) = by_type::<V, _>((-130.0, 64.0), (-790.0, 128.0));
    let x = x.max(floor);
    let (power, n, _) = nearest_power(x, V::from(shift));
    let r = n.mul_add(-LN_2, x);
    let (square, coefficients) = (r * r, by_type::<V, &[f64]>(&EXPM1_F32, &EXPM1_F64));
    square.mul_add(polynomial_by_pairs(r, square, coefficients), r).mul_add(power, power)
}

/// The factor in [`lifted_exp`]. Any number of its least results sum to 0 once that is taken out.
#[doc(hidden)]
#[inline(always)]
pub fn lift<V: Vector>() -> f64 {
    by_type::<V, _>(TWO_TO_THE_64, TWO_TO_THE_64 * TWO_TO_THE_64)
}

/// `eˣ − 1`.
#[inline(always)]
pub fn expm1<V: Vector>(x: V) -> V {
    // From here on the 1 no longer shows.
    const LARGE: f64 = 40.0;
    x.gt(LARGE).select(exp(x), expm1_moderate(x.max(-LARGE)).copysign(x))
}

/// `eˣ − 1` for `x ≤ 0`, in fewer steps than [`expm1`]. Other lanes are unspecified.
#[inline(always)]
pub fn expm1_nonpositive<V: Vector>(x: V) -> V {
    expm1_moderate(x.max(-40.0))
}

/// `eˣ` of a negative `x`, not yet rounded, so that its product with a large factor is accurate
/// even where it is subnormal itself.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Decay<V> {
    lifted_power: V,
    fraction: V,
}

impl<V: Vector> Decay<V> {
    const LIFT: u32 = 96;

    /// `x` must lie between 0 and −150 in `f32`, or −770 in `f64`.
    #[inline(always)]
    pub fn new(x: Extended<V>) -> Self {
        let (lifted_power, n, rest) = nearest_power(x.high, V::from(Self::LIFT.into()));
        let r = rest + n.mul_add(-ln_2_parts::<V>().1, x.low);
        Decay { lifted_power, fraction: expm1_tail(r, r) }
    }

    /// `eˣ·factor + addend`, for a factor below 2³⁰.
    #[inline(always)]
    pub fn mul_add(self, factor: impl Into<V>, addend: impl Into<V>) -> V {
        let factor = factor.into();
        let lifted = self.fraction.mul_add(factor, factor) * self.lifted_power;
        lifted.mul_add(1.0 / (1_u128 << Self::LIFT) as f64, addend)
    }

    /// `eˣ·factor`, for a factor below 2³⁰.
    #[inline(always)]
    pub fn times(self, factor: impl Into<V>) -> V {
        self.mul_add(factor, -0.0)
    }
}

/// `eˣ` within half a unit before its last rounding, so it is exact where a float can be.
#[inline(always)]
pub(super) fn exp_extended<V: Vector>(x: Extended<V>) -> V {
    let (high, shift, scale) = within_range(x.high);
    let (power, n, rest) = nearest_power(high, shift);
    let low = n.mul_add(-ln_2_parts::<V>().1, high.eq(x.high).select(x.low, 0.0));
    let linear = rest + 1.0;
    let lost = rest - (linear - 1.0);
    (linear + expm1_tail(rest + low, low + lost)) * scale * power
}

/// `eˣ − 1` where `eˣ` is a normal number.
#[inline(always)]
fn expm1_moderate<V: Vector>(x: V) -> V {
    let (power, fraction) = split_exp(x, V::from(0.0));
    fraction.mul_add(power, power - 1.0)
}

/// Writes `eˣ` as `2ⁿ·(1 + fraction)`, and returns `2^(n + shift)` and the fraction.
#[inline(always)]
pub(super) fn split_exp<V: Vector>(x: V, shift: V) -> (V, V) {
    let (power, n, rest) = nearest_power(x, shift);
    let r = n.mul_add(-ln_2_parts::<V>().1, rest);
    (power, expm1_tail(r, r))
}

/// Clamps `x` to where `eˣ` has become 0 or infinite. No one float holds 2ⁿ at either end, so it
/// also gives a shift for `n`, and the factor that undoes that.
#[inline(always)]
fn within_range<V: Vector>(x: V) -> (V, V, V) {
    let (underflow, overflow) = by_type::<V, _>((-105.0, 89.0), (-746.0, 710.0));
    let x = x.max(underflow).min(overflow);
    let small = x.lt(0.0);
    (x, small.select(64.0, -64.0), small.select(1.0 / TWO_TO_THE_64, TWO_TO_THE_64))
}

/// For the `2ⁿ` nearest to `eˣ`: `2^(n + shift)`, `n`, and `x` less `n` times the first part of ln 2.
#[inline(always)]
pub(super) fn nearest_power<V: Vector>(x: V, shift: V) -> (V, V, V) {
    let rounder = shift + (V::ROUNDER + V::BIAS);
    let rounded = x.mul_add(LOG2_E, rounder);
    let n = rounded - rounder;
    (rounded.low_bits_as_exponent(), n, n.mul_add(-ln_2_parts::<V>().0, x))
}

/// ln 2 in two parts, the first so short that its product with any exponent is exact.
#[inline(always)]
pub(super) fn ln_2_parts<V: Vector>() -> (f64, f64) {
    by_type::<V, _>(
        (0.693145751953125, 1.4286068203094173e-6),
        (0.6931471803691238, 1.9082149292705877e-10),
    )
}

/// `eʳ − 1 − r + addend`, for `|r| ≤ ln(2)/2`.
#[inline(always)]
fn expm1_tail<V: Vector>(r: V, addend: V) -> V {
    (r * r).mul_add(polynomial(r, by_type::<V, &[f64]>(&EXPM1_F32, &EXPM1_F64)), addend)
}
