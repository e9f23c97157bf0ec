//! Convolutions, and the window that pooling shares with them.

use nd4rs_graph::{Result, Value};

use super::elementwise::node;
use super::shape_math::ShapeMath;
use crate::{Node, operators};

operators! {
    "";
    "Conv" 1 => |n| n.gives(convolve(n, n.input(0)?, n.input(1)?, n.optional(2)?)?),
    "ConvTranspose" 1 => conv_transpose,
    "DeformConv" 19 => deform_conv,
}

/// The one of `ops` for one, two or three spatial axes.
pub(super) fn for_rank<'a>(n: &Node, axes: usize, ops: [&'a str; 3]) -> Result<&'a str> {
    ops.get(axes.wrapping_sub(1))
        .map_or_else(|| n.lacks(format_args!("{axes} spatial axes")), |op| Ok(*op))
}

/// Sets the strides, the dilations and the padding of a node that slides a window.
pub(super) fn with_window<'g>(n: &Node<'_, 'g>, mut slider: Value<'g>) -> Result<Value<'g>> {
    for (attribute, option) in [("strides", "stride"), ("dilations", "dilation")] {
        slider = n
            .ints(attribute)?
            .filter(|list| !list.is_empty())
            .map_or(slider, |list| slider.with(option, list));
    }
    let modes = [
        ("NOTSET", "explicit"),
        ("", "explicit"),
        ("VALID", "valid"),
        ("SAME_UPPER", "same"),
        ("SAME_LOWER", "same_lower"),
    ];
    Ok(
        match (
            n.choice("auto_pad", &modes)?,
            n.ints("pads")?.filter(|pads| pads.iter().any(|&width| width != 0)),
        ) {
            ("explicit", Some(pads)) => {
                slider.padding(&pads[..pads.len() / 2]).padding_after(&pads[pads.len() / 2..])
            }
            ("explicit" | "valid", _) => slider,
            (mode, _) => slider.padding_mode(mode),
        },
    )
}

pub(super) fn convolve<'g>(
    n: &Node<'_, 'g>,
    x: Value<'g>,
    w: Value<'g>,
    bias: Option<Value<'g>>,
) -> Result<Value<'g>> {
    layer(n, ["conv1d", "conv2d", "conv3dnew"], [x, w].into_iter().chain(bias).collect())
}

fn layer<'g>(n: &Node<'_, 'g>, ops: [&str; 3], inputs: Vec<Value<'g>>) -> Result<Value<'g>> {
    let kernel = n.ints("kernel_shape")?;
    let axes = kernel
        .map(<[_]>::len)
        .or_else(|| inputs[..2].iter().find_map(|input| input.dims()?.len().checked_sub(2)));
    let op = axes.map_or_else(
        || n.lacks("operands whose rank is not known"),
        |axes| for_rank(n, axes, ops),
    )?;
    let layer = node(n, op, inputs)?.weight_layout("out_in_kernel");
    let layer = Some(n.int("group", 1)?)
        .filter(|&groups| groups != 1)
        .map_or(layer, |groups| layer.groups(groups));
    with_window(n, kernel.map_or(layer, |kernel| layer.kernel(kernel)))
}

fn conv_transpose(n: &Node) -> Result {
    let inputs = [n.input(0)?, n.input(1)?].into_iter().chain(n.optional(2)?).collect();
    let mut layer = layer(n, ["deconv1d", "deconv2d", "deconv3d"], inputs)?;
    for option in ["output_padding", "output_shape"] {
        layer = n.ints(option)?.map_or(layer, |list| layer.with(option, list));
    }
    n.gives(layer)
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
    let setting = |name, axis: usize, default| {
        Ok::<_, nd4rs_graph::Error>(
            n.ints(name)?.and_then(|list| list.get(axis).copied()).unwrap_or(default),
        )
    };
    // The axes are the images and their groups, the taps' rows and columns, and the result's.
    let offsets = g.reshape(
        offsets,
        g.list([(batch * groups).into(), g.lengths(w, 2, 4).into(), 2.into(), result.into()]),
    );
    let coordinate = |axis: usize| {
        let (offset, at) = (g.gather(offsets, axis as i64).axis(3), axis as i64);
        let steps = |at, step: i64| g.along(g.indices(g.size_at(offset, at)), offset, at) * step;
        let pixel = offset
            + (steps(1 + at, setting("dilations", axis, 1)?)
                + steps(3 + at, setting("strides", axis, 1)?)
                - setting("pads", axis, 0)?);
        Ok::<_, nd4rs_graph::Error>((pixel * 2.0 + 1.0) / g.size_at(x, 2 + at) - 1.0)
    };
    let pixels = g.reduce_prod(result);
    let grid = g.reshape(
        g.stack([coordinate(1)?, coordinate(0)?]).axis(-1),
        g.list([(batch * groups).into(), (-1).into(), pixels.into(), 2.into()]),
    );
    let images =
        g.reshape(x, g.list([(batch * groups).into(), (-1).into(), g.lengths(x, 2, 4).into()]));
    let mut taps = g.grid_sample(images, grid);
    if let Some(mask) = n.optional(4)? {
        taps = taps
            * g.reshape(mask, g.list([(batch * groups).into(), [1, -1].into(), pixels.into()]));
    }
    let taps = g.reshape(taps, g.list([batch.into(), (-1).into(), result.into()]));
    let w = g.reshape(w, g.list([g.size_at(w, 0).into(), [-1, 1, 1].into()]));
    let layer = g.conv2d(taps, w).weight_layout("out_in_kernel").groups(n.int("group", 1)?);
    n.gives(n.optional(3)?.map_or(layer, |bias| layer.bias(bias)))
}
