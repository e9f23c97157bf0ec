//! Reductions, and arithmetic that broadcasts.

use nd4rs_array::DType::{self, BF16, F16, F32, F64};

use super::SQUARE;
use crate::bench::row::{Row, lengths};

/// A network, an op, the shape of `x`, the axes that are reduced or the shape of `y`, and the type.
type Entry<T> = (&'static str, &'static str, &'static [usize], &'static [T], DType);

const REDUCTIONS: &[Entry<i64>] = &[
    ("", "reduce_sum", SQUARE, &[0], F32),
    ("", "reduce_sum", SQUARE, &[1], F32),
    ("", "reduce_max", SQUARE, &[0], F32),
    ("", "reduce_max", SQUARE, &[1], F32),
    ("", "argmax", SQUARE, &[1], F32),
    ("ResNet", "reduce_mean", &[32, 512, 7, 7], &[2, 3], F32),
    ("MobileNet", "reduce_mean", &[32, 7, 7, 960], &[1, 2], F32),
    ("ResNet-20", "reduce_sum", &[32, 64, 8, 8], &[0, 2, 3], F32),
    ("ResNet-20", "reduce_sum", &[32, 32, 32, 16], &[0, 1, 2], F32),
    ("BERT", "reduce_sum", &[32, 12, 16, 16], &[3], F32),
    ("BERT", "reduce_mean", &[128, 768], &[1], BF16),
    ("Swin", "reduce_max", &[192, 49, 49], &[2], F32),
    ("Swin", "reduce_variance", &[3136, 96], &[1], F32),
    ("PointNet", "reduce_sum", &[32, 4096, 3], &[2], F32),
    ("PointNet", "reduce_sum", &[32, 4096, 3], &[2], F64),
    ("LeNet", "reduce_max", &[4096, 10], &[1], F32),
    ("LeNet", "argmax", &[4096, 10], &[1], F32),
    ("U-Net", "argmax", &[1, 21, 128, 128], &[1], F32),
    ("BERT", "reduce_norm2", &[768, 768], &[0, 1], F32),
    ("MiniLM", "reduce_norm2", &[1024, 384], &[1], F32),
    ("PointNet", "reduce_norm2", &[32, 4096, 3], &[2], F32),
];

const BROADCASTS: &[Entry<usize>] = &[
    ("", "add", SQUARE, SQUARE, F32),
    ("", "multiply", SQUARE, &[1024], F32),
    ("", "add", SQUARE, &[1024, 1], F32),
    ("ResNet", "subtract", &[1, 224, 224, 3], &[3], F32),
    ("ResNet", "add", &[32, 512, 7, 7], &[512, 1, 1], F32),
    ("ResNet-20", "add", &[32, 32, 32, 16], &[16], F32),
    ("MobileNet", "multiply", &[1, 672, 14, 14], &[672, 1, 1], F16),
    ("BERT", "add", &[32, 12, 16, 16], &[32, 1, 1, 16], F32),
    ("Llama", "multiply", &[128, 32, 64], &[128, 1, 64], F32),
    ("LeNet", "divide", &[4096, 10], &[4096, 1], F32),
];

pub(in crate::bench) fn rows() -> Vec<Row> {
    let reductions = REDUCTIONS.iter().map(|&(network, op, shape, axes, dtype)| {
        Row::new(network, op, &[shape]).arg("axes", axes).note(format!("along {axes:?}")).of(dtype)
    });
    let broadcasts = BROADCASTS.iter().map(|&(network, op, x, y, dtype)| {
        Row::new(network, op, &[x, y]).note(format!("and {}", lengths(y))).of(dtype)
    });
    reductions.chain(broadcasts).collect()
}
