//! Operators that work along axes.

use nd4rs_graph::{Graph, Result, Value};

use super::elementwise::node;
use super::shape_math::ShapeMath;
use super::shapes::list_from;
use crate::{Node, operators};

operators! {
    "";
    "ArgMax" 1 => |n| position_of(n, "argmax"),
    "ArgMin" 1 => |n| position_of(n, "argmin"),
    "CumProd" 26 => |n| running(n, "cumprod"),
    "CumSum" 11 => |n| running(n, "cumsum"),
    "Hardmax" 1 => |n| along_axis(n, hardmax),
    "LogCumSumExp" 29 => log_cum_sum_exp,
    "LogSoftmax" 1 => |n| along_axis(n, |g, x, axis| g.log_softmax(x).axis(axis)),
    "ReduceL1" 1 => |n| n.gives(reduce(n, "reduce_norm1")?),
    "ReduceL2" 1 => |n| n.gives(reduce(n, "reduce_norm2")?),
    "ReduceLogSum" 1 => |n| n.gives(n.graph().cast_like(n.graph().log(reduce(n, "reduce_sum")?), n.input(0)?)),
    "ReduceLogSumExp" 1 => |n| n.gives(reduce(n, "reduce_logsumexp")?),
    "ReduceMax" 1 => |n| n.gives(reduce(n, "reduce_max")?),
    "ReduceMean" 1 => |n| n.gives(reduce(n, "reduce_mean")?),
    "ReduceMin" 1 => |n| n.gives(reduce(n, "reduce_min")?),
    "ReduceProd" 1 => |n| n.gives(reduce(n, "reduce_prod")?),
    "ReduceSum" 1 => |n| n.gives(reduce(n, "reduce_sum")?),
    "ReduceSumSquare" 1 => |n| n.gives(reduce(n, "reduce_sqnorm")?),
    "Softmax" 1 => |n| along_axis(n, |g, x, axis| g.softmax(x).axis(axis)),
}

fn reduce<'g>(n: &Node<'_, 'g>, op: &str) -> Result<Value<'g>> {
    let (g, x, axes, keeps_axes) =
        (n.graph(), n.input(0)?, list_from(n, "axes", 1)?, n.flag("keepdims", true)?);
    let is_empty = axes.is_none_or(|axes| axes.dims().as_deref() == Some(&[Some(0)]));
    let reduced = if n.flag("noop_with_empty_axes", false)? && is_empty {
        // Each value is still taken as the reduction takes it: squared, say.
        node(n, op, vec![g.expand_dims(x, 0)])?.axes([0])
    } else {
        let all = node(n, op, vec![x])?.keep_dims(keeps_axes);
        axes.map_or(all, |axes| all.axes(axes))
    };
    Ok(g.cast_like(reduced, x))
}

fn position_of(n: &Node, op: &str) -> Result {
    let (g, x, axis, is_last) =
        (n.graph(), n.input(0)?, n.int("axis", 0)?, n.flag("select_last_index", false)?);
    let searched = if is_last { g.reverse(x).axes([axis]) } else { x };
    let first = node(n, op, vec![searched])?.axes([axis]).keep_dims(n.flag("keepdims", true)?);
    n.gives(if is_last { g.size_at(x, axis) - 1 - first } else { first })
}

fn running(n: &Node, op: &str) -> Result {
    let scan = node(n, op, vec![n.input(0)?, n.input(1)?])?;
    n.gives(scan.exclusive(n.flag("exclusive", false)?).reverse(n.flag("reverse", false)?))
}

/// Step by step, since no one shift keeps every prefix in range.
fn log_cum_sum_exp(n: &Node) -> Result {
    let (g, x, axis) = (n.graph(), n.input(0)?, n.int("axis", 0)?);
    let terms = g.move_axis(g.widened(x), axis, 0);
    let none = g.number(f64::NEG_INFINITY, terms.element_type());
    let none = g.broadcast_to(none, g.lengths(terms, 1, i64::MAX));
    let sums = g.scan(&[none], &[terms], |so_far, term| {
        [g.reduce_logsumexp(g.stack([so_far[0], term[0]])).axes([0]); 2]
    });
    n.gives(g.cast_like(g.move_axis(g.reshapeas(sums[1], terms), 0, axis), x))
}

/// Before opset 13, the axes from `axis` on count as one.
fn along_axis(n: &Node, op: for<'g> fn(&'g Graph, Value<'g>, i64) -> Value<'g>) -> Result {
    let (g, x, axis) =
        (n.graph(), n.input(0)?, n.int("axis", if n.opset() < 13 { 1 } else { -1 })?);
    let is_last = axis == -1 || x.dims().is_some_and(|dims| axis == dims.len() as i64 - 1);
    n.gives(if n.opset() >= 13 || is_last {
        op(g, x, axis)
    } else {
        g.reshapeas(op(g, g.flatten_2d(x).axis(axis), 1), x)
    })
}

fn hardmax<'g>(g: &'g Graph, x: Value<'g>, axis: i64) -> Value<'g> {
    g.onehot(g.argmax(x).axes([axis]), g.size_at(x, axis)).axis(axis).dtype(x.element_type())
}
