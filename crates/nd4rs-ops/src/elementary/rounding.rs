//! Rounding to whole numbers. Integers stay as they are.

use nd4rs_helpers::elementary::integers::keep;
use nd4rs_loops::math::by_type;
use nd4rs_loops::{Vector, formula};

use super::keeping_type;

unary_op! {
    /// The nearest whole number at or below `x`.
    Floor { inputs: [x: ANY], outputs: [z: same_as(x)], zero_gradient: [x], synonyms: [floor] }
    |launch, x_z| keeping_type(launch, x_z, formula!(|x| x.floor()), keep);
}

unary_op! {
    /// The nearest whole number at or above `x`.
    ceil { inputs: [x: ANY], outputs: [z: same_as(x)], zero_gradient: [x] }
    |launch, x_z| keeping_type(launch, x_z, formula!(|x| x.ceil()), keep);
}

unary_op! {
    /// The nearest whole number. Halves go to the even one.
    #[doc(alias("round", "around"))]
    rint { inputs: [x: ANY], outputs: [z: same_as(x)], zero_gradient: [x] }
    |launch, x_z| keeping_type(launch, x_z, formula!(|x| x.round_ties_even()), keep);
}

unary_op! {
    /// The nearest whole number. Halves go away from 0.
    round { inputs: [x: ANY], outputs: [z: same_as(x)], zero_gradient: [x] }
    |launch, x_z| keeping_type(launch, x_z, formula!(|x| (x + just_below_half::<V>().copysign(x)).trunc()), keep);
}

/// Adding a whole half would carry the float just below it up to 1.
#[inline(always)]
fn just_below_half<V: Vector>() -> V {
    V::from(by_type::<V, _>(0.5_f32.next_down().into(), 0.5_f64.next_down()))
}
