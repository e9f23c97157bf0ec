//! Pooling, and its inverses.

use nd4rs_declarable::Args;
use nd4rs_graph::{Graph, Result, Value};

use super::convolution::{for_rank, with_window};
use super::elementwise::node_with;
use super::shape_math::ShapeMath;
use crate::{Node, operators};

operators! {
    "";
    "AveragePool" 7 => |n| n.gives(pool(n, ["avgpool1d", "avgpool2d", "avgpool3dnew"], n.input(0)?)?.include_padding(n.flag("count_include_pad", false)?)),
    "Col2Im" 18 => col2im,
    "GlobalAveragePool" 1 => |n| n.gives(globally(n.graph(), n.input(0)?, n.graph().reduce_mean(n.input(0)?))),
    "GlobalLpPool" 2 => global_lp_pool,
    "GlobalMaxPool" 1 => |n| n.gives(globally(n.graph(), n.input(0)?, n.graph().reduce_max(n.input(0)?))),
    "LpPool" 2 => |n| n.gives(pool(n, ["pnormpool1d", "pnormpool2d", "pnormpool3d"], n.input(0)?)?.p(n.int("p", 2)?)),
    "MaxPool" 1 => max_pool,
    "MaxUnpool" 9 => max_unpool,
}

fn pool<'g>(n: &Node<'_, 'g>, ops: [&str; 3], x: Value<'g>) -> Result<Value<'g>> {
    let kernel = n.required_ints("kernel_shape")?;
    node_with(n, for_rank(n, kernel.len(), ops)?, vec![x], window(n, kernel, 0)?)
}

fn window(n: &Node, kernel: &[i64], added_axes: usize) -> Result<Args> {
    let args = Args::new().named("kernel", kernel).named("ceil_mode", n.flag("ceil_mode", false)?);
    with_window(n, args, added_axes)
}

fn globally<'g>(g: &'g Graph, x: Value<'g>, reduction: Value<'g>) -> Value<'g> {
    reduction.axes(g.axes_from(x, 2)).keep_dims(true)
}

fn global_lp_pool(n: &Node) -> Result {
    let (g, x, p) = (n.graph(), n.input(0)?, n.int("p", 2)? as f64);
    n.gives(g.pow(globally(g, x, g.reduce_sum(g.pow(g.abs(x), p))), p.recip()))
}

fn max_pool(n: &Node) -> Result {
    let (g, x, is_column_major) = (n.graph(), n.input(0)?, n.flag("storage_order", false)?);
    if !n.wants(1) {
        return n.gives(pool(n, ["maxpool1d", "maxpool2d", "maxpool3dnew"], x)?);
    }
    let [z, within_image] = match n.required_ints("kernel_shape")? {
        &[taps] => max_pool_of_rows(n, x, taps)?,
        _ => pool(n, ["", "max_pool_with_argmax", "max_pool3d_with_argmax"], x)?.outputs(),
    };
    let images = g.indices(g.size_at(x, 0)) * g.reduce_prod(g.lengths(x, 1, i64::MAX));
    let mut indices = within_image + g.along(images, z, 0);
    if is_column_major {
        let axes = g.list([[0, 1].into(), g.reverse(g.axes_from(x, 2)).axes([0]).into()]);
        let numbers =
            g.permute(g.reshapeas(g.indices(g.size(x)), g.permute(x).axes(axes))).axes(axes);
        indices = g.gather(g.reshape(numbers, [-1]), indices);
    }
    n.gives_all([z, indices])
}

/// The maxima along one axis and their indices, from images of one row.
fn max_pool_of_rows<'g>(n: &Node<'_, 'g>, x: Value<'g>, taps: i64) -> Result<[Value<'g>; 2]> {
    let g = n.graph();
    let pool =
        node_with(n, "max_pool_with_argmax", vec![g.expand_dims(x, 2)], window(n, &[1, taps], 1)?)?;
    Ok(pool.outputs().map(|rows| g.squeeze(rows).axes([2])))
}

fn max_unpool(n: &Node) -> Result {
    let (g, x, kernel) = (n.graph(), n.input(0)?, n.required_ints("kernel_shape")?);
    let mut lengths = g.lengths(x, 2, i64::MAX) - 1;
    lengths = n.ints("strides")?.map_or(lengths, |strides| lengths * strides) + kernel;
    lengths = n
        .ints("pads")?
        .map_or(lengths, |pads| lengths - &pads[..pads.len() / 2] - &pads[pads.len() / 2..]);
    let shape = n.optional(2)?.unwrap_or_else(|| g.concat([g.lengths(x, 0, 2), lengths]));
    let zeros =
        g.broadcast_to(g.number(0.0, x.element_type()), g.list([g.reduce_prod(shape).into()]));
    let [indices, x] = [n.input(1)?, x].map(|array| g.reshape(array, [-1]));
    n.gives(g.reshape(g.scatter_elements(zeros, indices, x), shape))
}

/// Adds each tap to its pixel of the padded image, and cuts the padding off.
fn col2im(n: &Node) -> Result {
    let (g, columns, image, block) = (n.graph(), n.input(0)?, n.input(1)?, n.input(2)?);
    let Some(&[Some(axes @ 1..=8)]) = image.dims().as_deref() else {
        return n.lacks("an `image_shape` of unknown length");
    };
    // The number of each tap's pixel in each window, as `[taps, windows]`, and whether it is in the image.
    let (mut pixels, mut is_inside) = (g.reshape(0, [1, 1]), g.reshape(true, [1, 1]));
    for axis in 0..axes {
        let [length, taps] = [image, block].map(|list| g.gather(list, axis as i64));
        let (dilation, stride, before) = (
            n.int_at("dilations", axis, 1)?,
            n.int_at("strides", axis, 1)?,
            n.int_at("pads", axis, 0)?,
        );
        let windows =
            (length + before + n.int_at("pads", axes + axis, 0)? - (taps - 1) * dilation - 1)
                / stride
                + 1;
        let own = g.reshape(g.indices(taps) * dilation, [-1, 1, 1]) + g.indices(windows) * stride
            - before;
        let [earlier, were_inside] =
            [pixels, is_inside].map(|so_far| g.expand_dims(g.expand_dims(so_far, 1), -1));
        let are_inside =
            g.boolean_and(were_inside, g.boolean_and(g.greater_equal(own, 0), g.less(own, length)));
        [pixels, is_inside] =
            [earlier * length + own, are_inside].map(|both| g.flatten_2d(both).axis(2));
    }
    let len = g.reduce_prod(image);
    let places = g.reshape(g.select(is_inside, pixels, len).broadcast(true), [-1]);
    let values = g.transpose(g.reshape(columns, g.list([(-1).into(), g.size(places).into()])));
    let sums = g.scatter_nd(
        g.expand_dims(places, 1),
        values,
        g.list([(len + 1).into(), g.size_at(values, 1).into()]),
    );
    n.gives(g.reshape(
        g.transpose(g.slice_axis(sums, 0, 0, len)),
        g.list([g.size_at(columns, 0).into(), (-1).into(), image.into()]),
    ))
}
