//! Building a graph.

mod control;
#[rustfmt::skip]
mod generated;
mod importing;
mod layers;
mod operand;
mod value;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use layers::Layers;
use nd4rs_array::{Array, DType};
use nd4rs_declarable::{Args, Op};
pub use operand::Operand;
pub use value::Value;

use crate::ir::{Call, Data, Ir, NodeId, Origin, Role, ValueId};
use crate::{Dim, Error, Result, gradient};

/// Ops, joined by the [`Value`]s that they give and take.
///
/// It has a method for each op, with the name and the parameters of the op's typed function. Options
/// are methods of the result: `g.conv2d(x, w).stride([2, 2]).bias(b)`.
///
/// Building returns no `Result`. The first error comes out of [compiling](Self::compile), with the line
/// that caused it.
#[derive(Default)]
pub struct Graph(Arc<Mutex<Ir>>);

impl Graph {
    /// An empty graph.
    pub fn new() -> Graph {
        Graph::default()
    }

    /// An array that each run is given. [`dims!`](crate::dims) makes its shape.
    #[track_caller]
    pub fn input(
        &self,
        name: &str,
        dtype: DType,
        dims: impl IntoIterator<Item = Dim>,
    ) -> Value<'_> {
        let dims = dims.into_iter().collect();
        self.declare(format_args!("input `{name}`"), |ir| ir.add_input(name, dtype, Some(dims)))
    }

    /// An array that a [`Trainer`](crate::Trainer) changes, and that is otherwise a constant.
    #[track_caller]
    pub fn weight(&self, name: &str, initial: Array) -> Value<'_> {
        self.declare(format_args!("weight `{name}`"), |ir| {
            ir.add_variable(name, Role::Weight, Data::row_major(initial)?)
        })
    }

    /// A weight that stays in `file`, under this name, until it is needed.
    #[track_caller]
    pub fn weight_in(&self, name: &str, file: &Arc<nd4rs_io::ArrayFile>) -> Value<'_> {
        self.declare(format_args!("weight `{name}`"), |ir| {
            let (spec, file, key) = (file.spec(name)?, Arc::clone(file), name.to_owned());
            ir.add_variable(name, Role::Weight, Data::deferred(spec, move || Ok(file.read(&key)?))?)
        })
    }

    /// An array that a run can [update](Self::update), and that the next run sees.
    #[track_caller]
    pub fn state(&self, name: &str, initial: Array) -> Value<'_> {
        self.declare(format_args!("state `{name}`"), |ir| {
            ir.add_variable(name, Role::State, Data::row_major(initial)?)
        })
    }

    /// An array that never changes. A number or a list can be given as it is, wherever a value can.
    #[track_caller]
    pub fn constant(&self, array: Array) -> Value<'_> {
        self.declare(format_args!("a constant"), |ir| Ok(ir.add_constant(Data::row_major(array)?)))
    }

    /// True in a [`Trainer`](crate::Trainer), and false in a [`Program`](crate::Program). An
    /// [`if_else`](Self::if_else) on it costs nothing.
    pub fn is_training(&self) -> Value<'_> {
        let value = self.ir().add_is_training();
        self.value(value)
    }

    /// Makes `value` an output of each run, and returns it.
    #[track_caller]
    pub fn output<'g>(&'g self, name: &str, value: Value<'g>) -> Value<'g> {
        self.declare(format_args!("output `{name}`"), |ir| {
            let value = value.id_in(self)?;
            ir.require_outside_subgraphs(value)?;
            if ir.outputs.iter().any(|output| output.0 == name) {
                return Err(Error::Name("two outputs have that name".to_owned()));
            }
            ir.outputs.push((name.to_owned(), value));
            Ok(value)
        })
    }

    /// Has each run leave `next` in `state`, whose type and shape it must have. Within the run,
    /// `state` keeps its old values.
    #[track_caller]
    pub fn update<'g>(&'g self, state: Value<'g>, next: Value<'g>) {
        let name = state.variable_name().map(|name| format!(" of `{name}`"));
        self.declare(format_args!("the update{}", name.unwrap_or_default()), |ir| {
            let (state, next) = (state.id_in(self)?, next.id_in(self)?);
            ir.set_update(state, next).map(|()| next)
        });
    }

    /// A node of any op, such as one of your own.
    #[track_caller]
    pub fn node<'g>(
        &'g self,
        op: &'static Op,
        inputs: impl IntoIterator<Item = Value<'g>>,
        args: Args,
    ) -> Value<'g> {
        let inputs = self.ids(inputs);
        self.add_node(&Origin::caller(), |ir, origin| {
            let call = Call::new(op, &inputs?, args);
            call.require_every_output().map(|()| ir.add_op(call, None, origin))
        })
    }

    /// The gradient of the sum of `of`, for each of `with_respect_to`.
    ///
    /// They are ordinary values. One that `of` does not depend on is 0. An op on the way that has no
    /// gradient is an error.
    #[track_caller]
    pub fn gradients<'g>(
        &'g self,
        of: Value<'g>,
        with_respect_to: impl IntoIterator<Item = Value<'g>>,
    ) -> Vec<Value<'g>> {
        let values: Vec<_> = [of].into_iter().chain(with_respect_to).collect();
        let (ids, origin) = (self.ids(values.iter().copied()), Origin::caller());
        let ir = &mut *self.ir();
        let gradients = ids.and_then(|ids| gradient::of_sum(ir, ids[0], &ids[1..], &origin));
        let gradients = gradients.unwrap_or_else(|error| {
            let failed = ir.add_failed(error, &[], 1, &origin.named("gradients"));
            vec![ir[failed].first_output(); values.len() - 1]
        });
        gradients.into_iter().map(|gradient| self.value(gradient)).collect()
    }

    /// The input, weight, state or output with this name, as a loaded graph has them.
    #[track_caller]
    pub fn get(&self, name: &str) -> Value<'_> {
        self.add_value(&Origin::caller().named(name), |ir, _| {
            ir.named(name).or(ir.output(name).ok()).ok_or_else(|| {
                let outputs = ir.outputs.iter().map(|output| &*output.0);
                let inputs = ir.inputs.iter().map(|input| &*input.name);
                let variables = ir.variables.iter().map(|variable| &*variable.name);
                Error::unknown("value", name, outputs.chain(inputs).chain(variables))
            })
        })
    }

    /// The names of the weights, in their order.
    pub fn weight_names(&self) -> Vec<String> {
        let variables = &self.ir().variables;
        variables
            .iter()
            .filter(|variable| variable.role != Role::State)
            .map(|weight| weight.name.clone())
            .collect()
    }

    /// What a weight or a state holds now. Later training does not change it.
    pub fn array(&self, name: &str) -> Result<Arc<Array>> {
        let ir = &*self.ir();
        ir.variables[ir.variable(name)?].data.load()
    }

    /// Replaces what a weight or a state holds, by an array of the same type and shape.
    pub fn set_array(&self, name: &str, array: Array) -> Result {
        let ir = &mut *self.ir();
        let index = ir.variable(name)?;
        crate::run::require_like(name, array.spec(), ir.variables[index].data.spec())?;
        ir.variables[index].data = Data::row_major(array)?;
        Ok(())
    }

    /// Freezes the weights whose names `is_frozen` accepts, and thaws the others. A trainer that is
    /// made after this leaves the frozen ones as they are, and computes no gradient for them.
    pub fn freeze(&self, mut is_frozen: impl FnMut(&str) -> bool) {
        for name in self.weight_names() {
            let role = if is_frozen(&name) { Role::FrozenWeight } else { Role::Weight };
            let ir = &mut *self.ir();
            if let Ok(index) = ir.variable(&name) {
                ir.variables[index].role = role;
            }
        }
    }

    pub(crate) fn from_ir(ir: Ir) -> Graph {
        Graph(Arc::new(Mutex::new(ir)))
    }

    pub(crate) fn into_ir(self) -> Result<Ir> {
        Ok(std::mem::take(&mut *self.checked()?))
    }

    /// Another handle on the same graph.
    pub(crate) fn share(&self) -> Graph {
        Graph(Arc::clone(&self.0))
    }

    pub(crate) fn ir(&self) -> MutexGuard<'_, Ir> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// [`ir`](Self::ir), or the first error of building it.
    pub(crate) fn checked(&self) -> Result<MutexGuard<'_, Ir>> {
        let ir = self.ir();
        ir.check().map(|()| ir)
    }

    /// Gives `origin` to the nodes from `first` on, which this crate has added for its caller.
    pub(crate) fn attribute(&self, first: usize, origin: &Origin) {
        self.ir().nodes[first..].iter_mut().for_each(|node| node.origin = origin.clone());
    }

    pub(crate) fn value(&self, id: ValueId) -> Value<'_> {
        Value { graph: self, id }
    }

    fn ids<'g>(&self, values: impl IntoIterator<Item = Value<'g>>) -> Result<Vec<ValueId>> {
        values.into_iter().map(|value| value.id_in(self)).collect()
    }

    /// The first output of the node that `make` adds. If it fails, a failed node takes the place.
    fn add_node(
        &self,
        origin: &Origin,
        make: impl FnOnce(&mut Ir, &Origin) -> Result<NodeId>,
    ) -> Value<'_> {
        self.add_value(origin, |ir, origin| make(ir, origin).map(|node| ir[node].first_output()))
    }

    fn add_value(
        &self,
        origin: &Origin,
        make: impl FnOnce(&mut Ir, &Origin) -> Result<ValueId>,
    ) -> Value<'_> {
        let ir = &mut *self.ir();
        self.value(make(ir, origin).unwrap_or_else(|error| {
            let failed = ir.add_failed(error, &[], 1, origin);
            ir[failed].first_output()
        }))
    }

    /// For what is no node, but a `part` of the graph that an error names.
    #[track_caller]
    fn declare(
        &self,
        part: fmt::Arguments,
        make: impl FnOnce(&mut Ir) -> Result<ValueId>,
    ) -> Value<'_> {
        self.add_value(&Origin::caller(), |ir, origin| {
            make(ir).map_err(|error| origin.blame_part(part.to_string(), error))
        })
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ir = &*self.ir();
        let inputs: Vec<_> = ir.inputs.iter().map(|input| &input.name).collect();
        let outputs: Vec<_> = ir.outputs.iter().map(|output| &output.0).collect();
        f.debug_struct("Graph")
            .field("inputs", &inputs)
            .field("outputs", &outputs)
            .finish_non_exhaustive()
    }
}
