//! What a declaration tells a graph is true.

use nd4rs_array::Array;
use nd4rs_declarable::descriptor::Arity;

use crate::call::{Call, output_range, stale_like};
use crate::compare::Likeness::{Close, Identical};
use crate::compare::require_alike;
use crate::supervisor::{Outcome, Steps};

pub(super) fn check(call: &Call, expected: &[Array], steps: &Steps) -> Outcome {
    let op = call.op;
    for (index, output) in op.outputs().iter().enumerate() {
        steps.begin(format_args!("running {call} without {}", output.name()));
        let mut others = expected.to_vec();
        others.drain(output_range(op, index, expected.len()));
        require_alike(Close, &without(call, output.name()).run()?, &others)?;
    }
    for input in op.inputs().iter().filter(|input| input.arity() == Arity::Optional) {
        // Its array goes to a later input, which may refuse it, but must not panic.
        steps.begin(format_args!("running {call} without {}", input.name()));
        _ = without(call, input.name()).run();
    }

    if op.viewed_input().is_some() {
        steps.begin(format_args!("taking {call} as a view"));
        let view = op.view(&call.views(), &call.args)?;
        if view.is_some() {
            require_alike(Identical, view, expected)?;
        }
    }

    let ranges = op.input_ranges(call.inputs.len(), &call.args)?;
    for &input in op.shape_only_inputs() {
        steps.begin(format_args!("running {call} with other values in {}", op.inputs()[input]));
        let (mut changed, range) = (call.clone(), ranges[input].clone());
        changed.inputs.splice(range.clone(), stale_like(&call.inputs[range])?);
        require_alike(Identical, &changed.run()?, expected)?;
    }
    Ok(())
}

fn without(call: &Call, operand: &'static str) -> Call {
    Call { args: call.args.clone().without(operand), ..call.clone() }
}
