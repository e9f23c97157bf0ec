//! Holds a declared gradient to central differences of its op.

use nd4rs_array::{Array, DType};
use nd4rs_declarable::Op;
use nd4rs_declarable::descriptor::{Gradient, GradientInput};
use rand::SeedableRng;
use rand::rngs::SmallRng;

use crate::call::{Call, output_range};
use crate::checks::SMALL;
use crate::sample::{Input, from_fn};
use crate::supervisor::{Outcome, Steps, require, supervise};
use crate::{Failure, Sample};

const STEP: f64 = 1e-5;
/// The most values of one input that are probed.
const PROBES: usize = 48;

/// Checks the declared gradient of `op` against central differences in `f64`, away from kinks.
///
/// It uses the samples of up to 4,096 values, and fails if they leave nothing to compare.
pub fn gradcheck(op: &'static Op, samples: &[Sample]) -> Result<(), Failure> {
    let samples = samples.to_vec();
    supervise(op, move |steps| {
        let gradient = op.gradient().ok_or("it declares no gradient")?;
        let mut compared = 0;
        for sample in &samples {
            if sample.inputs.iter().all(|input| input.shape().iter().product::<usize>() <= SMALL) {
                let call = Call::preferring(op, sample, DType::F64)?;
                compared += check(&call, gradient, &sample.unprobed, steps)?;
            }
        }
        steps.begin("counting what was compared");
        require!(compared > 0, "no small sample has a float input at which the op is smooth");
        Ok(())
    })
}

/// The samples for the gradient op of `op` that follow from those of `op` itself.
pub fn gradient_samples(op: &'static Op, samples: &[Sample]) -> Vec<Sample> {
    let derive = |sample: &Sample| -> Outcome<Sample> {
        let call = Call::preferring(op, sample, DType::F32)?;
        let outputs = call.run()?;
        let upstream: Vec<_> = outputs.iter().map(upstream_for).collect();
        let outputs: Vec<_> = outputs.into_iter().map(Input::Exact).collect();
        let gradient = op.gradient().ok_or("it declares no gradient")?;
        Ok(Sample {
            inputs: gather(op, gradient, [&sample.inputs, &outputs, &upstream])?,
            ..sample.clone()
        })
    };
    samples.iter().filter_map(|sample| derive(sample).ok()).collect()
}

fn upstream_for(output: &Array) -> Input {
    Input::Random(output.shape().into(), -2.0..2.0)
}

/// The inputs of a gradient op.
fn gather<T: Clone>(
    op: &Op,
    gradient: &Gradient,
    [inputs, outputs, upstream]: [&[T]; 3],
) -> Outcome<Vec<T>> {
    let ranges = op.input_ranges(inputs.len())?;
    let part = |source: &GradientInput| match *source {
        GradientInput::Input(index) => Ok(&inputs[ranges[index].clone()]),
        GradientInput::Output(index) => Ok(&outputs[output_range(op, index, outputs.len())]),
        GradientInput::Upstream(index) => Ok(&upstream[output_range(op, index, outputs.len())]),
        _ => Err(format!("{source:?} is unknown to this version of the checks")),
    };
    Ok(gradient.inputs().iter().map(part).collect::<Result<Vec<_>, _>>()?.concat())
}

/// Returns the number of slopes that were compared.
fn check(call: &Call, gradient: &Gradient, unprobed: &[usize], steps: &Steps) -> Outcome<usize> {
    steps.begin(format_args!("taking the gradient of {call}"));
    let outputs = call.run()?;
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
    let inputs = gather(call.op, gradient, [&call.inputs, &outputs, &upstream])?;
    let slopes = Call { op: gradient.op()?, inputs, args: call.args.clone() }.run()?;

    let ranges = call.op.input_ranges(call.inputs.len())?;
    let targets: Vec<_> =
        gradient.with_respect_to().iter().flat_map(|&input| ranges[input].clone()).collect();
    require!(
        slopes.len() == targets.len(),
        "it gives {} gradients for {} inputs",
        slopes.len(),
        targets.len()
    );

    let probe = Probe { call, outputs: &outputs, upstream: &upstream };
    let mut compared = 0;
    let is_probed =
        |input: usize| call.inputs[input].dtype() == DType::F64 && !unprobed.contains(&input);
    for (input, slopes) in targets.into_iter().zip(&slopes).filter(|(input, _)| is_probed(*input)) {
        steps.begin(format_args!("probing input {input} of {call}"));
        slopes.spec().require_shape("the gradient", call.inputs[input].shape())?;
        let slopes = slopes.as_slice::<f64>()?;
        let scale = slopes.iter().fold(1.0, |scale, slope| slope.abs().max(scale));
        for index in (0..slopes.len()).step_by(slopes.len().div_ceil(PROBES).max(1)) {
            let (rise, fall) =
                (probe.slope(input, index, STEP)?, probe.slope(input, index, -STEP)?);
            // At a kink the two sides differ by more than curvature explains.
            if (rise - fall).abs() <= 1e-3 * scale {
                let (declared, measured) = (slopes[index], (rise + fall) / 2.0);
                require!(
                    (declared - measured).abs() <= 1e-6 * scale,
                    "the gradient at value {index} is {declared}, but the op's slope is {measured}"
                );
                compared += 1;
            }
        }
    }
    Ok(compared)
}

struct Probe<'a> {
    call: &'a Call,
    outputs: &'a [Array],
    upstream: &'a [Array],
}

impl Probe<'_> {
    /// The one-sided slope of the outputs, weighted by their upstream gradients.
    fn slope(&self, input: usize, index: usize, step: f64) -> Outcome<f64> {
        let mut moved = self.call.clone();
        moved.inputs[input].as_slice_mut::<f64>()?[index] += step;
        let mut change = 0.0;
        for ((after, before), weights) in moved.run()?.iter().zip(self.outputs).zip(self.upstream) {
            if let (Ok(after), Ok(before)) = (after.as_slice::<f64>(), before.as_slice::<f64>()) {
                let weighted = after.iter().zip(before).zip(weights.as_slice::<f64>()?);
                change += weighted
                    .map(|((after, before), weight)| (after - before) * weight)
                    .sum::<f64>();
            }
        }
        Ok(change / step)
    }
}
