//! A graph as plain data, for `nd4rs model show`.

use foldhash::HashMap;
use nd4rs_array::DType;

use crate::ir::{Ir, Role, Schedule, Source, ValueId};
use crate::{Dim, Graph, Result};

/// The parts of a graph that its outputs and updates need, with all its inputs, weights and states.
#[derive(Debug)]
#[allow(missing_docs, reason = "their names say it")]
pub struct Outline {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub weights: Vec<Port>,
    pub states: Vec<Port>,
    pub constants: Vec<Port>,
    /// Those of subgraphs come before the node that has them.
    pub nodes: Vec<Node>,
}

/// A value with a name.
#[derive(Debug)]
pub struct Port {
    /// A constant's is empty.
    pub name: String,
    /// The type of its elements.
    pub dtype: DType,
    /// Its lengths, with the name `?` for those that vary, if its rank is known.
    pub shape: Option<Vec<Dim>>,
    /// The number that the nodes know it by.
    pub value: usize,
}

/// A node.
#[derive(Debug)]
#[allow(missing_docs, reason = "their names say it")]
pub struct Node {
    pub name: String,
    pub op: &'static str,
    /// With the results of its subgraphs.
    pub inputs: Vec<usize>,
    /// Each one's number and type.
    pub outputs: Vec<(usize, String)>,
}

impl Graph {
    #[doc(hidden)]
    pub fn outline(&self) -> Result<Outline> {
        let ir = &*self.checked()?;
        let schedule = Schedule::checked(ir, ir.roots())?;
        let nodes = schedule.all.iter().map(|&node| &ir[node]);
        let read = nodes.clone().flat_map(|node| node.kind.operands()).chain(ir.roots());
        let mut constants: Vec<_> =
            read.filter(|&value| matches!(ir[value].source, Source::Constant(_))).collect();
        constants.sort_unstable();
        constants.dedup();

        let declared: HashMap<_, _> =
            ir.inputs.iter().map(|input| (input.value, &input.dims)).collect();
        let port = |name: &str, value: ValueId| Port {
            name: name.to_owned(),
            dtype: ir.r#type(value).dtype,
            shape: declared
                .get(&value)
                .and_then(|&dims| dims.clone())
                .or_else(|| shape_of(ir, value)),
            value: value.0,
        };
        let variables = |are_states| {
            let chosen =
                ir.variables.iter().filter(|variable| (variable.role == Role::State) == are_states);
            chosen.map(|variable| port(&variable.name, variable.value)).collect()
        };
        let node = |node: &crate::ir::Node| Node {
            name: node.origin.to_string(),
            op: node.kind.name(),
            inputs: node.kind.operands().map(|input| input.0).collect(),
            outputs: node
                .outputs()
                .map(|output| (output.0, ir.r#type(output).to_string()))
                .collect(),
        };
        Ok(Outline {
            inputs: ir.inputs.iter().map(|input| port(&input.name, input.value)).collect(),
            outputs: ir.outputs.iter().map(|(name, value)| port(name, *value)).collect(),
            weights: variables(false),
            states: variables(true),
            constants: constants.into_iter().map(|constant| port("", constant)).collect(),
            nodes: nodes.map(node).collect(),
        })
    }
}

/// A length that varies has the name of the input's length that it follows, if there is one.
fn shape_of(ir: &Ir, value: ValueId) -> Option<Vec<Dim>> {
    let r#type = ir.r#type(value);
    let name =
        |axis| r#type.named_length(axis).and_then(|index| ir.length_name(index)).unwrap_or("?");
    let dims = r#type.dims()?.into_iter().enumerate();
    Some(dims.map(|(axis, length)| length.map_or_else(|| name(axis).into(), Dim::Fixed)).collect())
}
