//! Random arrays, and dropout.
//!
//! Each value is a function of the seed and of its index alone, so it is the same for any number of
//! threads and any strides. They are not fit for secrets.

mod dropout;

use nd4rs_array::{ArrayError, DType, Element, TypeSet, ViewMut};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::generate;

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
    // The transform of Box and Muller.
    macro_rules! in_type {
        ($float:ident) => {
            generate(launch, z, |index| {
                let (length, turn) =
                    (1.0 - stream.unit(2 * index as u64), stream.unit(2 * index as u64 + 1));
                let standard = (-2.0 * (length as $float).ln()).sqrt()
                    * (turn as $float * std::$float::consts::TAU).cos();
                mean as $float + deviation as $float * standard
            })
        };
    }
    if z.dtype() == DType::F64 { in_type!(f64) } else { in_type!(f32) }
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

    #[inline]
    fn bits(self, index: u64) -> u64 {
        const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
        const ROUNDS: [(u32, u64); 3] =
            [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)];
        let state = self.start.wrapping_add((index + 1).wrapping_mul(GOLDEN_RATIO));
        ROUNDS
            .iter()
            .fold(state, |bits, &(shift, factor)| (bits ^ (bits >> shift)).wrapping_mul(factor))
    }

    /// From 0 up to, but not including, 1.
    #[inline]
    fn unit(self, index: u64) -> f64 {
        (self.bits(index) >> 11) as i64 as f64 / (1_u64 << 53) as f64
    }
}
