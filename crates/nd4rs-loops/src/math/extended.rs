//! Numbers of about twice the precision. An exponential turns the absolute error of its argument
//! into a relative one, so a computed argument of size 100 needs seven more bits.

use std::ops::{Add, Mul};

use super::by_type;
use crate::Vector;

/// The sum `high + low`, where `high` is what plain arithmetic gives and `low` is what it lost.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Extended<V> {
    pub high: V,
    pub low: V,
}

impl<V: Vector> Extended<V> {
    /// A constant, from the nearest `f64` and what that lacks.
    #[inline(always)]
    pub fn constant((value, error): (f64, f64)) -> Self {
        let rounded = by_type::<V, _>(f64::from(value as f32), value);
        Extended { high: V::from(rounded), low: V::from(value - rounded + error) }
    }

    /// `x` itself.
    #[inline(always)]
    pub fn exact(x: V) -> Self {
        Extended { high: x, low: V::from(0.0) }
    }

    /// `a + b`, exactly.
    #[inline(always)]
    pub fn sum(a: V, b: V) -> Self {
        let high = a + b;
        let taken_of_b = high - a;
        Extended { high, low: (a - (high - taken_of_b)) + (b - taken_of_b) }
    }

    /// `a·b`, exactly.
    #[inline(always)]
    pub fn product(a: V, b: V) -> Self {
        let high = a * b;
        Extended { high, low: a.product_error(b, high) }
    }
}

impl<V: Vector> Add for Extended<V> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let Extended { high, low } = Extended::sum(self.high, other.high);
        Extended { high, low: low + (self.low + other.low) }
    }
}

impl<V: Vector> Mul<V> for Extended<V> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: V) -> Self {
        let Extended { high, low } = Extended::product(self.high, factor);
        Extended { high, low: self.low.mul_add(factor, low) }
    }
}

impl<V: Vector> Mul for Extended<V> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let Extended { high, low } = self * other.high;
        Extended { high, low: self.high.mul_add(other.low, low) }
    }
}
