//! Operators that change a shape, or cut, join and pad.

use nd4rs_array::DType;
use nd4rs_graph::{Graph, Result, Value};

use super::shape_math::ShapeMath;
use crate::{Node, invalid, operators, require};

operators! {
    "";
    "CenterCropPad" 18 => center_crop_pad,
    "Concat" 4 => |n| n.gives(n.graph().concat(n.inputs()?).axis(n.required_int("axis")?)),
    "Expand" 8 => expand,
    "Flatten" 1 => |n| n.gives(n.graph().flatten_2d(n.input(0)?).axis(n.int("axis", 1)?)),
    "Identity" 1 => |n| n.gives_item(n.inputs.first().cloned().ok_or_else(|| invalid("it has no input"))?),
    "Pad" 2 => pad,
    "Reshape" 5 => reshape,
    "Shape" 1 => |n| n.gives(n.graph().lengths(n.input(0)?, n.int("start", 0)?, n.int("end", i64::MAX)?)),
    "Size" 1 => |n| n.gives(n.graph().size(n.input(0)?)),
    "Slice" 1 => slice,
    "Split" 2 => split,
    "Squeeze" 1 => squeeze,
    "Tile" 6 => tile,
    "Transpose" 1 => |n| n.gives(n.graph().permute(n.input(0)?).axes(n.ints("perm")?.unwrap_or_default())),
    "Unsqueeze" 1 => unsqueeze,
}

/// A list that older opsets give as the attribute `name`, and newer ones as an input.
pub(super) fn list_from<'g>(
    n: &Node<'_, 'g>,
    name: &str,
    input: usize,
) -> Result<Option<Value<'g>>> {
    Ok(n.ints(name)?.map(|list| n.graph().list([list.into()])).or(n.optional(input)?))
}

fn required_list<'g>(n: &Node<'_, 'g>, name: &str, input: usize) -> Result<Value<'g>> {
    list_from(n, name, input)?.ok_or_else(|| invalid(format!("it has no {name}")))
}

pub(super) fn integers(list: Value) -> Option<Vec<i64>> {
    list.known()?.into_iter().map(|number| number.fit()).collect()
}

fn expand(n: &Node) -> Result {
    let (g, x) = (n.graph(), n.input(0)?);
    n.gives(g.broadcast_to(x, g.broadcast_dynamic_shape(g.shape_of(x), n.input(1)?)))
}

/// A length of 0 stands for the input's, unless `allowzero`.
fn reshape(n: &Node) -> Result {
    let (g, x, shape) = (n.graph(), n.input(0)?, n.input(1)?);
    if n.flag("allowzero", false)? || integers(shape).is_some_and(|lengths| !lengths.contains(&0)) {
        return n.gives(g.reshape(x, shape));
    }
    let own = g.slice(g.concat([g.shape_of(x), shape]), [0], g.shape_of(shape));
    n.gives(g.reshape(x, g.select(g.equals(shape, 0), own, shape)))
}

fn slice(n: &Node) -> Result {
    let (g, bounds) = (n.graph(), [required_list(n, "starts", 1)?, required_list(n, "ends", 2)?]);
    let axes = list_from(n, "axes", 3)?.unwrap_or_else(|| g.indices(g.size(bounds[0])));
    let steps = n
        .optional(4)?
        .filter(|&steps| integers(steps).is_none_or(|steps| steps.iter().any(|&step| step != 1)));
    let (x, known) = (n.input(0)?, (integers(axes), integers(bounds[0]), integers(bounds[1])));
    n.gives(match (known.0.as_deref(), known.1, known.2, steps) {
        // As shapes are sliced, by the hundred.
        (Some([0]), Some(start), Some(end), None) => g.strided_slice(x, &start[..], &end[..]),
        _ => g.slice_axes(x, axes, bounds, steps),
    })
}

/// Each part is a slice, and so a view.
fn split(n: &Node) -> Result {
    let (g, x, axis) = (n.graph(), n.input(0)?, n.int("axis", 0)?);
    let count = n.output_count() as i64;
    require!(n.int("num_outputs", count)? == count, "its `num_outputs` is not its {count} outputs");
    let length = g.size_at(x, axis);
    let ends = match list_from(n, "split", 1)? {
        Some(sizes) => {
            let fit = g
                .boolean_and(g.equals(g.reduce_sum(sizes), length), g.equals(g.size(sizes), count));
            g.cumsum(sizes) * g.assert(g.boolean_and(fit, g.all(g.greater_equal(sizes, 0))))
        }
        None => (g.indices(count) + 1) * ((length + (count - 1)) / count),
    };
    let bounds = g.list([0.into(), ends.into()]);
    n.gives_all(
        (0..count)
            .map(|part| g.slice_axis(x, axis, g.gather(bounds, part), g.gather(bounds, part + 1))),
    )
}

