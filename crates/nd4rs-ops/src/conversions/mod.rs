//! Conversions from one element type to another.
//!
//! Integers wrap. A float truncates to an integer and saturates, with NaN as 0. A float result is
//! rounded once, to nearest. Any number but 0 is true.

#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_declarable::{configurable_op, custom_op};
use nd4rs_helpers::conversions;
use nd4rs_loops::mutable_copy;

configurable_op! {
    /// `x` as `dtype`, which is given by its name or by libnd4j's number for it.
    ///
    /// Integers wrap. A float truncates to an integer and saturates, with NaN as 0. A float result
    /// is rounded once, to nearest. Any number but 0 is true.
    #[doc(alias("astype", "to"))]
    cast {
        inputs: [x: ANY], outputs: [z: of(dtype)], i_args: [dtype or d: DType],
        in_place: [x -> z as x_z], elementwise: true, gradient: cast_bp, synonyms: [Cast],
    }
    |launch| mutable_copy(launch, x_z).map(drop)
}

configurable_op! {
    /// The gradient of a cast to a float: a copy of `g`, which keeps its type.
    cast_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)], i_args: [dtype or d: Option<DType> = None],
        in_place: [g -> dx as g_dx], elementwise: true, view: |g| g.clone(), shape_only: [x],
    }
    |launch| mutable_copy(launch, g_dx).map(drop)
}

custom_op! {
    /// The bytes of `x` as `dtype`, in native order.
    ///
    /// A narrower type adds a last axis, and a wider one uses it up. A bool must be the byte 0 or 1.
    bitcast {
        inputs: [x: ANY], outputs: [z: of(dtype)], i_args: [dtype or d: DType],
        shape: conversions::bitcast_shape(x, dtype)?,
        no_gradient: "it reads bits, and not values", synonyms: [BitCast],
    }
    |launch| conversions::bitcast(launch, x, z)
}

unary_op! {
    /// `x` as `f64`, by the rules of `cast`.
    to_double { inputs: [x: ANY], outputs: [z: of(F64)], gradient: cast_bp }
    |launch, x_z| mutable_copy(launch, x_z).map(drop);
}

unary_op! {
    /// `x` as `f16`, by the rules of `cast`.
    to_float16 { inputs: [x: ANY], outputs: [z: of(F16)], gradient: cast_bp }
    |launch, x_z| mutable_copy(launch, x_z).map(drop);
}

unary_op! {
    /// `x` as `f32`, by the rules of `cast`.
    to_float32 { inputs: [x: ANY], outputs: [z: of(F32)], gradient: cast_bp }
    |launch, x_z| mutable_copy(launch, x_z).map(drop);
}

unary_op! {
    /// `x` as `i32`, by the rules of `cast`.
    to_int32 { inputs: [x: ANY], outputs: [z: of(I32)] }
    |launch, x_z| mutable_copy(launch, x_z).map(drop);
}

unary_op! {
    /// `x` as `i64`, by the rules of `cast`.
    to_int64 { inputs: [x: ANY], outputs: [z: of(I64)] }
    |launch, x_z| mutable_copy(launch, x_z).map(drop);
}

unary_op! {
    /// `x` as `u32`, by the rules of `cast`.
    to_uint32 { inputs: [x: ANY], outputs: [z: of(U32)] }
    |launch, x_z| mutable_copy(launch, x_z).map(drop);
}

unary_op! {
    /// `x` as `u64`, by the rules of `cast`.
    to_uint64 { inputs: [x: ANY], outputs: [z: of(U64)] }
    |launch, x_z| mutable_copy(launch, x_z).map(drop);
}
