//! The logistic function, and the form of gelu that is built on it.

use std::f64::consts::LOG2_E;

use super::exponential::{EXPM1_F32, EXPM1_F64, ln_2_parts, nearest_power};
use super::{by_type, lift, polynomial_by_pairs};
use crate::{Mask, Vector};

/// The logistic function, `1 / (1 + e⁻ˣ)`.
#[inline(always)]
pub fn sigmoid<V: Vector>(x: V) -> V {
    // Beyond these it rounds to 1 and to 0.
    let (least, most) = by_type::<V, _>((-20.0, 105.0), (-40.0, 746.0));
    let (power, n, rest) = nearest_power((-x).max(least).min(most), V::from(shift::<V>()));
    let r = n.mul_add(-ln_2_parts::<V>().1, rest);
    V::from(1.0 / lift::<V>()) / lowered_divisor(power, r)
}

/// `x·sigmoid(u)` for `u = √(8/π)·(x + 0.044715x³)`.
///
/// The error of `u` shows in full where the gate is small. So it is written as `CUBIC·x·(x² + offset)`,
/// and whole steps of `ln 2` are taken off that product before it is rounded.
#[doc(hidden)]
#[inline(always)]
pub fn tanh_gelu<V: Vector>(x: V) -> V {
    const CUBIC: f64 = 0.07135481627260025;
    // `1/0.044715` and `ln 2/CUBIC` in two parts, the first so short that it adds no rounding below.
    let (offset, step) = by_type::<V, _>(
        ([22.363861083984375, -1.0817479889997765e-6], [9.7138671875, 2.238405236960956e-4]),
        ([22.36386000223638, 7.068084733670861e-15], [9.714091028028633, -4.9373498940974755e-12]),
    );
    // Beyond these it rounds to 0 and to `x`.
    let (least, most) = by_type::<V, _>((-11.5, 6.0), (-21.7, 8.0));
    let bounded = x.max(least).min(most);
    let factor = bounded.mul_add(bounded, offset[0]);
    let factor_lost = bounded.product_error(bounded, factor - offset[0]) + offset[1];

    let rounder = shift::<V>() + V::ROUNDER + V::BIAS;
    let rounded = factor.mul_add(bounded * (-CUBIC * LOG2_E), rounder);
    let n = rounded - rounder;
    let low = n.mul_add(step[1], bounded * factor_lost);
    let r = bounded.product_error(factor, n * -step[0]).mul_add(-CUBIC, low * -CUBIC);
    let lifted = bounded / lowered_divisor(rounded.low_bits_as_exponent(), r);
    x.gt(most).select(x, lifted * (1.0 / lift::<V>()))
}

/// The exponent of one over the [`lift`].
#[inline(always)]
fn shift<V: Vector>() -> f64 {
    by_type::<V, _>(-64.0, -128.0)
}

/// `1 + 2ⁿ·eʳ` over the [`lift`], which keeps it finite while its reciprocal is not 0. `power` is `2ⁿ`
/// over the lift.
#[inline(always)]
fn lowered_divisor<V: Vector>(power: V, r: V) -> V {
    let (square, coefficients) = (r * r, by_type::<V, &[f64]>(&EXPM1_F32, &EXPM1_F64));
    let fraction = square.mul_add(polynomial_by_pairs(r, square, coefficients), r);
    fraction.mul_add(power, power + 1.0 / lift::<V>())
}
