//! The specification has nodes in an order in which they can run, and not every exporter does.

use foldhash::{HashMap, HashSet};
use nd4rs_graph::Result;

use crate::{proto, require};

/// Each node after those that it reads, and otherwise as they stand.
pub(crate) fn sorted(nodes: &[proto::Node]) -> Result<Vec<&proto::Node>> {
    let mut producers = HashMap::default();
    for (index, node) in nodes.iter().enumerate() {
        for name in node.output.iter().filter(|name| !name.is_empty()) {
            require!(producers.insert(&**name, index).is_none(), "two nodes give `{name}`");
        }
    }
    let (mut is_entered, mut is_done) = (vec![false; nodes.len()], vec![false; nodes.len()]);
    let (mut pending, mut order): (Vec<_>, _) =
        ((0..nodes.len()).rev().map(|node| (node, false)).collect(), Vec::new());
    while let Some((node, are_inputs_done)) = pending.pop() {
        if are_inputs_done {
            is_done[node] = true;
            order.push(&nodes[node]);
        } else if !is_done[node] {
            require!(
                !is_entered[node],
                "its nodes form a cycle, through `{}`",
                nodes[node].output.join("`, `")
            );
            is_entered[node] = true;
            pending.push((node, true));
            pending.extend(
                names_read(&nodes[node])
                    .into_iter()
                    .filter_map(|name| Some((*producers.get(name)?, false))),
            );
        }
    }
    Ok(order)
}

/// Its inputs, and what its subgraphs read around them.
fn names_read(node: &proto::Node) -> Vec<&str> {
    let mut names: Vec<_> = node.input.iter().map(String::as_str).collect();
    for graph in node.attribute.iter().filter_map(|attribute| attribute.g.as_deref()) {
        let inputs = graph
            .input
            .iter()
            .map(|input| &input.name)
            .chain(graph.initializer.iter().map(|tensor| &tensor.name));
        let own: HashSet<_> = inputs
            .chain(graph.node.iter().flat_map(|node| &node.output))
            .map(String::as_str)
            .collect();
        let read = graph
            .node
            .iter()
            .flat_map(names_read)
            .chain(graph.output.iter().map(|output| &*output.name));
        names.extend(read.filter(|name| !own.contains(name)));
    }
    names
}
