//! Holds a declared gradient to central differences of its op.

use nd4rs_array::{Array, DType, TypeSet};
use nd4rs_declarable::Op;
use nd4rs_declarable::descriptor::{Gradient, GradientInput};
use rand::SeedableRng;
use rand::rngs::SmallRng;

use crate::call::{Call, allowed_types, output_range};
use crate::checks::SMALL;
use crate::differences::{Probe, compare};
use crate::sample::{Input, from_fn};
use crate::supervisor::{Outcome, Steps, require, supervise};
use crate::{Failure, Sample};

/// Checks the declared gradient of `op` against central differences in `f64`.
///
/// It probes every value of the samples whose inputs have up to 4,096 each. The error allowed is
/// 10⁻⁶ of the measured slope, of the input's median slope or of 1, whichever is largest. At a kink
/// it is the gap between the one-sided slopes. A call with no `f64` output is probed in steps of
/// 1/64, which suits only values that its outputs hold exactly, as in a cast of small integers.
///
/// It fails if those samples leave out a differentiated input, or if most probes of one meet a kink
/// or a result that is not finite.
pub fn gradcheck(op: &'static Op, samples: &[Sample]) -> Result<(), Failure> {
    let samples = samples.to_vec();
    supervise(op, move |steps| {
        let gradient = op.gradient().ok_or("it declares no gradient")?;
        let mut coverage = vec![Coverage::default(); op.inputs().len()];
        for sample in &samples {
            if sample.inputs.iter().all(|input| input.shape().iter().product::<usize>() <= SMALL) {
                check(&in_f64(op, sample)?, gradient, &sample.unprobed, &mut coverage, steps)?;
            }
        }
        steps.begin("counting what was compared");
        require!(
            coverage.iter().any(|input| input.smooth > 0),
            "no small sample has a float input at which the op is smooth"
        );
        for &input in gradient.with_respect_to() {
            let Coverage { probed, smooth, is_exempt } = coverage[input];
            let name = op.inputs()[input].name();
            require!(probed > 0 || is_exempt, "no small sample has values of `{name}`");
            require!(
                2 * smooth >= probed,
                "it is smooth at only {smooth} of the {probed} probes of `{name}`"
            );
        }
        Ok(())
    })
}

/// How well the samples test the gradient for one declared input.
#[derive(Clone, Copy, Default)]
struct Coverage {
    probed: usize,
    smooth: usize,
    /// Whether a sample gives it as indices, or marks it unprobed.
    is_exempt: bool,
}

/// Exact floats are widened too, or they would escape the probes.
fn in_f64(op: &'static Op, sample: &Sample) -> Outcome<Call> {
    let widen = |(input, types): (&Array, TypeSet)| match input.dtype() {
        dtype if dtype.is_float() && types.contains(DType::F64) => DType::F64,
        dtype => dtype,
    };
    let inputs = Call::preferring(op, sample, DType::F64)?.inputs;
    let dtypes: Vec<_> = inputs.iter().zip(allowed_types(op, sample)?).map(widen).collect();
    Call::with_types(op, sample, &dtypes)
}

/// The samples for the gradient op of `op` that follow from those of `op` itself.
pub fn gradient_samples(op: &'static Op, samples: &[Sample]) -> Vec<Sample> {
    let derive = |sample: &Sample| -> Outcome<Sample> {
        let call = Call::preferring(op, sample, DType::F32)?;
        let outputs = call.run()?;
        let gradient = op.gradient().ok_or("it declares no gradient")?;
        require!(is_differentiable(&call, gradient, &outputs)?, "the call has no gradient");
        let upstream: Vec<_> = outputs.iter().map(upstream_for).collect();
        let outputs: Vec<_> = outputs.into_iter().map(Input::Exact).collect();
        let sources = Sources { inputs: &sample.inputs, outputs: &outputs, upstream: &upstream };
        Ok(Sample { inputs: gather(&call, gradient, sources)?, ..sample.clone() })
    };
    samples.iter().filter_map(|sample| derive(sample).ok()).collect()
}

