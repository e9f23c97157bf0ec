//! Every way of making a valid call gives one result.

use nd4rs_array::{Array, Spec};
use nd4rs_declarable::ErrorKind;
use nd4rs_execution::SimdLevel;

use crate::call::{Call, launch, output_range, stale_like};
use crate::compare::Likeness::{Close, Identical};
use crate::compare::require_alike;
use crate::supervisor::{Outcome, Steps, require};
use crate::{Arranged, Arrangement};

type Layout = fn(usize) -> Arrangement;

const CONTIGUOUS: Layout = Arrangement::contiguous;
const LAYOUTS: [(&str, Layout); 4] = [
    ("column-major", |rank| Arrangement { order: (0..rank).rev().collect(), ..CONTIGUOUS(rank) }),
    ("reversed", |rank| Arrangement { steps: vec![-1; rank], ..CONTIGUOUS(rank) }),
    ("sliced", |rank| Arrangement { margin: 1, ..CONTIGUOUS(rank) }),
    ("strided", |rank| {
        let steps = [2, -1, 1].into_iter().cycle().take(rank).collect::<Vec<_>>().into_iter().rev();
        Arrangement { steps: steps.collect(), ..CONTIGUOUS(rank) }
    }),
];

pub(super) fn check(call: &Call, expected: &[Array], is_small: bool, steps: &Steps) -> Outcome {
    steps.begin(format_args!("inferring the shapes of {call}"));
    check_specs(call, expected)?;

    steps.begin(format_args!("running {call} into outputs that hold other values"));
    let mut outputs = stale_like(expected)?;
    call.run_into(&mut outputs)?;
    require_alike(Identical, &outputs, expected)?;

    steps.begin(format_args!("running {call} with its arguments by name"));
    require_alike(
        Identical,
        &Call { args: call.named_args(None), ..call.clone() }.run()?,
        expected,
    )?;

    steps.begin(format_args!("running {call} in place"));
    check_in_place(call, expected, CONTIGUOUS)?;

    for (name, layout) in LAYOUTS {
        for (operands, inputs, outputs) in
            [("inputs", layout, CONTIGUOUS), ("inputs and outputs", layout, layout)]
        {
            steps.begin(format_args!("running {call} with {name} {operands}"));
            check_layouts(call, expected, inputs, outputs)?;
        }
        steps.begin(format_args!("running {call} in place on {name} arrays"));
        check_in_place(call, expected, layout)?;
    }
    for threads in [2, 3, 7] {
        steps.begin(format_args!("running {call} on {threads} threads"));
        require_alike(Identical, &call.run_on(&launch().with_threads(threads))?, expected)?;
    }
    // Among very many values, rounding would move some across a kink.
    for level in SimdLevel::available().filter(|_| is_small) {
        steps.begin(format_args!("running {call} at the SIMD level {level}"));
        require_alike(Close, &call.run_on(&launch().with_simd(level))?, expected)?;
    }
    Ok(())
}

fn check_specs(call: &Call, outputs: &[Array]) -> Outcome {
    let expected: Vec<Spec> = outputs.iter().map(|output| output.spec().into()).collect();
    let without_values: Vec<Spec> = call.inputs.iter().map(|input| input.spec().into()).collect();
    for inferred in [Ok(call.output_specs()?), call.op.output_specs(&without_values, &call.args)] {
        match inferred {
            Err(error) if error.kind() == ErrorKind::UnknownValues => {}
            inferred => require!(
                inferred.as_ref() == Ok(&expected),
                "it infers {inferred:?}, but gives {expected:?}"
            ),
        }
    }
    Ok(())
}

fn arrange<'a>(
    arrays: impl IntoIterator<Item = &'a Array>,
    layout: Layout,
) -> Outcome<Vec<Arranged>> {
    let arranged =
        arrays.into_iter().map(|array| Arranged::new(&array.view(), layout(array.rank())));
    Ok(arranged.collect::<Result<_, _>>()?)
}

fn check_layouts(call: &Call, expected: &[Array], inputs: Layout, outputs: Layout) -> Outcome {
    let (inputs, mut outputs) =
        (arrange(&call.inputs, inputs)?, arrange(&stale_like(expected)?, outputs)?);
    let views: Vec<_> = inputs.iter().map(Arranged::view).collect();
    call.op.run_into(
        &launch(),
        &views,
        &call.args,
        &mut outputs.iter_mut().map(Arranged::view_mut).collect::<Vec<_>>(),
    )?;
    check_arranged(&outputs, expected)
}

fn check_arranged(outputs: &[Arranged], expected: &[Array]) -> Outcome {
    for output in outputs {
        require!(output.has_clean_gaps()?, "it writes between the values of an output");
    }
    require_alike(Close, outputs.iter().map(Arranged::view), expected)
}

fn check_in_place(call: &Call, expected: &[Array], layout: Layout) -> Outcome {
    let ranges = call.op.input_ranges(call.inputs.len(), &call.args)?;
    let (mut arrays, mut others) =
        (stale_like(expected)?, Vec::from_iter(call.views().into_iter().map(Some)));
    let mut is_possible = !call.op.in_place().is_empty();
    for &(input, output) in call.op.in_place() {
        for (input, output) in
            ranges[input].clone().zip(output_range(call.op, output, expected.len()))
        {
            is_possible &= Spec::from(call.inputs[input].spec()) == expected[output].spec().into();
            (arrays[output], others[input]) = (call.inputs[input].clone(), None);
        }
    }
    let (mut arrays, others) =
        (arrange(&arrays, layout)?, Vec::from_iter(others.into_iter().flatten()));
    let mut views: Vec<_> = arrays.iter_mut().map(Arranged::view_mut).collect();
    match call.op.run_in_place(&launch(), &mut views, &others, &call.args) {
        Err(error) if !is_possible && error.kind() == ErrorKind::InPlace => Ok(()),
        outcome => outcome.map_err(Into::into).and_then(|()| check_arranged(&arrays, expected)),
    }
}
