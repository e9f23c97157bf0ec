//! Random arrays, and dropout.
//!
//! Each value is a function of the seed and of its index alone, so it is the same for any number of
//! threads and any strides. They are not fit for secrets.

mod dropout;

use std::f64::consts::TAU;

use nd4rs_array::{ArrayError, DType, Element, TypeSet, ViewMut};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{formula, generate, generate_from};

pub use dropout::Dropout;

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

/// The sequence of SplitMix64, which can be entered at any index.
#[derive(Clone, Copy)]
struct Stream {
    start: u64,
}

impl Stream {
    /// Near seeds start far apart.
    fn new(seed: u64) -> Stream {
        Stream { start: Stream { start: seed }.bits(0) }
    }

    /// The rest of the sequence, from `index` on.
    #[inline(always)]
    fn skip(self, index: u64) -> Stream {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        Stream { start: self.start.wrapping_add(index.wrapping_mul(GOLDEN_RATIO)) }
    }

    #[inline(always)]
    fn bits(self, index: u64) -> u64 {
        let mix = |bits: u64, shift: u32| bits ^ (bits >> shift);
        let bits = mix(self.skip(index + 1).start, 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mix(mix(bits, 27).wrapping_mul(0x94d0_49bb_1331_11eb), 31)
    }

    /// From 0 up to, but not including, 1.
    #[inline(always)]
    fn unit(self, index: u64) -> f64 {
        // The top 53 bits as a fraction. Only AVX-512 could convert vectors of them as integers.
        let bits = self.bits(index);
        let upper = f64::from_bits(1_f64.to_bits() | bits >> 12);
        let last = f64::from_bits(0.5_f64.to_bits() | bits >> 11 & 1);
        (upper - 1.5) + last
    }

    /// Draws a length above 0 and a turn for each value from `first` on, `step` apart.
    #[inline(always)]
    fn polar<T: Element>(self, first: usize, step: usize) -> impl FnMut() -> [T; 2] {
        let mut rest = self.skip(2 * first as u64);
        #[inline(always)]
        move || {
            let (length, turn) = (1.0 - rest.unit(0), rest.unit(1));
            rest = rest.skip(2 * step as u64);
            [length.cast(), turn.cast()]
        }
    }
}
