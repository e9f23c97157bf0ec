//! Unsigned keys that sort as values of any type do, so that each sort is compiled only twice.

use nd4rs_array::{DType, InOut, View};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::map_values;

use crate::Result;

/// `u32` or `u64`.
pub(crate) fn key_type(dtype: DType) -> DType {
    if dtype.size() == 8 { DType::U64 } else { DType::U32 }
}

macro_rules! keys {
    ($($key:ident $signed:ident $float:ident $encode:ident $decode:ident;)*) => {$(
        /// Every NaN has the largest key, and −0 that of 0.
        fn $encode(launch: &LaunchContext, values_keys: InOut) -> Result {
            const SIGN: $key = 1 << ($key::BITS - 1);
            match values_keys.input_spec().dtype() {
                dtype if dtype.is_float() => map_values(launch, values_keys, |value: $float| {
                    let bits = (value + 0.0).to_bits();
                    if value.is_nan() { $key::MAX } else if bits < SIGN { bits | SIGN } else { !bits }
                }),
                dtype if is_signed(dtype) => map_values(launch, values_keys, |value: $signed| value as $key ^ SIGN),
                _ => nd4rs_loops::mutable_copy(launch, values_keys).map(drop),
            }
        }

        fn $decode(launch: &LaunchContext, keys_values: InOut) -> Result {
            const SIGN: $key = 1 << ($key::BITS - 1);
            match keys_values.output_spec().dtype() {
                dtype if dtype.is_float() => map_values(launch, keys_values, |key: $key| {
                    $float::from_bits(if key < SIGN { !key } else { key ^ SIGN })
                }),
                dtype if is_signed(dtype) => map_values(launch, keys_values, |key: $key| (key ^ SIGN) as $signed),
                _ => nd4rs_loops::mutable_copy(launch, keys_values).map(drop),
            }
        }
    )*};
}

keys! {
    u32 i32 f32 encode_narrow decode_narrow;
    u64 i64 f64 encode_wide decode_wide;
}

/// Writes the key of each value to an output of the [`key_type`].
pub(crate) fn encode(launch: &LaunchContext, values_keys: InOut) -> Result {
    match values_keys.output_spec().dtype() {
        DType::U64 => encode_wide(launch, values_keys),
        _ => encode_narrow(launch, values_keys),
    }
}

/// The contiguous keys of `values`, in a type that can also count to `count`.
pub(crate) fn keys_of(launch: &LaunchContext, values: &View, count: usize) -> Result<Scratch> {
    let dtype = if count < u32::MAX as usize { key_type(values.dtype()) } else { DType::U64 };
    let mut keys = launch.scratch(dtype, values.shape())?;
    encode(launch, InOut::new(values, &mut keys.view_mut()))?;
    Ok(keys)
}

/// Undoes [`encode`], into an output of the type that the values had.
pub(crate) fn decode(launch: &LaunchContext, keys_values: InOut) -> Result {
    match keys_values.input_spec().dtype() {
        DType::U64 => decode_wide(launch, keys_values),
        _ => decode_narrow(launch, keys_values),
    }
}

pub(crate) fn is_signed(dtype: DType) -> bool {
    matches!(dtype, DType::I8 | DType::I16 | DType::I32 | DType::I64)
}
