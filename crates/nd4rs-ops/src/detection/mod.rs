//! The choice among boxes that overlap.

#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_declarable::custom_op;
use nd4rs_helpers::detection::{Form, Suppression};

macro_rules! suppression {
    ($(
        $(#[doc = $doc:expr])*
        $name:ident($boxes:ident: $types:ident, $threshold:ident) = $form:ident;
    )*) => {$(
        custom_op! {
            $(#[doc = $doc])*
            ///
            /// A tie goes to the lower index, and a score of NaN is never taken. The result's shape
            /// depends on the values. Each box is held against all that were taken before it.
            $name {
                inputs: [
                    $boxes: $types, scores: $types,
                    max_boxes?: NUMERIC, $threshold?: NUMERIC, score_threshold?: NUMERIC
                ],
                outputs: [indices: of(I32)],
                t_args: [$threshold or input = 0.5, score_threshold or input = f64::NEG_INFINITY],
                i_args: [max_boxes or input: usize],
                shape: Suppression::new(Form::$form, max_boxes?, $threshold?, score_threshold?).shape($boxes, scores)?,
            }
            |launch| Suppression::new(Form::$form, max_boxes, $threshold, score_threshold).run(launch, $boxes, scores, indices)
        }
    )*};
}

suppression! {
    /// The indices of up to `max_boxes` boxes by falling score, without those that overlap one already taken.
    ///
    /// A row of `boxes` is two opposite corners. A box is dropped if its score is below
    /// `score_threshold`, or its intersection over union with a taken one is above `iou_threshold`.
    non_max_suppression(boxes: NUMERIC, iou_threshold) = Lenient;

    /// `non_max_suppression` that also drops a box whose score or overlap is exactly at its threshold.
    non_max_suppression_v3(boxes: NUMERIC, iou_threshold) = Strict;

    /// `non_max_suppression_v3` for a square matrix, whose row for a box has its overlap with each.
    non_max_suppression_overlaps(overlaps: FLOATS, overlap_threshold) = ByOverlaps;
}
