//! Calls that are mangled at random, several ways at once, on random contexts and layouts.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nd4rs_array::{Array, DType, Element, Shape, SpecRef, TypeSet};
use nd4rs_declarable::{ArgValue, Op};
use nd4rs_execution::{LaunchContext, SimdLevel};
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, IteratorRandom, SliceRandom};
use rand::{Rng, SeedableRng};

use crate::call::Call;
use crate::checks::SMALL;
use crate::checks::mangled::{FLOATS, INTEGERS, RESHAPES};
use crate::sample::from_fn;
use crate::supervisor::{Outcome, require, supervise};
use crate::{Arranged, Arrangement, Failure, Sample};

/// Either side of the widths of vectors, tiles and blocks.
const LENGTHS: [usize; 20] =
    [0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 64, 65, 129, 257, 2049];
const MOST_VALUES: usize = 1 << 17;
const LIMITS: [usize; 4] = [1 << 10, 1 << 16, 1 << 20, 1 << 22];
/// What no limit counts: messages, the first few outputs' headers, and the hand-over to other threads.
const UNCOUNTED_BYTES: usize = 16 << 10;

/// How to fuzz an op.
#[derive(Clone, Debug)]
pub struct Fuzz {
    /// The same one gives the same calls.
    pub seed: u64,
    /// The number of calls.
    pub calls: usize,
    /// The contexts that calls run on, but for their SIMD level and their limit.
    pub contexts: Vec<LaunchContext>,
    /// Runs a call, and gives the most heap memory that the process took for it.
    pub peak_bytes: fn(&mut dyn FnMut()) -> usize,
}

/// What became of the calls.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Those that gave a result.
    pub accepted: usize,
    /// The one that took longest.
    pub slowest: (Duration, String),
}

impl Fuzz {
    /// Requires that no call panics, hangs, or takes memory past its limit.
    pub fn run(&self, op: &'static Op, samples: &[Sample]) -> Result<Tally, Failure> {
        let (fuzz, samples, tally) =
            (self.clone(), samples.to_vec(), Arc::new(Mutex::new(Tally::default())));
        let shared = Arc::clone(&tally);
        supervise(op, move |steps| {
            let (mut random, mut tally) = (SmallRng::seed_from_u64(fuzz.seed), shared.lock()?);
            let is_small = |sample: &&Sample| {
                sample.inputs.iter().all(|input| input.shape().iter().product::<usize>() <= SMALL)
            };
            let valid = samples
                .iter()
                .filter(is_small)
                .map(|sample| Call::preferring(op, sample, DType::F32));
            let valid = valid.collect::<Outcome<Vec<_>>>()?;
            for _ in 0..fuzz.calls {
                let mut call = valid.choose(&mut random).ok_or("it has no small sample")?.clone();
                for _ in 0..random.random_range(1..=4) {
                    mangle(&mut call, &mut random);
                }
                let (launch, limit) =
                    (pick(&fuzz.contexts, &mut random), pick(&LIMITS, &mut random));
                let launch = launch.with_simd(
                    SimdLevel::available().choose(&mut random).unwrap_or(SimdLevel::Baseline),
                );
                let step = format!(
                    "running {call} at {}, threads {}, limit {limit}",
                    launch.simd(),
                    launch.threads()
                );
                steps.begin(&step);
                let start = Instant::now();
                tally.accepted += usize::from(fuzz.check(
                    &call,
                    &launch.with_memory_limit(limit),
                    &mut random,
                )?);
                if start.elapsed() > tally.slowest.0 {
                    tally.slowest = (start.elapsed(), step);
                }
            }
            Ok(())
        })?;
        Ok(tally.lock().map(|tally| tally.clone()).unwrap_or_default())
    }

    /// Tells whether the call was accepted.
    fn check(&self, call: &Call, launch: &LaunchContext, random: &mut SmallRng) -> Outcome<bool> {
        let arranged: Vec<_> = call.inputs.iter().map(|input| arrange(input, random)).collect();
        let inputs = arranged
            .iter()
            .zip(&call.inputs)
            .map(|(arranged, input)| arranged.as_ref().map_or(input.view(), Arranged::view));
        let (inputs, mut outcome) = (inputs.collect::<Vec<_>>(), Ok(Vec::new()));
        let peak = (self.peak_bytes)(&mut || outcome = call.op.run(launch, &inputs, &call.args));
        let allowed = launch.memory_limit().unwrap_or(usize::MAX).saturating_add(UNCOUNTED_BYTES);
        require!(peak <= allowed, "it takes {peak} bytes");
        let outputs = match outcome {
            Ok(outputs) => outputs,
            Err(error) => {
                require!(
                    error.to_string().starts_with(call.op.name()),
                    "the error does not name the op: {error}"
                );
                return Ok(false);
            }
        };
        let scattered: Option<Vec<_>> =
            outputs.iter().map(|output| arrange(output, random)).collect();
        if let Some(mut scattered) = scattered {
            let mut views: Vec<_> = scattered.iter_mut().map(Arranged::view_mut).collect();
            // Other strides may take more scratch memory than there is.
            _ = call.op.run_into(launch, &inputs, &call.args, &mut views);
            drop(views);
            for output in &scattered {
                require!(output.has_clean_gaps()?, "it writes between the values of an output");
            }
        }
        Ok(true)
    }
}

