//! The arrays that `bench` makes for itself.

use nd4rs::helpers::random;
use nd4rs::{Args, Array, ArrayError, DType, ErrorKind, LaunchContext, Op, Spec, loops};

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
        op.output_specs_on(launch, &inputs.iter().map(Input::spec).collect::<Vec<_>>(), args)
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
    for (seed, input) in (0..).zip(inputs.iter_mut()) {
        if let Input::Spec(spec) = input {
            *input = Input::Values(randomized(zeros(spec)?, seed)?.into());
        }
    }
    let outputs = output_specs(inputs)?.iter().map(zeros).collect::<Result<_, _>>()?;
    Ok((outputs, charges))
}

pub(crate) fn randomized(mut array: Array, seed: u64) -> Result<Array, ArrayError> {
    let (launch, dtype) = (&LaunchContext::default().with_threads(1), array.dtype());
    let z = &mut array.view_mut();
    match dtype {
        _ if dtype.is_float() => random::normal(launch, z, seed, 0.0, 1.0)?,
        DType::Bool => {
            let mut bits = Array::zeros(DType::U8, z.shape())?;
            random::uniform(launch, &mut bits.view_mut(), seed, [0.0, 2.0])?;
            loops::copy(launch, &bits.view(), z)?;
        }
        // These fit every type, and can all be divisors.
        _ => random::uniform(launch, z, seed, [1.0, 5.0])?,
    }
    Ok(array)
}
