//! A call that is nearly right gives a result or a clean error.

use nd4rs_array::{Array, DType, MAX_RANK};
use nd4rs_declarable::{ArgValue, Args, ErrorKind};

use crate::call::{Call, stale_like};
use crate::compare::{Likeness, require_alike};
use crate::sample::from_fn;
use crate::supervisor::{Outcome, Steps, require};

/// A loop over this many rows of an empty array would not end.
const HUGE: usize = usize::MAX >> 20;

type Reshape = fn(&[usize]) -> Vec<usize>;

pub(crate) const RESHAPES: [Reshape; 11] = [
    |_| vec![],
    |_| vec![0],
    |_| vec![1; MAX_RANK],
    |shape| vec![shape.iter().product()],
    |shape| [shape, &[1]].concat(),
    |shape| [&[2], shape].concat(),
    |shape| shape.iter().rev().copied().collect(),
    |shape| shape.iter().map(|len| len + 1).collect(),
    |shape| with_ends(shape, 0, shape.last().map_or(0, |len| *len)),
    |shape| with_ends(shape, HUGE, 0),
    |shape| with_ends(shape, 0, HUGE),
];

pub(crate) const FLOATS: [f64; 8] =
    [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, f64::MIN, 5e-324, 0.5, -0.0];
pub(crate) const INTEGERS: [i64; 9] = [i64::MIN, -(1 << 31), -33, -1, 0, 1, 33, 1 << 32, i64::MAX];

fn with_ends(shape: &[usize], first: usize, last: usize) -> Vec<usize> {
    [&[first], shape.get(1..shape.len().saturating_sub(1)).unwrap_or(&[]), &[last]].concat()
}

pub(super) fn check(call: &Call, outputs: &[Array], steps: &Steps) -> Outcome {
    for mangled in
        [with_other_counts(call), with_other_inputs(call), with_other_arguments(call)].concat()
    {
        steps.begin(format_args!("running the mangled call {mangled}"));
        check_survives(&mangled, outputs)?;
    }
    check_wrong_outputs(call, outputs, steps)
}

fn with_other_counts(call: &Call) -> Vec<Call> {
    let repeated = |count| Call {
        inputs: call.inputs.iter().cycle().take(count).cloned().collect(),
        ..call.clone()
    };
    (0..call.inputs.len() + 3).map(repeated).collect()
}

/// Each input alone, and all at once, with another shape or extreme values.
fn with_other_inputs(call: &Call) -> Vec<Call> {
    let reshaped = RESHAPES.map(|reshape| (reshape, 1.0));
    let extremes = FLOATS.into_iter().chain(INTEGERS.map(|value| value as f64));
    let mut calls = Vec::new();
    for (reshape, value) in
        reshaped.into_iter().chain(extremes.map(|value| (<[usize]>::to_vec as _, value)))
    {
        for chosen in (0..call.inputs.len()).map(Some).chain([None]) {
            let change = |(index, input): (usize, &Array)| match chosen
                .is_none_or(|chosen| chosen == index)
            {
                true => from_fn(input.dtype(), &reshape(input.shape()), || value).ok(),
                false => Some(input.clone()),
            };
            let inputs: Option<_> = call.inputs.iter().enumerate().map(change).collect();
            calls.extend(inputs.map(|inputs| Call { inputs, ..call.clone() }));
        }
    }
    calls
}

fn with_other_arguments(call: &Call) -> Vec<Call> {
    let given = || call.args.clone();
    let mut all = vec![
        Args::new(),
        given().t([1.0]),
        given().i([1]),
        given().b([true]),
        given().d([DType::F16]),
    ];
    all.push(given().named("no_such_argument", 1));
    for (index, argument) in call.op.arguments().iter().enumerate() {
        let mut values =
            vec![ArgValue::from([0_i64; 0]), "word".into(), true.into(), DType::Bool.into()];
        values.extend(FLOATS.map(ArgValue::from));
        for width in argument.width().map_or(vec![1, 2, MAX_RANK + 1], |width| vec![width]) {
            values.extend(INTEGERS.map(|value| vec![value; width].as_slice().into()));
        }
        all.push(call.named_args(Some(index)));
        all.extend(
            values.into_iter().map(|value| call.named_args(None).named(argument.name(), value)),
        );
    }
    all.into_iter().map(|args| Call { args, ..call.clone() }).collect()
}

fn check_survives(call: &Call, outputs_of_the_valid_call: &[Array]) -> Outcome {
    if let Err(error) = call.run() {
        require!(
            error.to_string().starts_with(call.op.name()),
            "the error does not name the op: {error}"
        );
        let is_unforeseeable = matches!(error.kind(), ErrorKind::Value | ErrorKind::Memory);
        require!(
            is_unforeseeable || call.output_specs().is_err(),
            "the shape function accepts a call that the body refuses: {error}"
        );
    }
    let stale = stale_like(outputs_of_the_valid_call)?;
    let mut outputs = stale.clone();
    if let Err(error) = call.run_into(&mut outputs) {
        let is_untouched = require_alike(Likeness::Identical, &outputs, &stale).is_ok();
        require!(is_untouched, "it writes to an output, and then refuses: {error}");
    }
    Ok(())
}

fn check_wrong_outputs(call: &Call, outputs: &[Array], steps: &Steps) -> Outcome {
    steps.begin(format_args!("running {call} into wrong outputs"));
    let mut wrong = vec![[outputs, &[Array::zeros(DType::F32, [1])?]].concat()];
    for (index, output) in outputs.iter().enumerate() {
        let other_type = if output.dtype() == DType::F64 { DType::F32 } else { DType::F64 };
        for replacement in [
            Array::zeros(other_type, output.shape())?,
            Array::zeros(output.dtype(), [output.len() + 1])?,
        ] {
            wrong.push([&outputs[..index], &[replacement], &outputs[index + 1..]].concat());
        }
        wrong.push(outputs[..index].to_vec());
    }
    for mut outputs in wrong {
        let specs: Vec<_> = outputs.iter().map(|output| output.spec().to_string()).collect();
        require!(call.run_into(&mut outputs).is_err(), "it accepts the outputs {specs:?}");
    }
    Ok(())
}
