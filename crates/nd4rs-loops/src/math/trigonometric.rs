//! The sine, cosine and tangent.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use super::{Extended, by_type, polynomial};
use crate::{Mask, Vector};

/// `(sin r − r) / r³` in `r²`, for `|r|` up to a little over π/4.
const SIN_F32: [f64; 3] = [-0.00019503932, 0.008332088, -0.16666654];
const SIN_F64: [f64; 6] = [
    1.5888867815594475e-10,
    -2.505062332123636e-8,
    2.7557312848017244e-6,
    -0.0001984126982744186,
    0.008333333333319575,
    -0.1666666666666662,
];

/// `(cos r − 1 + r²/2) / r⁴` in `r²`, likewise.
const COS_F32: [f64; 3] = [2.4426883e-5, -0.0013887282, 0.041666646];
const COS_F64: [f64; 6] = [
    -1.1353734789929508e-11,
    2.0875609763001386e-9,
    -2.7557313524336836e-7,
    2.4801587286648537e-5,
    -0.0013888888888869654,
    0.041666666666666574,
];

/// π/2 as a sum of three floats.
const QUARTER_TURN_F32: [f64; 3] = [FRAC_PI_2, -4.371139e-8, -1.7151245e-15];
const QUARTER_TURN_F64: [f64; 3] = [FRAC_PI_2, 6.123233995736766e-17, -1.4973849048591815e-33];

/// The sine.
#[inline(always)]
pub fn sin<V: Vector>(x: V) -> V {
    or_scalar(x, x.eq(0.0).select(x, Angle::of(x).sin()), |x, _| x.sin())
}

/// The cosine.
#[inline(always)]
pub fn cos<V: Vector>(x: V) -> V {
    or_scalar(x, Angle::of(x).cos(), |x, _| x.cos())
}

/// The tangent.
#[inline(always)]
pub fn tan<V: Vector>(x: V) -> V {
    let angle = Angle::of(x);
    or_scalar(x, x.eq(0.0).select(x, angle.sin() / angle.cos()), |x, _| x.tan())
}

/// `1 / cos²x`. Squaring a rounded cosine or tangent would double its error.
#[doc(hidden)]
#[inline(always)]
pub fn tan_slope<V: Vector>(x: V) -> V {
    let Angle { r, sine_tail, turns_cosine, .. } = Angle::of(x);
    let sine_squared = r.mul_add(r, sine_tail * r.mul_add(2.0, sine_tail));
    let cosine_squared = turns_cosine.eq(0.0).select(sine_squared, -sine_squared + 1.0);
    or_scalar(x, V::from(1.0) / cosine_squared, |x, _| x.tan().powi(2) + 1.0)
}

/// A whole number of quarter turns, and a remainder `r` of at most half of one.
#[derive(Clone, Copy)]
struct Angle<V> {
    /// The sine and cosine of the turns: 0 or ±1.
    turns_sine: V,
    turns_cosine: V,
    r: V,
    /// `sin r − r`.
    sine_tail: V,
    cosine: V,
}

impl<V: Vector> Angle<V> {
    #[inline(always)]
    fn of(x: V) -> Self {
        let [first, second, third] = by_type::<V, _>(QUARTER_TURN_F32, QUARTER_TURN_F64);
        let turns = x.mul_add(FRAC_2_PI, V::ROUNDER) - V::ROUNDER;
        // Near a zero of the result x cancels almost wholly, so these products must not round.
        let rough = -turns.product_error(V::from(first), x);
        let step = Extended::product(turns, V::from(-second));
        let r = rough + step.high;
        let low = turns.mul_add(-third, (rough - r) + step.high + step.low);

        let square = r * r;
        let sine = polynomial(square, by_type::<V, &[f64]>(&SIN_F32, &SIN_F64));
        let cosine = polynomial(square, by_type::<V, &[f64]>(&COS_F32, &COS_F64));
        // From −2 to 2.
        let quadrant = (turns.mul_add(0.25, V::ROUNDER) - V::ROUNDER).mul_add(-4.0, turns);
        let turns_cosine = -quadrant.abs() + 1.0;
        Angle {
            turns_sine: quadrant.mul_add(turns_cosine, quadrant),
            turns_cosine,
            r,
            sine_tail: (square * r).mul_add(sine, low),
            cosine: square.mul_add(square.mul_add(cosine, -0.5), -r * low) + 1.0,
        }
    }

    #[inline(always)]
    fn sin(self) -> V {
        (self.r + self.sine_tail).mul_add(self.turns_cosine, self.cosine * self.turns_sine)
    }

    #[inline(always)]
    fn cos(self) -> V {
        (self.r + self.sine_tail).mul_add(-self.turns_sine, self.cosine * self.turns_cosine)
    }
}

/// `result`, or `function(x, x)` in the rare lanes that are too large for [`Angle::of`].
#[inline(always)]
fn or_scalar<V: Vector>(x: V, result: V, function: fn(f64, f64) -> f64) -> V {
    let huge = x.abs().gt(by_type::<V, _>(131_072.0, 1e12));
    if huge.any() { huge.select(x.zip_lanes(x, function), result) } else { result }
}
