//! Euclidean norms that are right where the squares would overflow or underflow.
//!
//! Such a lane is taken again in other units: times a power of two, which rounds nothing. The other
//! lanes of its group have the unit 1, and so keep their bits.

use nd4rs_loops::math::by_type;
use nd4rs_loops::{Group, Mask, Operand, Passes, Vector, formula, power_of_two};

/// The values of each lane and their norm, both times the lane's `unit`.
#[derive(Clone, Copy)]
pub(crate) struct Norm {
    pub(crate) x: Operand,
    pub(crate) length: Operand,
    pub(crate) unit: Operand,
}

impl Norm {
    pub(crate) fn of(group: &mut Group, mut x: Operand) -> Norm {
        let mut squares = sum_of_squares(group, x);
        let unit = group.derive([squares], formula!(|squares| unit_for(squares, squares)));
        if is_rescaled(group, unit) {
            x = x.scaled(unit);
            squares = sum_of_squares(group, x);
        }
        Norm { x, length: group.derive([squares], formula!(|squares| squares.sqrt())), unit }
    }

    /// The norm itself.
    pub(crate) fn value(self, group: &mut Group) -> Operand {
        quotient(group, self.length, self.unit)
    }
}

/// The norm of `x − y`.
pub(crate) fn distance(group: &mut Group, x: Operand, y: Operand) -> Operand {
    let squares = group.sum([x, y], formula!(|x, y| square(x - y)));
    let unit = group.derive([squares], formula!(|squares| unit_for(squares, squares)));
    if !is_rescaled(group, unit) {
        return group.derive([squares], formula!(|squares| squares.sqrt()));
    }
    let scaled = group.sum([x, y, unit], formula!(|x, y, unit| square((x - y) * unit)));
    group.derive([scaled, unit], formula!(|scaled, unit| scaled.sqrt() / unit))
}

pub(crate) fn sum_of_squares(group: &mut Group, x: Operand) -> Operand {
    group.sum([x], formula!(|x| square(x)))
}

#[inline(always)]
pub(crate) fn quotient(group: &mut impl Passes, value: Operand, unit: Operand) -> Operand {
    group.derive([value, unit], formula!(|value, unit| value / unit))
}

pub(crate) fn is_rescaled(group: &mut Group, unit: Operand) -> bool {
    group.finds([unit], formula!(|unit| unit - 1.0))
}

/// The unit for a lane with a sum of squares that may be too `large`, and one that may be too `small`.
#[inline(always)]
pub(crate) fn unit_for<V: Vector>(large: V, small: V) -> V {
    let [least, most, up] = by_type::<V, _>([-90, 100, 90], [-900, 1000, 600]).map(power_of_two);
    large.le(most).select(small.lt(least).select(up, 1.0), smaller_unit::<V>())
}

/// The unit in which no square, nor a sum of them, overflows.
#[inline(always)]
pub(crate) fn smaller_unit<V: Vector>() -> f64 {
    power_of_two(by_type::<V, _>(-80, -600))
}

/// The unit for a lane that has led to `total`: the smaller one if that is not finite.
#[inline(always)]
pub(crate) fn unit_for_total<V: Vector>(total: V) -> V {
    total.abs().lt(f64::INFINITY).select(1.0, smaller_unit::<V>())
}

#[inline(always)]
pub(crate) fn square<V: Vector>(x: V) -> V {
    x * x
}
