//! Sums, differences and products.

use nd4rs_array::{ArrayError, InOut, View};
use nd4rs_helpers::LaunchContext;
use nd4rs_helpers::by_value::{self, outruns_f64};
use nd4rs_loops::copy;

use super::{binary, gives_floats, of_difference};

/// Whether a formula would round an integer before it is subtracted.
fn would_round(launch: &LaunchContext, x_z: &InOut, y: &View) -> Result<bool, ArrayError> {
    Ok(gives_floats(x_z) && outruns_f64(launch, [&x_z.input(), y])?)
}

broadcastable_op! {
    /// `x + y`.
    add(ANY) -> same_as, gradient: add_bp;
    |launch, x_z, y| binary!(launch, x_z, y, floats: |x, y| x + y, integers: modular |T| T::wrapping_add)
}

broadcast_gradient! {
    /// The gradients of `add`.
    add_bp(ANY; x, y, g) { dx: g, dy: g }
}

broadcastable_op! {
    /// `x − y`.
    subtract(ANY) -> same_as, gradient: subtract_bp, synonyms: [Sub, sub];
    |launch, x_z, y| match would_round(launch, &x_z, y)? {
        true => by_value::subtract(launch, x_z, y, |difference| difference),
        false => binary!(launch, x_z, y, floats: |x, y| x - y, integers: modular |T| T::wrapping_sub),
    }
}

broadcast_gradient! {
    /// The gradients of `subtract`.
    subtract_bp(ANY; x, y, g) { dx: g, dy: (|g| -g) }
}

broadcastable_op! {
    /// `y − x`.
    reversesubtract(ANY) -> same_as, gradient: reversesubtract_bp, synonyms: [RSub];
    |launch, x_z, y| match would_round(launch, &x_z, y)? {
        true => by_value::subtract(launch, x_z, y, |difference| 0.0 - difference),
        false => binary!(launch, x_z, y, floats: |x, y| y - x, integers: modular |T| |x: T, y: T| y.wrapping_sub(x)),
    }
}

broadcast_gradient! {
    /// The gradients of `reversesubtract`.
    reversesubtract_bp(ANY; x, y, g) { dx: (|g| -g), dy: g }
}

broadcastable_op! {
    /// `(x − y)²`.
    squaredsubtract(ANY) -> same_as, gradient: squaredsubtract_bp, synonyms: [squareddifference];
    |launch, x_z, y| match would_round(launch, &x_z, y)? {
        true => by_value::subtract(launch, x_z, y, |difference| difference * difference),
        false => binary!(launch, x_z, y,
            floats: |x, y| (x - y) * (x - y),
            integers: modular |T| |x: T, y: T| x.wrapping_sub(y).wrapping_pow(2)
        ),
    }
}

broadcast_gradient! {
    /// The gradients of `squaredsubtract`.
    squaredsubtract_bp(ANY; x, y, g) |launch, dx, dy| of_difference(launch, [x, y], |x, y| {
        broadcast_gradient!(@sum launch, dx, (|g, x, y| (x - y) * g * 2.0))?;
        broadcast_gradient!(@sum launch, dy, (|g, x, y| (y - x) * g * 2.0))
    })
}

broadcastable_op! {
    /// `x·y`.
    multiply(ANY) -> same_as, gradient: multiply_bp, synonyms: [Mul];
    |launch, x_z, y| binary!(launch, x_z, y, floats: |x, y| x * y, integers: modular |T| T::wrapping_mul)
}

broadcast_gradient! {
    /// The gradients of `multiply`.
    multiply_bp(ANY; x, y, g) { dx: (|g, y| g * y), dy: (|g, x| g * x) }
}

broadcastable_op! {
    /// `y`, in the type and shape that `x + y` would have.
    assign(ANY) -> same_as, gradient: assign_bp, synonyms: [set, copy];
    |launch, x_z, y| copy(launch, y, &mut x_z.into_output())
}

broadcast_gradient! {
    /// The gradients of `assign`. That for `x` is 0.
    assign_bp(ANY; x, y, g) { dx: 0, dy: g }
}
