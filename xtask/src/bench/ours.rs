//! Our side of a row: the default portable build, called by name into ready outputs.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use nd4rs_array::{Array, View};
use nd4rs_declarable::{Args, Op};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::PackedWeights;
use serde_json::Value;

use super::answers::Answer;
use super::inputs;
use super::row::Row;
use super::timing::Contender;

pub(super) struct Ours<'a> {
    row: &'a Row,
    op: &'static Op,
    launch: &'a LaunchContext,
    args: Args,
    inputs: Vec<Array>,
    /// Each with the input that it stands for.
    packed: Vec<(usize, PackedWeights)>,
    outputs: Vec<Array>,
}

impl<'a> Ours<'a> {
    pub(super) fn prepare(row: &'a Row, launch: &'a LaunchContext) -> Result<Ours<'a>> {
        let inputs = inputs::draw(row)?;
        let (op, args) = (nd4rs_declarable::op(row.op)?, serde_json::from_value(row.args_form())?);
        let weights = op.packed_inputs().iter().filter(|_| row.is_packed);
        let pack = |&input: &usize| Ok((input, PackedWeights::new(launch, &inputs[input])?));
        let packed = weights.map(pack).collect::<Result<Vec<_>>>()?;
        let outputs = op.run(launch, &views(row, &inputs, &packed)?, &args)?;
        Ok(Ours { row, op, launch, args, inputs, packed, outputs })
    }

    pub(super) fn answer(&self) -> Answer {
        // Singular vectors have either sign, and rounding mixes those of values that are close.
        let compared = if self.row.op == "svd" { 1 } else { self.outputs.len() };
        Answer { outputs: self.outputs.clone(), is_random: self.op.seed().is_some(), compared }
    }

    /// Saves the inputs in `folder`, and describes the work for a peer.
    pub(super) fn describe(&self, folder: &Path) -> Result<Value> {
        let names = self.op.outputs().iter().map(|output| output.name());
        let wanted = names.filter(|name| !self.row.without.contains(name));
        let outputs: Vec<_> = wanted.zip(self.outputs.iter().map(Array::spec)).collect();
        inputs::describe(self.row, &self.inputs, &outputs, folder)
    }
}

impl Contender for Ours<'_> {
    fn seconds_for(&mut self, calls: u32) -> Result<f64> {
        let inputs = views(self.row, &self.inputs, &self.packed)?;
        let mut outputs: Vec<_> = self.outputs.iter_mut().map(Array::view_mut).collect();
        let is_in_place = self.row.is_update();
        let others = inputs.get(outputs.len()..).unwrap_or_default();
        let start = Instant::now();
        for _ in 0..calls {
            match is_in_place {
                true => self.op.run_in_place(self.launch, &mut outputs, others, &self.args)?,
                false => self.op.run_into(self.launch, &inputs, &self.args, &mut outputs)?,
            }
        }
        Ok(start.elapsed().as_secs_f64())
    }
}

fn views<'a>(
    row: &Row,
    inputs: &'a [Array],
    packed: &'a [(usize, PackedWeights)],
) -> Result<Vec<View<'a>>> {
    let views = inputs.iter().zip(&row.inputs).map(|(array, input)| input.view.apply(array.view()));
    let mut views = views.collect::<Result<Vec<_>, _>>()?;
    for (input, weights) in packed {
        views[*input] = weights.view();
    }
    Ok(views)
}
