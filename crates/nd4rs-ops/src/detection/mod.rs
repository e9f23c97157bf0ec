//! Non-maximum suppression.

#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_declarable::custom_op;
use nd4rs_helpers::detection::{Form, Suppression};

custom_op! {
    /// The indices of up to `max_boxes` boxes by falling score, without those that overlap one already taken.
    ///
    /// A row of `boxes` is two opposite corners. A box is dropped if its score is below
    /// `score_threshold`, or its intersection over union with a taken one is above `iou_threshold`.
    ///
    /// A tie goes to the lower index, and a score of NaN is never taken. The result's shape
    /// depends on the values. Each box is compared with all that were taken before it.
    #[doc(alias("nms"))]
    non_max_suppression {
        inputs: [
            boxes: NUMERIC, scores: NUMERIC,
            max_boxes?: NUMERIC, iou_threshold?: NUMERIC, score_threshold?: NUMERIC
        ],
        outputs: [indices: of(I32)],
        t_args: [iou_threshold or input = 0.5, score_threshold or input = f64::NEG_INFINITY],
        i_args: [max_boxes or input: usize],
        shape(launch): Suppression::new(Form::Lenient, max_boxes?, iou_threshold?, score_threshold?)
            .shape_on(launch, boxes, scores)?,
    }
    |launch| Suppression::new(Form::Lenient, max_boxes, iou_threshold, score_threshold)
        .run(launch, boxes, scores, indices)
}

custom_op! {
    /// `non_max_suppression` that also drops a box whose score or overlap is exactly at its threshold.
    ///
    /// A tie goes to the lower index, and a score of NaN is never taken. The result's shape
    /// depends on the values. Each box is compared with all that were taken before it.
    non_max_suppression_v3 {
        inputs: [
            boxes: NUMERIC, scores: NUMERIC,
            max_boxes?: NUMERIC, iou_threshold?: NUMERIC, score_threshold?: NUMERIC
        ],
        outputs: [indices: of(I32)],
        t_args: [iou_threshold or input = 0.5, score_threshold or input = f64::NEG_INFINITY],
        i_args: [max_boxes or input: usize],
        shape(launch): Suppression::new(Form::Strict, max_boxes?, iou_threshold?, score_threshold?)
            .shape_on(launch, boxes, scores)?,
    }
    |launch| Suppression::new(Form::Strict, max_boxes, iou_threshold, score_threshold)
        .run(launch, boxes, scores, indices)
}

custom_op! {
    /// `non_max_suppression_v3` for a square matrix, whose row for a box has its overlap with each.
    ///
    /// A tie goes to the lower index, and a score of NaN is never taken. The result's shape
    /// depends on the values. Each box is compared with all that were taken before it.
    non_max_suppression_overlaps {
        inputs: [
            overlaps: FLOATS, scores: FLOATS,
            max_boxes?: NUMERIC, overlap_threshold?: NUMERIC, score_threshold?: NUMERIC
        ],
        outputs: [indices: of(I32)],
        t_args: [overlap_threshold or input = 0.5, score_threshold or input = f64::NEG_INFINITY],
        i_args: [max_boxes or input: usize],
        shape(launch): Suppression::new(Form::ByOverlaps, max_boxes?, overlap_threshold?, score_threshold?)
            .shape_on(launch, overlaps, scores)?,
    }
    |launch| Suppression::new(Form::ByOverlaps, max_boxes, overlap_threshold, score_threshold)
        .run(launch, overlaps, scores, indices)
}
