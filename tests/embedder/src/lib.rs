//! A user's own op, in a library of its own.

#![deny(warnings, missing_docs, unreachable_pub, unused_qualifications)]
#![forbid(unsafe_code)]

use nd4rs::loops::{formula, map, zip};
use nd4rs::op;

op! {
    /// `x²`.
    my_square {
        inputs: [x: ANY], outputs: [z: float_of(x)],
        in_place: [x -> z as x_z], gradient: my_square_bp,
    }
    |launch| map(launch, x_z, formula!(|x| x * x))
}

op! {
    /// `2x·g`.
    my_square_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        in_place: [g -> dx as g_dx],
    }
    |launch| zip(launch, g_dx, x, formula!(|g, x| g * x * 2.0))
}
