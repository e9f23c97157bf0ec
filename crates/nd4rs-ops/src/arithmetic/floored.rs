//! Division that rounds down, and its remainder, which has the sign of the divisor.

use nd4rs_array::{ArrayError, InOut, View};
use nd4rs_helpers::LaunchContext;
use nd4rs_helpers::broadcast::{sum_back, sum_terms_back};
use nd4rs_loops::math::{floor_quotient, floor_remainder};
use nd4rs_loops::{fill, formula, zip_many};

use super::integers::{FlooredQuotient, FlooredRemainder};
use super::operands::{Division, Divisor, binary};

broadcastable_op! {
    /// `x / y`, rounded down. It is the quotient that `floormod` leaves the remainder of: the `f64` 0.1
    /// is a little over a tenth, so 1 by that is 9.
    ///
    /// Of two float types, the result has that of `x`: `bf16` with `f32` gives `bf16`. For
    /// PyTorch's `f32`, `cast` `x` first.
    #[doc(alias("floor_divide"))]
    floordiv { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)] }
    |launch, x_z| binary(launch, x_z, y, FlooredQuotient, |x_z| {
        zip_many(launch, [x_z], [y], formula!(|x, y| floor_quotient(x, y)))
    });

    /// The gradients of `floordiv`, which are 0.
    floordiv_bp { shape_only: [x, y, g] }
    |launch, g, dx, dy| dx.into_iter().chain(dy).try_for_each(|gradient| fill(launch, gradient, 0));
}

broadcastable_op! {
    /// `x − y·⌊x / y⌋`, which has the sign of `y`.
    ///
    /// Of two float types, the result has that of `x`: `bf16` with `f32` gives `bf16`. For
    /// PyTorch's `f32`, `cast` `x` first.
    #[doc(alias("remainder"))]
    floormod { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)] }
    |launch, x_z| remainder(launch, x_z, y, Divisor::Y);

    /// The gradients of `floormod`.
    floormod_bp {}
    |launch, g, dx, dy| remainder_gradients(launch, g, Division { dividend: (x, dx), divisor: (y, dy) });
}

broadcastable_op! {
    /// The same as `floormod`.
    ///
    /// Of two float types, the result has that of `x`: `bf16` with `f32` gives `bf16`. For
    /// PyTorch's `f32`, `cast` `x` first.
    mod { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)] }
    |launch, x_z| remainder(launch, x_z, y, Divisor::Y);

    /// The gradients of `mod`.
    mod_bp {}
    |launch, g, dx, dy| remainder_gradients(launch, g, Division { dividend: (x, dx), divisor: (y, dy) });
}

broadcastable_op! {
    /// `y − x·⌊y / x⌋`, which has the sign of `x`.
    ///
    /// Of two float types, the result has that of `x`: `bf16` with `f32` gives `bf16`. For
    /// PyTorch's `f32`, `cast` `x` first.
    reversemod { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)] }
    |launch, x_z| remainder(launch, x_z, y, Divisor::X);

    /// The gradients of `reversemod`.
    reversemod_bp {}
    |launch, g, dx, dy| remainder_gradients(launch, g, Division { dividend: (y, dy), divisor: (x, dx) });
}

/// It is exact for floats too, however large the quotient.
fn remainder(
    launch: &LaunchContext,
    x_z: InOut,
    y: &View,
    divisor: Divisor,
) -> Result<(), ArrayError> {
    let swaps = f64::from(matches!(divisor, Divisor::X));
    let remainder = formula!([swaps], |x, y| {
        let is_swapped = V::from(swaps).gt(0.0);
        floor_remainder(is_swapped.select(y, x), is_swapped.select(x, y))
    });
    binary(launch, x_z, y, FlooredRemainder(divisor), |x_z| zip_many(launch, [x_z], [y], remainder))
}

/// The gradients of `x − y·⌊x / y⌋`.
fn remainder_gradients(
    launch: &LaunchContext,
    g: &View,
    operands: Division,
) -> Result<(), ArrayError> {
    let Division { dividend: (x, dx), divisor: (y, dy) } = operands;
    sum_back(launch, g, dx)?;
    sum_terms_back(launch, [g, x, y], dy, formula!(|g, x, y| -floor_quotient(x, y) * g))
}
