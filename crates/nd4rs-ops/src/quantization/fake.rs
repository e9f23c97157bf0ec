//! Floats that are rounded as integers of a few bits would be.

use nd4rs_array::{ArrayError, Element, InOut, SpecRef, View, require_shape};
use nd4rs_declarable::{configurable_op, custom_op};
use nd4rs_helpers::LaunchContext;
use nd4rs_loops::{formula, zip_many};

/// A gradient of 0 would be true, but would leave whoever trains through it with no warning.
const IS_FLAT: &str = "it is flat between its levels; for a straight-through estimate, add \
    `stop_gradient` of its rounding error to x";

configurable_op! {
    /// `x` clamped to `[min, max]`, and rounded to one of `2^bits` even levels, or of one less if `narrow`.
    ///
    /// The range is first shifted by as little as makes 0 a level. `bits` is from 2 to 16.
    fake_quant_with_min_max_vars {
        inputs: [x: NUMERIC, min?: NUMERIC, max?: NUMERIC], outputs: [z: float_of(x)],
        t_args: [min or input, max or input], i_args: [bits = 8], b_args: [narrow = false],
        in_place: [x -> z as x_z], no_gradient: IS_FLAT, synonyms: [fake_quant_with_min_max_args],
    }
    |launch| {
        let (wide, single) = ([min, max], [min as f32, max as f32]);
        let ends = if x_z.output_spec().dtype() == DType::F64 { View::from_slice(&wide, [2]) } else { View::from_slice(&single, [2]) }?;
        quantize(launch, x_z, [&ends.slice(0, 0..1)?.reshape([])?, &ends.slice(0, 1..2)?.reshape([])?], bits, narrow)
    }
}

custom_op! {
    /// As `fake_quant_with_min_max_vars`, with a range for each place on the last axis.
    fake_quant_with_min_max_vars_per_channel {
        inputs: [x: NUMERIC, min: NUMERIC, max: NUMERIC], outputs: [z: float_of(x)],
        i_args: [bits = 8], b_args: [narrow = false], shape: with_channels(x, min, max)?,
        in_place: [x -> z as x_z],
        no_gradient: IS_FLAT, synonyms: [fake_quant_with_min_max_args_per_channel],
    }
    |launch| quantize(launch, x_z, [min, max], bits, narrow)
}

fn with_channels<'a>(
    x: SpecRef<'a>,
    min: SpecRef,
    max: SpecRef,
) -> Result<SpecRef<'a>, ArrayError> {
    require_shape!(x.rank() > 0, "x must have an axis of channels, but is {x}");
    let channels = &x.shape()[x.rank() - 1..];
    min.require_shape("min", channels).and(max.require_shape("max", channels)).map(|()| x)
}

fn quantize(
    launch: &LaunchContext,
    x_z: InOut,
    [min, max]: [&View; 2],
    bits: i64,
    narrow: bool,
) -> Result<(), ArrayError> {
    if !(2..=16).contains(&bits) {
        return Err(ArrayError::Value(format!("bits must be from 2 to 16, but is {bits}")));
    }
    for (min, max) in min.scalars().zip(max.scalars()) {
        let width = f64::from_scalar(max) - f64::from_scalar(min);
        if !(width > 0.0 && width.is_finite()) {
            return Err(ArrayError::Value(format!(
                "min must be finite and below max, but they are {min:?} and {max:?}"
            )));
        }
    }
    let (lowest, highest) = (f64::from(narrow), f64::from((1 << bits) - 1));
    let rounded = formula!([lowest, highest], |x, min, max| {
        let step = (max - min) / (highest - lowest);
        let zero = ((V::from(lowest) - min / step).max(lowest).min(highest) + 0.5).floor();
        let (bottom, top) = ((V::from(lowest) - zero) * step, (V::from(highest) - zero) * step);
        ((x.max(bottom).min(top) - bottom) / step + 0.5).floor() * step + bottom
    });
    zip_many(launch, [x_z], [min, max], rounded)
}
