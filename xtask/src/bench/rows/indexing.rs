//! Ops that index, count, draw, move, scan or rank.

use nd4rs_array::DType::{BF16, F64};

use super::SQUARE;
use crate::bench::row::Fill::{Indices, Integers, Mask};
use crate::bench::row::{Row, lengths};

pub(in crate::bench) fn rows() -> Vec<Row> {
    let hidden: &[usize] = &[128, 3072];
    let every_other = Row::new("", "strided_slice", &[SQUARE])
        .note("[::2, 1::2]")
        .arg("begin", [0, 1])
        .arg("end", [1024, 1024])
        .arg("strides", [2, 2]);
    vec![
        gather("", [1024, 1024], 1024),
        gather("BERT", [4096, 768], 128),
        every_other,
        scatter_add("", &[1024, 1024], 1024),
        scatter_add("BERT", &[512, 768], 4096),
        scatter_add("GCN", &[2708, 16], 10556),
        scatter_add("GCN", &[19717], 88648),
        bincount("U-Net", 512 * 512, 21 * 21),
        bincount("Llama", 65536, 32000),
        nonzero("BERT", &[32, 512], 0.15),
        nonzero("U-Net", &[512, 512], 0.5),
        Row::new("BERT", "Where", &[hidden; 3]).fill(0, Mask(0.9)).note("select"),
        random_normal("BERT", &[768, 768]),
        random_normal("DDPM", &[32, 3, 32, 32]).arg("dtype", "f64").of(F64),
        pad("ResNet", &[1, 64, 112, 112], &[0, 0, 0, 0, 1, 1, 1, 1], "constant"),
        pad("ResNet-20", &[32, 3, 32, 32], &[0, 0, 0, 0, 4, 4, 4, 4], "constant"),
        pad("MobileNet", &[1, 112, 112, 96], &[0, 0, 0, 1, 0, 1, 0, 0], "constant").of(BF16),
        pad("U-Net", &[1, 64, 128, 128], &[0, 0, 0, 0, 1, 1, 1, 1], "reflect"),
        // A long product of normal values would be subnormal.
        Row::new("NeRF", "cumprod", &[&[8192, 32]]).arg("axes", [1]),
    ]
}

pub(in crate::bench) fn moves() -> Vec<Row> {
    vec![
        Row::new("", "transpose", &[SQUARE]),
        Row::new("", "concat", &[SQUARE, SQUARE]).arg("axis", 1).note("axis 1"),
        Row::new("", "cumsum", &[SQUARE]).arg("axes", [1]).note("axis 1"),
        Row::new("", "top_k", &[SQUARE]).arg("k", 10).note("of 10"),
    ]
}

fn gather(network: &'static str, table: [usize; 2], count: usize) -> Row {
    let row = Row::new(network, "gather", &[&table, &[count]]);
    row.fill(1, Indices(table[0])).note(format!("at {count} rows"))
}

fn scatter_add(network: &'static str, table: &[usize], count: usize) -> Row {
    let updates = [&[count], &table[1..]].concat();
    let row = Row::new(network, "scatter_add", &[table, &[count], &updates]);
    row.fill(1, Indices(table[0])).note(format!("at {count} rows"))
}

fn bincount(network: &'static str, count: usize, bins: usize) -> Row {
    let row = Row::new(network, "bincount", &[&[count]]).fill(0, Indices(bins));
    row.arg("min_length", bins).arg("dtype", "i64").note(format!("in {bins} bins"))
}

fn nonzero(network: &'static str, shape: &[usize], density: f64) -> Row {
    let row = Row::new(network, "Where", &[shape]).fill(0, Mask(density));
    row.note(format!("{:.0}% true", density * 100.0))
}

fn random_normal(network: &'static str, shape: &[usize]) -> Row {
    let row = Row::new(network, "random_normal", &[]).detail(lengths(shape));
    row.arg("seed", 1).arg("shape", shape)
}

fn pad(network: &'static str, shape: &[usize], widths: &'static [i64], mode: &str) -> Row {
    let row = Row::new(network, "pad", &[shape, &[shape.len(), 2]]).fill(1, Integers(widths));
    row.arg("mode", mode).note(mode)
}
