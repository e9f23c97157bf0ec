//! The larger and the smaller of two values.

use nd4rs_array::{ArrayError, View, ViewMut};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::LaunchContext;
use nd4rs_helpers::broadcast::{gradient_shapes, sum_terms_back};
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

    /// The gradients of `maximum`. At a tie, each operand gets half of `g`, as in PyTorch.
    maximum_split_bp {}
    |launch, g, dx, dy| route(launch, Winner::Larger, 0.5, g, Operands { x: (x, dx), y: (y, dy) });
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

    /// The gradients of `minimum`. At a tie, each operand gets half of `g`, as in PyTorch.
    minimum_split_bp {}
    |launch, g, dx, dy| route(launch, Winner::Smaller, 0.5, g, Operands { x: (x, dx), y: (y, dy) });
}

custom_op! {
    /// libnd4j's gradients of `maximum`. At a tie, each operand gets all of `g`.
    maximum_bp {
        inputs: [x: ANY, y: ANY, g: FLOATS], outputs: [dx: same_as(g), dy: same_as(g)],
        shape: gradient_shapes(x, y, g)?, skippable: [dx, dy], no_gradient: "it is a gradient itself",
    }
    |launch| route(launch, Winner::Larger, 1.0, g, Operands { x: (x, dx), y: (y, dy) })
}

custom_op! {
    /// libnd4j's gradients of `minimum`. At a tie, each operand gets all of `g`.
    minimum_bp {
        inputs: [x: ANY, y: ANY, g: FLOATS], outputs: [dx: same_as(g), dy: same_as(g)],
        shape: gradient_shapes(x, y, g)?, skippable: [dx, dy], no_gradient: "it is a gradient itself",
    }
    |launch| route(launch, Winner::Smaller, 1.0, g, Operands { x: (x, dx), y: (y, dy) })
}

#[derive(PartialEq)]
enum Winner {
    Larger,
    Smaller,
}

/// Each operand, with its gradient if that is wanted.
struct Operands<T> {
    x: T,
    y: T,
}

/// Gives `g` to the operand that wins, and at a tie `share` of it to each.
fn route(
    launch: &LaunchContext,
    winner: Winner,
    share: f64,
    g: &View,
    operands: Operands<(&View, Option<&mut ViewMut>)>,
) -> Result<(), ArrayError> {
    let Operands { x: (x, dx), y: (y, dy) } = operands;
    let (where_x_is_larger, where_y_is_larger) =
        if winner == Winner::Larger { (dx, dy) } else { (dy, dx) };
    let where_larger =
        formula!([share], |g, a, b| a.gt(b).select(g, a.eq(b).select(g * share, 0.0)));
    of_difference(launch, x, y, |x, y| {
        sum_terms_back(launch, [g, x, y], where_x_is_larger, where_larger)?;
        sum_terms_back(launch, [g, y, x], where_y_is_larger, where_larger)
    })
}
