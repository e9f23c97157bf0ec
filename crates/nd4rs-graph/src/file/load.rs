//! A file is a stranger's input. Its nodes pass the checks that a program's do, and its numbers these.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;
use nd4rs_declarable::ErrorKind;
use nd4rs_execution::LaunchContext;
use nd4rs_io::ArrayFile;

use super::Checkpoint;
use super::format::{BodyForm, GraphForm, METADATA_KEY, NodeForm, VERSION, Versioned};
use crate::error::require;
use crate::ir::{Body, Call, Data, Ir, Loop, NodeId, Origin, ValueId};
use crate::{Error, Graph, Result};

/// About the most memory that a byte of JSON becomes, on the way to a plan.
const BYTES_PER_JSON_BYTE: usize = 64;

pub(crate) fn load(path: &Path, launch: &LaunchContext) -> Result<(Graph, Option<Checkpoint>)> {
    let file = Arc::new(ArrayFile::open(path)?);
    let mut reader =
        Reader { file, ir: Ir::default(), values: Vec::new(), arrays: HashSet::default() };
    let checkpoint = parse(&reader.file, launch).and_then(|form| reader.graph(form));
    let checkpoint = checkpoint.map_err(|cause| cause.in_file(path))?;
    Ok((Graph::from_ir(reader.ir), checkpoint))
}

fn parse(file: &ArrayFile, launch: &LaunchContext) -> Result<GraphForm> {
    let no_graph = || Error::invalid(ErrorKind::Value, "it holds arrays, but no graph");
    let json = file.metadata().get(METADATA_KEY).ok_or_else(no_graph)?;
    launch.charge(json.len().saturating_mul(BYTES_PER_JSON_BYTE))?;
    let damaged =
        |error| Error::invalid(ErrorKind::Value, format!("its graph is damaged: {error}"));
    let Versioned { version } = serde_json::from_str(json).map_err(damaged)?;
    require!(
        version == VERSION,
        Value,
        "it has format version {version}, and this nd4rs reads only version {VERSION}"
    );
    serde_json::from_str(json).map_err(damaged)
}

struct Reader {
    file: Arc<ArrayFile>,
    ir: Ir,
    /// By their numbers in the file.
    values: Vec<ValueId>,
    /// Those that have been taken. One that is taken again and again would fill the memory.
    arrays: HashSet<String>,
}

impl Reader {
    fn graph(&mut self, form: GraphForm) -> Result<Option<Checkpoint>> {
        self.values.push(self.ir.add_is_training());
        self.ir.lengths_may_differ = form.lengths_may_differ;
        for input in form.inputs {
            self.values.push(self.ir.add_input(&input.name, input.dtype, input.shape)?);
        }
        for variable in &form.variables {
            let data = self.array(&variable.name)?;
            self.values.push(self.ir.add_variable(&variable.name, variable.role, data)?);
        }
        for name in &form.constants {
            let data = self.array(name)?;
            self.values.push(self.ir.add_constant(data));
        }
        form.nodes.into_iter().try_for_each(|node| self.node(node))?;

        let mut names = HashSet::default();
        for (name, number) in form.outputs {
            require!(names.insert(name.clone()), Value, "two outputs are named `{name}`");
            let value = self.outer_value(number)?;
            self.ir.outputs.push((name, value));
        }
        for (index, next) in form
            .variables
            .iter()
            .enumerate()
            .filter_map(|(index, variable)| Some((index, variable.next?)))
        {
            self.ir.set_update(self.ir.variables[index].value, self.value(next)?)?;
        }
        let Some(trainer) = form.trainer else { return Ok(None) };
        let moments = trainer
            .moments
            .into_iter()
            .map(|name| self.array(&name).map(|data| (name, data)))
            .collect::<Result<_>>()?;
        Ok(Some(Checkpoint {
            loss: self.outer_value(trainer.loss)?,
            moments,
            progress: trainer.progress,
        }))
    }

    fn array(&mut self, name: &str) -> Result<Data> {
        require!(self.arrays.insert(name.to_owned()), Value, "the array `{name}` is used twice");
        let (file, name) = (Arc::clone(&self.file), name.to_owned());
        Data::deferred(file.spec(&name)?, move || Ok(file.read(&name)?))
    }

    fn node(&mut self, mut form: NodeForm) -> Result {
        let numbered = format!("{}#{}", form.op, self.ir.nodes.len());
        let origin =
            form.name.as_ref().map_or_else(Origin::default, |name| Origin::default().named(name));
        let outputs = std::mem::take(&mut form.outputs);
        let name = form.name.take().unwrap_or(numbered);
        let added = self.add(form, outputs.len(), &origin).and_then(|node| {
            self.ir[node].failure.clone().map_or(Ok(()), |failure| Err(*failure))?;
            self.define(&outputs, self.ir[node].outputs())
        });
        added.map_err(|error| origin.named(&name).blame(error))
    }

    fn add(&mut self, form: NodeForm, outputs: usize, origin: &Origin) -> Result<NodeId> {
        let (inputs, sequences) = (self.all(&form.inputs)?, form.sequences.unwrap_or(0));
        require!(outputs > 0, Count, "it has no output");
        let (count, mut bodies) = (form.bodies.len(), form.bodies.into_iter());
        match (&*form.op, bodies.next(), bodies.next()) {
            (op, None, _) => {
                let call =
                    Call::new(nd4rs_declarable::op(op)?, &inputs, *form.args.unwrap_or_default());
                call.require_every_output()?;
                Ok(self.ir.add_op(call, Some(outputs), origin))
            }
            ("If", Some(first), Some(second)) if count == 2 && inputs.len() == 1 => {
                let branches =
                    [self.body(first, Ir::open_body)?, self.body(second, Ir::open_body)?];
                Ok(self.ir.add_if(inputs[0], branches, origin))
            }
            ("Loop" | "Scan", Some(body), None)
                if sequences.saturating_add(Loop::CONTROLS) <= inputs.len() =>
            {
                let body = self.body(body, |ir| ir.open_loop_body(&inputs, sequences))?;
                Ok(self.ir.add_loop(inputs.into(), sequences, body, origin))
            }
            _ => Err(Error::invalid(
                ErrorKind::Count,
                format!("it cannot have {count} subgraphs and {} inputs", inputs.len()),
            )),
        }
    }

    fn body(&mut self, form: BodyForm, open: impl FnOnce(&mut Ir) -> Body) -> Result<Body> {
        let body = open(&mut self.ir);
        self.define(&form.parameters, body.parameters.iter().copied())?;
        form.nodes.into_iter().try_for_each(|node| self.node(node))?;
        let results = self.all(&form.results)?;
        Ok(self.ir.close_body(body, results))
    }

    fn define(
        &mut self,
        numbers: &[usize],
        values: impl ExactSizeIterator<Item = ValueId>,
    ) -> Result {
        let expected = self.values.len()..self.values.len() + values.len();
        require!(
            expected.clone().eq(numbers.iter().copied()),
            Value,
            "it must define the values {expected:?}"
        );
        self.values.extend(values);
        Ok(())
    }

    fn value(&self, number: usize) -> Result<ValueId> {
        require!(
            number < self.values.len(),
            Value,
            "the value {number} is read before it is defined"
        );
        Ok(self.values[number])
    }

    fn outer_value(&self, number: usize) -> Result<ValueId> {
        let value = self.value(number)?;
        self.ir.require_outside_subgraphs(value).map(|()| value)
    }

    fn all(&self, numbers: &[usize]) -> Result<Vec<ValueId>> {
        numbers.iter().map(|&number| self.value(number)).collect()
    }
}