fn pick<T: Clone>(options: &[T], random: &mut SmallRng) -> T {
    options[random.random_range(..options.len())].clone()
}

/// Every other time, a small array with its axes in any order, one of them reversed or with gaps.
fn arrange(array: &Array, random: &mut SmallRng) -> Option<Arranged> {
    if !(1..=SMALL).contains(&array.len()) || array.rank() == 0 || random.random() {
        return None;
    }
    let mut arrangement = Arrangement::contiguous(array.rank());
    arrangement.order.shuffle(random);
    arrangement.steps[random.random_range(..array.rank())] = pick(&[1, -1, 2, -3], random);
    Arranged::new(&array.view(), arrangement).ok()
}

fn mangle(call: &mut Call, random: &mut SmallRng) {
    if call.inputs.is_empty() || random.random_ratio(1, 4) {
        return mangle_argument(call, random);
    }
    let chosen = random.random_range(..call.inputs.len());
    let (dtype, mut shape) = (call.inputs[chosen].dtype(), call.inputs[chosen].shape().to_vec());
    let (other_type, other_length) =
        (TypeSet::ANY.iter().choose(random).unwrap_or(dtype), pick(&LENGTHS, random));
    match random.random_range(0..12) {
        // A change to all the inputs alike tends to leave the call valid, and so reaches the kernels.
        0..4 => {
            let length = shape.choose(random).copied();
            for input in &mut call.inputs {
                let changed = |&own: &usize| if Some(own) == length { other_length } else { own };
                remake(
                    input,
                    input.dtype(),
                    &input.shape().iter().map(changed).collect::<Vec<_>>(),
                );
            }
        }
        4..6 => {
            for input in call.inputs.iter_mut().filter(|input| input.dtype() == dtype) {
                remake(input, other_type, &Shape::from(input.shape()));
            }
        }
        6 => remake(&mut call.inputs[chosen], other_type, &shape),
        7 => {
            shape.iter_mut().choose(random).into_iter().for_each(|length| *length = other_length);
            remake(&mut call.inputs[chosen], dtype, &shape);
        }
        8 => remake(&mut call.inputs[chosen], dtype, &pick(&RESHAPES, random)(&shape)),
        9 if random.random() => call.inputs.truncate(chosen),
        9 => call.inputs.push(call.inputs[chosen].clone()),
        _ => {
            let (input, share) = (call.inputs[chosen].clone(), pick(&[0.05, 0.5, 1.0], random));
            let mut values = input.view().scalars().map(f64::from_scalar);
            let next = || {
                values
                    .next()
                    .filter(|_| !random.random_bool(share))
                    .unwrap_or_else(|| any_number(random))
            };
            call.inputs[chosen] = from_fn(dtype, &shape, next).unwrap_or_else(|_| input.clone());
        }
    }
}

/// Repeats the values of `input` over another type and shape, if that is not too large.
fn remake(input: &mut Array, dtype: DType, shape: &[usize]) {
    if SpecRef::new(dtype, shape).len() <= MOST_VALUES {
        let values: Vec<_> = input.view().scalars().map(f64::from_scalar).collect();
        let mut values = values.into_iter().cycle();
        if let Ok(remade) = from_fn(dtype, shape, || values.next().unwrap_or(1.0)) {
            *input = remade;
        }
    }
}

fn mangle_argument(call: &mut Call, random: &mut SmallRng) {
    let Some((index, argument)) = call.op.arguments().iter().enumerate().choose(random) else {
        return;
    };
    let width = argument.width().unwrap_or_else(|| random.random_range(0..5));
    let value: ArgValue = match random.random_range(0..10) {
        0 => return call.args = call.named_args(Some(index)),
        1 => TypeSet::ANY.iter().choose(random).unwrap_or(DType::F32).into(),
        2 => any_number(random).into(),
        3 => vec![any_number(random) as i64; width].as_slice().into(),
        _ => (0..width).map(|_| any_number(random) as i64).collect::<Vec<_>>().as_slice().into(),
    };
    call.args = call.named_args(Some(index)).named(argument.name(), value);
}

fn any_number(random: &mut SmallRng) -> f64 {
    match random.random_range(0..10) {
        0 => pick(&FLOATS, random),
        1 => pick(&INTEGERS, random) as f64,
        2 => pick(&LENGTHS, random) as f64,
        3 => pick(&[3e38, 1e20, 1e-25, 1e6, 3000.0, i32::MAX.into()], random),
        _ => random.random_range(-2..6).into(),
    }
}
