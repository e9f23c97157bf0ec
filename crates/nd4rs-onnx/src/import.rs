//! Walks a model's graphs and functions, and hands each node to its operator.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use nd4rs_array::DType;
use nd4rs_declarable::LaunchContext;
use nd4rs_graph::{Dim, Graph, Result, Value};

use crate::node::{Item, Node};
use crate::registry::OPSETS;
use crate::source::Source;
use crate::tensor::{self, Tensor};
use crate::{invalid, order, proto, registry, require};

const MAX_CALL_DEPTH: usize = 32;
/// Functions that call each other can multiply their nodes. A model may inline this many, and one for each
/// of its bytes.
const INLINED_NODES: u64 = 100_000;

pub(crate) fn import(source: Source, launch: &LaunchContext) -> Result<Graph> {
    let (model, graph) = (source.skim(launch)?, Graph::new());
    let main =
        model.graph.as_ref().ok_or_else(|| invalid("it has no graph, so it is no ONNX model"))?;
    let functions = model
        .functions
        .iter()
        .map(|function| ([&*function.domain, &function.name, &function.overload], function));
    let importer = Importer {
        g: &graph,
        nodes_left: Cell::new(INLINED_NODES + source.model.len.min(10 * INLINED_NODES)),
        source: Arc::new(source),
        functions: functions.collect(),
        missing: RefCell::default(),
        statistics: RefCell::default(),
    };
    let imported = importer
        .main_graph(main, &Frame { opsets: &model.opset_import, attributes: &[], depth: 0 });
    let missing = Vec::from_iter(importer.missing.take());
    require!(missing.is_empty(), "it needs what nd4rs lacks: {}", missing.join("; "));
    drop(importer);
    graph.check().and(imported).map(|()| graph)
}

pub(crate) struct Importer<'p, 'g> {
    pub(crate) g: &'g Graph,
    source: Arc<Source>,
    /// By domain, name and overload.
    functions: HashMap<[&'p str; 3], &'p proto::Function>,
    nodes_left: Cell<u64>,
    /// The operators, attributes and types that nd4rs lacks. Importing goes on, to find them all.
    missing: RefCell<BTreeSet<String>>,
    /// The names of the running statistics, which are no weights to train.
    pub(crate) statistics: RefCell<HashSet<String>>,
}

/// What holds throughout the model's own graphs, or one call of a function.
pub(crate) struct Frame<'a> {
    opsets: &'a [proto::Opset],
    /// Those of the call, and then the function's defaults.
    attributes: &'a [(&'a str, &'a proto::Attribute)],
    depth: usize,
}

/// The names that a graph or a function defines.
#[derive(Default)]
pub(crate) struct Scope<'a, 'g> {
    items: HashMap<&'a str, Item<'g>>,
    outer: Option<&'a Scope<'a, 'g>>,
}

impl<'g> Scope<'_, 'g> {
    /// The empty name stands for an input that is left out.
    pub(crate) fn get(&self, name: &str) -> Result<Item<'g>> {
        let found = std::iter::successors(Some(self), |scope| scope.outer)
            .find_map(|scope| scope.items.get(name));
        let absent = name.is_empty().then_some(Item::Absent);
        absent.or(found.cloned()).ok_or_else(|| invalid(format!("nothing gives `{name}`")))
    }
}

