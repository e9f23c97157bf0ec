//! Every declared type runs, and every other is refused.

use nd4rs_array::{Array, TypeSet};
use nd4rs_declarable::ErrorKind;

use crate::Sample;
use crate::call::{Call, allowed_types, stale_like};
use crate::compare::{Likeness, require_alike};
use crate::supervisor::{Outcome, Steps, require};

pub(super) fn check(sample: &Sample, call: &Call, steps: &Steps) -> Outcome {
    let allowed = allowed_types(call.op, sample)?;
    for dtype in TypeSet::ANY.iter() {
        check_runs(&Call::preferring(call.op, sample, dtype)?, steps)?;
        for (input, types) in allowed.iter().enumerate() {
            let mut dtypes: Vec<_> = call.inputs.iter().map(Array::dtype).collect();
            dtypes[input] = dtype;
            let call = Call::with_types(call.op, sample, &dtypes)?;
            if types.contains(dtype) {
                check_runs(&call, steps)?;
            } else {
                steps.begin(format_args!("running {call}"));
                let kind = call.run().err().map(|error| error.kind());
                require!(
                    kind == Some(ErrorKind::Type),
                    "it does not refuse {dtype} as a wrong type"
                );
            }
        }
    }
    Ok(())
}

fn check_runs(call: &Call, steps: &Steps) -> Outcome {
    steps.begin(format_args!("running {call}"));
    let expected = match call.run() {
        // The cast can make a value invalid, such as a divisor of 0.
        Err(error) if error.kind() == ErrorKind::Value => return Ok(()),
        outcome => outcome?,
    };
    let mut outputs = stale_like(&expected)?;
    call.run_into(&mut outputs)?;
    require_alike(Likeness::Identical, &outputs, &expected)
}
