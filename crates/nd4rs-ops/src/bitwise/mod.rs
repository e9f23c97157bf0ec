//! Operations on the bits of integers. Two inputs broadcast by NumPy's rule.

#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_array::{ArrayError, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_declarable::custom_op;
use nd4rs_dispatch::match_dtype;
use nd4rs_helpers::{InOut, LaunchContext};
use nd4rs_loops::{Fold, copy, map_values, reduce_values, zip_values};

/// Evaluates an expression with `T` as an integer type that the declaration has admitted.
macro_rules! for_integers {
    ($spec:expr, $T:ident => $body:expr) => {
        match_dtype!($spec.dtype(), $T in INTEGERS => $body, _ => unreachable!("only integers are declared"))
    };
}

macro_rules! bitwise {
    ($($(#[doc = $doc:expr])* $name:ident = $($modular:ident)? |$x:ident, $y:ident| $function:expr;)*) => {$(
        broadcastable_op! {
            $(#[doc = $doc])*
            $name(INTEGERS) -> same_as;
            |launch, x_z, y| zip_integers!(launch, x_z, y, $($modular)? |T| |$x: T, $y: T| $function)
        }
    )*};
}

bitwise! {
    /// The bits that are set in both `x` and `y`.
    bitwise_and = modular |x, y| x & y;
    /// The bits that are set in `x` or `y`.
    bitwise_or = modular |x, y| x | y;
    /// The bits in which `x` and `y` differ.
    bitwise_xor = modular |x, y| x ^ y;
    /// `x` shifted left by `y` bits. A count that is negative, or not below the width, shifts all out.
    shift_bits = |x, y| x.unbounded_shl(count(y));
    /// `x` shifted right by `y` bits, keeping its sign. A count that is negative, or not below the
    /// width, shifts all out.
    rshift_bits = |x, y| x.unbounded_shr(count(y));
    /// `x` rotated left by `y` bits, or right for a negative `y`.
    cyclic_shift_bits = modular |x, y| x.rotate_left(turn(y));
    /// `x` rotated right by `y` bits, or left for a negative `y`.
    cyclic_rshift_bits = modular |x, y| x.rotate_right(turn(y));
}

fn count(bits: impl TryInto<u32>) -> u32 {
    bits.try_into().unwrap_or(u32::MAX)
}

/// Wrapping changes no rotation.
fn turn(bits: impl Into<i128>) -> u32 {
    bits.into() as u32
}

custom_op! {
    /// Each input with every bit flipped.
    toggle_bits {
        inputs: [xs..: INTEGERS], outputs: [zs..: same_as(xs)],
        shape: xs, in_place: [xs -> zs as pairs],
    }
    |launch| pairs.try_for_each(|x_z| for_integers!(x_z.output_spec(), T => map_values(launch, x_z, |x: T| !x)))
}

custom_op! {
    /// The number of bits in which `x` and `y`, of one length, differ. `y` is cast to the type of `x`.
    bits_hamming_distance {
        inputs: [x: INTEGERS, y: INTEGERS], outputs: [z: of(I64)], shape: hamming_shape(x, y)?,
    }
    |launch| hamming_distance(launch, x, y, z)
}

fn hamming_shape(x: SpecRef, y: SpecRef) -> Result<Shape, ArrayError> {
    require_shape!(x.len() == y.len(), "y must have as many values as x (y is {y}, x is {x})");
    Ok(Shape::from([]))
}

fn hamming_distance(
    launch: &LaunchContext,
    x: &View,
    y: &View,
    z: &mut ViewMut,
) -> Result<(), ArrayError> {
    let mut differences = launch.scratch(x.dtype(), x.shape())?;
    copy(launch, y, &mut differences.view_mut().reshape(y.shape())?)?;
    for_integers!(x, T => {
        zip_values(launch, InOut::in_place(&mut differences.view_mut()), x, |y: T, x: T| x ^ y)?;
        reduce_values(launch, Fold::Sum, &differences.view(), z, |bits: T| i64::from(bits.count_ones()))
    })
}
