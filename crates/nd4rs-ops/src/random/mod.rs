//! Random arrays and dropout, from a seed.
//!
//! Each value is a function of the seed and of its index alone, so it is the same for any number of
//! threads. They are not fit for secrets.

mod dropout;
#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_array::{ArrayError, DType, Shape, SpecRef, TypeSet};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::random;

pub use dropout::*;

custom_op! {
    /// Values from `min` up to, but not including, `max`. Integers are the whole numbers in that range.
    ///
    /// A seed gives the same values for any number of threads.
    #[doc(alias("rand", "uniform", "randint"))]
    randomuniform {
        inputs: [shape?: NUMERIC, min?: NUMERIC, max?: NUMERIC], outputs: [z: of(dtype)],
        t_args: [min or input = 0.0, max or input = 1.0],
        i_args: [dtype or d: DType = DType::F32, seed: i64, shape or input: [usize]],
        shape: of_type(dtype, TypeSet::NUMERIC, &shape?)?, random: seed,
    }
    |launch| random::uniform(launch, z, seed as u64, [min, max])
}

custom_op! {
    /// Normally distributed values.
    ///
    /// A seed gives the same values for any number of threads.
    #[doc(alias("randn", "normal"))]
    random_normal {
        inputs: [shape?: NUMERIC], outputs: [z: of(dtype)],
        t_args: [mean = 0.0, deviation = 1.0], i_args: [seed: i64, shape or input: [usize]],
        d_args: [dtype = DType::F32],
        shape: of_type(dtype, TypeSet::FLOATS, &shape?)?, random: seed, synonyms: [randomnormal],
    }
    |launch| random::normal(launch, z, seed as u64, mean, deviation)
}

fn of_type(dtype: DType, allowed: TypeSet, shape: &[usize]) -> Result<Shape, ArrayError> {
    SpecRef::new(dtype, shape).require_type("dtype", allowed).map(|()| shape.into())
}
