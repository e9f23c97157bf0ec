//! The hyperbolic functions and their inverses.

use std::f64::consts::{LN_2, LOG2_E};

use super::exponential::split_exp;
use super::{by_type, log1p, polynomial};
use crate::{Mask, Vector};

/// From here on, adding 1 changes no float. Its square is finite.
const LARGE: f64 = 1e18;

/// `(tanh r − r) / r³` in `r²`, for `|r| ≤ ln(2)/4`.
const TANH_F32: [f64; 2] = [0.13110399, -0.3333127];
const TANH_F64: [f64; 6] = [
    0.003444629626598603,
    -0.008857292225710097,
    0.021869370231988088,
    -0.0539682527757289,
    0.13333333332780256,
    -0.33333333333332477,
];

/// The hyperbolic sine.
#[inline(always)]
pub fn sinh<V: Vector>(x: V) -> V {
    let (quarter, fraction) = quarter_exp(x.abs());
    // With h = (eˣ − 1)/2, it is h + h/(2h + 1), in which nothing cancels.
    let h = fraction.mul_add(quarter, quarter - 0.25) * 2.0;
    let finite = h.min(LARGE);
    // A quarter of the smallest values would lose bits.
    x.abs().lt(1.0 / LARGE).select(x, (h + finite / finite.mul_add(2.0, 1.0)).copysign(x))
}

/// The hyperbolic cosine.
#[inline(always)]
pub fn cosh<V: Vector>(x: V) -> V {
    let (quarter, fraction) = quarter_exp(x.abs());
    let growth = fraction.mul_add(quarter, quarter);
    growth.mul_add(2.0, V::from(0.125) / growth)
}

/// The hyperbolic tangent.
#[inline(always)]
pub fn tanh<V: Vector>(x: V) -> V {
    // It is the tangent of a sum, n·ln(2)/2 + r, whose first term has the tangent (2ⁿ − 1)/(2ⁿ + 1).
    let size = x.abs().min(20.0);
    let rounded = size.mul_add(2.0 * LOG2_E, V::ROUNDER + V::BIAS);
    let (power, n) = (rounded.low_bits_as_exponent(), rounded - (V::ROUNDER + V::BIAS));
    let r = n.mul_add(-LN_2 / 2.0, size);
    let square = r * r;
    let series = polynomial(square, by_type::<V, &[f64]>(&TANH_F32, &TANH_F64));
    let (tanh_r, less, more) = ((square * r).mul_add(series, r), power - 1.0, power + 1.0);
    (more.mul_add(tanh_r, less) / less.mul_add(tanh_r, more)).copysign(x)
}

/// The inverse of [`sinh`].
#[inline(always)]
pub fn asinh<V: Vector>(x: V) -> V {
    let (size, square) = (x.abs(), x * x);
    area(size, size + square / ((square + 1.0).sqrt() + 1.0)).copysign(x)
}

/// The inverse of [`cosh`].
#[inline(always)]
pub fn acosh<V: Vector>(x: V) -> V {
    let excess = x.lt(1.0).select(f64::NAN, x - 1.0);
    area(x, excess + excess.mul_add(excess, excess + excess).sqrt())
}

/// The inverse of [`tanh`].
#[inline(always)]
pub fn atanh<V: Vector>(x: V) -> V {
    let size = x.abs();
    (log1p((size + size) / (-size + 1.0)) * 0.5).copysign(x)
}

/// [`split_exp`] of `eˣ/4`, which is finite for as long as `eˣ/2` is. `x` is not negative.
#[inline(always)]
fn quarter_exp<V: Vector>(x: V) -> (V, V) {
    split_exp(x.min(by_type::<V, _>(89.6, 710.6)), V::from(-2.0))
}

/// `ln(1 + growth)`, or `ln 2x` where `x` is so large that `growth` may have overflowed.
#[inline(always)]
fn area<V: Vector>(x: V, growth: V) -> V {
    let large = x.gt(LARGE);
    log1p(large.select(x, growth)) + large.select(LN_2, 0.0)
}
