//! Conversions from one element type to another.
//!
//! Integers wrap. A float truncates to an integer and saturates, with NaN as 0. A float result is
//! rounded once, to nearest. Any number but 0 is true.

#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_declarable::{configurable_op, custom_op, op};
use nd4rs_helpers::conversions;
use nd4rs_loops::mutable_copy;

configurable_op! {
    /// `x` as `dtype`, which is given by its name or by libnd4j's number for it.
    ///
    /// Integers wrap. A float truncates to an integer and saturates, with NaN as 0. A float result
    /// is rounded once, to nearest. Any number but 0 is true.
    cast {
        inputs: [x: ANY], outputs: [z: of(dtype)], i_args: [dtype or d: DType],
        in_place: [x -> z as x_z], synonyms: [Cast],
    }
    |launch| mutable_copy(launch, x_z).map(drop)
}

custom_op! {
    /// The bytes of `x` as `dtype`, in native order.
    ///
    /// A narrower type adds a last axis, and a wider one uses it up. A bool must be the byte 0 or 1.
    bitcast {
        inputs: [x: ANY], outputs: [z: of(dtype)], i_args: [dtype or d: DType],
        shape: conversions::bitcast_shape(x, dtype)?, synonyms: [BitCast],
    }
    |launch| conversions::bitcast(launch, x, z)
}

macro_rules! casts {
    ($($name:ident $dtype:ident $text:literal,)*) => {$(
        op! {
            #[doc = concat!(" `x` as `", $text, "`, by the rules of `cast`.")]
            $name { inputs: [x: ANY], outputs: [z: of($dtype)], in_place: [x -> z as x_z] }
            |launch| mutable_copy(launch, x_z).map(drop)
        }
    )*};
}

casts! {
    to_double F64 "f64",
    to_float16 F16 "f16",
    to_float32 F32 "f32",
    to_int32 I32 "i32",
    to_int64 I64 "i64",
    to_uint32 U32 "u32",
    to_uint64 U64 "u64",
}
