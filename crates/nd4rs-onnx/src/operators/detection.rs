//! Operators on boxes.

use nd4rs_array::DType;
use nd4rs_graph::{Graph, Operand, Result, Value};

use super::shape_math::ShapeMath;
use crate::{Node, operators};

operators! {
    "";
    "MaxRoiPool" 1 => max_roi_pool,
    "NonMaxSuppression" 10 => non_max_suppression,
    "RoiAlign" 10 => roi_align,
}

/// One turn of a loop for each image and class.
fn non_max_suppression(n: &Node) -> Result {
    let (g, mut boxes, scores) = (n.graph(), n.input(0)?, n.input(1)?);
    if n.flag("center_point_box", false)? {
        let (centres, halves) = (g.slice_axis(boxes, 2, 0, 2), g.slice_axis(boxes, 2, 2, 4) * 0.5);
        boxes = g.concat([centres - halves, centres + halves]).axis(2);
    }
    let (most, overlap, least_score) =
        (n.setting(2)?.unwrap_or_else(|| g.list([0.into()])), n.setting(3)?, n.setting(4)?);
    let (classes, none) = (g.size_at(scores, 1), g.reshape(g.indices(0), [0, 3]));
    let selected = g.repeat_while(true, g.size_at(scores, 0) * classes, &[none], |turn, so_far| {
        let (image, class) = (turn / classes, g.floormod(turn, classes));
        let (boxes, mut scores) =
            (g.gather(boxes, image), g.gather(g.gather(scores, image), class));
        if let Some(least) = least_score {
            // A score of NaN is never taken.
            scores = g
                .select(g.greater(scores, least), scores, g.number(f64::NAN, scores.element_type()))
                .broadcast(true);
        }
        let taken = g.non_max_suppression(boxes, scores, g.maximum(most, 0));
        let taken =
            g.cast(taken.iou_threshold(overlap.map_or(0.0.into(), Operand::from)), DType::I64);
        let rows = g.stack([g.fill_as(taken, image), g.fill_as(taken, class), taken]).axis(1);
        (true, [g.concat([so_far[0], rows])])
    });
    n.gives(selected[0])
}

/// `pool` takes one box and its image, and gives `[channels, rows, columns]`. Boxes differ in size, so they
/// are taken in turn.
fn pool_each_box<'g>(
    g: &'g Graph,
    [x, corners, images]: [Value<'g>; 3],
    bins: [i64; 2],
    pool: impl FnOnce(Value<'g>, Value<'g>) -> Value<'g>,
) -> Value<'g> {
    let pooled = g.scan(&[], &[g.widened(corners), g.cast(images, DType::I64)], |_, own| {
        [pool(own[0], g.squeeze(g.slice_axis(x, 0, own[1], own[1] + 1)).axes([0]))]
    });
    let shape = g.list([g.size_at(corners, 0).into(), g.size_at(x, 1).into(), bins.into()]);
    g.cast_like(g.reshape(pooled[0], shape), x)
}

fn max_roi_pool(n: &Node) -> Result {
    let (g, x, boxes, scale) =
        (n.graph(), n.input(0)?, n.input(1)?, n.float("spatial_scale", 1.0)?);
    let bins = [n.int_at("pooled_shape", 0, 1)?, n.int_at("pooled_shape", 1, 1)?];
    let operands = [x, g.slice_axis(boxes, 1, 1, 5), g.gather(boxes, 0).axis(1)];
    n.gives(pool_each_box(g, operands, bins, |corners, image| {
        let corners = g.round(corners * scale);
        // Pools the last axis, and moves its bins before the other.
        let along = |image, axis: i64| {
            let (start, bins) = (g.gather(corners, 1 - axis), bins[axis as usize]);
            let bin = g.maximum(g.gather(corners, 3 - axis) - start + 1, 1) / bins;
            let (index, pixels) =
                (g.reshape(g.indices(bins), [-1, 1, 1]), g.indices(g.size_at(image, 2)) - start);
            let is_within = g.boolean_and(
                g.greater_equal(pixels, g.floor(index * bin)),
                g.less(pixels, g.ceil((index + 1) * bin)),
            );
            let none = g.number(f64::NEG_INFINITY, x.element_type());
            g.reduce_max(g.select(is_within, g.expand_dims(image, 1), none).broadcast(true))
                .axes([3])
        };
        let maxima = along(along(image, 1), 0);
        g.select(g.equals(maxima, f64::NEG_INFINITY), 0, maxima).broadcast(true)
    }))
}

fn roi_align(n: &Node) -> Result {
    let (g, scale, ratio) =
        (n.graph(), n.float("spatial_scale", 1.0)?, n.int("sampling_ratio", 0)?);
    let takes_mean = n.choice("mode", &[("avg", true), ("max", false)])?;
    let modes = [("half_pixel", true), ("output_half_pixel", false)];
    let is_aligned = n.choice(
        "coordinate_transformation_mode",
        &if n.opset() < 16 { [modes[1], modes[0]] } else { modes },
    )?;
    let bins = [n.int("output_height", 1)?, n.int("output_width", 1)?];
    n.gives(pool_each_box(g, [n.input(0)?, n.input(1)?, n.input(2)?], bins, |corners, image| {
        let corners = corners * scale - if is_aligned { 0.5 } else { 0.0 };
        // The two pixels around each sample, and their weights, as `[bins, taps]`.
        let [(rows, row_weights), (columns, column_weights)] = [0, 1].map(|axis: i64| {
            let (start, bins) = (g.gather(corners, 1 - axis), bins[axis as usize]);
            let (extent, length) =
                (g.gather(corners, 3 - axis) - start, g.size_at(image, 1 + axis));
            let bin = if is_aligned { extent } else { g.maximum(extent, 1) } / bins;
            let samples = match ratio {
                1.. => g.reshape(ratio, [0; 0]),
                _ => g.maximum(g.cast(g.ceil(bin), DType::I64), 1),
            };
            let within_bin = (g.cast_like(g.indices(samples), bin) + 0.5) / samples;
            let places = start + (g.expand_dims(g.indices(bins), 1) + within_bin) * bin;
            let counts = g.boolean_and(g.greater_equal(places, -1), g.less_equal(places, length));
            let places = g.minimum(g.maximum(places, 0), length - 1);
            let before = g.cast(places, DType::I64);
            let pixels = g.concat([before, g.minimum(before + 1, length - 1)]).axis(1);
            (
                pixels,
                g.concat([(1.0 - (places - before)) * counts, (places - before) * counts]).axis(1),
            )
        });
        let across_rows = |weights| g.expand_dims(g.expand_dims(weights, -1), -1);
        let taps = g.gather(g.gather(image, rows).axis(1), columns).axis(3);
        let taps = taps * (across_rows(row_weights) * column_weights);
        if takes_mean {
            g.reduce_mean(taps).axes([2, 4]) * 4.0
        } else {
            g.reduce_max(taps).axes([2, 4])
        }
    }))
}
