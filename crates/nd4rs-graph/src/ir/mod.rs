//! The form in which a graph is held, and on which every pass works.
//!
//! Values and nodes are only ever appended, so a node comes after all that it reads, the nodes of its
//! subgraphs included. A pass therefore is a loop, and changes a graph by copying it. Recursion goes
//! only into subgraphs, which nest [`control::MAX_DEPTH`] deep at most.

mod call;
mod control;
mod data;
mod inference;
mod origin;
mod schedule;
mod types;

use std::ops::{Index, Range};
use std::sync::Arc;

pub(crate) use call::Call;
pub(crate) use control::{Body, Loop, add_like};
pub(crate) use data::{Data, make_unique};
use foldhash::HashMap;
pub(crate) use inference::{accepts_outputs, evaluate, has_values, infer_with_values};
use nd4rs_array::{Array, DType, Element, MAX_RANK};
use nd4rs_declarable::Args;
pub(crate) use origin::Origin;
pub(crate) use schedule::Schedule;
use smallvec::SmallVec;
pub(crate) use types::Type;

use crate::error::require;
use crate::{Dim, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ValueId(pub(crate) usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct NodeId(pub(crate) usize);

/// The graph itself, which is the default, or one of its subgraphs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ScopeId(usize);

pub(crate) type Values = SmallVec<[ValueId; 4]>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Ir {
    pub(crate) values: Vec<ValueInfo>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) inputs: Vec<Input>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) outputs: Vec<(String, ValueId)>,
    /// Whether a run may give the axes that share a name different lengths.
    pub(crate) lengths_may_differ: bool,
    /// The inputs and the variables.
    by_name: HashMap<String, ValueId>,
    /// The number of each named length.
    lengths: HashMap<String, usize>,
    /// The scopes that enclose the next node, outermost first, without the default one.
    open_scopes: Vec<ScopeId>,
    scope_count: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct ValueInfo {
    pub(crate) source: Source,
    pub(crate) r#type: Type,
}

#[derive(Clone, Debug)]
pub(crate) enum Source {
    Input,
    /// With its index among the variables.
    Variable(usize),
    Constant(Data),
    /// Whether the graph was compiled for training.
    IsTraining,
    /// Of a loop's body.
    Parameter(ScopeId),
    Node(NodeId),
}

#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub(crate) name: String,
    pub(crate) dtype: DType,
    /// With none, it can have any shape.
    pub(crate) dims: Option<Vec<Dim>>,
    pub(crate) value: ValueId,
}

/// A weight or a state.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) data: Data,
    pub(crate) value: ValueId,
    /// What it is to hold after a run.
    pub(crate) next: Option<ValueId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    Weight,
    FrozenWeight,
    State,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) kind: Kind,
    outputs: Range<usize>,
    pub(crate) scope: ScopeId,
    pub(crate) origin: Origin,
    pub(crate) failure: Option<Box<Error>>,
    /// Whether another has taken its place, as when an option is set. Its failure then counts only if it is needed.
    pub(crate) is_abandoned: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Op(Call),
    /// The first branch runs if the condition is true, and otherwise the second.
    If {
        condition: ValueId,
        branches: Box<[Body; 2]>,
    },
    Loop(Box<Loop>),
    /// A node that could not be made, with the values that it was given.
    Failed(Values),
}

impl Kind {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Kind::Op(call) => call.op.name(),
            Kind::If { .. } => "If",
            Kind::Loop(repeated) if repeated.sequences > 0 => "Scan",
            Kind::Loop(_) => "Loop",
            Kind::Failed(_) => "unknown",
        }
    }

    /// What it reads, apart from what its subgraphs do.
    pub(crate) fn inputs(&self) -> &[ValueId] {
        match self {
            Kind::Op(Call { inputs, .. }) | Kind::Failed(inputs) => inputs,
            Kind::If { condition, .. } => std::slice::from_ref(condition),
            Kind::Loop(repeated) => &repeated.inputs,
        }
    }

    pub(crate) fn bodies(&self) -> &[Body] {
        match self {
            Kind::If { branches, .. } => &**branches,
            Kind::Loop(repeated) => std::slice::from_ref(&repeated.body),
            _ => &[],
        }
    }

    /// Its inputs, and the results of its subgraphs.
    pub(crate) fn operands(&self) -> impl Iterator<Item = ValueId> {
        self.inputs().iter().chain(self.bodies().iter().flat_map(|body| &body.results)).copied()
    }
}

impl Node {
    pub(crate) fn outputs(&self) -> impl ExactSizeIterator<Item = ValueId> + Clone + use<> {
        self.outputs.clone().map(ValueId)
    }

