//! Quotients. An integer divided by zero is an error.

use nd4rs_array::{ArrayError, InOut, View};
use nd4rs_helpers::LaunchContext;
use nd4rs_helpers::broadcast::sum_terms_back;
use nd4rs_loops::{formula, zip, zip_many};

use super::integers::{Quotient, QuotientOrZero, ReverseQuotient};
use super::operands::{Division, binary};

broadcastable_op! {
    /// `x / y`. Integers round towards zero.
    ///
    /// Of two float types, the result has that of `x`: `bf16` with `f32` gives `bf16`. For
    /// PyTorch's `f32`, `cast` `x` first.
    divide { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)], synonyms: [Div] }
    |launch, x_z| quotient(launch, x_z, y);

    /// The gradients of `divide`.
    divide_bp {}
    |launch, g, dx, dy| quotient_gradients(launch, g, Division { dividend: (x, dx), divisor: (y, dy) });
}

broadcastable_op! {
    /// `x / y` as a float, for integers too.
    ///
    /// Of two float types, the result has that of `x`: `bf16` with `f32` gives `bf16`. For
    /// PyTorch's `f32`, `cast` `x` first.
    #[doc(alias("true_divide"))]
    realdiv { inputs: [x: ANY, y: ANY], outputs: [z: float_of(x, y)], synonyms: [RealDiv] }
    |launch, x_z| quotient(launch, x_z, y);

    /// The gradients of `realdiv`.
    realdiv_bp {}
    |launch, g, dx, dy| quotient_gradients(launch, g, Division { dividend: (x, dx), divisor: (y, dy) });
}

broadcastable_op! {
    /// `y / x`. Integers round towards zero.
    ///
    /// Of two float types, the result has that of `x`: `bf16` with `f32` gives `bf16`. For
    /// PyTorch's `f32`, `cast` `x` first.
    reversedivide { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)], synonyms: [RDiv] }
    |launch, x_z| binary(launch, x_z, y, ReverseQuotient, |x_z| {
        zip_many(launch, [x_z], [y], formula!(|x, y| y / x))
    });

    /// The gradients of `reversedivide`.
    reversedivide_bp {}
    |launch, g, dx, dy| quotient_gradients(launch, g, Division { dividend: (y, dy), divisor: (x, dx) });
}

broadcastable_op! {
    /// `x / y`, or 0 where `y` is 0.
    ///
    /// Of two float types, the result has that of `x`: `bf16` with `f32` gives `bf16`. For
    /// PyTorch's `f32`, `cast` `x` first.
    divide_no_nan { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)] }
    |launch, x_z| binary(launch, x_z, y, QuotientOrZero, |x_z| {
        zip_many(launch, [x_z], [y], formula!(|x, y| y.eq(0.0).select(0.0, x / y)))
    });

    /// The gradients of `divide_no_nan`: those of `divide`, or 0 where `y` is 0.
    divide_no_nan_bp {}
    |launch, g, dx, dy| {
        sum_terms_back(launch, [g, y], dx, formula!(|g, y| y.eq(0.0).select(0.0, g / y)))?;
        sum_terms_back(launch, [g, x, y], dy, formula!(|g, x, y| y.eq(0.0).select(0.0, -(x / y) * (g / y))))
    };
}

broadcastable_op! {
    /// `x / y`, rounded towards zero.
    ///
    /// Of two float types, the result has that of `x`: `bf16` with `f32` gives `bf16`. For
    /// PyTorch's `f32`, `cast` `x` first.
    truncatediv { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)], zero_gradient: [x, y] }
    |launch, x_z| binary(launch, x_z, y, Quotient, |x_z| {
        zip_many(launch, [x_z], [y], formula!(|x, y| (x / y).trunc()))
    });
}

fn quotient(launch: &LaunchContext, x_z: InOut, y: &View) -> Result<(), ArrayError> {
    binary(launch, x_z, y, Quotient, |x_z| zip(launch, x_z, y, formula!(|x, y| x / y)))
}

/// The gradients of `x / y`.
fn quotient_gradients(
    launch: &LaunchContext,
    g: &View,
    operands: Division,
) -> Result<(), ArrayError> {
    let Division { dividend: (x, dx), divisor: (y, dy) } = operands;
    sum_terms_back(launch, [g, y], dx, formula!(|g, y| g / y))?;
    sum_terms_back(launch, [g, x, y], dy, formula!(|g, x, y| -(x / y) * (g / y)))
}
