use std::collections::BTreeMap;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use nd4rs_declarable::{Args, ErrorKind};

use super::Checkpoint;
use super::format::{
    BodyForm, GraphForm, InputForm, METADATA_KEY, NodeForm, TrainerForm, VERSION, VariableForm,
};
use crate::error::require;
use crate::ir::{Body, Data, Ir, Kind, Schedule, ScopeId, ValueId};
use crate::{Error, Result};

pub(crate) fn save(path: &Path, ir: &Ir, checkpoint: Option<Checkpoint>) -> Result {
    let is_safetensors =
        path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("safetensors"));
    require!(
        is_safetensors,
        Argument,
        "cannot save a graph as {}: the name must end in .safetensors",
        path.display()
    );
    let roots = || ir.roots().chain(checkpoint.as_ref().map(|checkpoint| checkpoint.loss));
    let schedule = &Schedule::checked(ir, roots())?;
    let mut writer = Writer {
        ir,
        schedule,
        numbers: HashMap::default(),
        arrays: Vec::new(),
        names: HashSet::default(),
    };

    writer.define(
        ir.inputs
            .iter()
            .map(|input| input.value)
            .chain(ir.variables.iter().map(|variable| variable.value)),
    );
    ir.variables
        .iter()
        .for_each(|variable| _ = writer.add_array(variable.name.clone(), &variable.data));
    let mut constants = Vec::new();
    for value in schedule.all.iter().flat_map(|&node| ir[node].kind.operands()).chain(roots()) {
        if let Some(data) = ir.constant(value).filter(|_| !writer.numbers.contains_key(&value)) {
            writer.define([value]);
            constants.push(writer.add_array(format!("constant/{}", constants.len()), data));
        }
    }
    let nodes = writer.nodes(ScopeId::default());
    let trainer = checkpoint.map(|Checkpoint { loss, moments, progress }| {
        let moments =
            moments.into_iter().map(|(name, data)| writer.add_array(name, &data)).collect();
        TrainerForm { loss: writer.number(loss), moments, progress }
    });
    let inputs = ir.inputs.iter().map(|input| InputForm {
        name: input.name.clone(),
        dtype: input.dtype,
        shape: input.dims.clone(),
    });
    let variables = ir.variables.iter().map(|variable| VariableForm {
        name: variable.name.clone(),
        role: variable.role,
        next: variable.next.map(|next| writer.number(next)),
    });
    let outputs =
        ir.outputs.iter().map(|(name, value)| (name.clone(), writer.number(*value))).collect();
    let form = GraphForm {
        version: VERSION,
        inputs: inputs.collect(),
        lengths_may_differ: ir.lengths_may_differ,
        variables: variables.collect(),
        constants,
        nodes,
        outputs,
        trainer,
    };

    let json = serde_json::to_string(&form)
        .map_err(|error| Error::invalid(ErrorKind::Value, error.to_string()))?;
    let arrays = writer
        .arrays
        .iter()
        .map(|(name, data)| Ok((name, data.load()?)))
        .collect::<Result<Vec<_>>>()?;
    let views = arrays.iter().map(|(name, array)| (name, array.view()));
    Ok(nd4rs_io::save_with_metadata(
        path,
        views,
        &BTreeMap::from([(METADATA_KEY.to_owned(), json)]),
    )?)
}

struct Writer<'a> {
    ir: &'a Ir,
    schedule: &'a Schedule,
    numbers: HashMap<ValueId, usize>,
    arrays: Vec<(String, Data)>,
    names: HashSet<String>,
}

impl Writer<'_> {
    fn define(&mut self, values: impl IntoIterator<Item = ValueId>) -> Vec<usize> {
        let define = |value| {
            self.numbers.insert(value, self.numbers.len() + 1);
            self.numbers.len()
        };
        values.into_iter().map(define).collect()
    }

    /// Only `is_training` is never defined.
    fn number(&self, value: ValueId) -> usize {
        self.numbers.get(&value).copied().unwrap_or(0)
    }

    fn numbers(&self, values: &[ValueId]) -> Vec<usize> {
        values.iter().map(|&value| self.number(value)).collect()
    }

    /// Returns its name, which is lengthened if a weight has taken it.
    fn add_array(&mut self, mut name: String, data: &Data) -> String {
        while !self.names.insert(name.clone()) {
            name.push('_');
        }
        self.arrays.push((name.clone(), data.clone()));
        name
    }

    fn nodes(&mut self, scope: ScopeId) -> Vec<NodeForm> {
        let (ir, schedule) = (self.ir, self.schedule);
        let form = |node: &crate::ir::Node| NodeForm {
            op: node.kind.name().to_owned(),
            name: node.origin.given_name().map(str::to_owned),
            inputs: self.numbers(node.kind.inputs()),
            args: match &node.kind {
                Kind::Op(call) if *call.args != Args::new() => Some(Box::new(call.args_by_name())),
                _ => None,
            },
            sequences: match &node.kind {
                Kind::Loop(repeated) if repeated.sequences > 0 => Some(repeated.sequences),
                _ => None,
            },
            bodies: node.kind.bodies().iter().map(|body| self.body(body)).collect(),
            outputs: self.define(node.outputs()),
        };
        schedule.of(scope).iter().map(|&node| &ir[node]).map(form).collect()
    }

    fn body(&mut self, body: &Body) -> BodyForm {
        let parameters = self.define(body.parameters.iter().copied());
        BodyForm { parameters, nodes: self.nodes(body.scope), results: self.numbers(&body.results) }
    }
}
