//! The layers that libnd4j lacks: grouped and adaptive ones, and those of language models.

use nd4rs_array::DType::BF16;

use super::batch::{Batch, NCHW_1, NCHW_32, NHWC_1};
use crate::bench::row::{Fill, Row, lengths};

pub(in crate::bench) fn rows() -> Vec<Row> {
    [norms(), language_models(), convolutions(), pools()].concat()
}

fn norms() -> Vec<Row> {
    let rms = |x: [usize; 2]| Row::new("Llama", "rms_norm", &[&x, &[x[1]]]);
    let norm = |network, op, batch: Batch, channels, side| {
        let row = Row::new(network, op, &[&batch.shape(channels, side), &[channels], &[channels]]);
        let row = row.arg("channels_first", !batch.is_channels_last);
        batch.mark(row.detail(format!("{channels}x{side}x{side}")))
    };
    let group = |batch, channels, side| {
        norm("Stable Diffusion", "group_norm", batch, channels, side).arg("groups", 32)
    };
    vec![
        rms([512, 2048]),
        rms([1, 4096]),
        rms([128, 8192]),
        rms([512, 2048]).gradient("rms_norm_bp", &[512, 2048]),
        group(NCHW_1, 320, 64),
        group(NHWC_1, 320, 64),
        group(NCHW_1, 1280, 8),
        group(NCHW_1, 640, 32).gradient("group_norm_bp", &NCHW_1.shape(640, 32)),
        norm("CycleGAN", "instance_norm", NCHW_1, 256, 64),
    ]
}

fn language_models() -> Vec<Row> {
    const POSITIONS: usize = 2048;
    let rotary = |network, x: &[usize], pairs| {
        let (table, ids) = ([POSITIONS, pairs], [1, x[x.len() - 2]]);
        Row::new(network, "rotary_embedding", &[x, &table, &table, &ids])
            .fill(3, Fill::Indices(POSITIONS))
    };
    let attention = |network, [heads, key_heads, queries, keys, features]: [usize; 5]| {
        let (q, k) = ([1, heads, queries, features], [1, key_heads, keys, features]);
        Row::new(network, "scaled_dot_product_attention", &[&q, &k, &k])
            .detail(format!("{heads}/{key_heads} of {queries}x{keys}x{features}"))
            .arg("causal_offset", keys - queries)
    };
    vec![
        rotary("Llama", &[1, 32, 512, 64], 32),
        rotary("Llama", &[1, 32, 1, 128], 64),
        rotary("GPT-J", &[1, 128, 4096], 32)
            .arg("num_heads", 16)
            .arg("rotary_embedding_dim", 64)
            .arg("interleaved", true),
        attention("Llama", [32, 8, 1, 1024, 128]),
        attention("Llama", [32, 8, 1, 1024, 64]).of(BF16),
        attention("Qwen", [14, 2, 1, 512, 64]),
        attention("Llama", [32, 8, 64, 576, 64]),
    ]
}

fn convolutions() -> Vec<Row> {
    // A 3×3 layer and its gradient.
    let grouped = |network, batch: Batch, [channels, groups, stride, side]: [usize; 4]| {
        let (w, weight_layout) = match batch.is_channels_last {
            true => ([3, 3, channels / groups, channels], "kernel_in_out"),
            false => ([channels, channels / groups, 3, 3], "out_in_kernel"),
        };
        let row = Row::new(network, "conv2d", &[&batch.shape(channels, side), &w, &[channels]])
            .detail(format!("{channels} in {groups} groups /{stride} on {side}x{side}"))
            .arg("groups", groups)
            .arg("weight_layout", weight_layout);
        let row = batch.slide(row, stride, 1);
        (row.clone(), row.gradient("conv2d_bp", &batch.shape(channels, side / stride)))
    };
    // It halves the channels, and multiplies the length by the stride.
    let upsampler = |[channels, stride, len]: [usize; 3]| {
        let (w, outputs) = ([channels, channels / 2, 2 * stride], channels / 2);
        let row = Row::new("HiFi-GAN", "deconv1d", &[&[1, channels, len], &w, &[outputs]])
            .detail(format!("{channels}→{outputs} {}/{stride} on {len}", 2 * stride))
            .arg("stride", [stride])
            .arg("padding", [stride / 2])
            .arg("weight_layout", "out_in_kernel");
        (row.clone(), row.gradient("deconv1d_bp", &[1, outputs, len * stride]))
    };
    vec![
        grouped("ResNeXt", NCHW_1, [128, 32, 1, 56]).0,
        grouped("ResNeXt", NHWC_1, [128, 32, 1, 56]).0,
        grouped("ResNeXt", NCHW_1, [512, 32, 1, 14]).0,
        grouped("ResNeXt", NCHW_1, [1024, 32, 1, 7]).0,
        grouped("ResNeXt", NCHW_1, [256, 32, 1, 28]).1,
        grouped("RegNet", NCHW_1, [104, 13, 2, 56]).0,
        grouped("RegNet", NHWC_1, [336, 14, 1, 14]).0,
        upsampler([512, 8, 32]).0,
        upsampler([256, 8, 1024]).0,
        upsampler([64, 2, 8192]).0,
        upsampler([128, 2, 2048]).1,
    ]
}

fn pools() -> Vec<Row> {
    let adaptive = |network, op, batch: Batch, [channels, side, size]: [usize; 3]| {
        let layout = if batch.is_channels_last { "channels_last" } else { "channels_first" };
        let row = Row::new(network, op, &[&batch.shape(channels, side)]);
        let row = row.detail(format!("{channels}x{side}x{side} to {size}x{size}"));
        batch.mark(row.arg("size", [size; 2]).arg("data_layout", layout))
    };
    let sequences = |network, op, x: [usize; 3], [kernel, stride, padding]: [usize; 3]| {
        Row::new(network, op, &[&x])
            .detail(format!("{kernel}/{stride} on {}", lengths(&x)))
            .arg("kernel", [kernel])
            .arg("stride", [stride])
            .arg("padding", [padding])
    };
    let pyramid = |batch| adaptive("PSPNet", "adaptive_avg_pool", batch, [512, 64, 6]);
    let rounding_up = Row::new("GoogLeNet", "maxpool2d", &[&NHWC_1.shape(192, 56)])
        .detail("3x3/2 ceil on 192x56x56")
        .arg("kernel", [3, 3])
        .arg("ceil_mode", true);
    vec![
        pyramid(NCHW_1),
        pyramid(NHWC_1),
        pyramid(NCHW_1).gradient("adaptive_avg_pool_bp", &NCHW_1.shape(512, 6)),
        adaptive("SPP-net", "adaptive_max_pool", NCHW_32, [256, 13, 4]),
        NHWC_1.slide(rounding_up, 2, 0),
        sequences("M5", "maxpool1d", [8, 128, 2000], [4, 4, 0]),
        sequences("HiFi-GAN", "avgpool1d", [16, 1, 8192], [4, 2, 2]),
    ]
}
