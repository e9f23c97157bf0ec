//! Our side of a row: the default portable build, called by name into a ready output.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use nd4rs_array::{Array, DType, View};
use nd4rs_declarable::{Args, Op};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::PackedWeights;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_distr::{Distribution, StandardNormal};
use serde_json::{Value, json};

use super::rows::{Look, Row};
use super::timing::Contender;

pub(super) struct Ours {
    op: &'static Op,
    launch: LaunchContext,
    args: Args,
    inputs: Vec<(Array, Look)>,
    packed: Option<PackedWeights>,
    outputs: Vec<Array>,
    is_in_place: bool,
}

impl Ours {
    pub(super) fn prepare(row: &Row, launch: &LaunchContext) -> Result<Ours> {
        let mut random = SmallRng::seed_from_u64(0);
        let inputs = row
            .inputs
            .iter()
            .map(|(shape, look)| Ok((normal(row.dtype, shape, &mut random)?, *look)));
        let mut inputs = inputs.collect::<Result<Vec<_>>>()?;
        if row.has_indices() {
            let (rows, count) = (inputs[0].0.shape()[0] as i64, inputs[1].0.len());
            let indices = (0..count).map(|_| random.random_range(0..rows)).collect();
            inputs[1].0 = Array::from_vec(indices, [count])?;
        }
        if row.is_update() {
            nd4rs_ops::elementary::SQUARE.run_in_place(
                launch,
                &mut [inputs[1].0.view_mut()],
                &[],
                &Args::new(),
            )?;
        }
        let packed =
            row.is_packed().then(|| PackedWeights::new(launch, &inputs[1].0)).transpose()?;
        let (op, args) =
            (nd4rs_declarable::op(row.op)?, row.args.clone().i(row.integers.iter().copied()));
        let outputs = op.run(launch, &views(&inputs, &packed)?, &args)?;
        Ok(Ours {
            op,
            launch: launch.clone(),
            args,
            inputs,
            packed,
            outputs,
            is_in_place: row.is_update(),
        })
    }

    pub(super) fn output(&self) -> &Array {
        &self.outputs[0]
    }

    /// Saves the inputs in `folder`, and describes the work for a peer.
    pub(super) fn describe(&self, row: &Row, folder: &Path) -> Result<Value> {
        let mut inputs = Vec::new();
        for (index, (array, look)) in self.inputs.iter().enumerate() {
            let path = folder.join(index.to_string());
            fs::write(&path, array.view().as_bytes()?)?;
            let (dtype, view) = (array.dtype().name(), format!("{look:?}").to_lowercase());
            inputs
                .push(json!({"path": path, "dtype": dtype, "shape": array.shape(), "view": view}));
        }
        let output = self.output();
        Ok(json!({
            "op": row.op,
            "dtype": row.dtype.name(),
            "inputs": inputs,
            "integers": row.integers,
            "packed": row.is_packed(),
            "output": {"path": folder.join("output"), "dtype": output.dtype().name(), "shape": output.shape()},
        }))
    }
}

impl Contender for Ours {
    fn seconds_for(&mut self, calls: u32) -> Result<f64> {
        let inputs = views(&self.inputs, &self.packed)?;
        let mut outputs: Vec<_> = self.outputs.iter_mut().map(Array::view_mut).collect();
        let start = Instant::now();
        for _ in 0..calls {
            match self.is_in_place {
                true => self.op.run_in_place(&self.launch, &mut outputs, &[], &self.args)?,
                false => self.op.run_into(&self.launch, &inputs, &self.args, &mut outputs)?,
            }
        }
        Ok(start.elapsed().as_secs_f64())
    }
}

fn views<'a>(
    inputs: &'a [(Array, Look)],
    packed: &'a Option<PackedWeights>,
) -> Result<Vec<View<'a>>> {
    let mut views =
        inputs.iter().map(|(array, look)| look.at(array.view())).collect::<Result<Vec<_>, _>>()?;
    if let Some(packed) = packed {
        views[1] = packed.view();
    }
    Ok(views)
}

fn normal(dtype: DType, shape: &[usize], random: &mut SmallRng) -> Result<Array> {
    let values: Vec<f64> =
        StandardNormal.sample_iter(random).take(shape.iter().product()).collect();
    let mut array = Array::zeros(dtype, shape)?;
    let one_thread = LaunchContext::default().with_threads(1);
    nd4rs_loops::copy(&one_thread, &View::from_slice(&values, shape)?, &mut array.view_mut())?;
    Ok(array)
}
