//! The inverse trigonometric functions.

use std::f64::consts::{FRAC_PI_2, PI};

use super::{by_type, polynomial};
use crate::{Mask, Vector};

/// `(asin s − s) / s³` in `s²`, for `|s| ≤ ½`.
const ASIN_F32: [f64; 5] = [0.042210512, 0.024152815, 0.04547591, 0.07495253, 0.16666754];
const ASIN_F64: [f64; 12] = [
    0.031958438975052336,
    -0.016293271821756213,
    0.019573371218044613,
    0.006511058734354746,
    0.012173229218641769,
    0.01388460654828683,
    0.017359770236874947,
    0.022371753585266888,
    0.030381959328425336,
    0.04464285682356002,
    0.07500000000342932,
    0.16666666666665383,
];

/// `(atan t − t) / t³` in `t²`, for `|t| ≤ 1`.
const ATAN_F32: [f64; 8] = [
    0.0029203282,
    -0.01636643,
    0.04320933,
    -0.07551989,
    0.10665892,
    -0.14211024,
    0.19993769,
    -0.33333153,
];
const ATAN_F64: [f64; 20] = [
    1.7000729609140445e-5,
    -0.00019034306835557022,
    0.0010100341325104817,
    -0.0033985678176652943,
    0.00821073872099408,
    -0.015358934367206483,
    0.02356417962609179,
    -0.03121787191765661,
    0.03749118424759781,
    -0.042620109907786655,
    0.047391623620843995,
    -0.052586485918656216,
    0.05881724700773315,
    -0.06666614088003447,
    0.07692306833677029,
    -0.09090909447810738,
    0.11111111154321676,
    -0.14285714287964676,
    0.20000000000053386,
    -0.3333333333333376,
];

/// The arcsine.
#[inline(always)]
pub fn asin<V: Vector>(x: V) -> V {
    let (is_steep, arc) = short_arc(x);
    is_steep.select(arc.mul_add(-2.0, FRAC_PI_2).copysign(x), arc)
}

/// The arccosine.
#[inline(always)]
pub fn acos<V: Vector>(x: V) -> V {
    let (is_steep, arc) = short_arc(x);
    is_steep.select(x.lt(0.0).select(arc.mul_add(-2.0, PI), arc + arc), -arc + FRAC_PI_2)
}

/// The arctangent.
#[inline(always)]
pub fn atan<V: Vector>(x: V) -> V {
    let size = x.abs();
    unfolded_atan(size.gt(1.0), size.min(1.0) / size.max(1.0)).copysign(x)
}

/// The angle of the point `(x, y)`, from −π to π, with C99's results at zeros and infinities.
#[inline(always)]
pub fn atan2<V: Vector>(y: V, x: V) -> V {
    let (rise, run) = (y.abs(), x.abs());
    let is_steep = rise.gt(run);
    let ratio = is_steep.select(run, rise) / is_steep.select(rise, run);
    // 0/0 counts as 0, and ∞/∞ as 1.
    let angle = unfolded_atan(is_steep, rise.eq(run).select(rise.gt(0.0).select(1.0, 0.0), ratio));
    V::from(1.0).copysign(x).lt(0.0).select(-angle + PI, angle).copysign(y)
}

/// Whether `|x| > ½`, and there `acos(|x|)/2`. Elsewhere it gives `asin x`.
#[inline(always)]
fn short_arc<V: Vector>(x: V) -> (V::Mask, V) {
    let is_steep = x.abs().gt(0.5);
    let square = is_steep.select(x.abs().mul_add(-0.5, 0.5), x * x);
    let sine = is_steep.select(square.sqrt(), x);
    let series = polynomial(square, by_type::<V, &[f64]>(&ASIN_F32, &ASIN_F64));
    (is_steep, (square * series).mul_add(sine, sine))
}

/// The arctangent of a ratio from 0 to 1, or of its reciprocal where `is_steep`.
#[inline(always)]
fn unfolded_atan<V: Vector>(is_steep: V::Mask, ratio: V) -> V {
    let square = ratio * ratio;
    let series = polynomial(square, by_type::<V, &[f64]>(&ATAN_F32, &ATAN_F64));
    let angle = (square * series).mul_add(ratio, ratio);
    is_steep.select(-angle + FRAC_PI_2, angle)
}
