//! Branches and loops. A sequence passes through them as one stacked tensor.

use std::cell::RefCell;

use nd4rs_graph::{Graph, Operand, Result, Value};

use super::sequences::stacked;
use super::shape_math::ShapeMath;
use crate::node::Item;
use crate::{Node, invalid, operators};

operators! {
    "";
    "If" 1 => branch,
    "Loop" 1 => repeat,
    "Scan" 9 => scan,
}

/// The outcome of a subgraph, which a closure of the graph cannot return.
struct Results(Result<Vec<bool>>);

impl Results {
    /// The values of `items`. It keeps which of them are sequences, or the first error.
    fn take<'g>(&mut self, g: &'g Graph, items: Result<Vec<Item<'g>>>) -> Vec<Value<'g>> {
        let values = items.and_then(|items| {
            items.iter().map(|item| as_value(g, item)).collect::<Result<Vec<_>>>()
        });
        let (values, are_sequences) = match values {
            Ok(values) => values.into_iter().unzip(),
            Err(error) => {
                self.0 = self.0.clone().and(Err(error));
                return Vec::new();
            }
        };
        self.0 = self.0.clone().map(|_| are_sequences);
        values
    }

    /// Gives `values` as the node's outputs, past so many `skipped` results.
    fn give<'g>(self, n: &Node<'_, 'g>, values: Vec<Value<'g>>, skipped: usize) -> Result {
        values
            .into_iter()
            .zip(self.0?.into_iter().skip(skipped))
            .try_for_each(|(value, is_sequence)| n.gives_item(as_item(value, is_sequence)))
    }
}

/// The value, and whether it is a sequence.
fn as_value<'g>(g: &'g Graph, item: &Item<'g>) -> Result<(Value<'g>, bool)> {
    match item {
        Item::Tensor(value) => Ok((*value, false)),
        _ => stacked(g, item).map(|stack| (stack, true)),
    }
}

fn as_item(value: Value, is_sequence: bool) -> Item {
    if is_sequence { Item::Stack(value) } else { Item::Tensor(value) }
}

fn branch(n: &Node) -> Result {
    let (g, results) = (n.graph(), RefCell::new(Results(Ok(Vec::new()))));
    if let Some(&[is_true]) = n.known::<bool>(0)?.as_deref() {
        // The other branch may be wrong for the shapes that decide against it.
        n.accepts(&["then_branch", "else_branch"]);
        return n
            .subgraph(if is_true { "then_branch" } else { "else_branch" }, Vec::new())?
            .into_iter()
            .try_for_each(|item| n.gives_item(item));
    }
    let add = |name| {
        let items = n.subgraph(name, Vec::new());
        results.borrow_mut().take(g, items)
    };
    let values = g.if_else(n.input(0)?, || add("then_branch"), || add("else_branch"));
    results.into_inner().give(n, values, 0)
}

fn repeat(n: &Node) -> Result {
    let (g, mut results) = (n.graph(), Results(Ok(Vec::new())));
    let carried =
        n.inputs.iter().skip(2).map(|item| as_value(g, item)).collect::<Result<Vec<_>>>()?;
    let (initial, are_sequences): (Vec<_>, Vec<_>) = carried.into_iter().unzip();
    let (most_turns, condition) =
        (n.optional(0)?.map_or(i64::MAX.into(), Operand::from), n.optional(1)?);
    let values = g.repeat_while(
        condition.map_or(true.into(), Operand::from),
        most_turns,
        &initial,
        |turn, carried| {
            let goes_on = g.reshape(true, [0; 0]);
            let carried = carried
                .iter()
                .zip(&are_sequences)
                .map(|(&value, &is_sequence)| as_item(value, is_sequence));
            let mut next = results
                .take(
                    g,
                    n.subgraph(
                        "body",
                        [turn, goes_on].map(Item::Tensor).into_iter().chain(carried).collect(),
                    ),
                )
                .into_iter();
            (next.next().unwrap_or(goes_on), next)
        },
    );
    results.give(n, values, 1)
}

fn scan(n: &Node) -> Result {
    let (g, inputs, mut results) = (n.graph(), n.inputs()?, Results(Ok(Vec::new())));
    let carried = inputs
        .len()
        .checked_sub(n.required_int("num_scan_inputs")? as usize)
        .ok_or_else(|| invalid("it has too few inputs"))?;
    let setting = |name, index: usize| {
        Ok::<_, nd4rs_graph::Error>(
            n.ints(name)?.and_then(|list| list.get(index).copied()).unwrap_or(0),
        )
    };
    let directed = |x, direction| if direction == 0 { x } else { g.reverse(x).axes([0]) };
    let sequence = |(index, &x)| {
        Ok(directed(
            g.move_axis(x, setting("scan_input_axes", index)?, 0),
            setting("scan_input_directions", index)?,
        ))
    };
    let sequences =
        inputs[carried..].iter().enumerate().map(sequence).collect::<Result<Vec<_>>>()?;
    let mut values = g.scan(&inputs[..carried], &sequences, |carried, slices| {
        results.take(
            g,
            n.subgraph("body", carried.iter().chain(slices).copied().map(Item::Tensor).collect()),
        )
    });
    n.accepts(&["scan_output_axes", "scan_output_directions"]);
    for (index, stack) in values.iter_mut().skip(carried).enumerate() {
        *stack = g.move_axis(
            directed(*stack, setting("scan_output_directions", index)?),
            0,
            setting("scan_output_axes", index)?,
        );
    }
    results.give(n, values, 0)
}
