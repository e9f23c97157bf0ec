//! Random arrays, and dropout.
//!
//! Each value is a function of the seed and of its index alone, so it is the same for any number of
//! threads and any strides. They are not fit for secrets.

mod choices;
mod distributions;
mod dropout;
mod stream;

use std::f64::consts::TAU;

use nd4rs_array::{ArrayError, DType, Element, TypeSet, ViewMut};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{formula, generate, generate_from};

pub use dropout::Dropout;
#[doc(hidden)]
pub use {
    choices::{Multinomial, crop, crop_shape, shuffle, uncrop, unshuffle},
    distributions::{bernoulli, exponential, gamma, poisson, shape_of_draws},
};

use self::stream::Stream;
use crate::Result;

/// Fills `z` with values from `min` up to, but not including, `max`.
///
/// For an integer `z` they are the whole numbers in that range.
pub fn uniform(launch: &LaunchContext, z: &mut ViewMut, seed: u64, [min, max]: [f64; 2]) -> Result {
    z.spec().require_type("z", TypeSet::NUMERIC)?;
    let (stream, dtype) = (Stream::new(seed), z.dtype());
    let no_range = || {
        Err(ArrayError::Value(format!(
            "min and max must bound some values of {dtype}, but are {min:?} and {max:?}"
        )))
    };
    match_dtype!(dtype, T in FLOATS => {
        let (low, high) = (min.cast::<T>(), max.cast::<T>());
        if !(low.is_finite() && high.is_finite() && min <= max) {
            return no_range();
        }
        generate(launch, z, |index| {
            let share = stream.unit(index as u64);
            let value = (min * (1.0 - share) + max * share).cast::<T>();
            // What rounds up to `max` makes up for the half that `min` lacks.
            if low < value && value < high { value } else { low }
        })
    }, _ => {
        let (first, end) = (min.ceil() as i128, max.ceil() as i128);
        let fits = |value: i128| match_dtype!(dtype, T in INTEGERS => T::try_from(value).is_ok(), _ => false);
        if !(first < end && fits(first) && fits(end - 1)) {
            return no_range();
        }
        let count = (end - first) as u128;
        generate(launch, z, |index| (first + ((u128::from(stream.bits(index as u64)) * count) >> 64) as i128) as u64)
    })
}

/// Fills the float array `z` with normally distributed values.
pub fn normal(
    launch: &LaunchContext,
    z: &mut ViewMut,
    seed: u64,
    mean: f64,
    deviation: f64,
) -> Result {
    z.spec().require_type("z", TypeSet::FLOATS)?;
    if !(mean.is_finite() && (0.0..f64::INFINITY).contains(&deviation)) {
        let message = format!(
            "mean must be finite and deviation finite and not negative, but they are {mean:?} and {deviation:?}"
        );
        return Err(ArrayError::Value(message));
    }
    let stream = Stream::new(seed);
    let box_muller = formula!([mean, deviation], |length, turn| {
        ((length.ln() * -2.0).sqrt() * (turn * TAU).cos()).mul_add(deviation, mean)
    });
    if z.dtype() == DType::F64 {
        generate_from(launch, z, |first, step| stream.polar::<f64>(first, step), box_muller)
    } else {
        generate_from(launch, z, |first, step| stream.polar::<f32>(first, step), box_muller)
    }
}
