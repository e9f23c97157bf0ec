//! The natural logarithm.

use std::f64::consts::{LN_2, SQRT_2};

use super::{Extended, TWO_TO_THE_64, by_type, polynomial};
use crate::{Mask, Vector};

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

/// `(ln((1 + s)/(1 − s)) − 2s − 2s³/3) / s⁵` in `s²`, for `|s| ≤ 0.172`.
const LOG_TAIL_F32: [f64; 3] = [0.23419517, 0.28547093, 0.40000153];
const LOG_TAIL_F64: [f64; 7] = [
    0.13196854205826933,
    0.13256762806255482,
    0.15386759613365558,
    0.18181784319391617,
    0.22222222520445825,
    0.28571428570096785,
    0.4000000000000226,
];

/// The natural logarithm: −∞ at 0, and NaN below.
#[inline(always)]
pub fn log<V: Vector>(x: V) -> V {
    let (k, f) = split_log(x);
    or_limit(x, k.mul_add(LN_2, log1p_unit(f)))
}

/// `ln(1 + x)`.
#[inline(always)]
pub fn log1p<V: Vector>(x: V) -> V {
    // 2⁻ᵏ would be subnormal for the largest values, so they are scaled down first.
    let huge = x.gt(TWO_TO_THE_64 * TWO_TO_THE_64.sqrt());
    let scaled = huge.select(x * (1.0 / TWO_TO_THE_64.sqrt()), x);
    let (k, shrink) = nearest_exponent(scaled + 1.0);
    let f = scaled.mul_add(shrink, shrink - 1.0);
    or_limit(x + 1.0, (k + huge.select(32.0, 0.0)).mul_add(LN_2, log1p_unit(f)).copysign(x))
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

/// [`log`], with as many more bits as the largest exponent has.
#[inline(always)]
pub(super) fn log_extended<V: Vector>(x: V) -> Extended<V> {
    let (k, f) = split_log(x);
    let divisor = f + 2.0;
    let s = f / divisor;
    let excess = s.mul_add(f - (divisor - 2.0), s.product_error(divisor, f));
    // (1 − s)/2 is the divisor's reciprocal.
    let s = Extended { high: s, low: excess * s.mul_add(0.5, -0.5) };
    let square = s * s;
    let tail = polynomial(square.high, by_type::<V, &[f64]>(&LOG_TAIL_F32, &LOG_TAIL_F64));
    let cubic = Extended::constant((2.0 / 3.0, 3.700743415417188e-17))
        + Extended { high: square.high * tail, low: square.low * tail };
    let series = square * cubic + Extended::exact(V::from(2.0));
    let sum = Extended::constant((LN_2, 2.3190468138462996e-17)) * k + s * series;
    Extended { high: or_limit(x, sum.high), low: sum.low }
}

/// Writes a positive `x` as `2ᵏ·(1 + f)`, with `1 + f` between √½ and √2, and returns `k` and `f`.
#[inline(always)]
fn split_log<V: Vector>(x: V) -> (V, V) {
    // A step of 2^±64 towards 1 makes subnormal values normal, and keeps 2⁻ᵏ normal.
    let small = x.lt(1.0);
    let scaled = x * small.select(TWO_TO_THE_64, 1.0 / TWO_TO_THE_64);
    let (k, shrink) = nearest_exponent(scaled);
    (k + small.select(-64.0, 64.0), scaled.mul_add(shrink, -1.0))
}

/// `k` and `2⁻ᵏ`, for the `2ᵏ` within a factor of √2 of `x`.
#[inline(always)]
fn nearest_exponent<V: Vector>(x: V) -> (V, V) {
    let k = (x * SQRT_2).exponent_as_low_bits() - (V::ROUNDER + V::BIAS);
    (k, (-k + (V::ROUNDER + V::BIAS)).low_bits_as_exponent())
}

/// `result` where `x` is positive and finite, and the logarithm of `x` elsewhere.
#[inline(always)]
fn or_limit<V: Vector>(x: V, result: V) -> V {
    let beyond = x.eq(0.0).select(f64::NEG_INFINITY, x.gt(0.0).select(x, f64::NAN));
    (x.gt(0.0) & x.lt(f64::INFINITY)).select(result, beyond)
}
