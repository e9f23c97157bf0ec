//! The inputs of a row, which every contender gets alike.

use std::fs;
use std::path::Path;

use anyhow::Result;
use nd4rs_array::ndarray::{self, Dimension};
use nd4rs_array::{Array, DType, SpecRef, View};
use nd4rs_declarable::{Args, Op};
use nd4rs_execution::LaunchContext;
use nd4rs_ops::reductions::{REDUCE_MEAN, REDUCE_VARIANCE};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_distr::StandardNormal;
use serde_json::{Value, json};

use super::row::{Fill, Input, Row};

pub(super) fn draw(row: &Row) -> Result<Vec<Array>> {
    let (mut random, mut arrays) = (SmallRng::seed_from_u64(0), Vec::<Array>::new());
    for Input { shape, fill, .. } in &row.inputs {
        let each = 0..shape.iter().product::<usize>();
        let floats = |values: Vec<f64>| cast(&View::from_slice(&values, shape)?, row.dtype);
        let statistic = |op: &'static Op, axes: &[i64]| {
            op.run(&one_thread(), &[arrays[0].view()], &Args::new().i(axes.iter().copied()))
        };
        let array = match *fill {
            Fill::Normal => floats(each.map(|_| random.sample(StandardNormal)).collect())?,
            Fill::Positive => floats(each.map(|_| random.random_range(0.1..4.0)).collect())?,
            Fill::Weights(units) => {
                let bound = (units as f64).sqrt().recip();
                floats(each.map(|_| random.random_range(-bound..bound)).collect())?
            }
            Fill::Regular | Fill::PositiveDefinite => {
                let normal = each.map(|_| random.sample(StandardNormal)).collect();
                floats(well_conditioned(normal, shape[shape.len() - 1], *fill))?
            }
            Fill::Indices(bound) => Array::from_vec(
                each.map(|_| random.random_range(0..bound as i64)).collect(),
                shape,
            )?,
            Fill::Mask(density) => {
                Array::from_vec(each.map(|_| random.random_bool(density)).collect(), shape)?
            }
            Fill::Integers(values) => Array::from_vec(values.to_vec(), shape)?,
            Fill::Function(value) => {
                let indices = ndarray::indices(&shape[..]).into_iter();
                floats(indices.map(|index| value(shape, index.slice())).collect())?
            }
            Fill::Mean(axes) => statistic(&REDUCE_MEAN, axes)?.remove(0),
            Fill::Variance(axes) => statistic(&REDUCE_VARIANCE, axes)?.remove(0),
        };
        arrays.push(array);
    }
    Ok(arrays)
}

/// Adds to normal matrices a multiple of a permutation that outweighs them.
fn well_conditioned(mut values: Vec<f64>, order: usize, fill: Fill) -> Vec<f64> {
    let is_symmetric = matches!(fill, Fill::PositiveDefinite);
    for matrix in values.chunks_exact_mut(order * order) {
        for row in 0..order {
            let column = (row + usize::from(!is_symmetric)) % order;
            matrix[row * order + column] += 3.0 * (order as f64).sqrt() + 6.0;
            for column in (0..row).filter(|_| is_symmetric) {
                matrix[row * order + column] = matrix[column * order + row];
            }
        }
    }
    values
}

/// Saves the inputs in `folder`, and describes the work for a host.
pub(super) fn describe(
    row: &Row,
    inputs: &[Array],
    outputs: &[(&str, SpecRef)],
    folder: &Path,
) -> Result<Value> {
    let mut files = Vec::new();
    for (index, (array, input)) in inputs.iter().zip(&row.inputs).enumerate() {
        let path = folder.join(index.to_string());
        fs::write(&path, array.view().as_bytes()?)?;
        let (dtype, view) = (array.dtype().name(), format!("{:?}", input.view).to_lowercase());
        files.push(json!({"path": path, "dtype": dtype, "shape": array.shape(), "view": view}));
    }
    let output = |(name, spec): &(&str, SpecRef)| {
        let (dtype, shape) = (spec.dtype().name(), spec.shape());
        json!({"name": name, "dtype": dtype, "shape": shape})
    };
    Ok(json!({
        "op": row.op,
        "dtype": row.dtype.name(),
        "inputs": files,
        "args": row.args,
        "packed": row.is_packed,
        "outputs": outputs.iter().map(output).collect::<Vec<_>>(),
        "answer": {"path": folder.join("answer")},
    }))
}

pub(super) fn cast(values: &View, dtype: DType) -> Result<Array> {
    let mut array = Array::zeros(dtype, values.shape())?;
    nd4rs_loops::copy(&one_thread(), values, &mut array.view_mut())?;
    Ok(array)
}

fn one_thread() -> LaunchContext {
    LaunchContext::default().with_threads(1)
}
