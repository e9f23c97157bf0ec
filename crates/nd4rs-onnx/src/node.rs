use std::cell::{Cell, RefCell};
use std::fmt;

use nd4rs_array::{DType, Element, Scalar};
use nd4rs_graph::{Graph, Result, Value};

use crate::import::{Frame, Importer, Scope};
use crate::registry::Operator;
use crate::{invalid, proto, require};

/// What a name in a model stands for.
#[derive(Clone, Debug)]
pub(crate) enum Item<'g> {
    Tensor(Value<'g>),
    /// A sequence whose length is known, with the type of its tensors.
    List(DType, Vec<Value<'g>>),
    /// A sequence of tensors of one shape, along a new first axis.
    Stack(Value<'g>),
    /// An optional input that is left out.
    Absent,
    /// The result of something that nd4rs lacks.
    Lacking,
}

/// The kinds of attribute, by their numbers.
#[derive(Clone, Copy, Debug)]
enum Kind {
    Float = 1,
    Int = 2,
    String = 3,
    Tensor = 4,
    Graph = 5,
    Floats = 6,
    Ints = 7,
    Strings = 8,
    SparseTensor = 11,
}

/// A node of a model, as its [operator](crate::operators) sees it.
///
/// An attribute that the operator does not read is reported as missing, so that none is ignored silently.
pub struct Node<'a, 'g> {
    importer: &'a Importer<'a, 'g>,
    proto: &'a proto::Node,
    pub(crate) inputs: Vec<Item<'g>>,
    /// Each with whether it has been read.
    attributes: Vec<(&'a str, &'a proto::Attribute, Cell<bool>)>,
    opset: i64,
    scope: &'a Scope<'a, 'g>,
    frame: &'a Frame<'a>,
    outputs: RefCell<Vec<Item<'g>>>,
}

impl<'a, 'g> Node<'a, 'g> {
    pub(crate) fn new(
        importer: &'a Importer<'a, 'g>,
        proto: &'a proto::Node,
        inputs: Vec<Item<'g>>,
        attributes: Vec<(&'a str, &'a proto::Attribute)>,
        opset: i64,
        scope: &'a Scope<'a, 'g>,
        frame: &'a Frame<'a>,
    ) -> Self {
        let attributes = attributes
            .into_iter()
            .map(|(name, attribute)| (name, attribute, Cell::new(false)))
            .collect();
        Node {
            importer,
            proto,
            inputs,
            attributes,
            opset,
            scope,
            frame,
            outputs: RefCell::default(),
        }
    }

    pub(crate) fn convert(self, operator: &Operator) -> Result<Vec<Item<'g>>> {
        (operator.convert)(&self)?;
        for (name, ..) in self.attributes.iter().filter(|attribute| !attribute.2.get()) {
            _ = self.lacks::<()>(format_args!("the attribute `{name}`"));
        }
        let given = self.outputs.borrow().len();
        match (given..self.proto.output.len()).find(|&output| self.wants(output)) {
            Some(output) => self.lacks(format_args!("output {output}")),
            None => Ok(self.outputs.take()),
        }
    }

    /// The graph that it adds to.
    pub fn graph(&self) -> &'g Graph {
        self.importer.g
    }

    /// The version of its domain that the model has.
    pub fn opset(&self) -> i64 {
        self.opset
    }

    /// An input that it must have.
    pub fn input(&self, index: usize) -> Result<Value<'g>> {
        self.optional(index)?.ok_or_else(|| invalid(format!("it has no input {index}")))
    }

    /// An input that it may have.
    pub fn optional(&self, index: usize) -> Result<Option<Value<'g>>> {
        match self.inputs.get(index) {
            None | Some(Item::Absent) => Ok(None),
            Some(Item::Tensor(value)) => Ok(Some(*value)),
            // The operator goes on, so that its own attributes are checked.
            Some(Item::Lacking) => Ok(Some(
                self.graph()
                    .input_of_any_shape(&format!("#{}", self.graph().node_count()), DType::F32),
            )),
            Some(_) => Err(invalid(format!("its input {index} is a sequence, and no tensor"))),
        }
    }

    /// All its inputs, of which there is at least one.
    pub fn inputs(&self) -> Result<Vec<Value<'g>>> {
        (0..self.inputs.len().max(1)).map(|index| self.input(index)).collect()
    }

    /// Whether the model reads the output with this index.
    pub fn wants(&self, output: usize) -> bool {
        self.proto.output.get(output).is_some_and(|name| !name.is_empty())
    }

    /// Gives the next output.
    pub fn gives(&self, output: Value<'g>) -> Result {
        self.gives_item(Item::Tensor(output))
    }

    /// The attribute `name`, an integer.
    pub fn int(&self, name: &str, default: i64) -> Result<i64> {
        Ok(self.optional_int(name)?.unwrap_or(default))
    }

    /// The attribute `name`, a float.
    pub fn float(&self, name: &str, default: f64) -> Result<f64> {
        Ok(self.optional_float(name)?.unwrap_or(default))
    }

    /// The attribute `name`, a string.
    pub fn string(&self, name: &str, default: &str) -> Result<String> {
        Ok(self
            .attribute(name, Kind::String)?
            .map_or(default.into(), |attribute| String::from_utf8_lossy(&attribute.s).into_owned()))
    }

    /// The attribute `name`, a list of integers.
    pub fn ints(&self, name: &str) -> Result<Option<&'a [i64]>> {
        Ok(self.attribute(name, Kind::Ints)?.map(|attribute| &attribute.ints[..]))
    }

    /// The attribute `name`, a list of floats.
    pub fn floats(&self, name: &str) -> Result<Option<&'a [f32]>> {
        Ok(self.attribute(name, Kind::Floats)?.map(|attribute| &attribute.floats[..]))
    }

    /// Reports that nd4rs lacks `what` of this operator, such as a mode, and returns that error.
    pub fn lacks<T>(&self, what: impl fmt::Display) -> Result<T> {
        self.importer.note_missing(format!("{what} of {}", self.proto.op_type));
        Err(invalid(format!("nd4rs lacks {what}")))
    }

    pub(crate) fn gives_all(&self, outputs: impl IntoIterator<Item = Value<'g>>) -> Result {
        outputs.into_iter().try_for_each(|output| self.gives(output))
    }

    pub(crate) fn gives_item(&self, item: Item<'g>) -> Result {
        self.outputs.borrow_mut().push(item);
        Ok(())
    }

    pub(crate) fn output_count(&self) -> usize {
        self.proto.output.len()
    }

    /// An input that is a setting, such as a scale or a bound. If it is a small weight, this is its value.
    pub(crate) fn setting(&self, index: usize) -> Result<Option<Value<'g>>> {
        Ok(self.optional(index)?.map(Value::as_setting))
    }

    /// The elements of an input that are known before any run.
    pub(crate) fn known<T: Element>(&self, index: usize) -> Result<Option<Vec<T>>> {
        let elements: Option<Vec<Scalar>> = self.setting(index)?.and_then(Value::known);
        Ok(elements.map(|elements| elements.into_iter().map(T::from_scalar).collect()))
    }

    /// Keeps training away from the weight that this input is.
    pub(crate) fn freeze(&self, index: usize) {
        self.importer.statistics.borrow_mut().extend(self.proto.input.get(index).cloned());
    }

    pub(crate) fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.int(name, default.into())? != 0)
    }

    /// One of the attribute `name`, a list of integers that may be absent.
    pub(crate) fn int_at(&self, name: &str, index: usize, default: i64) -> Result<i64> {
        Ok(self.ints(name)?.and_then(|list| list.get(index).copied()).unwrap_or(default))
    }

    pub(crate) fn required_int(&self, name: &str) -> Result<i64> {
        self.optional_int(name)?.ok_or_else(|| absent(name))
    }

    pub(crate) fn required_ints(&self, name: &str) -> Result<&'a [i64]> {
        self.ints(name)?.ok_or_else(|| absent(name))
    }

    pub(crate) fn optional_int(&self, name: &str) -> Result<Option<i64>> {
        Ok(self.attribute(name, Kind::Int)?.map(|attribute| attribute.i))
    }

    pub(crate) fn optional_float(&self, name: &str) -> Result<Option<f64>> {
        Ok(self.attribute(name, Kind::Float)?.map(|attribute| attribute.f.into()))
    }

    pub(crate) fn strings(&self, name: &str) -> Result<Option<&'a [String]>> {
        Ok(self.attribute(name, Kind::Strings)?.map(|attribute| &attribute.strings[..]))
    }

    /// What `options` has for the attribute `name`, a string. The first is the default.
    pub(crate) fn choice<T: Copy>(&self, name: &str, options: &[(&str, T)]) -> Result<T> {
        let word = self.string(name, options[0].0)?;
        let found = options.iter().find(|option| option.0.eq_ignore_ascii_case(&word));
        found.map_or_else(|| self.lacks(format_args!("the {name} `{word}`")), |option| Ok(option.1))
    }

    /// The attribute `name`, a type. 0 stands for none.
    pub(crate) fn dtype(&self, name: &str) -> Result<Option<DType>> {
        let known = |number| {
            self.importer.dtype(number).ok_or_else(|| invalid(format!("nd4rs lacks its {name}")))
        };
        self.optional_int(name)?.filter(|&number| number != 0).map(known).transpose()
    }

    pub(crate) fn tensor(&self, name: &str) -> Result<Option<Item<'g>>> {
        let tensor =
            self.attribute(name, Kind::Tensor)?.and_then(|attribute| attribute.t.as_deref());
        tensor.map(|tensor| self.importer.tensor(tensor, false)).transpose()
    }

    pub(crate) fn sparse_tensor(&self, name: &str) -> Result<Option<Item<'g>>> {
        let tensor = self
            .attribute(name, Kind::SparseTensor)?
            .and_then(|attribute| attribute.sparse_tensor.as_deref());
        tensor.map(|tensor| self.importer.sparse_tensor(tensor)).transpose()
    }

    /// Adds the nodes of the subgraph `name`, and returns its outputs.
    pub(crate) fn subgraph(&self, name: &str, inputs: Vec<Item<'g>>) -> Result<Vec<Item<'g>>> {
        let graph = self.attribute(name, Kind::Graph)?.and_then(|attribute| attribute.g.as_deref());
        self.importer.subgraph(graph.ok_or_else(|| absent(name))?, inputs, self.scope, self.frame)
    }

    /// Passes over attributes that change no result here, such as the precision of sums.
    pub(crate) fn accepts(&self, names: &[&str]) {
        self.attributes
            .iter()
            .filter(|attribute| names.contains(&attribute.0))
            .for_each(|attribute| attribute.2.set(true));
    }

    fn attribute(&self, name: &str, kind: Kind) -> Result<Option<&'a proto::Attribute>> {
        let Some((_, attribute, is_read)) =
            self.attributes.iter().find(|attribute| attribute.0 == name)
        else {
            return Ok(None);
        };
        is_read.set(true);
        // The oldest models do not say.
        require!(
            [0, kind as i32].contains(&attribute.kind),
            "its attribute `{name}` must be of the kind {kind:?}"
        );
        Ok(Some(attribute))
    }
}

fn absent(name: &str) -> nd4rs_graph::Error {
    invalid(format!("it has no attribute `{name}`"))
}

impl fmt::Debug for Node<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Node").field(&self.proto.op_type).field(&self.proto.name).finish()
    }
}