    pub(crate) fn first_output(&self) -> ValueId {
        ValueId(self.outputs.start)
    }

    pub(crate) fn error(&self) -> Option<Error> {
        self.failure.as_deref().map(|failure| match failure {
            Error::At { .. } => failure.clone(),
            _ => self.blame(failure.clone()),
        })
    }

    pub(crate) fn blame(&self, cause: Error) -> Error {
        self.origin.blame(cause)
    }
}

impl Ir {
    pub(crate) fn add_value(&mut self, source: Source, r#type: Type) -> ValueId {
        self.values.push(ValueInfo { source, r#type });
        ValueId(self.values.len() - 1)
    }

    pub(crate) fn add_input(
        &mut self,
        name: &str,
        dtype: DType,
        dims: Option<Vec<Dim>>,
    ) -> Result<ValueId> {
        require!(
            dims.as_ref().map_or(0, Vec::len) <= MAX_RANK,
            Shape,
            "`{name}` has more than {MAX_RANK} axes"
        );
        let index_of = |name: &str| {
            let next = self.lengths.len();
            *self.lengths.entry(name.to_owned()).or_insert(next)
        };
        let r#type = dims
            .as_ref()
            .map_or_else(|| Type::unknown(dtype), |dims| Type::of_input(dtype, dims, index_of));
        let value = self.add_named(name, Source::Input, r#type)?;
        self.inputs.push(Input { name: name.to_owned(), dtype, dims, value });
        Ok(value)
    }

    pub(crate) fn add_variable(&mut self, name: &str, role: Role, data: Data) -> Result<ValueId> {
        let source = Source::Variable(self.variables.len());
        let value = self.add_named(name, source, Type::exact(data.spec().into()))?;
        self.variables.push(Variable { name: name.to_owned(), role, data, value, next: None });
        Ok(value)
    }

    fn add_named(&mut self, name: &str, source: Source, r#type: Type) -> Result<ValueId> {
        if self.by_name.contains_key(name) {
            return Err(Error::Name(format!("two inputs, weights or states are named `{name}`")));
        }
        let value = self.add_value(source, r#type);
        self.by_name.insert(name.to_owned(), value);
        Ok(value)
    }

    pub(crate) fn add_constant(&mut self, data: impl Into<Data>) -> ValueId {
        let data = data.into();
        let r#type = Type::exact(data.known_spec());
        self.add_value(Source::Constant(data), r#type)
    }

    pub(crate) fn add_is_training(&mut self) -> ValueId {
        self.add_value(Source::IsTraining, Type::scalar(DType::Bool))
    }

    /// The input or the variable with this name.
    pub(crate) fn named(&self, name: &str) -> Option<ValueId> {
        self.by_name.get(name).copied()
    }

    pub(crate) fn length_name(&self, index: usize) -> Option<&str> {
        self.lengths.iter().find(|length| *length.1 == index).map(|length| &**length.0)
    }

    /// The variable with this name.
    pub(crate) fn find_variable(&self, name: &str) -> Option<&Variable> {
        let Source::Variable(index) = self[self.named(name)?].source else { return None };
        Some(&self.variables[index])
    }

    /// The index of the variable with this name.
    pub(crate) fn variable(&self, name: &str) -> Result<usize> {
        match self.named(name).map(|value| &self[value].source) {
            Some(&Source::Variable(index)) => Ok(index),
            _ => {
                let known = self.variables.iter().map(|variable| &*variable.name);
                Err(Error::unknown("weight or state", name, known))
            }
        }
    }

    pub(crate) fn output(&self, name: &str) -> Result<ValueId> {
        let found = self.outputs.iter().find(|output| output.0 == name).map(|output| output.1);
        let known = self.outputs.iter().map(|output| &*output.0);
        found.ok_or_else(|| Error::unknown("output", name, known))
    }

    /// Has a run leave `next` in `variable`.
    pub(crate) fn set_update(&mut self, variable: ValueId, next: ValueId) -> Result {
        self.require_outside_subgraphs(next)?;
        let Source::Variable(index) = self[variable].source else {
            return Err(Error::Name("only a state or a weight can be updated".to_owned()));
        };
        let (name, old, new) =
            (&self.variables[index].name, self.r#type(variable), self.r#type(next));
        require!(self.variables[index].next.is_none(), Count, "`{name}` is updated twice");
        require!(old.dtype == new.dtype, Type, "`{name}` is {old}, but its update is {new}");
        require!(old.may_have_shape_of(new), Shape, "`{name}` is {old}, but its update is {new}");
        self.variables[index].next = Some(next);
        Ok(())
    }

    /// Adds a node with `count` outputs, or with as many as its op gives. A failure stays with it.
    pub(crate) fn add_op(&mut self, call: Call, count: Option<usize>, origin: &Origin) -> NodeId {
        let inputs: SmallVec<[_; 4]> =
            call.inputs.iter().map(|&input| self.r#type(input)).collect();
        let types = self.require_visible(&call.inputs).and_then(|()| {
            inference::output_types(&call, &inputs, count, self.open_scopes.is_empty())
        });
        drop(inputs);
        let count = count.unwrap_or(call.required_outputs());
        self.add_node(Kind::Op(call), types, count, origin)
    }

    /// Adds a node whose outputs' types are known already.
    pub(crate) fn add_typed_op(&mut self, call: Call, types: Vec<Type>, origin: &Origin) -> NodeId {
        self.add_node(Kind::Op(call), Ok(types), 0, origin)
    }

    /// The first output of a new node of the op with this name.
    pub(crate) fn apply(
        &mut self,
        op: &str,
        inputs: &[ValueId],
        args: Args,
        origin: &Origin,
    ) -> ValueId {
        let node = match nd4rs_declarable::op(op) {
            Ok(op) => self.add_op(Call::new(op, inputs, args), None, origin),
            Err(error) => self.add_failed(error.into(), inputs, 1, origin),
        };
        self[node].first_output()
    }

    pub(crate) fn add_failed(
        &mut self,
        error: Error,
        inputs: &[ValueId],
        count: usize,
        origin: &Origin,
    ) -> NodeId {
        self.add_node(Kind::Failed(inputs.into()), Err(error), count, origin)
    }

    /// A node that fails has `count` outputs all the same, and at least one, so that building goes on.
    fn add_node(
        &mut self,
        kind: Kind,
        types: Result<Vec<Type>>,
        count: usize,
        origin: &Origin,
    ) -> NodeId {
        let (types, failure) = match types {
            Ok(types) => (types, None),
            Err(error) => (vec![Type::unknown(DType::F32); count.max(1)], Some(Box::new(error))),
        };
        let (id, first) = (NodeId(self.nodes.len()), self.values.len());
        for r#type in types {
            self.add_value(Source::Node(id), r#type);
        }
        let (outputs, origin) = (first..self.values.len(), origin.or_named(kind.name(), id));
        self.nodes.push(Node {
            kind,
            outputs,
            scope: self.scope(),
            origin,
            failure,
            is_abandoned: false,
        });
        id
    }

    /// Marks the node that gives `value` as abandoned.
    pub(crate) fn abandon(&mut self, value: ValueId) {
        if let Some(node) = self.producer(value) {
            self.nodes[node.0].is_abandoned = true;
        }
    }

    pub(crate) fn r#type(&self, value: ValueId) -> &Type {
        &self[value].r#type
    }

    pub(crate) fn producer(&self, value: ValueId) -> Option<NodeId> {
        match self[value].source {
            Source::Node(node) => Some(node),
            _ => None,
        }
    }

    pub(crate) fn constant(&self, value: ValueId) -> Option<&Data> {
        match &self[value].source {
            Source::Constant(data) => Some(data),
            _ => None,
        }
    }

    /// Takes the elements of a constant out, once no pass will read them.
    pub(crate) fn take_constant(&mut self, value: ValueId) -> Option<Data> {
        let Source::Constant(data) = &mut self.values[value.0].source else { return None };
        let nothing = Array::zeros(data.spec().dtype(), [0]).ok()?;
        Some(std::mem::replace(data, nothing.into()))
    }

    /// The elements of a small constant.
    pub(crate) fn small_constant(&self, value: ValueId) -> Option<&Arc<Array>> {
        self.constant(value)?.if_small()
    }

    /// The one element of a constant.
    pub(crate) fn number(&self, value: ValueId) -> Option<f64> {
        let array = self.small_constant(value).filter(|array| array.len() == 1)?;
        array.view().scalars().next().map(f64::from_scalar)
    }

    /// The first failure of a node that counts, which is the cause of any later one.
    pub(crate) fn check(&self) -> Result {
        self.nodes
            .iter()
            .filter(|node| !node.is_abandoned)
            .find_map(Node::error)
            .map_or(Ok(()), Err)
    }

    /// The outputs, and then the updates.
    pub(crate) fn roots(&self) -> impl Iterator<Item = ValueId> {
        let updates = self.variables.iter().filter_map(|variable| variable.next);
        self.outputs.iter().map(|output| output.1).chain(updates)
    }
}

impl Index<ValueId> for Ir {
    type Output = ValueInfo;

    fn index(&self, value: ValueId) -> &ValueInfo {
        &self.values[value.0]
    }
}

impl Index<NodeId> for Ir {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node.0]
    }
}
