//! Operators that resample and rearrange images.

use nd4rs_array::Array;
use nd4rs_graph::Result;

use super::shape_math::ShapeMath;
use crate::{Node, operators};

operators! {
    "";
    "AffineGrid" 20 => affine_grid,
    "DepthToSpace" 1 => depth_to_space,
    "GridSample" 16 => grid_sample,
    "Resize" 10 => upsample,
    "Resize" 11 => resize,
    "SpaceToDepth" 1 => space_to_depth,
    "Upsample" 7 => upsample,
}

const MODES: [(&str, &str); 5] = [
    ("nearest", "nearest"),
    ("linear", "linear"),
    ("bilinear", "linear"),
    ("cubic", "cubic"),
    ("bicubic", "cubic"),
];

fn resize(n: &Node) -> Result {
    let mut resize = n.graph().resize(n.input(0)?).mode(n.choice("mode", &MODES)?);
    for (option, input) in [("roi", 1), ("scales", 2), ("sizes", 3)] {
        // An input that is not given can be an empty tensor.
        let given = n.setting(input)?.filter(|list| list.dims().as_deref() != Some(&[Some(0)]));
        resize = given.map_or(resize, |list| resize.with(option, list));
    }
    resize = resize.coordinate_mode(n.string("coordinate_transformation_mode", "half_pixel")?);
    resize = resize
        .nearest_mode(n.string("nearest_mode", "round_prefer_floor")?)
        .aspect_ratio_policy(n.string("keep_aspect_ratio_policy", "stretch")?);
    resize = resize
        .cubic_coeff_a(n.float("cubic_coeff_a", -0.75)?)
        .extrapolation_value(n.float("extrapolation_value", 0.0)?);
    resize = resize
        .antialias(n.flag("antialias", false)?)
        .exclude_outside(n.flag("exclude_outside", false)?);
    n.gives(resize.axes(n.ints("axes")?.unwrap_or_default()))
}

fn upsample(n: &Node) -> Result {
    let scales = match n.floats("scales")? {
        Some(scales) => n.graph().constant(Array::from_vec(scales.to_vec(), [scales.len()])?),
        None => n.input(1)?.as_setting(),
    };
    let (g, mode) = (n.graph(), n.choice("mode", &MODES)?);
    let scaled = |x, scales, rounding| {
        g.resize(x).scales(scales).mode(mode).coordinate_mode("asymmetric").nearest_mode(rounding)
    };
    let only_grows = n.opset() < 10
        || n.known::<f64>(1)?.is_some_and(|scales| scales.iter().all(|&scale| scale >= 1.0));
    n.gives(if only_grows || mode != "nearest" {
        scaled(n.input(0)?, scales, "floor")
    } else {
        // An axis that shrinks takes the later neighbour.
        let shrunk = scaled(n.input(0)?, g.minimum(scales, 1), "ceil");
        scaled(shrunk, g.maximum(scales, 1), "floor")
    })
}

fn grid_sample(n: &Node) -> Result {
    let mode = n.choice("mode", &[MODES[1], MODES[0], MODES[2], MODES[3], MODES[4]])?;
    let sample = n.graph().grid_sample(n.input(0)?, n.input(1)?).mode(mode);
    n.gives(
        sample
            .padding_mode(n.string("padding_mode", "zeros")?)
            .align_corners(n.flag("align_corners", false)?),
    )
}

fn affine_grid(n: &Node) -> Result {
    let (g, theta, size, aligns_corners) =
        (n.graph(), n.input(0)?, n.input(1)?, n.flag("align_corners", false)?);
    let Some(&[Some(rank @ 4..=5)]) = size.dims().as_deref() else {
        return n.lacks("a `size` of other than four or five lengths");
    };
    let points =
        g.broadcast_to(g.number(1.0, theta.element_type()), g.slice_axis(size, 0, 2, i64::MAX));
    let coordinate = |axis| {
        let length = g.size_at(points, axis);
        let centres = g.cast_like(g.indices(length) * 2 + 1 - length, theta);
        points
            * g.along(
                centres / if aligns_corners { g.maximum(length - 1, 1) } else { length },
                points,
                axis,
            )
    };
    let homogeneous = g.stack((0..rank as i64 - 2).rev().map(coordinate).chain([points])).axis(-1);
    n.gives(g.einsum([homogeneous, theta], "...j,nij->n...i"))
}

/// The block, and whether a block's pixels are neighbours among the channels.
fn blocks(n: &Node) -> Result<(i64, bool)> {
    Ok((n.required_int("blocksize")?, n.choice("mode", &[("DCR", false), ("CRD", true)])?))
}

fn depth_to_space(n: &Node) -> Result {
    let (g, x, (block, are_neighbours)) = (n.graph(), n.input(0)?, blocks(n)?);
    let (channels, order) = if are_neighbours {
        ([-1, block, block], [0, 1, 4, 2, 5, 3])
    } else {
        ([block, block, -1], [0, 3, 4, 1, 5, 2])
    };
    let (batch, image) = (g.size_at(x, 0), g.lengths(x, 2, 4));
    let split = g.reshape(x, g.list([batch.into(), channels.into(), image.into()]));
    n.gives(g.reshape(
        g.permute(split).axes(order),
        g.list([batch.into(), (-1).into(), (image * block).into()]),
    ))
}

fn space_to_depth(n: &Node) -> Result {
    let (g, x, (block, are_neighbours)) = (n.graph(), n.input(0)?, blocks(n)?);
    let [rows, columns] = [2, 3].map(|axis| g.size_at(x, axis) / block);
    let split = g.reshape(
        x,
        g.list([
            g.lengths(x, 0, 2).into(),
            rows.into(),
            block.into(),
            columns.into(),
            block.into(),
        ]),
    );
    let order = if are_neighbours { [0, 1, 3, 5, 2, 4] } else { [0, 3, 5, 1, 2, 4] };
    n.gives(g.reshape(
        g.permute(split).axes(order),
        g.list([g.size_at(x, 0).into(), (-1).into(), rows.into(), columns.into()]),
    ))
}
