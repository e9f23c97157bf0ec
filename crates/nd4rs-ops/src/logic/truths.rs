//! Truth values, and the tests that give them.

use nd4rs_array::{ArrayError, DType, InOut, View, ViewMut};
use nd4rs_declarable::{custom_op, op};
use nd4rs_helpers::LaunchContext;
use nd4rs_loops::{fill, map_values, zip_values};

broadcastable_op! {
    /// Where both `x` and `y` are true.
    ///
    /// Any number but 0 is true, and a result that is a number is 1 or 0.
    #[doc(alias("logical_and", "And"))]
    boolean_and { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)], zero_gradient: [x, y] }
    |launch, x_z| zip_values(launch, x_z, y, |x: bool, y: bool| x & y);
}

broadcastable_op! {
    /// Where `x` or `y` is true.
    ///
    /// Any number but 0 is true, and a result that is a number is 1 or 0.
    #[doc(alias("logical_or", "Or"))]
    boolean_or { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)], zero_gradient: [x, y] }
    |launch, x_z| zip_values(launch, x_z, y, |x: bool, y: bool| x | y);
}

broadcastable_op! {
    /// Where one of `x` and `y` is true, and not the other.
    ///
    /// Any number but 0 is true, and a result that is a number is 1 or 0.
    #[doc(alias("logical_xor", "Xor"))]
    boolean_xor { inputs: [x: ANY, y: ANY], outputs: [z: same_as(x, y)], zero_gradient: [x, y] }
    |launch, x_z| zip_values(launch, x_z, y, |x: bool, y: bool| x ^ y);
}

unary_op! {
    /// Where `x` is false.
    #[doc(alias("logical_not", "Not"))]
    boolean_not { inputs: [x: BOOL], outputs: [z: same_as(x)] }
    |launch, x_z| map_values(launch, x_z, |x: bool| !x);
}

op! {
    /// Where `x` is NaN.
    isnan { inputs: [x: ANY], outputs: [z: of(Bool)], elementwise: true }
    |launch| classify(launch, x, z, f32::is_nan, f64::is_nan)
}

op! {
    /// Where `x` is infinite.
    isinf { inputs: [x: ANY], outputs: [z: of(Bool)], elementwise: true }
    |launch| classify(launch, x, z, f32::is_infinite, f64::is_infinite)
}

op! {
    /// Where `x` is neither infinite nor NaN.
    isfinite { inputs: [x: ANY], outputs: [z: of(Bool)], elementwise: true }
    |launch| classify(launch, x, z, f32::is_finite, f64::is_finite)
}

/// Tests each value of `x`. Every integer is of the class that 0 is.
fn classify(
    launch: &LaunchContext,
    x: &View,
    z: &mut ViewMut,
    test_f32: impl Fn(f32) -> bool + Sync,
    test_f64: impl Fn(f64) -> bool + Sync,
) -> Result<(), ArrayError> {
    match x.dtype() {
        DType::F64 => map_values(launch, InOut::new(x, z), test_f64),
        dtype if dtype.is_float() => map_values(launch, InOut::new(x, z), test_f32),
        _ => fill(launch, z, test_f32(0.0)),
    }
}

custom_op! {
    /// Whether `x` holds numbers, and not truth values.
    is_numeric_tensor { inputs: [x: ANY], outputs: [z: of(Bool)], shape: [], shape_only: [x] }
    |launch| fill(launch, z, x.dtype() != DType::Bool)
}
