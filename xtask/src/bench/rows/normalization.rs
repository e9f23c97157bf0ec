//! Normalisation, softmax and cross-entropy, and their gradients.

use nd4rs_array::DType::{self, BF16, F16, F32, F64};

use super::SQUARE;
use super::batch::{Batch, NCHW_1, NCHW_32, NHWC_1, NHWC_32};
use crate::bench::row::{Fill, Row, lengths};

const EPSILON: f64 = 1e-5;

/// The channels and the image's side, and the batches for inference and for training.
type Images = (&'static str, [usize; 2], &'static [Batch], &'static [Batch]);

const IMAGES: &[Images] = &[
    ("ResNet", [64, 56], &[NCHW_1, NHWC_1, NCHW_1.of(F16)], &[NCHW_1]),
    ("ResNet", [512, 7], &[NCHW_1, NCHW_32], &[NCHW_32, NHWC_32]),
    ("ResNet-20", [16, 32], &[NHWC_32], &[NHWC_32]),
    ("ResNet-20", [64, 8], &[NCHW_32, NCHW_32.of(F64)], &[NCHW_32]),
];

/// A shape, and the types of the forward and of the backward rows along its last axis.
type Entry = (&'static str, &'static [usize], &'static [DType], &'static [DType]);

const LAYER_NORMS: &[Entry] = &[
    ("", SQUARE, &[F32], &[]),
    ("BERT", &[1, 128, 768], &[F32, F64, F16, BF16], &[F32, BF16]),
    ("ViT", &[32, 197, 192], &[F32], &[F32]),
    ("Whisper", &[1, 1500, 384], &[F16], &[F32]),
    ("Swin", &[1, 3136, 96], &[F32], &[F32]),
    ("SegFormer", &[1, 16384, 32], &[F32], &[F32]),
];

const SOFTMAXES: &[Entry] = &[
    ("", SQUARE, &[F32], &[]),
    ("BERT", &[1, 12, 128, 128], &[F32, F64, F16, BF16], &[F32, BF16]),
    ("BERT", &[32, 12, 16, 16], &[F32], &[F32]),
    ("ViT", &[1, 12, 197, 197], &[F32], &[F32]),
    ("Swin", &[64, 3, 49, 49], &[F32], &[F32]),
    ("Llama", &[1, 32000], &[F32, BF16], &[]),
    ("LeNet", &[4096, 10], &[F32], &[F32]),
];

/// The samples and the classes.
const CLASSIFIERS: &[(&str, [usize; 2])] =
    &[("ResNet", [32, 1000]), ("Llama", [32, 32000]), ("LeNet", [4096, 10])];

pub(in crate::bench) fn norms() -> Vec<Row> {
    let mut rows = Vec::new();
    for &(network, [channels, side], inference, training) in IMAGES {
        let row = |op, batch: Batch, parameters: usize| {
            let (x, parameter) = (batch.shape(channels, side), [channels]);
            let shapes = [vec![&x[..]], vec![&parameter[..]; parameters]].concat();
            let row = Row::new(network, op, &shapes).detail(lengths(&[channels, side, side]));
            batch.mark(row.arg("epsilon", EPSILON))
        };
        let batchnorm = |batch: Batch| {
            row("batchnorm", batch, 4).arg("axes", [if batch.is_channels_last { 3 } else { 1 }])
        };
        rows.extend(inference.iter().map(|&batch| batchnorm(batch).fill(2, Fill::Positive)));
        for &batch in training {
            let others = if batch.is_channels_last { &[0, 1, 2] } else { &[0, 2, 3] };
            let forward = row("fused_batch_norm", batch, 2)
                .arg("channels_first", !batch.is_channels_last)
                .arg("training", true);
            let backward = batchnorm(batch)
                .fill(1, Fill::Mean(others))
                .fill(2, Fill::Variance(others))
                .gradient("batchnorm_bp", &batch.shape(channels, side));
            rows.extend([forward, backward.without("dmean").without("dvariance")]);
        }
    }
    rows.extend(along_last_axis(LAYER_NORMS, "layer_norm_bp", |network, shape| {
        let features = &shape[shape.len() - 1..];
        Row::new(network, "layer_norm", &[shape, features, features])
            .arg("epsilon", EPSILON)
            .arg("axes", [-1])
            .arg("channels_first", false)
    }));
    rows
}

pub(in crate::bench) fn softmaxes() -> Vec<Row> {
    let mut rows = along_last_axis(SOFTMAXES, "softmax_bp", |network, shape| {
        Row::new(network, "softmax", &[shape]).arg("axis", -1)
    });
    rows.push(Row::new("U-Net", "softmax", &[&[1, 21, 128, 128]]).arg("axis", 1).note("axis 1"));
    rows.push(Row::new("", "log_softmax", &[SQUARE]).arg("axis", -1));
    let resnet = Row::new("ResNet", "log_softmax", &[&[32, 1000]]).arg("axis", -1);
    rows.push(resnet.gradient("log_softmax_bp", &[32, 1000]));
    for &(network, logits @ [samples, classes]) in CLASSIFIERS {
        for op in [
            "sparse_softmax_cross_entropy_loss_with_logits",
            "sparse_softmax_cross_entropy_loss_with_logits_grad",
        ] {
            let row = Row::new(network, op, &[&[samples], &logits]).detail(lengths(&logits));
            rows.push(row.fill(0, Fill::Indices(classes)));
        }
    }
    rows
}

fn along_last_axis(
    table: &[Entry],
    op_bp: &'static str,
    row: fn(&'static str, &[usize]) -> Row,
) -> Vec<Row> {
    let mut rows = Vec::new();
    for &(network, shape, forward, backward) in table {
        let row = |&dtype| row(network, shape).of(dtype);
        rows.extend(forward.iter().map(row));
        rows.extend(backward.iter().map(|dtype| row(dtype).gradient(op_bp, shape)));
    }
    rows
}
