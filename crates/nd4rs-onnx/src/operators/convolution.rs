//! Convolutions, and the window that pooling shares with them.

use nd4rs_array::DType;
use nd4rs_declarable::Args;
use nd4rs_graph::{Result, Value};

use super::elementwise::node_with;
use super::shape_math::ShapeMath;
use crate::{Node, operators};

operators! {
    "";
    "CausalConvWithState" 27 => causal_conv,
    "Conv" 1 => |n| n.gives(convolve(n, n.input(0)?, n.input(1)?, n.optional(2)?)?),
    "ConvTranspose" 1 => conv_transpose,
    "DeformConv" 19 => deform_conv,
}

/// The one of `ops` for one, two or three spatial axes.
pub(super) fn for_rank<'a>(n: &Node, axes: usize, ops: [&'a str; 3]) -> Result<&'a str> {
    ops.get(axes.wrapping_sub(1))
        .map_or_else(|| n.lacks(format_args!("{axes} spatial axes")), |op| Ok(*op))
}

/// `args` with the strides, the dilations and the padding of a node that slides a window. Its images have
/// `added_axes` of length 1 before the model's own.
pub(super) fn with_window(n: &Node, mut args: Args, added_axes: usize) -> Result<Args> {
    let widen = |neutral: i64, list: &[i64]| [&vec![neutral; added_axes], list].concat();
    for (attribute, option) in [("strides", "stride"), ("dilations", "dilation")] {
        if let Some(list) = n.ints(attribute)?.filter(|list| !list.is_empty()) {
            args = args.named(option, &widen(1, list)[..]);
        }
    }
    let modes = [
        ("NOTSET", "explicit"),
        ("", "explicit"),
        ("VALID", "valid"),
        ("SAME_UPPER", "same"),
        ("SAME_LOWER", "same_lower"),
    ];
    let pads = n.ints("pads")?.filter(|pads| pads.iter().any(|&width| width != 0));
    Ok(match (n.choice("auto_pad", &modes)?, pads) {
        ("explicit", Some(pads)) => {
            let (before, after) = pads.split_at(pads.len() / 2);
            args.named("padding", &widen(0, before)[..])
                .named("padding_after", &widen(0, after)[..])
        }
        ("explicit" | "valid", _) => args,
        (mode, _) => args.named("padding_mode", mode),
    })
}

pub(super) fn convolve<'g>(
    n: &Node<'_, 'g>,
    x: Value<'g>,
    w: Value<'g>,
    bias: Option<Value<'g>>,
) -> Result<Value<'g>> {
    layer(
        n,
        ["conv1d", "conv2d", "conv3dnew"],
        [x, w].into_iter().chain(bias).collect(),
        Args::new(),
    )
}

fn layer<'g>(
    n: &Node<'_, 'g>,
    ops: [&str; 3],
    inputs: Vec<Value<'g>>,
    args: Args,
) -> Result<Value<'g>> {
    let kernel = n.ints("kernel_shape")?;
    let axes = kernel
        .map(<[_]>::len)
        .or_else(|| inputs[..2].iter().find_map(|input| input.dims()?.len().checked_sub(2)));
    let op = axes.map_or_else(
        || n.lacks("operands whose rank is not known"),
        |axes| for_rank(n, axes, ops),
    )?;
    let args = args.named("weight_layout", "out_in_kernel").named("groups", n.int("group", 1)?);
    let args = kernel.into_iter().fold(args, |args, kernel| args.named("kernel", kernel));
    node_with(n, op, inputs, with_window(n, args, 0)?)
}

fn conv_transpose(n: &Node) -> Result {
    let inputs = [n.input(0)?, n.input(1)?].into_iter().chain(n.optional(2)?).collect();
    let mut args = Args::new();
    for option in ["output_padding", "output_shape"] {
        args = n.ints(option)?.into_iter().fold(args, |args, list| args.named(option, list));
    }
    n.gives(layer(n, ["deconv1d", "deconv2d", "deconv3d"], inputs, args)?)
}

