//! Operators that pick and put values by their indices.

use nd4rs_array::DType;
use nd4rs_graph::{Graph, Result, Value};

use super::shape_math::ShapeMath;
use crate::{Node, operators};

operators! {
    "";
    "Compress" 9 => compress,
    "Gather" 1 => |n| n.gives(n.graph().gather(n.input(0)?, n.input(1)?).axis(n.int("axis", 0)?).negative_indices(true)),
    "GatherElements" 11 => |n| n.gives(n.graph().gather_elements(n.input(0)?, n.input(1)?).axis(n.int("axis", 0)?)),
    "GatherND" 11 => gather_nd,
    "NonZero" 9 => |n| n.gives(n.graph().transpose(n.graph().r#where(n.graph().cast(n.input(0)?, DType::Bool)))),
    "ReverseSequence" 10 => reverse_sequence,
    "Scatter" 9 => scatter_elements,
    "ScatterElements" 11 => scatter_elements,
    "ScatterND" 11 => scatter_nd,
    "TensorScatter" 24 => tensor_scatter,
    "TopK" 1 => top_k,
    "Trilu" 14 => trilu,
    "Unique" 11 => unique,
}

const REDUCTIONS: [&str; 6] = ["none", "add", "mul", "max", "min", "mean"];

/// The indices of the true values of a vector.
pub(super) fn positions<'g>(g: &'g Graph, condition: Value<'g>) -> Value<'g> {
    g.reshape(g.r#where(condition), [-1])
}

fn compress(n: &Node) -> Result {
    let (g, x) = (n.graph(), n.input(0)?);
    let (x, axis) =
        n.optional_int("axis")?.map_or_else(|| (g.reshape(x, [-1]), 0), |axis| (x, axis));
    n.gives(g.gather(x, positions(g, n.input(1)?)).axis(axis))
}

/// With `batch_dims`, those axes become one, whose index leads each tuple.
fn gather_nd(n: &Node) -> Result {
    let (g, x, tuples, batch_axes) = (n.graph(), n.input(0)?, n.input(1)?, n.int("batch_dims", 0)?);
    if batch_axes == 0 {
        return n.gives(g.gather_nd(x, tuples).negative_indices(true));
    }
    let (batch, leading) = (g.reduce_prod(g.lengths(x, 0, batch_axes)), g.lengths(tuples, 0, -1));
    let items = g.reshape(
        g.indices(batch),
        g.list([
            g.lengths(x, 0, batch_axes).into(),
            g.ones_as(g.lengths(tuples, batch_axes, i64::MAX)).into(),
        ]),
    );
    let items = g.broadcast_to(items, g.list([leading.into(), 1.into()]));
    let merged = g.reshape(x, g.list([batch.into(), g.lengths(x, batch_axes, i64::MAX).into()]));
    n.gives(g.gather_nd(merged, g.concat([items, tuples]).axis(-1)).negative_indices(true))
}

fn reverse_sequence(n: &Node) -> Result {
    n.gives(
        n.graph()
            .reverse_sequence(n.input(0)?, n.input(1)?, n.int("time_axis", 0)?)
            .batch_axis(n.int("batch_axis", 1)?),
    )
}

fn reduction(n: &Node) -> Result<&'static str> {
    n.choice("reduction", &REDUCTIONS.map(|name| (name, name)))
}

/// A mean counts the value that was there, and rounds integers down.
fn scatter<'g>(
    g: &'g Graph,
    [x, places, updates]: [Value<'g>; 3],
    axis: i64,
    reduction: &'static str,
) -> Value<'g> {
    let combine =
        |x, updates, how| g.scatter_elements(x, places, updates).axis(axis).reduction(how);
    if reduction != "mean" {
        return combine(x, updates, reduction);
    }
    let is_float = x.element_type().is_float();
    let [wide, updates] =
        [x, updates].map(|array| g.cast(array, if is_float { DType::F64 } else { DType::I64 }));
    let (sums, counts) =
        (combine(wide, updates, "add"), combine(g.ones_as(wide), g.ones_as(updates), "add"));
    g.cast_like(if is_float { sums / counts } else { g.floordiv(sums, counts) }, x)
}

fn scatter_elements(n: &Node) -> Result {
    let operands = [n.input(0)?, n.input(1)?, n.input(2)?];
    n.gives(scatter(n.graph(), operands, n.int("axis", 0)?, reduction(n)?))
}

fn scatter_nd(n: &Node) -> Result {
    let (g, x, tuples, updates) = (n.graph(), n.input(0)?, n.input(1)?, n.input(2)?);
    let reduction = match reduction(n)? {
        "none" => return n.gives(g.scatter_nd_update(x, tuples, updates).negative_indices(true)),
        "add" => return n.gives(g.scatter_nd_add(x, tuples, updates).negative_indices(true)),
        other => other,
    };
    // Each element goes to its number in row-major order.
    let places = g.gather_nd(g.reshapeas(g.indices(g.size(x)), x), tuples).negative_indices(true);
    let flat = [x, places, updates].map(|array| g.reshape(array, [-1]));
    n.gives(g.reshapeas(scatter(g, flat, 0, reduction), x))
}

fn tensor_scatter(n: &Node) -> Result {
    let (g, cache, update, axis) = (n.graph(), n.input(0)?, n.input(1)?, n.int("axis", -2)?);
    let mut places = g.along(g.indices(g.size_at(update, axis)), update, axis);
    if let Some(starts) = n.optional(2)? {
        places = places + g.along(starts, update, 0);
    }
    if n.choice("mode", &[("linear", false), ("circular", true)])? {
        places = g.floormod(places, g.size_at(cache, axis));
    }
    n.gives(
        g.scatter_elements(cache, g.broadcast_to(places, g.shape_of(update)), update).axis(axis),
    )
}

fn top_k(n: &Node) -> Result {
    // Results that are sorted serve where they need not be.
    n.accepts(&["sorted"]);
    let (g, x, axis) = (n.graph(), n.input(0)?, n.int("axis", -1)?);
    let k = n.optional_int("k")?.map_or_else(|| n.input(1), |k| Ok(g.list([k.into()])))?;
    n.gives_all(match n.flag("largest", true)? {
        true => g
            .top_k(g.move_axis(x, axis, -1))
            .k(k)
            .outputs::<2>()
            .map(|output| g.move_axis(output, -1, axis)),
        false => g.sort(x).axis(axis).outputs().map(|output| g.slice_axis(output, axis, 0, k)),
    })
}

fn trilu(n: &Node) -> Result {
    let (g, x) = (n.graph(), n.input(0)?);
    let triangle = if n.flag("upper", true)? { g.triu(x) } else { g.tril(x) };
    n.gives(n.optional(1)?.map_or(triangle, |diagonal| triangle.diagonal(diagonal)))
}

/// Each slice is given a key that sorts as it does, and the keys are made unique.
fn unique(n: &Node) -> Result {
    let (g, x) = (n.graph(), n.input(0)?);
    let (x, axis, keys) = match n.optional_int("axis")? {
        Some(axis) => (x, axis, lexical_ranks(g, g.flatten_2d(g.move_axis(x, axis, 0)))),
        None => (g.reshape(x, [-1]), 0, g.reshape(x, [-1])),
    };
    let [distinct, mut inverse, mut counts] = g.unique_with_counts(keys).outputs();
    let mut firsts = g
        .scatter_elements(g.fill_as(counts, i64::MAX), inverse, g.indices(g.size(keys)))
        .reduction("min");
    if n.flag("sorted", true)? {
        let order = g.argsort(distinct);
        (firsts, counts, inverse) =
            (g.gather(firsts, order), g.gather(counts, order), g.gather(g.argsort(order), inverse));
    }
    n.gives_all([g.gather(x, firsts).axis(axis), firsts, inverse, counts])
}

/// For each row, a number that orders it among the others as a dictionary would.
fn lexical_ranks<'g>(g: &'g Graph, rows: Value<'g>) -> Value<'g> {
    let rank_of = |keys| {
        let [distinct, inverse] = g.unique(keys).outputs();
        g.gather(g.argsort(g.argsort(distinct)), inverse)
    };
    let count = g.size_at(rows, 0);
    g.scan(&[g.zeros_as(g.indices(count))], &[g.transpose(rows)], |so_far, column| {
        [rank_of(so_far[0] * count + rank_of(column[0]))]
    })[0]
}
