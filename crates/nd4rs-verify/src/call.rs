//! A sample with its types chosen and its values drawn.

use std::fmt;
use std::ops::Range;

use nd4rs_array::{Array, DType, Spec, TypeSet, View};
use nd4rs_declarable::{Args, Error, Op};
use nd4rs_execution::LaunchContext;
use rand::SeedableRng;
use rand::rngs::SmallRng;

use crate::sample::{Input, Sample, from_fn};
use crate::supervisor::Outcome;

#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) op: &'static Op,
    pub(crate) inputs: Vec<Array>,
    pub(crate) args: Args,
}

impl Sample {
    /// The inputs and the arguments of its call of `op`, in `preferred` where the op allows that, and
    /// whether gradcheck probes each input.
    #[doc(hidden)]
    pub fn draw(&self, op: &'static Op, preferred: DType) -> Option<(Vec<(Array, bool)>, Args)> {
        let Call { inputs, args, .. } = Call::preferring(op, self, preferred).ok()?;
        let is_probed = (0..).map(|input| !self.unprobed.contains(&input));
        Some((inputs.into_iter().zip(is_probed).collect(), args))
    }
}

impl Call {
    /// Each random input is `preferred` if the op allows that.
    pub(crate) fn preferring(op: &'static Op, sample: &Sample, preferred: DType) -> Outcome<Call> {
        let choose = |(input, types): (&Input, TypeSet)| match input {
            Input::Exact(array) => array.dtype(),
            Input::Random(..) => {
                let mut candidates =
                    [preferred, DType::F32, DType::I64].into_iter().chain(types.iter());
                candidates.find(|&dtype| types.contains(dtype)).unwrap_or(preferred)
            }
        };
        let dtypes: Vec<_> =
            sample.inputs.iter().zip(allowed_types(op, sample)?).map(choose).collect();
        Call::with_types(op, sample, &dtypes)
    }

    pub(crate) fn with_types(op: &'static Op, sample: &Sample, dtypes: &[DType]) -> Outcome<Call> {
        let mut random = SmallRng::seed_from_u64(4);
        let inputs = sample
            .inputs
            .iter()
            .zip(dtypes)
            .map(|(input, &dtype)| input.generate(dtype, &mut random));
        Ok(Call { op, inputs: inputs.collect::<Result<_, _>>()?, args: sample.args.clone() })
    }

    pub(crate) fn views(&self) -> Vec<View<'_>> {
        self.inputs.iter().map(Array::view).collect()
    }

    pub(crate) fn run(&self) -> Result<Vec<Array>, Error> {
        self.run_on(&launch())
    }

    pub(crate) fn run_on(&self, launch: &LaunchContext) -> Result<Vec<Array>, Error> {
        self.op.run(launch, &self.views(), &self.args)
    }

    pub(crate) fn run_into(&self, outputs: &mut [Array]) -> Result<(), Error> {
        let mut outputs: Vec<_> = outputs.iter_mut().map(Array::view_mut).collect();
        self.op.run_into(&launch(), &self.views(), &self.args, &mut outputs)
    }

    pub(crate) fn output_specs(&self) -> Result<Vec<Spec>, Error> {
        let specs: Vec<_> = self.inputs.iter().cloned().map(Spec::with_values).collect();
        self.op.output_specs(&specs, &self.args)
    }

    /// The arguments by name, but for the one at `skipped`.
    pub(crate) fn named_args(&self, skipped: Option<usize>) -> Args {
        let given = self.op.arguments().iter().zip(self.op.given_arguments(&self.args)).enumerate();
        let omissions = self.args.omitted().iter().cloned().fold(Args::new(), Args::without);
        given.fold(omissions, |args, (index, (argument, value))| match value {
            Some(value) if Some(index) != skipped => args.named(argument.name(), value),
            _ => args,
        })
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inputs = self.inputs.iter().map(|input| input.spec().to_string());
        let given = self.op.arguments().iter().zip(self.op.given_arguments(&self.args));
        let args =
            given.filter_map(|(argument, value)| Some(format!("{} = {}", argument.name(), value?)));
        write!(f, "{}({})", self.op.name(), inputs.chain(args).collect::<Vec<_>>().join(", "))
    }
}

/// One thread, and a limit that makes an absurd call fail at once.
pub(crate) fn launch() -> LaunchContext {
    LaunchContext::default().with_threads(1).with_memory_limit(256 << 20)
}

/// The declared types of each of a sample's inputs.
pub(crate) fn allowed_types(op: &Op, sample: &Sample) -> Outcome<Vec<TypeSet>> {
    let ranges = op.inputs().iter().zip(op.input_ranges(sample.inputs.len(), &sample.args)?);
    Ok(ranges.flat_map(|(input, range)| range.map(|_| input.types())).collect())
}

/// Which of `count` outputs declared output `index` stands for.
pub(crate) fn output_range(op: &Op, index: usize, count: usize) -> Range<usize> {
    index.min(count)..if index + 1 == op.outputs().len() { count } else { count.min(index + 1) }
}

/// Arrays like `outputs`, with a value that shows wherever an op fails to write.
pub(crate) fn stale_like(outputs: &[Array]) -> Outcome<Vec<Array>> {
    let stale = outputs.iter().map(|output| from_fn(output.dtype(), output.shape(), || 99.0));
    Ok(stale.collect::<Result<_, _>>()?)
}
