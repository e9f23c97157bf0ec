//! Quotients. An integer divided by zero is an error.

use nd4rs_array::{ArrayError, InOut, View, ViewMut};
use nd4rs_dispatch::match_dtype;
use nd4rs_helpers::LaunchContext;
use nd4rs_loops::{Fold, formula, reduce_values, zip, zip_many};

use super::gives_floats;

/// Which operand divides the other.
#[derive(Clone, Copy)]
pub(super) enum Divisor {
    X,
    Y,
}

/// Refuses an integer division by a divisor that has a 0.
pub(super) fn refuse_zero(
    launch: &LaunchContext,
    x_z: &InOut,
    y: &View,
    divisor: Divisor,
) -> Result<(), ArrayError> {
    let (name, values) = match divisor {
        Divisor::X => ("x", x_z.input()),
        Divisor::Y => ("y", y.view()),
    };
    let mut has_zero = [false];
    if !x_z.output_spec().is_empty() {
        let found = &mut ViewMut::from_slice(&mut has_zero, [])?;
        match_dtype!(values.dtype(),
            T in INTEGERS => reduce_values(launch, Fold::Max, &values, found, |value: T| value == 0),
            _ => reduce_values(launch, Fold::Max, &values, found, |value: bool| !value)
        )?;
    }
    match has_zero {
        [true] => Err(ArrayError::Value(format!("integer division by zero: {name} has a 0"))),
        [false] => Ok(()),
    }
}

/// `x / y`. Integers round towards zero.
fn quotient(launch: &LaunchContext, x_z: InOut, y: &View) -> Result<(), ArrayError> {
    if gives_floats(&x_z) {
        return zip(launch, x_z, y, formula!(|x, y| x / y));
    }
    refuse_zero(launch, &x_z, y, Divisor::Y)?;
    zip_integers!(launch, x_z, y, |T| T::wrapping_div)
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
    |launch, x_z, y| match gives_floats(&x_z) {
        true => zip_many(launch, [x_z], [y], formula!(|x, y| y / x)),
        false => {
            refuse_zero(launch, &x_z, y, Divisor::X)?;
            zip_integers!(launch, x_z, y, |T| |x: T, y: T| y.wrapping_div(x))
        }
    }
}

broadcast_gradient! {
    /// The gradients of `reversedivide`.
    reversedivide_bp(ANY; x, y, g) |launch, dx, dy| quotient_gradients(launch, [y, x, g], [dy, dx])
}

broadcastable_op! {
    /// `x / y`, or 0 where `y` is 0.
    divide_no_nan(ANY) -> same_as;
    |launch, x_z, y| match gives_floats(&x_z) {
        true => zip_many(launch, [x_z], [y], formula!(|x, y| y.eq(0.0).select(0.0, x / y))),
        false => zip_integers!(launch, x_z, y, |T| |x: T, y: T| if y == 0 { 0 } else { x.wrapping_div(y) }),
    }
}

broadcastable_op! {
    /// `x / y`, rounded towards zero.
    truncatediv(ANY) -> same_as;
    |launch, x_z, y| match gives_floats(&x_z) {
        true => zip_many(launch, [x_z], [y], formula!(|x, y| (x / y).trunc())),
        false => quotient(launch, x_z, y),
    }
}
