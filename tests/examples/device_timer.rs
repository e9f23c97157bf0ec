//! Times calls on the GPU for `xtask/gpu/benchmark.py`, which takes turns between it and PyTorch.
//!
//! Each line in is a [`Request`], and each line out is the seconds that one call took.

use std::collections::hash_map::{Entry, HashMap};
use std::error::Error;
use std::time::Instant;

use nd4rs::cuda::{DeviceArray, DeviceContext};
use nd4rs::{Args, Array, DType, Element, Spec, match_dtype};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(serde::Deserialize)]
struct Request {
    op: String,
    t_args: Vec<f64>,
    i_args: Vec<i64>,
    dtype: DType,
    shapes: Vec<Vec<usize>>,
    /// Whether the inputs are column-major.
    transposed: bool,
    calls: u32,
}

/// Flat arrays by type, length and position among the inputs. Drawing one takes a second.
type Inputs = HashMap<(DType, usize, usize), DeviceArray>;

fn main() -> Result<()> {
    let (device, mut inputs) = (DeviceContext::new(0)?, Inputs::new());
    for line in std::io::stdin().lines() {
        println!("{}", time(&device, &mut inputs, serde_json::from_str(&line?)?)?);
    }
    Ok(())
}

fn time(device: &DeviceContext, drawn: &mut Inputs, request: Request) -> Result<f64> {
    let Request { op, t_args, i_args, dtype, shapes, transposed, calls } = request;
    let (op, args) = (nd4rs::op(&op)?, Args::new().t(t_args).i(i_args));
    let key = |at: usize| (dtype, shapes[at].iter().product(), at);
    for key @ (_, length, at) in (0..shapes.len()).map(key) {
        if let Entry::Vacant(place) = drawn.entry(key) {
            place.insert(device.upload(&normal(dtype, length, at as u64)?)?);
        }
    }
    let inputs = shapes.iter().enumerate().map(|(at, shape)| {
        let input = drawn[&key(at)].view().reshape(shape)?;
        Ok(if transposed { input.transpose() } else { input })
    });
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let specs: Vec<Spec> = inputs.iter().map(|input| input.spec().into()).collect();
    let output = &op.output_specs(&specs, &args)?[0];
    let mut output = device.zeros(output.dtype(), output.shape())?;
    device.synchronize()?;

    let start = Instant::now();
    for _ in 0..calls {
        device.run_into(op, &inputs, &args, &mut [output.view_mut()])?;
    }
    device.synchronize()?;
    Ok(start.elapsed().as_secs_f64() / f64::from(calls))
}

fn normal(dtype: DType, length: usize, seed: u64) -> Result<Array> {
    let values = SmallRng::seed_from_u64(seed).sample_iter::<f64, _>(StandardNormal).take(length);
    Ok(match_dtype!(dtype, T => Array::from_vec(values.map(f64::cast::<T>).collect(), [length]))?)
}
