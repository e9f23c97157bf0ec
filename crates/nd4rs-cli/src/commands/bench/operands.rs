//! The arrays that `bench` makes for itself.

use nd4rs::{
    Args, Array, ArrayError, DType, Element, ErrorKind, LaunchContext, Op, Spec, match_dtype,
};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;

use crate::input::Input;

/// Gives values to each input that is a spec, and returns the outputs. All that it makes counts
/// against the memory limit while the second value lives.
pub(super) fn prepare(
    launch: &LaunchContext,
    op: &'static Op,
    inputs: &mut [Input],
    args: &Args,
) -> Result<(Vec<Array>, impl Sized + use<>), nd4rs::Error> {
    let output_specs = |inputs: &[Input]| {
        let _limit = launch.impose_limit();
        op.output_specs(&inputs.iter().map(Input::spec).collect::<Vec<_>>(), args)
    };
    // Filling can take seconds, which a wrong call should not wait for.
    if let Err(error) = output_specs(inputs)
        && error.kind() != ErrorKind::UnknownValues
    {
        return Err(error);
    }

    let mut charges = Vec::new();
    let mut zeros = |spec: &Spec| {
        charges.push(launch.charge(spec.byte_size()?)?);
        Array::zeros(spec.dtype(), spec.shape())
    };
    let mut rng = SmallRng::seed_from_u64(0);
    for input in inputs.iter_mut() {
        if let Input::Spec(spec) = input {
            *input = Input::Values(randomized(zeros(spec)?, &mut rng)?.into());
        }
    }
    let outputs = output_specs(inputs)?.iter().map(zeros).collect::<Result<_, _>>()?;
    Ok((outputs, charges))
}

fn randomized(mut array: Array, rng: &mut SmallRng) -> Result<Array, ArrayError> {
    let dtype = array.dtype();
    let mut draw = || match dtype {
        DType::Bool => f64::from(rng.random::<bool>()),
        _ if dtype.is_float() => rng.sample(StandardNormal),
        // These fit every type, and can all be divisors.
        _ => f64::from(rng.random_range(1..=4)),
    };
    match_dtype!(dtype, T => array.as_slice_mut::<T>()?.fill_with(|| draw().cast()));
    Ok(array)
}
