//! Rounding to whole numbers. Integers stay as they are.

use nd4rs_helpers::elementary::integers::keep;
use nd4rs_loops::Vector;
use nd4rs_loops::math::by_type;

use super::unary;

unary! {
    /// The nearest whole number at or below `x`.
    Floor(x) or floor = x.floor(), integers: keep;
}

unary! {
    /// The nearest whole number at or above `x`.
    ceil(x) = x.ceil(), integers: keep;
}

unary! {
    /// The nearest whole number. Halves go to the even one.
    rint(x) = x.round_ties_even(), integers: keep;
}

unary! {
    /// The nearest whole number. Halves go away from 0.
    round(x) = (x + just_below_half::<V>().copysign(x)).trunc(), integers: keep;
}

/// Adding a whole half would carry the float just below it up to 1.
#[inline(always)]
fn just_below_half<V: Vector>() -> V {
    V::from(by_type::<V, _>(0.5_f32.next_down().into(), 0.5_f64.next_down()))
}
