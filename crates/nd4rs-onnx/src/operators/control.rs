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
    "Scan" 8 => scan_each_example,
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
    n.gives_all(scanned(n, &n.inputs()?, "scan_input_directions")?)
}

/// Its inputs and outputs have a batch axis first.
fn scan_each_example(n: &Node) -> Result {
    if n.optional(0)?.is_some() {
        return n.lacks("the input `sequence_lens`");
    }
    let batches = (1..n.inputs.len()).map(|index| n.input(index)).collect::<Result<Vec<_>>>()?;
    let mut outcome = Ok(());
    let values = n.graph().scan(&[], &batches, |_, example| {
        scanned(n, example, "directions").map_err(|error| outcome = Err(error)).unwrap_or_default()
    });
    outcome.and_then(|()| n.gives_all(values))
}

/// `directions` is the attribute that says which inputs are read backwards.
fn scanned<'g>(n: &Node<'_, 'g>, inputs: &[Value<'g>], directions: &str) -> Result<Vec<Value<'g>>> {
    let (g, mut results) = (n.graph(), Results(Ok(Vec::new())));
    let carried = usize::try_from(n.required_int("num_scan_inputs")?)
        .ok()
        .and_then(|scanned| inputs.len().checked_sub(scanned));
    let (initial, sequences) =
        inputs.split_at(carried.ok_or_else(|| invalid("it has too few inputs"))?);
    let directed = |x, direction| if direction == 0 { x } else { g.reverse(x).axes([0]) };
    let sequence = |(index, &x)| {
        let x = g.move_axis(x, n.int_at("scan_input_axes", index, 0)?, 0);
        Ok(directed(x, n.int_at(directions, index, 0)?))
    };
    let sequences = sequences.iter().enumerate().map(sequence).collect::<Result<Vec<_>>>()?;
    let mut values = g.scan(initial, &sequences, |carried, slices| {
        let inputs = carried.iter().chain(slices).copied().map(Item::Tensor);
        results.take(g, n.subgraph("body", inputs.collect()))
    });
    n.accepts(&["scan_output_axes", "scan_output_directions"]);
    for (index, stack) in values.iter_mut().skip(initial.len()).enumerate() {
        let in_order = directed(*stack, n.int_at("scan_output_directions", index, 0)?);
        *stack = g.move_axis(in_order, 0, n.int_at("scan_output_axes", index, 0)?);
    }
    results.0.map(|_| values)
}
