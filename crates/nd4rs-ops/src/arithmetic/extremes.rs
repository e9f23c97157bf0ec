//! The larger and the smaller of two values.

use super::{binary, of_difference};

broadcastable_op! {
    /// The larger of `x` and `y`, or NaN if either is.
    maximum(ANY) -> same_as, gradient: maximum_bp;
    |launch, x_z, y| binary!(launch, x_z, y, floats: |x, y| y.is_nan().select(y, x.max(y)), integers: |T| T::max)
}

broadcast_gradient! {
    /// The gradients of `maximum`. At a tie, each operand gets `g`.
    maximum_bp(ANY; x, y, g) |launch, dx, dy| of_difference(launch, [x, y], |x, y| {
        broadcast_gradient!(@sum launch, dx, (|g, x, y| x.ge(y).select(g, 0.0)))?;
        broadcast_gradient!(@sum launch, dy, (|g, x, y| y.ge(x).select(g, 0.0)))
    })
}

broadcastable_op! {
    /// The smaller of `x` and `y`, or NaN if either is.
    minimum(ANY) -> same_as, gradient: minimum_bp;
    |launch, x_z, y| binary!(launch, x_z, y, floats: |x, y| y.is_nan().select(y, x.min(y)), integers: |T| T::min)
}

broadcast_gradient! {
    /// The gradients of `minimum`. At a tie, each operand gets `g`.
    minimum_bp(ANY; x, y, g) |launch, dx, dy| of_difference(launch, [x, y], |x, y| {
        broadcast_gradient!(@sum launch, dx, (|g, x, y| x.le(y).select(g, 0.0)))?;
        broadcast_gradient!(@sum launch, dy, (|g, x, y| y.le(x).select(g, 0.0)))
    })
}