/// Whether a call has a float output, and any of the inputs that `gradient` is for.
fn is_differentiable(call: &Call, gradient: &Gradient, outputs: &[Array]) -> Outcome<bool> {
    let ranges = call.op.input_ranges(call.inputs.len(), &call.args)?;
    Ok(outputs.iter().any(|output| output.dtype().is_float())
        && gradient.with_respect_to().iter().any(|&input| !ranges[input].is_empty()))
}

fn upstream_for(output: &Array) -> Input {
    Input::Random(output.shape().into(), -2.0..2.0)
}

/// What the inputs of a gradient op are taken from.
struct Sources<'a, T> {
    inputs: &'a [T],
    outputs: &'a [T],
    upstream: &'a [T],
}

/// The inputs of the gradient op of a call.
fn gather<T: Clone>(
    Call { op, args, .. }: &Call,
    gradient: &Gradient,
    Sources { inputs, outputs, upstream }: Sources<T>,
) -> Outcome<Vec<T>> {
    let ranges = op.input_ranges(inputs.len(), args)?;
    let part = |source: &GradientInput| match *source {
        GradientInput::Input(index) => Ok(&inputs[ranges[index].clone()]),
        GradientInput::Output(index) => Ok(&outputs[output_range(op, index, outputs.len())]),
        GradientInput::Upstream(index) => Ok(&upstream[output_range(op, index, outputs.len())]),
        _ => Err(format!("{source:?} is unknown to this version of the checks")),
    };
    Ok(gradient.inputs().iter().map(part).collect::<Result<Vec<_>, _>>()?.concat())
}

fn check(
    call: &Call,
    gradient: &Gradient,
    unprobed: &[usize],
    coverage: &mut [Coverage],
    steps: &Steps,
) -> Outcome {
    steps.begin(format_args!("taking the gradient of {call}"));
    let outputs = call.run()?;
    if !is_differentiable(call, gradient, &outputs)? {
        return Ok(());
    }
    let mut random = SmallRng::seed_from_u64(5);
    let last_declared = call.op.outputs().len() - 1;
    let upstream = outputs.iter().enumerate().map(|(index, output)| {
        match gradient.inputs().contains(&GradientInput::Upstream(index.min(last_declared))) {
            true => upstream_for(output).generate(DType::F64, &mut random),
            // The gradient is then that of the output's sum.
            false => from_fn(DType::F64, output.shape(), || 1.0),
        }
    });
    let upstream = upstream.collect::<Result<Vec<_>, _>>()?;
    let sources = Sources { inputs: &call.inputs, outputs: &outputs, upstream: &upstream };
    let inputs = gather(call, gradient, sources)?;
    let slopes = Call { op: gradient.op()?, inputs, args: call.args.clone() }.run()?;

    let ranges = call.op.input_ranges(call.inputs.len(), &call.args)?;
    let arrays_of = |&operand: &usize| ranges[operand].clone().map(move |input| (operand, input));
    let targets: Vec<_> = gradient.with_respect_to().iter().flat_map(arrays_of).collect();
    require!(
        slopes.len() == targets.len(),
        "it gives {} gradients for {} inputs",
        slopes.len(),
        targets.len()
    );

    let probe = Probe { call, outputs: &outputs, upstream: &upstream };
    for ((operand, input), slopes) in targets.into_iter().zip(&slopes) {
        let coverage = &mut coverage[operand];
        if !call.inputs[input].dtype().is_float() || unprobed.contains(&input) {
            coverage.is_exempt = true;
            continue;
        }
        steps.begin(format_args!("probing input {input} of {call}"));
        slopes.spec().require_shape("the gradient", call.inputs[input].shape())?;
        let differences = probe.differences(input, steps)?;
        coverage.probed += differences.len();
        coverage.smooth += compare(slopes.as_slice()?, &differences)?;
    }
    Ok(())
}
