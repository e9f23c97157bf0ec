//! Pooling and its gradients.

use nd4rs_array::DType::{BF16, F16, F64};

use super::batch::{Batch, NCHW_1, NCHW_32, NHWC_1, NHWC_32};
use crate::bench::row::Row;

/// An op and its gradient.
type Ops = [&'static str; 2];
const MAX: Ops = ["maxpool2d", "maxpool2d_bp"];
const MEAN: Ops = ["avgpool2d", "avgpool2d_bp"];

/// The numbers are the channels, the image's side, the kernel's side, the stride and the padding.
/// Then come the batches of the forward and of the backward rows.
type Entry = (&'static str, Ops, [usize; 5], &'static [Batch], &'static [Batch]);

#[rustfmt::skip]
const LAYERS: &[Entry] = &[
    ("ResNet", MAX, [64, 112, 3, 2, 1], &[NCHW_1, NHWC_1, NHWC_1.of(BF16)], &[NCHW_1, NHWC_1]),
    ("U-Net", MAX, [128, 64, 2, 2, 0], &[NCHW_1, NCHW_1.of(F16)], &[NHWC_1, NCHW_1.of(F64)]),
    ("LeNet", MAX, [16, 10, 2, 2, 0], &[NCHW_32], &[NCHW_32]),
    ("VGG", MAX, [64, 32, 2, 2, 0], &[NHWC_32], &[NCHW_32, NHWC_32]),
    ("Inception", MEAN, [192, 35, 3, 1, 1], &[NCHW_1, NHWC_1], &[NCHW_1]),
    ("DenseNet", MEAN, [128, 56, 2, 2, 0], &[NCHW_1], &[NHWC_1]),
    ("ResNet", MEAN, [512, 7, 7, 1, 0], &[NCHW_32, NHWC_32], &[NCHW_32]),
];

pub(in crate::bench) fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for &(network, [op, op_bp], sizes, forward, backward) in LAYERS {
        let [channels, side, kernel, stride, padding] = sizes;
        let row = |batch: Batch| {
            let row = Row::new(network, op, &[&batch.shape(channels, side)])
                .detail(format!("{kernel}x{kernel}/{stride} on {channels}x{side}x{side}"))
                .arg("kernel", [kernel; 2]);
            batch.slide(row, stride, padding)
        };
        let g = |batch: Batch| batch.shape(channels, (side + 2 * padding - kernel) / stride + 1);
        rows.extend(forward.iter().map(|&batch| row(batch)));
        rows.extend(backward.iter().map(|&batch| row(batch).gradient(op_bp, &g(batch))));
    }
    rows
}