fn squeeze(n: &Node) -> Result {
    let (g, x) = (n.graph(), n.input(0)?);
    n.gives(list_from(n, "axes", 1)?.map_or_else(|| g.squeeze(x), |axes| g.squeeze(x).axes(axes)))
}

/// The axes are those of the result.
fn unsqueeze(n: &Node) -> Result {
    let (g, x, axes) = (n.graph(), n.input(0)?, required_list(n, "axes", 1)?);
    if let Some(mut axes) =
        integers(axes).filter(|axes| axes.iter().all(|&axis| (axis < 0) == (axes[0] < 0)))
    {
        axes.sort_by_key(|axis| axis.unsigned_abs());
        return n.gives(axes.into_iter().fold(x, |x, axis| g.expand_dims(x, axis)));
    }
    let axes = g.list([axes.into()]);
    let is_old =
        g.scatter_elements(g.ones_as(g.concat([g.shape_of(x), axes])), axes, g.zeros_as(axes));
    let lengths = g.gather(g.list([1.into(), g.shape_of(x).into()]), g.cumsum(is_old) * is_old);
    n.gives(g.reshape(x, lengths))
}

/// `tile` takes no count of 0, so that is a slice of one copy.
fn tile(n: &Node) -> Result {
    let (g, x, repeats) = (n.graph(), n.input(0)?, n.input(1)?);
    n.gives(g.slice(g.tile(x, g.maximum(repeats, 1)), g.zeros_as(repeats), g.shape_of(x) * repeats))
}

fn pad(n: &Node) -> Result {
    let (g, x) = (n.graph(), n.input(0)?);
    let mode =
        n.choice("mode", &["constant", "reflect", "edge", "wrap"].map(|mode| (mode, mode)))?;
    let mut widths = g.transpose(g.reshape(required_list(n, "pads", 1)?, [2, -1]));
    if let Some(axes) = n.optional(3)? {
        let none =
            g.fill(0_i64, g.list([g.size(g.axes_from(x, 0)).into(), 2.into()])).dtype(DType::I64);
        widths = g.scatter_upd(none, axes, widths).negative_indices(true);
    }
    let constant =
        n.optional_float("value")?.map(|value| g.number(value, x.element_type())).or(n.setting(2)?);
    let is_plain = integers(widths).is_some_and(|widths| widths.iter().all(|&width| width >= 0));
    match (mode, x.dims()) {
        ("constant", _) => n.gives(
            constant
                .map_or_else(|| g.pad(x, widths), |constant| g.pad(x, widths).constant(constant)),
        ),
        ("reflect", dims) if is_plain || dims.is_none() => {
            n.gives(g.pad(x, widths).mode("reflect"))
        }
        (_, Some(dims)) => n.gives(
            (0..dims.len() as i64)
                .fold(x, |x, axis| pad_by_gathering(g, x, axis, g.gather(widths, axis), mode)),
        ),
        _ => n.lacks(format_args!("the mode `{mode}` where the rank is not known")),
    }
}

/// Pads one axis by its own values. A negative width crops first.
fn pad_by_gathering<'g>(
    g: &'g Graph,
    x: Value<'g>,
    axis: i64,
    widths: Value<'g>,
    mode: &str,
) -> Value<'g> {
    if integers(widths).is_some_and(|widths| widths == [0, 0]) {
        return x;
    }
    let (cut, added) = (g.maximum(-widths, 0), g.maximum(widths, 0));
    let length = g.size_at(x, axis) - g.reduce_sum(cut);
    let places = g.indices(length + g.reduce_sum(added)) - g.gather(added, 0);
    let sources = match mode {
        "edge" => g.maximum(g.minimum(places, length - 1), 0),
        "wrap" => g.floormod(places, g.maximum(length, 1)),
        _ => length - 1 - g.abs(g.floormod(places, g.maximum(length * 2 - 2, 1)) - (length - 1)),
    };
    g.gather(x, sources + g.gather(cut, 0)).axis(axis)
}

fn center_crop_pad(n: &Node) -> Result {
    let (g, x, lengths) = (n.graph(), n.input(0)?, n.graph().list([n.input(1)?.into()]));
    let shape = g.shape_of(x);
    let change =
        n.ints("axes")?.map_or(lengths, |axes| g.scatter_elements(shape, axes, lengths)) - shape;
    n.gives(g.pad(x, g.stack([change / 2, change - change / 2]).axis(1)))
}
