use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};
use std::path::PathBuf;

use nd4rs::DType;
use nd4rs::graph::Dim;
use nd4rs::graph::outline::{Outline, Port};
use serde::Serialize;

use super::drawing;
use crate::Result;
use crate::reply::write_line;
use crate::resources::Limits;

#[derive(clap::Args)]
pub(crate) struct Show {
    /// An .onnx file, or a saved graph
    model: PathBuf,

    /// Print it as a line of JSON
    #[arg(long)]
    json: bool,

    /// Draw the graph, for Graphviz
    #[arg(long, conflicts_with = "json")]
    dot: bool,

    /// Show the graph as it runs, after the rewrites
    #[arg(long, alias = "optimized")]
    optimised: bool,

    #[command(flatten)]
    limits: Limits,
}

#[derive(Serialize)]
struct Summary<'a> {
    inputs: Vec<PortForm<'a>>,
    outputs: Vec<PortForm<'a>>,
    weights: Vec<PortForm<'a>>,
    states: Vec<PortForm<'a>>,
    /// Those of the weights, the states and the constants.
    weight_bytes: usize,
    nodes: usize,
    ops: BTreeMap<&'static str, usize>,
}

#[derive(Serialize)]
struct PortForm<'a> {
    name: &'a str,
    dtype: DType,
    shape: Option<&'a [Dim]>,
}

impl Show {
    pub(super) fn execute(self, out: &mut impl Write) -> Result {
        let launch = self.limits.launch()?;
        let graph = nd4rs::onnx::load_any(&self.model, &launch)?;
        let outline = if self.optimised { graph.optimized(&launch)? } else { graph }.outline()?;
        Ok(match (self.dot, self.json) {
            (true, _) => drawing::write(out, &outline),
            (_, true) => write_line(out, &Summary::of(&outline)),
            _ => Summary::of(&outline).print(out),
        }?)
    }
}

impl<'a> Summary<'a> {
    fn of(outline: &'a Outline) -> Self {
        let Outline { inputs, outputs, weights, states, constants, nodes } = outline;
        let form = |port: &'a Port| PortForm {
            name: &port.name,
            dtype: port.dtype,
            shape: port.shape.as_deref(),
        };
        let [inputs, outputs, weight_forms, state_forms] =
            [inputs, outputs, weights, states].map(|ports| ports.iter().map(form).collect());
        let bytes = |port: &Port| {
            let length = |dim: &Dim| if let Dim::Fixed(length) = dim { *length } else { 1 };
            port.shape.iter().flatten().map(length).product::<usize>() * port.dtype.size()
        };
        let mut ops = BTreeMap::new();
        nodes.iter().for_each(|node| *ops.entry(node.op).or_default() += 1);
        let weight_bytes = weights.iter().chain(states).chain(constants).map(bytes).sum();
        Summary {
            inputs,
            outputs,
            weights: weight_forms,
            states: state_forms,
            weight_bytes,
            nodes: nodes.len(),
            ops,
        }
    }

    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        for (heading, ports) in [("Inputs", &self.inputs), ("Outputs", &self.outputs)] {
            writeln!(out, "{heading}")?;
            let width =
                ports.iter().map(|port| port.name.chars().count()).max().unwrap_or(0).min(40);
            for PortForm { name, dtype, shape } in ports {
                let dims =
                    |shape: &[Dim]| shape.iter().map(Dim::to_string).collect::<Vec<_>>().join(",");
                writeln!(out, "  {name:width$}  {dtype}[{}]", shape.map_or("…".to_owned(), dims))?;
            }
        }
        let (weights, states) = (self.weights.len(), self.states.len());
        writeln!(
            out,
            "Weights\n  {}, in {weights} weights, {states} states and the constants",
            Bytes(self.weight_bytes)
        )?;
        writeln!(out, "Ops, {} in all", self.nodes)?;
        let mut ops: Vec<_> = self.ops.iter().collect();
        ops.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        ops.into_iter().try_for_each(|(op, count)| writeln!(out, "{count:7}  {op}"))
    }
}

/// Writes `1.5 MiB`.
pub(super) struct Bytes(pub(super) usize);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.checked_ilog(1024).unwrap_or(0).min(3) {
            0 => write!(f, "{} bytes", self.0),
            power => write!(
                f,
                "{:.1} {}",
                self.0 as f64 / 1024_f64.powi(power as i32),
                ["KiB", "MiB", "GiB"][power as usize - 1]
            ),
        }
    }
}
