//! Operators on boxes.

use nd4rs_array::DType;
use nd4rs_graph::{Operand, Result};

use super::shape_math::ShapeMath;
use crate::{Node, operators};

operators! {
    "";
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

/// Each box has a grid of its own size, so they are taken in turn.
fn roi_align(n: &Node) -> Result {
    let (g, x, scale, ratio) =
        (n.graph(), n.input(0)?, n.float("spatial_scale", 1.0)?, n.int("sampling_ratio", 0)?);
    n.choice("mode", &[("avg", ())])?;
    let modes = [("half_pixel", true), ("output_half_pixel", false)];
    let is_aligned = n.choice(
        "coordinate_transformation_mode",
        &if n.opset() < 16 { [modes[1], modes[0]] } else { modes },
    )?;
    let bins = [n.int("output_width", 1)?, n.int("output_height", 1)?];
    let pooled = g.scan(&[], &[n.input(1)?, n.input(2)?], |_, slices| {
        let (corners, image) = (
            slices[0] * scale - if is_aligned { 0.5 } else { 0.0 },
            g.gather(x, g.reshape(slices[1], [1])),
        );
        // Along an axis: each sample's place in the grid's units, as `[bins, samples]`, and whether it counts.
        let [(across, counts_across), (down, counts_down)] = [0, 1].map(|axis: i64| {
            let (start, bins, length) =
                (g.gather(corners, axis), bins[axis as usize], g.size_at(x, 3 - axis));
            let extent = g.gather(corners, axis + 2) - start;
            let bin = if is_aligned { extent } else { g.maximum(extent, 1) } / bins;
            let samples = if ratio > 0 {
                g.reshape(ratio, [0; 0])
            } else {
                g.maximum(g.cast(g.ceil(bin), DType::I64), 1)
            };
            let pixels = start
                + (g.expand_dims(g.indices(bins), 1)
                    + (g.cast_like(g.indices(samples), x) + 0.5) / samples)
                    * bin;
            (
                (pixels * 2.0 + 1.0) / length - 1.0,
                g.boolean_and(g.greater_equal(pixels, -1), g.less_equal(pixels, length)),
            )
        });
        let row = |values| g.reshape(values, [1, 1, -1]);
        let column = |values| g.reshape(values, [1, -1, 1]);
        let (rows, columns) = (column(down), row(across));
        let grid = g.stack([columns + g.zeros_as(rows), rows + g.zeros_as(columns)]).axis(-1);
        let samples = g.grid_sample(image, grid).padding_mode("border")
            * g.boolean_and(row(counts_across), column(counts_down));
        [g.reduce_mean(g.reshape(
            samples,
            g.list([(-1).into(), g.shape_of(down).into(), g.shape_of(across).into()]),
        ))
        .axes([2, 4])]
    });
    n.gives(g.reshape(
        pooled[0],
        g.list([(-1).into(), g.size_at(x, 1).into(), bins[1].into(), bins[0].into()]),
    ))
}
