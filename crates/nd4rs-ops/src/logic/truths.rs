//! Truth values, and the tests that give them.

use nd4rs_declarable::{custom_op, op};
use nd4rs_helpers::InOut;
use nd4rs_loops::{fill, map_values, zip_values};

macro_rules! connectives {
    ($($(#[doc = $doc:expr])* $name:ident $operator:tt;)*) => {$(
        broadcastable_op! {
            $(#[doc = $doc])*
            ///
            /// Any number but 0 is true, and a result that is a number is 1 or 0.
            $name(ANY) -> same_as;
            |launch, x_z, y| zip_values(launch, x_z, y, |x: bool, y: bool| x $operator y)
        }
    )*};
}

connectives! {
    /// Where both `x` and `y` are true.
    boolean_and &;
    /// Where `x` or `y` is true.
    boolean_or |;
    /// Where one of `x` and `y` is true, and not the other.
    boolean_xor ^;
}

op! {
    /// Where `x` is false.
    boolean_not { inputs: [x: BOOL], outputs: [z: same_as(x)], in_place: [x -> z as x_z] }
    |launch| map_values(launch, x_z, |x: bool| !x)
}

macro_rules! classes {
    ($($(#[doc = $doc:expr])* $name:ident $test:ident;)*) => {$(
        op! {
            $(#[doc = $doc])*
            $name { inputs: [x: ANY], outputs: [z: of(Bool)] }
            |launch| match x.dtype() {
                DType::F64 => map_values(launch, InOut::new(x, z), f64::$test),
                dtype if dtype.is_float() => map_values(launch, InOut::new(x, z), f32::$test),
                _ => fill(launch, z, 0_f32.$test()),
            }
        }
    )*};
}

classes! {
    /// Where `x` is NaN.
    isnan is_nan;
    /// Where `x` is infinite.
    isinf is_infinite;
    /// Where `x` is neither infinite nor NaN.
    isfinite is_finite;
}

custom_op! {
    /// Whether `x` holds numbers, and not truth values.
    is_numeric_tensor { inputs: [x: ANY], outputs: [z: of(Bool)], shape: [] }
    |launch| fill(launch, z, x.dtype() != DType::Bool)
}
