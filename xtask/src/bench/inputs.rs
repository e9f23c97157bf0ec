//! The inputs of a row, which every contender gets alike.

use std::fs;
use std::path::Path;

use anyhow::Result;
use nd4rs_array::{Array, DType, SpecRef, View};
use nd4rs_declarable::Args;
use nd4rs_execution::LaunchContext;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_distr::{Distribution, StandardNormal};
use serde_json::{Value, json};

use super::rows::{Row, ViewKind};

/// Standard normal values, but for indices and for the mean of squares that an optimiser keeps.
pub(super) fn draw(row: &Row) -> Result<Vec<(Array, ViewKind)>> {
    let mut random = SmallRng::seed_from_u64(0);
    let inputs =
        row.inputs.iter().map(|(shape, kind)| Ok((normal(row.dtype, shape, &mut random)?, *kind)));
    let mut inputs = inputs.collect::<Result<Vec<_>>>()?;
    if let Some((input, bound)) = row.indices {
        let count = inputs[input].0.len();
        inputs[input].0 =
            Array::from_vec((0..count).map(|_| random.random_range(0..bound)).collect(), [count])?;
    }
    if row.is_update() {
        let squares = &mut [inputs[1].0.view_mut()];
        nd4rs_ops::elementary::SQUARE.run_in_place(&one_thread(), squares, &[], &Args::new())?;
    }
    Ok(inputs)
}

/// Saves the inputs in `folder`, and describes the work for a host.
pub(super) fn describe(
    row: &Row,
    inputs: &[(Array, ViewKind)],
    output: SpecRef,
    folder: &Path,
) -> Result<Value> {
    let mut files = Vec::new();
    for (index, (array, kind)) in inputs.iter().enumerate() {
        let path = folder.join(index.to_string());
        fs::write(&path, array.view().as_bytes()?)?;
        let (dtype, view) = (array.dtype().name(), format!("{kind:?}").to_lowercase());
        files.push(json!({"path": path, "dtype": dtype, "shape": array.shape(), "view": view}));
    }
    Ok(json!({
        "op": row.op,
        "dtype": row.dtype.name(),
        "inputs": files,
        "integers": row.integers,
        "packed": row.is_packed(),
        "output": {"path": folder.join("output"), "dtype": output.dtype().name(), "shape": output.shape()},
    }))
}

fn normal(dtype: DType, shape: &[usize], random: &mut SmallRng) -> Result<Array> {
    let values: Vec<f64> =
        StandardNormal.sample_iter(random).take(shape.iter().product()).collect();
    let mut array = Array::zeros(dtype, shape)?;
    nd4rs_loops::copy(&one_thread(), &View::from_slice(&values, shape)?, &mut array.view_mut())?;
    Ok(array)
}

fn one_thread() -> LaunchContext {
    LaunchContext::default().with_threads(1)
}
