//! What the arithmetic ops do with their operands before they compute.

use nd4rs_array::{ArrayError, InOut, View, ViewMut};
use nd4rs_dispatch::match_dtype;
use nd4rs_helpers::LaunchContext;
use nd4rs_helpers::by_value::Difference;
use nd4rs_loops::{Fold, reduce_values};

use crate::integers::IntegerFunction;

/// An op's function of integers, which may divide.
pub(super) trait Arithmetic: IntegerFunction {
    /// The operand that must have no 0.
    fn divisor(self) -> Option<Divisor> {
        None
    }
}

/// Which operand divides the other.
#[derive(Clone, Copy)]
pub(super) enum Divisor {
    X,
    Y,
}

impl Divisor {
    /// The dividend, and then the divisor.
    #[inline(always)]
    pub(super) fn last<T>(self, x: T, y: T) -> (T, T) {
        match self {
            Divisor::X => (y, x),
            Divisor::Y => (x, y),
        }
    }
}

/// The operands of a division, each with its gradient if that is wanted.
pub(super) struct Division<'a, 'i, 'o> {
    pub(super) dividend: (&'a View<'i>, Option<&'a mut ViewMut<'o>>),
    pub(super) divisor: (&'a View<'i>, Option<&'a mut ViewMut<'o>>),
}

/// Runs `floats` if the result is a float, and `integers` if it is not.
pub(super) fn binary(
    launch: &LaunchContext,
    x_z: InOut,
    y: &View,
    integers: impl Arithmetic,
    floats: impl FnOnce(InOut) -> Result<(), ArrayError>,
) -> Result<(), ArrayError> {
    if gives_floats(&x_z) {
        return floats(x_z);
    }
    if let Some(divisor) = integers.divisor() {
        refuse_zero(launch, &x_z, y, divisor)?;
    }
    integers.zip(launch, x_z, y)
}

pub(super) fn gives_floats(x_z: &InOut) -> bool {
    x_z.output_spec().dtype().is_float()
}

/// Runs a gradient that depends on `x − y` alone, on operands in which no integer is rounded first.
pub(super) fn of_difference(
    launch: &LaunchContext,
    x: &View,
    y: &View,
    gradient: impl FnOnce(&View, &View) -> Result<(), ArrayError>,
) -> Result<(), ArrayError> {
    let difference = Difference::new(launch, &x.view(), &y.view())?;
    let [x, y] = difference.operands()?;
    gradient(&x, &y)
}

/// Refuses an integer division by a divisor that has a 0.
fn refuse_zero(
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
