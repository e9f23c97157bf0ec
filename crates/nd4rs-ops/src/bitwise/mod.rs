//! Operations on the bits of integers. Two inputs broadcast by NumPy's rule.

mod functions;
#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_array::{ArrayError, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_declarable::custom_op;
use nd4rs_dispatch::match_dtype;
use nd4rs_helpers::{InOut, LaunchContext};
use nd4rs_loops::{Fold, copy, map_values, reduce_values, zip_values};

use crate::integers::IntegerFunction;
use functions::{And, Or, RotateLeft, RotateRight, ShiftLeft, ShiftRight, Xor};

broadcastable_op! {
    /// The bits that are set in both `x` and `y`.
    bitwise_and { inputs: [x: INTEGERS, y: INTEGERS], outputs: [z: same_as(x, y)] }
    |launch, x_z| And.zip(launch, x_z, y);
}

broadcastable_op! {
    /// The bits that are set in `x` or `y`.
    bitwise_or { inputs: [x: INTEGERS, y: INTEGERS], outputs: [z: same_as(x, y)] }
    |launch, x_z| Or.zip(launch, x_z, y);
}

broadcastable_op! {
    /// The bits in which `x` and `y` differ.
    bitwise_xor { inputs: [x: INTEGERS, y: INTEGERS], outputs: [z: same_as(x, y)] }
    |launch, x_z| Xor.zip(launch, x_z, y);
}

broadcastable_op! {
    /// `x` shifted left by `y` bits. A count that is negative, or not below the width, shifts all out.
    #[doc(alias("left_shift", "bitwise_left_shift", "BitShift"))]
    shift_bits { inputs: [x: INTEGERS, y: INTEGERS], outputs: [z: same_as(x, y)] }
    |launch, x_z| ShiftLeft.zip(launch, x_z, y);
}

broadcastable_op! {
    /// `x` shifted right by `y` bits, keeping its sign. A count that is negative, or not below the
    /// width, shifts all out.
    #[doc(alias("right_shift", "bitwise_right_shift", "BitShift"))]
    rshift_bits { inputs: [x: INTEGERS, y: INTEGERS], outputs: [z: same_as(x, y)] }
    |launch, x_z| ShiftRight.zip(launch, x_z, y);
}

broadcastable_op! {
    /// `x` rotated left by `y` bits, or right for a negative `y`.
    cyclic_shift_bits { inputs: [x: INTEGERS, y: INTEGERS], outputs: [z: same_as(x, y)] }
    |launch, x_z| RotateLeft.zip(launch, x_z, y);
}

broadcastable_op! {
    /// `x` rotated right by `y` bits, or left for a negative `y`.
    cyclic_rshift_bits { inputs: [x: INTEGERS, y: INTEGERS], outputs: [z: same_as(x, y)] }
    |launch, x_z| RotateRight.zip(launch, x_z, y);
}

custom_op! {
    /// Each input with every bit flipped.
    #[doc(alias("invert", "bitwise_not"))]
    toggle_bits {
        inputs: [xs..: INTEGERS], outputs: [zs..: same_as(xs)],
        shape: xs, in_place: [xs -> zs as pairs],
    }
    |launch| pairs.try_for_each(|x_z| match_dtype!(x_z.output_spec().dtype(),
        T in INTEGERS => map_values(launch, x_z, |x: T| !x),
        _ => unreachable!("only integers are declared")
    ))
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
    match_dtype!(x.dtype(), T in INTEGERS => {
        zip_values(launch, InOut::in_place(&mut differences.view_mut()), x, |y: T, x: T| x ^ y)?;
        reduce_values(launch, Fold::Sum, &differences.view(), z, |bits: T| i64::from(bits.count_ones()))
    }, _ => unreachable!("only integers are declared"))
}
