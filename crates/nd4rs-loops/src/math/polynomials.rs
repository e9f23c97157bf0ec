//! Horner's rule.

use super::Extended;
use crate::Vector;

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
    let mut sum = Extended::constant(*highest);
    for &coefficient in rest {
        sum = sum * x + Extended::constant(coefficient);
    }
    (sum.high, sum.low)
}

/// [`polynomial`] in as many steps, but with half of them side by side. `square` is `x²`.
#[inline(always)]
pub(super) fn polynomial_by_pairs<V: Vector>(x: V, square: V, coefficients: &[f64]) -> V {
    let (odd, pairs) = coefficients.as_rchunks::<2>();
    let (mut sum, pairs) = match *odd {
        [first] => (V::from(first), pairs),
        _ => (x.mul_add(pairs[0][0], pairs[0][1]), &pairs[1..]),
    };
    for &[slope, offset] in pairs {
        sum = sum.mul_add(square, x.mul_add(slope, offset));
    }
    sum
}
