//! Elementary functions of a [`Vector`].
//!
//! Each keeps its relative accuracy for small results, gives NaN for NaN, and gives its limit at
//! the infinities. The polynomials are minimax fits of the relative error, highest degree first.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use crate::{Mask, Vector};

/// `(eʳ − 1 − r) / r²` for `|r| ≤ ln(2)/2`.
const EXPM1_F32: [f64; 5] = [0.001388251, 0.00836658, 0.0416672, 0.16666543, 0.49999997];
const EXPM1_F64: [f64; 10] = [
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

/// `(ln((1 + s)/(1 − s)) − 2s) / s³` in `s²`, for `|s| ≤ 1/3`.
const LOG_F32: [f64; 4] = [0.2802446, 0.27999142, 0.400217, 0.6666641];
const LOG_F64: [f64; 9] = [
    0.17748842769455103,
    0.09898311837967029,
    0.13587244977790613,
    0.15364192237304905,
    0.1818282072158486,
    0.22222192655216852,
    0.28571429063174386,
    0.3999999999599773,
    0.6666666666667788,
];

const TWO_TO_THE_64: f64 = (1_u128 << 64) as f64;

/// `eˣ`.
#[inline(always)]
pub fn exp<V: Vector>(x: V) -> V {
    let (underflow, overflow) = by_type::<V, _>((-105.0, 89.0), (-746.0, 710.0));
    let x = x.max(underflow).min(overflow);
    // No one float holds 2ⁿ at either end, so 2^±64 of it goes into the other factor.
    let small = x.lt(0.0);
    let (power, fraction) = split_exp(x, small.select(64.0, -64.0));
    let scale = small.select(1.0 / TWO_TO_THE_64, TWO_TO_THE_64);
    fraction.mul_add(scale, scale) * power
}

/// `eˣ` for `x ≤ 0`, in fewer steps than [`exp`]. Other lanes are unspecified.
#[inline(always)]
pub fn exp_nonpositive<V: Vector>(x: V) -> V {
    let (power, fraction) = split_exp(x.max(by_type::<V, _>(-107.0, -748.0)), V::from(64.0));
    fraction.mul_add(1.0 / TWO_TO_THE_64, 1.0 / TWO_TO_THE_64) * power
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

/// The hyperbolic tangent.
#[inline(always)]
pub fn tanh<V: Vector>(x: V) -> V {
    let magnitude = x.abs().min(20.0);
    let growth = expm1_moderate(magnitude + magnitude);
    (growth / (growth + 2.0)).copysign(x)
}

/// The logistic function, `1 / (1 + e⁻ˣ)`.
#[inline(always)]
pub fn sigmoid<V: Vector>(x: V) -> V {
    let decay = exp_nonpositive(-x.abs());
    x.lt(0.0).select(decay, 1.0) / (decay + 1.0)
}

/// The natural logarithm: −∞ at 0, and NaN below.
#[inline(always)]
pub fn log<V: Vector>(x: V) -> V {
    // A step of 2^±64 towards 1 makes subnormal values normal, and keeps 2⁻ᵏ normal.
    let small = x.lt(1.0);
    let scaled = x * small.select(TWO_TO_THE_64, 1.0 / TWO_TO_THE_64);
    // scaled = 2ᵏ·(1 + f), with 1 + f between √½ and √2.
    let k = (scaled * SQRT_2).exponent_as_low_bits() - (V::ROUNDER + V::BIAS);
    let f = scaled.mul_add((-k + (V::ROUNDER + V::BIAS)).low_bits_as_exponent(), -1.0);
    let result = (k + small.select(-64.0, 64.0)).mul_add(LN_2, log1p_unit(f));
    let beyond = x.eq(0.0).select(f64::NEG_INFINITY, x.gt(0.0).select(x, f64::NAN));
    (x.gt(0.0) & x.lt(f64::INFINITY)).select(result, beyond)
}

/// `ln(1 + x)`.
#[inline(always)]
pub fn log1p<V: Vector>(x: V) -> V {
    // 2⁻ᵏ would be subnormal for the largest values, so they are scaled down first.
    let huge = x.gt(TWO_TO_THE_64 * TWO_TO_THE_64.sqrt());
    let scaled = huge.select(x * (1.0 / TWO_TO_THE_64.sqrt()), x);
    // 1 + x = 2ᵏ·(1 + f), with 1 + f between √½ and √2.
    let k = ((scaled + 1.0) * SQRT_2).exponent_as_low_bits() - (V::ROUNDER + V::BIAS);
    let shrink = (-k + (V::ROUNDER + V::BIAS)).low_bits_as_exponent();
    let f = scaled.mul_add(shrink, shrink - 1.0);
    let result = (k + huge.select(32.0, 0.0)).mul_add(LN_2, log1p_unit(f)).copysign(x);
    let beyond = x.eq(-1.0).select(f64::NEG_INFINITY, x.gt(0.0).select(x, f64::NAN));
    (x.gt(-1.0) & x.lt(f64::INFINITY)).select(result, beyond)
}

/// `ln(1 + x)` for `−½ ≤ x ≤ 1`, in fewer steps than [`log1p`]. Other lanes are unspecified.
#[inline(always)]
pub fn log1p_unit<V: Vector>(x: V) -> V {
    let s = x / (x + 2.0);
    let square = s * s;
    let series = polynomial(square, by_type::<V, &[f64]>(&LOG_F32, &LOG_F64));
    // 2s is x − s·x, so the leading term is exact.
    square.mul_add(series, -x).mul_add(s, x)
}

/// The polynomial with these coefficients, highest degree first, by Horner's rule.
#[inline(always)]
pub fn polynomial<V: Vector>(x: V, coefficients: &[f64]) -> V {
    let [highest, rest @ ..] = coefficients else { return V::from(0.0) };
    let mut sum = V::from(*highest);
    for &coefficient in rest {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// A [`polynomial`] in about twice the precision: its value, and what rounding took from that.
///
/// Each coefficient is such a pair too.
#[doc(hidden)]
#[inline(always)]
pub fn compensated_polynomial<V: Vector>(x: V, coefficients: &[(f64, f64)]) -> (V, V) {
    let [highest, rest @ ..] = coefficients else { return (V::from(0.0), V::from(0.0)) };
    let (mut sum, mut error) = split_constant::<V>(*highest);
    for &coefficient in rest {
        let (term, term_error) = split_constant::<V>(coefficient);
        let product = sum * x;
        let product_error = sum.product_error(x, product);
        sum = product + term;
        let term_taken = sum - product;
        let sum_error = (product - (sum - term_taken)) + (term - term_taken);
        error = error.mul_add(x, product_error + sum_error + term_error);
    }
    (sum, error)
}

#[inline(always)]
fn split_constant<V: Vector>((value, error): (f64, f64)) -> (V, V) {
    let rounded = by_type::<V, _>(f64::from(value as f32), value);
    (V::from(rounded), V::from(value - rounded + error))
}

/// `eˣ − 1` where `eˣ` is a normal number.
#[inline(always)]
fn expm1_moderate<V: Vector>(x: V) -> V {
    let (power, fraction) = split_exp(x, V::from(0.0));
    fraction.mul_add(power, power - 1.0)
}

/// Writes `eˣ` as `2ⁿ·(1 + fraction)`, and returns `2^(n + shift)` and the fraction.
#[inline(always)]
fn split_exp<V: Vector>(x: V, shift: V) -> (V, V) {
    // ln 2 in two parts, the first so short that its product with n is exact.
    let (ln_2_high, ln_2_low) = by_type::<V, _>(
        (0.693145751953125, 1.4286068203094173e-6),
        (0.6931471803691238, 1.9082149292705877e-10),
    );
    let rounder = shift + (V::ROUNDER + V::BIAS);
    let rounded = x.mul_add(LOG2_E, rounder);
    let n = rounded - rounder;
    let r = n.mul_add(-ln_2_low, n.mul_add(-ln_2_high, x));
    let series = polynomial(r, by_type::<V, &[f64]>(&EXPM1_F32, &EXPM1_F64));
    (rounded.low_bits_as_exponent(), (r * r).mul_add(series, r))
}

#[inline(always)]
fn by_type<V: Vector, T>(for_f32: T, for_f64: T) -> T {
    if V::IS_F64 { for_f64 } else { for_f32 }
}