/// A depthwise convolution of the kept samples and the new ones.
fn causal_conv(n: &Node) -> Result {
    let (g, x, w, dilation) = (n.graph(), n.input(0)?, n.input(1)?, n.int("dilation", 1)?);
    let Some(&[Some(channels), _, _]) = w.dims().as_deref() else {
        return n.lacks("a number of channels that is not known");
    };
    let (length, kept) = (g.size_at(x, 2), (g.size_at(w, 2) - 1) * dilation);
    let silence = g.broadcast_to(
        g.number(0.0, x.element_type()),
        g.list([g.lengths(x, 0, 2).into(), kept.into()]),
    );
    let samples = g.concat([n.optional(3)?.unwrap_or(silence), x]).axis(2);
    // One more sample gives a window even where there is no new one.
    let layer = g.conv1d(g.widened(samples), w).weight_layout("out_in_kernel").groups(channels);
    let layer = layer.dilation([dilation]).padding_after([1]);
    let sums = g.slice_axis(n.optional(2)?.map_or(layer, |bias| layer.bias(bias)), 2, 0, length);
    let is_gated = n.choice("activation", &[("none", false), ("silu", true), ("swish", true)])?;
    n.gives(g.cast_like(if is_gated { g.swish(sums) } else { sums }, x))?;
    n.gives(g.slice_axis(samples, 2, length, i64::MAX))
}

/// Samples each tap where its offset puts it, and then mixes the taps as a convolution of one pixel.
fn deform_conv(n: &Node) -> Result {
    n.accepts(&["kernel_shape"]);
    let (g, x, w, offsets) = (n.graph(), n.input(0)?, n.input(1)?, n.input(2)?);
    if w.dims().is_none_or(|dims| dims.len() != 4) {
        return n.lacks("other than two spatial axes");
    }
    let (groups, batch, result) =
        (n.int("offset_group", 1)?, g.size_at(x, 0), g.lengths(offsets, 2, 4));
    // The axes are the images and their groups, the taps' rows and columns, and the result's.
    let offsets = g.reshape(
        // The grid's units would round a whole pixel.
        g.cast(offsets, DType::F64),
        g.list([(batch * groups).into(), g.lengths(w, 2, 4).into(), 2.into(), result.into()]),
    );
    let coordinate = |axis: usize| {
        let (offset, at) = (g.gather(offsets, axis as i64).axis(3), axis as i64);
        let steps = |at, step: i64| g.along(g.indices(g.size_at(offset, at)), offset, at) * step;
        let pixel = offset
            + (steps(1 + at, n.int_at("dilations", axis, 1)?)
                + steps(3 + at, n.int_at("strides", axis, 1)?)
                - n.int_at("pads", axis, 0)?);
        Ok::<_, nd4rs_graph::Error>((pixel * 2.0 + 1.0) / g.size_at(x, 2 + at) - 1.0)
    };
    let pixels = g.reduce_prod(result);
    let grid = g.reshape(
        g.stack([coordinate(1)?, coordinate(0)?]).axis(-1),
        g.list([(batch * groups).into(), (-1).into(), pixels.into(), 2.into()]),
    );
    let images =
        g.reshape(x, g.list([(batch * groups).into(), (-1).into(), g.lengths(x, 2, 4).into()]));
    let mut taps = g.cast_like(g.grid_sample(g.cast(images, DType::F64), grid), x);
    if let Some(mask) = n.optional(4)? {
        taps = taps
            * g.reshape(mask, g.list([(batch * groups).into(), [1, -1].into(), pixels.into()]));
    }
    let taps = g.reshape(taps, g.list([batch.into(), (-1).into(), result.into()]));
    let w = g.reshape(w, g.list([g.size_at(w, 0).into(), [-1, 1, 1].into()]));
    let layer = g.conv2d(taps, w).weight_layout("out_in_kernel").groups(n.int("group", 1)?);
    n.gives(n.optional(3)?.map_or(layer, |bias| layer.bias(bias)))
}
