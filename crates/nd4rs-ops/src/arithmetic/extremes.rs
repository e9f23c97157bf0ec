//! The larger and the smaller of two values.

use nd4rs_helpers::broadcast::sum_terms_back;
use nd4rs_loops::{formula, zip};

use super::integers::{Maximum, Minimum};
use super::operands::{binary, of_difference};

broadcastable_op! {
    /// The larger of `x` and `y`, or NaN if either is.
    ///
    /// Of two float types, the result has that of `x`: `bf16` with `f32` gives `bf16`. For
    /// PyTorch's `f32`, `cast` `x` first.
    #[doc(alias("Max"))]
    maximum { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)] }
    |launch, x_z| binary(launch, x_z, y, Maximum, |x_z| {
        zip(launch, x_z, y, formula!(|x, y| y.is_nan().select(y, x.max(y))))
    });

    /// The gradients of `maximum`. At a tie, each operand gets `g`.
    maximum_bp {}
    |launch, g, dx, dy| of_difference(launch, x, y, |x, y| {
        sum_terms_back(launch, [g, x, y], dx, formula!(|g, x, y| x.ge(y).select(g, 0.0)))?;
        sum_terms_back(launch, [g, x, y], dy, formula!(|g, x, y| y.ge(x).select(g, 0.0)))
    });
}

broadcastable_op! {
    /// The smaller of `x` and `y`, or NaN if either is.
    ///
    /// Of two float types, the result has that of `x`: `bf16` with `f32` gives `bf16`. For
    /// PyTorch's `f32`, `cast` `x` first.
    #[doc(alias("Min"))]
    minimum { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)] }
    |launch, x_z| binary(launch, x_z, y, Minimum, |x_z| {
        zip(launch, x_z, y, formula!(|x, y| y.is_nan().select(y, x.min(y))))
    });

    /// The gradients of `minimum`. At a tie, each operand gets `g`.
    minimum_bp {}
    |launch, g, dx, dy| of_difference(launch, x, y, |x, y| {
        sum_terms_back(launch, [g, x, y], dx, formula!(|g, x, y| x.le(y).select(g, 0.0)))?;
        sum_terms_back(launch, [g, x, y], dy, formula!(|g, x, y| y.le(x).select(g, 0.0)))
    });
}