impl<'g> Importer<'_, 'g> {
    pub(crate) fn note_missing(&self, what: String) {
        self.missing.borrow_mut().insert(what);
    }

    /// The type with ONNX's `number`. One that nd4rs lacks is noted.
    pub(crate) fn dtype(&self, number: i64) -> Option<DType> {
        tensor::dtype(number).map_err(|what| self.note_missing(what)).ok()
    }

    /// `tensor` as a constant, or with `as_weight` as a weight if it has floats.
    pub(crate) fn tensor(&self, tensor: &proto::Tensor, as_weight: bool) -> Result<Item<'g>> {
        let Some(dtype) = self.dtype(tensor.data_type.into()) else { return Ok(Item::Lacking) };
        let (name, tensor) = (
            (as_weight && dtype.is_float()).then_some(&*tensor.name),
            Tensor::new(tensor, dtype, &self.source)?,
        );
        Ok(Item::Tensor(self.g.deferred(name, tensor.spec.clone(), move || tensor.read())?))
    }

    pub(crate) fn sparse_tensor(&self, sparse: &proto::SparseTensor) -> Result<Item<'g>> {
        let part = |part: &Option<proto::Tensor>| {
            self.tensor(
                part.as_ref().ok_or_else(|| invalid("a sparse tensor lacks a part"))?,
                false,
            )
        };
        let (Item::Tensor(values), Item::Tensor(indices), g) =
            (part(&sparse.values)?, part(&sparse.indices)?, self.g)
        else {
            return Ok(Item::Lacking);
        };
        // An index is a number in row-major order, or one for each axis.
        Ok(Item::Tensor(match indices.dims().map(|dims| dims.len()) {
            Some(1) => {
                let len =
                    sparse.dims.iter().fold(1, |len: i64, &length| len.saturating_mul(length));
                g.reshape(g.scatter_nd(g.expand_dims(indices, 1), values, [len]), &sparse.dims[..])
            }
            _ => g.scatter_nd(indices, values, &sparse.dims[..]),
        }))
    }

    fn main_graph(&self, graph: &proto::Graph, frame: &Frame) -> Result {
        let mut scope = Scope::default();
        self.add_initializers(graph, &mut scope, true)?;
        // An input with an initialiser is a default, which old exporters give every weight.
        for input in &graph.input {
            if !scope.items.contains_key(&*input.name) {
                scope
                    .items
                    .insert(&input.name, self.input(input).map_or(Item::Lacking, Item::Tensor));
            }
        }
        self.g.allow_lengths_to_differ();
        self.add_nodes(&graph.node, &mut scope, frame)?;

        let mut named = HashSet::default();
        for name in
            graph.output.iter().map(|output| &output.name).filter(|&name| named.insert(name))
        {
            match scope.get(name)? {
                Item::Tensor(value) => _ = self.g.output(name, value),
                Item::Lacking => {}
                _ => self.note_missing(format!("the output `{name}`, which is no tensor")),
            }
        }
        // Exporters keep numbers such as an epsilon in scalars, which training must leave alone.
        let scalars = graph.initializer.iter().filter(|tensor| tensor.dims.is_empty());
        self.statistics.borrow_mut().extend(scalars.map(|tensor| tensor.name.clone()));
        self.g.freeze(|name| self.statistics.borrow().contains(name));
        Ok(())
    }

    fn input(&self, input: &proto::ValueInfo) -> Option<Value<'g>> {
        // An optional tensor must be given.
        let tensor = input.r#type.as_ref().and_then(|r#type| match &r#type.optional {
            Some(optional) => optional.elem_type.as_ref()?.tensor.as_ref(),
            None => r#type.tensor.as_ref(),
        });
        let Some(r#type) = tensor else {
            self.note_missing(format!("the input `{}`, which is no tensor", input.name));
            return None;
        };
        let dtype = self.dtype(r#type.elem_type.into())?;
        let Some(shape) = &r#type.shape else {
            return Some(self.g.input_of_any_shape(&input.name, dtype));
        };
        let dim = |(axis, dim): (usize, &proto::Dimension)| match dim.value.map(usize::try_from) {
            Some(Ok(length)) => Dim::Fixed(length),
            _ if dim.param.contains(char::is_alphanumeric) => Dim::Named(dim.param.clone()),
            _ => Dim::Named(format!("{}.{axis}", input.name)),
        };
        Some(self.g.input(&input.name, dtype, shape.dim.iter().enumerate().map(dim)))
    }

    fn add_initializers<'a>(
        &self,
        graph: &'a proto::Graph,
        scope: &mut Scope<'a, 'g>,
        as_weights: bool,
    ) -> Result {
        for tensor in &graph.initializer {
            scope.items.insert(&tensor.name, self.tensor(tensor, as_weights)?);
        }
        for sparse in &graph.sparse_initializer {
            scope.items.insert(
                sparse.values.as_ref().map_or("", |values| &values.name),
                self.sparse_tensor(sparse)?,
            );
        }
        Ok(())
    }

    /// The outputs of a subgraph, whose nodes can read the names of `outer`.
    pub(crate) fn subgraph(
        &self,
        graph: &proto::Graph,
        inputs: Vec<Item<'g>>,
        outer: &Scope<'_, 'g>,
        frame: &Frame,
    ) -> Result<Vec<Item<'g>>> {
        require!(
            graph.input.len() == inputs.len(),
            "a subgraph takes {} inputs, but is given {}",
            graph.input.len(),
            inputs.len()
        );
        let mut scope = Scope {
            items: graph.input.iter().map(|input| &*input.name).zip(inputs).collect(),
            outer: Some(outer),
        };
        self.add_initializers(graph, &mut scope, false)?;
        self.add_nodes(&graph.node, &mut scope, &Frame { depth: frame.depth + 1, ..*frame })?;
        graph.output.iter().map(|output| scope.get(&output.name)).collect()
    }

    fn add_nodes<'a>(
        &self,
        nodes: &'a [proto::Node],
        scope: &mut Scope<'a, 'g>,
        frame: &Frame,
    ) -> Result {
        require!(
            frame.depth < MAX_CALL_DEPTH,
            "its functions and subgraphs are nested too deeply, or a function calls itself"
        );
        for node in order::sorted(nodes)? {
            let left = self
                .nodes_left
                .get()
                .checked_sub(1)
                .ok_or_else(|| invalid("its functions expand to too many nodes"))?;
            self.nodes_left.set(left);
            let (first, name) = (
                self.g.node_count(),
                [&node.name].into_iter().chain(&node.output).find(|name| !name.is_empty()),
            );
            let name = name.unwrap_or(&node.op_type);
            let outputs = self.add_node(node, scope, frame);
            self.g.name_nodes(first, name);
            let outputs =
                outputs.map_err(|cause| cause.at(format!("node `{name}` ({})", node.op_type)))?;
            scope.items.extend(
                node.output
                    .iter()
                    .map(String::as_str)
                    .zip(outputs.into_iter().chain(std::iter::repeat(Item::Lacking))),
            );
        }
        Ok(())
    }

    /// Its outputs. There are none if it needs what is missing.
    fn add_node(
        &self,
        node: &proto::Node,
        scope: &Scope<'_, 'g>,
        frame: &Frame,
    ) -> Result<Vec<Item<'g>>> {
        let inputs = node.input.iter().map(|name| scope.get(name)).collect::<Result<Vec<_>>>()?;
        let resolve = |attribute: &'_ proto::Attribute| {
            frame
                .attributes
                .iter()
                .find(|given| given.0 == attribute.ref_attr_name)
                .map(|given| given.1)
        };
        let attributes = node.attribute.iter().filter_map(|own| {
            Some((&*own.name, if own.ref_attr_name.is_empty() { own } else { resolve(own)? }))
        });
        let mut attributes: Vec<_> = attributes.collect();

        if let Some(function) = self.functions.get(&[&*node.domain, &node.op_type, &node.overload])
        {
            attributes
                .extend(function.attribute_proto.iter().map(|default| (&*default.name, default)));
            let given = inputs.into_iter().chain(std::iter::repeat(Item::Absent));
            let mut scope = Scope {
                items: function.input.iter().map(String::as_str).zip(given).collect(),
                outer: None,
            };
            self.add_nodes(
                &function.node,
                &mut scope,
                &Frame {
                    opsets: &function.opset_import,
                    attributes: &attributes,
                    depth: frame.depth + 1,
                },
            )?;
            return function.output.iter().map(|name| scope.get(name)).collect();
        }

        let domain = plain_domain(&node.domain);
        let opset = frame
            .opsets
            .iter()
            .find(|opset| plain_domain(&opset.domain) == domain)
            .map(|opset| opset.version);
        let opset = opset.ok_or_else(|| {
            invalid(format!("the model imports no opset of the domain `{domain}`"))
        })?;
        if domain.is_empty() && !OPSETS.contains(&opset) {
            self.note_missing(format!(
                "opset {opset}, as it has {} to {}",
                OPSETS.start(),
                OPSETS.end()
            ));
            return Ok(Vec::new());
        }
        let Some(operator) = registry::find(domain, &node.op_type, opset) else {
            self.note_missing(format!(
                "the operator {domain}{}{}",
                if domain.is_empty() { "" } else { "." },
                node.op_type
            ));
            return Ok(Vec::new());
        };
        let outcome =
            Node::new(self, node, inputs, attributes, opset, scope, frame).convert(operator);
        // What is missing is the error, and may be the cause of this one.
        outcome.or_else(
            |error| if self.missing.borrow().is_empty() { Err(error) } else { Ok(Vec::new()) },
        )
    }
}

fn plain_domain(domain: &str) -> &str {
    if domain == "ai.onnx" { "" } else { domain }
}
