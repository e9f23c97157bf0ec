//! A graph in Graphviz's DOT language. Constants are left out.

use std::collections::HashMap;
use std::io::{self, Write};

use nd4rs::graph::outline::Outline;

pub(super) fn write(out: &mut impl Write, outline: &Outline) -> io::Result<()> {
    writeln!(out, "digraph model {{\n  node [shape=box];")?;
    // For each value, the box that gives it, and its type if a node does.
    let mut sources = HashMap::new();
    for (ports, shape) in
        [(&outline.inputs, "ellipse"), (&outline.weights, "note"), (&outline.states, "cylinder")]
    {
        for port in ports {
            writeln!(out, "  v{} [label={}, shape={shape}];", port.value, quoted(&port.name))?;
            sources.insert(port.value, (format!("v{}", port.value), ""));
        }
    }
    let mut edges = Vec::new();
    for (index, node) in outline.nodes.iter().enumerate() {
        let label = if node.name.starts_with(&format!("{}#", node.op)) {
            node.name.clone()
        } else {
            format!("{}\n{}", node.op, node.name)
        };
        writeln!(out, "  n{index} [label={}];", quoted(&label))?;
        sources.extend(
            node.outputs.iter().map(|(value, r#type)| (*value, (format!("n{index}"), &**r#type))),
        );
        edges.extend(node.inputs.iter().map(|input| (input, format!("n{index}"))));
    }
    for (index, output) in outline.outputs.iter().enumerate() {
        writeln!(
            out,
            "  o{index} [label={}, shape=ellipse, peripheries=2];",
            quoted(&output.name)
        )?;
        edges.push((&output.value, format!("o{index}")));
    }
    for (value, target) in edges {
        if let Some((source, r#type)) = sources.get(value) {
            writeln!(out, "  {source} -> {target} [label={}];", quoted(r#type))?;
        }
    }
    writeln!(out, "}}")
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
