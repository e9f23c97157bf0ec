//! Our side of a row: the default portable build, called by name into a ready output.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use nd4rs_array::{Array, View};
use nd4rs_declarable::{Args, Op};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::PackedWeights;
use serde_json::Value;

use super::inputs;
use super::rows::{Row, ViewKind};
use super::timing::Contender;

pub(super) struct Ours {
    op: &'static Op,
    launch: LaunchContext,
    args: Args,
    inputs: Vec<(Array, ViewKind)>,
    packed: Option<PackedWeights>,
    outputs: Vec<Array>,
    is_in_place: bool,
}

impl Ours {
    pub(super) fn prepare(row: &Row, launch: &LaunchContext) -> Result<Ours> {
        let inputs = inputs::draw(row)?;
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
        inputs::describe(row, &self.inputs, self.output().spec(), folder)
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
    inputs: &'a [(Array, ViewKind)],
    packed: &'a Option<PackedWeights>,
) -> Result<Vec<View<'a>>> {
    let mut views = inputs
        .iter()
        .map(|(array, kind)| kind.apply(array.view()))
        .collect::<Result<Vec<_>, _>>()?;
    if let Some(packed) = packed {
        views[1] = packed.view();
    }
    Ok(views)
}
