//! Powers. `y·ln x` is kept in extended precision, so the error does not grow with the exponent.

use super::Extended;
use super::exponential::exp_extended;
use super::logarithm::log_extended;
use crate::{Mask, Vector};

/// `xʸ`, with the special cases of C99. So `x⁰` and `1ʸ` are 1, even for NaN.
#[inline(always)]
pub fn pow<V: Vector>(x: V, y: V) -> V {
    magnitude(x, Extended::exact(y)) * sign(x, y)
}

/// `y·xʸ⁻¹`, with no rounding of `y − 1`.
#[doc(hidden)]
#[inline(always)]
pub fn pow_slope<V: Vector>(x: V, y: V) -> V {
    y * magnitude(x, Extended::sum(y, V::from(-1.0))) * sign(x, y) * V::from(1.0).copysign(x)
}

/// `|x|ʸ`.
#[inline(always)]
fn magnitude<V: Vector>(x: V, y: Extended<V>) -> V {
    (x.abs().eq(1.0) | y.high.eq(0.0)).select(1.0, exp_extended(log_extended(x.abs()) * y))
}

/// The sign of `xʸ`, or NaN where that is not real.
#[inline(always)]
fn sign<V: Vector>(x: V, y: V) -> V {
    let is_whole = y.round_ties_even().eq(y);
    let is_odd = is_whole & !(y * 0.5).round_ties_even().eq(y * 0.5);
    let is_complex = !is_whole & x.lt(0.0) & x.gt(f64::NEG_INFINITY);
    is_complex.select(f64::NAN, is_odd.select(V::from(1.0).copysign(x), 1.0))
}
