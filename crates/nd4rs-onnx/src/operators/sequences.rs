//! Sequences and optional values within a model. A sequence whose length is known is a list of values, and costs nothing. Any other
//! is one tensor with a new first axis, so its tensors must have one shape.

use nd4rs_array::DType;
use nd4rs_graph::{Graph, Result, Value};

use super::shape_math::ShapeMath;
use crate::node::Item;
use crate::{Node, invalid, operators, require};

operators! {
    "";
    "ConcatFromSequence" 11 => concat_from_sequence,
    "Optional" 15 => optional,
    "OptionalGetElement" 15 => |n| n.gives_item(sequence(n).clone()),
    "OptionalHasElement" 15 => |n| n.gives(n.graph().reshape(!matches!(sequence(n), Item::Absent), [0; 0])),
    "SequenceAt" 11 => at,
    "SequenceConstruct" 11 => |n| n.gives_item(Item::List(n.input(0)?.element_type(), n.inputs()?)),
    "SequenceEmpty" 11 => |n| n.gives_item(Item::List(n.dtype("dtype")?.unwrap_or(DType::F32), Vec::new())),
    "SequenceErase" 11 => erase,
    "SequenceInsert" 11 => insert,
    "SequenceLength" 11 => length,
    "SplitToSequence" 11 => split_to_sequence,
}

/// A longer sequence is not unrolled into a list.
const LONGEST_LIST: usize = 1024;

pub(super) fn stacked<'g>(g: &'g Graph, sequence: &Item<'g>) -> Result<Value<'g>> {
    match sequence {
        Item::Stack(stack) => Ok(*stack),
        Item::List(dtype, list) if list.is_empty() => Ok(g.cast(g.indices(0), *dtype)),
        Item::List(_, list) => Ok(g.stack(list.iter().copied())),
        _ => Err(invalid("a sequence or a tensor is missing")),
    }
}

fn sequence<'a, 'g>(n: &'a Node<'_, 'g>) -> &'a Item<'g> {
    n.inputs.first().unwrap_or(&Item::Absent)
}

/// The list, and the index that the position in `input` stands for, if both are known.
fn in_list<'g>(
    n: &Node<'_, 'g>,
    input: usize,
    is_insertion: bool,
) -> Result<Option<(Vec<Value<'g>>, usize)>> {
    let Item::List(_, list) = sequence(n) else { return Ok(None) };
    let (len, places) = (list.len() as i64, list.len() as i64 + i64::from(is_insertion));
    let position = match (n.optional(input)?, n.known::<i64>(input)?.as_deref()) {
        (None, _) => places - 1,
        (_, Some(&[position])) => {
            if position < 0 {
                position + len
            } else {
                position
            }
        }
        _ => return Ok(None),
    };
    require!((0..places).contains(&position), "its position is outside a sequence of {len}");
    Ok(Some((list.clone(), position as usize)))
}

/// An optional value is the value itself, or an input that is left out.
fn optional(n: &Node) -> Result {
    n.accepts(&["type"]);
    n.gives_item(sequence(n).clone())
}

fn at(n: &Node) -> Result {
    let g = n.graph();
    match in_list(n, 1, false)? {
        Some((list, index)) => n.gives(list[index]),
        None => n.gives(
            g.gather(stacked(g, sequence(n))?, g.reshape(n.input(1)?, [0; 0]))
                .negative_indices(true),
        ),
    }
}

fn insert(n: &Node) -> Result {
    let (g, tensor) = (n.graph(), n.input(1)?);
    if let Some((mut list, index)) = in_list(n, 2, true)? {
        list.insert(index, tensor);
        return n.gives_item(Item::List(tensor.element_type(), list));
    }
    // An empty stack does not yet have the shape of its tensors.
    let stack = stacked(g, sequence(n))?;
    let (stack, new) = (
        g.reshape(stack, g.list([g.size_at(stack, 0).into(), g.shape_of(tensor).into()])),
        g.expand_dims(tensor, 0),
    );
    n.gives_item(Item::Stack(match n.optional(2)? {
        Some(position) => g.concat([
            g.slice_axis(stack, 0, 0, position),
            new,
            g.slice_axis(stack, 0, position, i64::MAX),
        ]),
        None => g.concat([stack, new]),
    }))
}

fn erase(n: &Node) -> Result {
    if let Some((mut list, index)) = in_list(n, 1, false)? {
        return n.gives_item(Item::List(list.remove(index).element_type(), list));
    }
    let (g, stack) = (n.graph(), stacked(n.graph(), sequence(n))?);
    let position =
        g.floormod(n.optional(1)?.unwrap_or_else(|| g.list([(-1).into()])), g.size_at(stack, 0));
    n.gives_item(Item::Stack(g.concat([
        g.slice_axis(stack, 0, 0, position),
        g.slice_axis(stack, 0, position + 1, i64::MAX),
    ])))
}

fn length(n: &Node) -> Result {
    let g = n.graph();
    n.gives(if let Item::List(_, list) = sequence(n) {
        g.reshape(list.len(), [0; 0])
    } else {
        g.size_at(stacked(g, sequence(n))?, 0)
    })
}

fn concat_from_sequence(n: &Node) -> Result {
    let (g, axis, is_new_axis) = (n.graph(), n.required_int("axis")?, n.flag("new_axis", false)?);
    n.gives(match (sequence(n), is_new_axis) {
        (Item::List(_, list), true) => g.stack(list.iter().copied()).axis(axis),
        (Item::List(_, list), false) => g.concat(list.iter().copied()).axis(axis),
        (other, true) => g.move_axis(stacked(g, other)?, 0, axis),
        (other, false) => {
            let stack = stacked(g, other)?;
            let shape = g.lengths(stack, 1, i64::MAX);
            let joined = g.scatter_elements(shape, [axis], g.lengths(stack, 0, 1)).reduction("mul");
            g.reshape(
                g.move_axis(stack, 0, if axis < 0 { axis.saturating_sub(1) } else { axis }),
                joined,
            )
        }
    })
}

fn split_to_sequence(n: &Node) -> Result {
    let (g, x, axis, keeps_axis) =
        (n.graph(), n.input(0)?, n.int("axis", 0)?, n.flag("keepdims", true)?);
    let Some(sizes) = n.optional(1)? else {
        let slices = g.move_axis(x, axis, 0);
        return n.gives_item(Item::Stack(if keeps_axis {
            g.expand_dims(slices, if axis < 0 { axis } else { axis.saturating_add(1) })
        } else {
            slices
        }));
    };
    let length =
        x.dims().and_then(|dims| dims[nd4rs_array::resolve_axis(axis, dims.len()).ok()?]);
    let (count, ends) = match (sizes.dims().as_deref(), length.zip(n.known::<u64>(1)?)) {
        (Some(&[Some(count)]), _) => (count, g.cumsum(g.cast(sizes, DType::I64))),
        (Some([]), Some((length, size))) if size[0] > 0 => {
            let count = length.div_ceil(size[0].try_into().unwrap_or(usize::MAX));
            (count, (g.indices(count) + 1) * sizes)
        }
        _ => return n.lacks("a number of parts that is not known"),
    };
    require!(count <= LONGEST_LIST, "it has more than {LONGEST_LIST} parts");
    let bounds = g.list([0.into(), ends.into()]);
    n.gives_item(Item::List(
        x.element_type(),
        (0..count)
            .map(|part| g.slice_axis(x, axis, g.gather(bounds, part), g.gather(bounds, part + 1)))
            .collect(),
    ))
}
