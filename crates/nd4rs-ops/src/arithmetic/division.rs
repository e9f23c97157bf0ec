//! Quotients. An integer divided by zero is an error.

use nd4rs_array::{ArrayError, Element, InOut, View, ViewMut};
use nd4rs_helpers::LaunchContext;
use nd4rs_loops::{Fold, formula, reduce_values, zip, zip_many, zip_values};

use super::by_type;

/// Which operand divides the other.
#[derive(Clone, Copy)]
pub(super) enum Divisor {
    X,
    Y,
}

/// Runs an integer division, once the divisor is seen to have no zero in the type of the result.
pub(super) fn divide_integers<T: Element>(
    launch: &LaunchContext,
    x_z: InOut,
    y: &View,
    divisor: Divisor,
    function: impl Fn(T, T) -> T + Sync,
) -> Result<(), ArrayError> {
    let (name, values) = match divisor {
        Divisor::X => ("x", x_z.input()),
        Divisor::Y => ("y", y.view()),
    };
    if !x_z.output_spec().is_empty() && has_zero::<T>(launch, &values)? {
        let cast =
            if values.dtype() == T::DTYPE { String::new() } else { format!(" as {}", T::DTYPE) };
        return Err(ArrayError::Value(format!("integer division by zero: {name} has a 0{cast}")));
    }
    zip_values(launch, x_z, y, function)
}

fn has_zero<T: Element>(launch: &LaunchContext, values: &View) -> Result<bool, ArrayError> {
    let mut found = [false];
    let is_zero = |value: T| value == T::default();
    reduce_values(launch, Fold::Max, values, &mut ViewMut::from_slice(&mut found, [])?, is_zero)?;
    Ok(found[0])
}

/// `x / y`. Integers round towards zero.
fn quotient(launch: &LaunchContext, x_z: InOut, y: &View) -> Result<(), ArrayError> {
    by_type!(x_z,
        floats: zip(launch, x_z, y, formula!(|x, y| x / y)),
        integers: |T| divide_integers(launch, x_z, y, Divisor::Y, T::wrapping_div),
    )
}

/// The gradients of `x / y`.
fn quotient_gradients(
    launch: &LaunchContext,
    [x, y, g]: [&View; 3],
    [dx, dy]: [&mut ViewMut; 2],
) -> Result<(), ArrayError> {
    broadcast_gradient!(@sum launch, dx, (|g, y| g / y))?;
    broadcast_gradient!(@sum launch, dy, (|g, x, y| -(x / y) * (g / y)))
}

broadcastable_op! {
    /// `x / y`. Integers round towards zero.
    divide(ANY) -> same_as, gradient: divide_bp, synonyms: [Div];
    |launch, x_z, y| quotient(launch, x_z, y)
}

broadcast_gradient! {
    /// The gradients of `divide`.
    divide_bp(ANY; x, y, g) |launch, dx, dy| quotient_gradients(launch, [x, y, g], [dx, dy])
}

broadcastable_op! {
    /// `x / y` as a float, for integers too.
    realdiv(ANY) -> float_of, gradient: realdiv_bp, synonyms: [RealDiv];
    |launch, x_z, y| quotient(launch, x_z, y)
}

broadcast_gradient! {
    /// The gradients of `realdiv`.
    realdiv_bp(ANY; x, y, g) |launch, dx, dy| quotient_gradients(launch, [x, y, g], [dx, dy])
}

broadcastable_op! {
    /// `y / x`. Integers round towards zero.
    reversedivide(ANY) -> same_as, gradient: reversedivide_bp, synonyms: [RDiv];
    |launch, x_z, y| by_type!(x_z,
        floats: zip_many(launch, [x_z], [y], formula!(|x, y| y / x)),
        integers: |T| divide_integers(launch, x_z, y, Divisor::X, |x: T, y| y.wrapping_div(x)),
    )
}

broadcast_gradient! {
    /// The gradients of `reversedivide`.
    reversedivide_bp(ANY; x, y, g) |launch, dx, dy| quotient_gradients(launch, [y, x, g], [dy, dx])
}

broadcastable_op! {
    /// `x / y`, or 0 where `y` is 0.
    divide_no_nan(ANY) -> same_as;
    |launch, x_z, y| by_type!(x_z,
        floats: zip_many(launch, [x_z], [y], formula!(|x, y| y.eq(0.0).select(0.0, x / y))),
        integers: |T| zip_values(launch, x_z, y, |x: T, y: T| if y == 0 { 0 } else { x.wrapping_div(y) }),
    )
}

broadcastable_op! {
    /// `x / y`, rounded towards zero.
    truncatediv(ANY) -> same_as;
    |launch, x_z, y| match x_z.output_spec().dtype().is_float() {
        true => zip_many(launch, [x_z], [y], formula!(|x, y| (x / y).trunc())),
        false => quotient(launch, x_z, y),
    }
}
