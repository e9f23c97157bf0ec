//! Sums, differences and products.

use nd4rs_array::{ArrayError, InOut, View};
use nd4rs_helpers::LaunchContext;
use nd4rs_helpers::broadcast::{sum_back, sum_terms_back};
use nd4rs_helpers::by_value::{self, exceeds_f64};
use nd4rs_loops::{copy, fill, formula, zip};

use super::integers::{Difference, Product, ReverseDifference, SquaredDifference, Sum};
use super::operands::{binary, gives_floats, of_difference};

/// Whether a formula would round an integer before it is subtracted.
fn would_round(launch: &LaunchContext, x_z: &InOut, y: &View) -> Result<bool, ArrayError> {
    Ok(gives_floats(x_z) && exceeds_f64(launch, [&x_z.input(), y])?)
}

broadcastable_op! {
    /// `x + y`.
    ///
    /// Of two float types, the result has that of `x`: `bf16` with `f32` gives `bf16`. For
    /// PyTorch's `f32`, `cast` `x` first.
    add { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)] }
    |launch, x_z| binary(launch, x_z, y, Sum, |x_z| zip(launch, x_z, y, formula!(|x, y| x + y)));

    /// The gradients of `add`.
    add_bp { shape_only: [x, y] }
    |launch, g, dx, dy| {
        sum_back(launch, g, dx)?;
        sum_back(launch, g, dy)
    };
}

broadcastable_op! {
    /// `x − y`.
    ///
    /// Of two float types, the result has that of `x`: `bf16` with `f32` gives `bf16`. For
    /// PyTorch's `f32`, `cast` `x` first.
    subtract { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)], synonyms: [Sub, sub] }
    |launch, x_z| match would_round(launch, &x_z, y)? {
        true => by_value::subtract(launch, x_z, y, |difference| difference),
        false => binary(launch, x_z, y, Difference, |x_z| zip(launch, x_z, y, formula!(|x, y| x - y))),
    };

    /// The gradients of `subtract`.
    subtract_bp { shape_only: [x, y] }
    |launch, g, dx, dy| {
        sum_back(launch, g, dx)?;
        sum_terms_back(launch, [g], dy, formula!(|g| -g))
    };
}

broadcastable_op! {
    /// `y − x`.
    ///
    /// Of two float types, the result has that of `x`: `bf16` with `f32` gives `bf16`. For
    /// PyTorch's `f32`, `cast` `x` first.
    reversesubtract { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)], synonyms: [RSub] }
    |launch, x_z| match would_round(launch, &x_z, y)? {
        true => by_value::subtract(launch, x_z, y, |difference| 0.0 - difference),
        false => binary(launch, x_z, y, ReverseDifference, |x_z| zip(launch, x_z, y, formula!(|x, y| y - x))),
    };

    /// The gradients of `reversesubtract`.
    reversesubtract_bp { shape_only: [x, y] }
    |launch, g, dx, dy| {
        sum_terms_back(launch, [g], dx, formula!(|g| -g))?;
        sum_back(launch, g, dy)
    };
}

broadcastable_op! {
    /// `(x − y)²`.
    ///
    /// Of two float types, the result has that of `x`: `bf16` with `f32` gives `bf16`. For
    /// PyTorch's `f32`, `cast` `x` first.
    squaredsubtract { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)], synonyms: [squareddifference] }
    |launch, x_z| match would_round(launch, &x_z, y)? {
        true => by_value::subtract(launch, x_z, y, |difference| difference * difference),
        false => binary(launch, x_z, y, SquaredDifference, |x_z| {
            zip(launch, x_z, y, formula!(|x, y| (x - y) * (x - y)))
        }),
    };

    /// The gradients of `squaredsubtract`.
    squaredsubtract_bp {}
    |launch, g, dx, dy| of_difference(launch, x, y, |x, y| {
        sum_terms_back(launch, [g, x, y], dx, formula!(|g, x, y| (x - y) * g * 2.0))?;
        sum_terms_back(launch, [g, x, y], dy, formula!(|g, x, y| (y - x) * g * 2.0))
    });
}

broadcastable_op! {
    /// `x·y`.
    ///
    /// Of two float types, the result has that of `x`: `bf16` with `f32` gives `bf16`. For
    /// PyTorch's `f32`, `cast` `x` first.
    multiply { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)], synonyms: [Mul] }
    |launch, x_z| binary(launch, x_z, y, Product, |x_z| zip(launch, x_z, y, formula!(|x, y| x * y)));

    /// The gradients of `multiply`.
    multiply_bp {}
    |launch, g, dx, dy| {
        sum_terms_back(launch, [g, y], dx, formula!(|g, y| g * y))?;
        sum_terms_back(launch, [g, x], dy, formula!(|g, x| g * x))
    };
}

broadcastable_op! {
    /// `y`, in the type and shape that `x + y` would have.
    assign { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)], synonyms: [set, copy] }
    |launch, x_z| copy(launch, y, &mut x_z.into_output());

    /// The gradients of `assign`. That for `x` is 0.
    assign_bp { shape_only: [x, y] }
    |launch, g, dx, dy| {
        dx.map_or(Ok(()), |dx| fill(launch, dx, 0))?;
        sum_back(launch, g, dy)
    };
}
