//! Arrays of independent draws.

use nd4rs_array::{ArrayError, DType, Shape, SpecRef, TypeSet};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::broadcast::shape_in;
use nd4rs_helpers::random;

pub(super) const IS_DRAWN: &str = "its values are drawn at random";

custom_op! {
    /// Values from `min` up to, but not including, `max`. Integers are the whole numbers in that range.
    ///
    /// A seed gives the same values for any number of threads.
    #[doc(alias("rand", "uniform", "randint"))]
    randomuniform {
        inputs: [shape?: NUMERIC, min?: NUMERIC, max?: NUMERIC], outputs: [z: of(dtype)],
        t_args: [min or input = 0.0, max or input = 1.0],
        i_args: [dtype or d: DType = DType::F32, seed: i64, shape or input: [usize]],
        shape: of_type(dtype, TypeSet::NUMERIC, &shape?)?, random: seed, no_gradient: IS_DRAWN,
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
        shape: of_type(dtype, TypeSet::FLOATS, &shape?)?, random: seed,
        no_gradient: IS_DRAWN, synonyms: [randomnormal],
    }
    |launch| random::normal(launch, z, seed as u64, mean, deviation)
}

custom_op! {
    /// 1 with the given `probability`, and else 0.
    #[doc(alias("bernoulli"))]
    random_bernoulli {
        inputs: [shape?: NUMERIC], outputs: [z: of(dtype)],
        t_args: [probability], i_args: [seed: i64, shape or input: [usize]], d_args: [dtype = DType::F32],
        shape: of_type(dtype, TypeSet::ANY, &shape?)?, random: seed, no_gradient: IS_DRAWN,
    }
    |launch| random::bernoulli(launch, z, seed as u64, probability)
}

custom_op! {
    /// Exponentially distributed values, whose mean is `1 / rate`.
    #[doc(alias("exponential"))]
    random_exponential {
        inputs: [shape?: NUMERIC], outputs: [z: of(dtype)],
        t_args: [rate], i_args: [seed: i64, shape or input: [usize]], d_args: [dtype = DType::F32],
        shape: of_type(dtype, TypeSet::FLOATS, &shape?)?, random: seed, no_gradient: IS_DRAWN,
    }
    |launch| random::exponential(launch, z, seed as u64, rate)
}

custom_op! {
    /// Gamma-distributed values of shape `alpha` and rate `beta`, so of mean `alpha / beta`.
    ///
    /// `beta` is 1 unless it is given. The result's shape is the values of `shape`, and then the
    /// shape that `alpha` and `beta` broadcast to.
    random_gamma {
        inputs: [shape: INTEGERS, alpha: FLOATS, beta?: FLOATS], outputs: [z: of(dtype, alpha)],
        i_args: [seed: i64], d_args: [dtype: Option<DType> = None],
        shape: draws(dtype, shape, alpha, beta)?, random: seed, no_gradient: IS_DRAWN,
    }
    |launch| random::gamma(launch, alpha, beta, z, seed as u64)
}

custom_op! {
    /// Poisson-distributed counts of mean `lambda`, as floats.
    ///
    /// The result's shape is the values of `shape`, and then the shape of `lambda`.
    #[doc(alias("poisson"))]
    random_poisson {
        inputs: [shape: INTEGERS, lambda: FLOATS], outputs: [z: of(dtype, lambda)],
        i_args: [seed: i64], d_args: [dtype: Option<DType> = None],
        shape: draws(dtype, shape, lambda, None)?, random: seed, no_gradient: IS_DRAWN,
    }
    |launch| random::poisson(launch, lambda, z, seed as u64)
}

fn draws(
    dtype: Option<DType>,
    shape: SpecRef,
    first: SpecRef,
    second: Option<SpecRef>,
) -> Result<Shape, ArrayError> {
    let shape = random::shape_of_draws(&shape_in("shape", shape)?, first, second)?;
    of_type(dtype.unwrap_or(first.dtype()), TypeSet::FLOATS, &shape)
}

pub(super) fn of_type(
    dtype: DType,
    allowed: TypeSet,
    shape: &[usize],
) -> Result<Shape, ArrayError> {
    SpecRef::new(dtype, shape).require_type("dtype", allowed).map(|()| shape.into())
}
