//! Resizing and sampling, in networks and in the preparation of their inputs.

use std::f64::consts::TAU;

use nd4rs_array::DType::{F16, U8};

use super::batch::{Batch, NCHW_1, NHWC_1};
use crate::bench::row::{Fill, Row, lengths};

const PHOTO: [usize; 2] = [768, 1024];

pub(in crate::bench) fn rows() -> Vec<Row> {
    let doubled = |network, batch, channels, side: usize, mode| {
        resize(network, batch, channels, [side; 2], [2 * side; 2], mode)
    };
    let gradient = |network, batch: Batch, channels, side, mode| {
        let g = batch.shape(channels, 2 * side);
        doubled(network, batch, channels, side, mode).gradient("resize_bp", &g)
    };
    let photo = |batch, mode| {
        resize("ImageNet", batch, 3, PHOTO, [224; 2], mode).fill(0, Fill::Function(waves))
    };
    let antialiased = |batch, mode| {
        let row = photo(batch, mode).arg("antialias", true).arg("exclude_outside", true);
        row.arg("cubic_coeff_a", -0.5).note("antialias")
    };
    vec![
        doubled("YOLO", NCHW_1, 256, 20, "nearest"),
        doubled("FPN", NHWC_1, 256, 50, "nearest"),
        doubled("Diffusion", NCHW_1, 320, 32, "nearest"),
        doubled("U-Net", NCHW_1, 128, 64, "linear"),
        doubled("U-Net", NHWC_1, 128, 64, "linear"),
        doubled("U-Net", NCHW_1, 128, 32, "linear").of(F16),
        doubled("U-Net", NCHW_1, 512, 14, "linear"),
        resize("DeepLab", NCHW_1, 21, [65; 2], [513; 2], "linear")
            .arg("coordinate_mode", "align_corners"),
        doubled("SRCNN", NCHW_1, 3, 256, "cubic"),
        photo(NCHW_1, "linear"),
        photo(NHWC_1, "linear").of(U8),
        photo(NCHW_1, "cubic"),
        antialiased(NCHW_1, "linear"),
        antialiased(NHWC_1, "linear").of(U8),
        antialiased(NHWC_1, "cubic"),
        antialiased(NHWC_1, "cubic").of(U8),
        gradient("YOLO", NCHW_1, 256, 20, "nearest"),
        gradient("U-Net", NCHW_1, 128, 32, "linear"),
        gradient("U-Net", NHWC_1, 128, 32, "linear"),
        warp("STN", [8, 3, 128, 128], "linear"),
        warp("STN", [1, 3, 256, 256], "cubic"),
        warp("PWC-Net", [1, 64, 64, 128], "linear"),
        warp("PWC-Net", [1, 64, 64, 128], "linear").gradient("grid_sample_bp", &[1, 64, 64, 128]),
        warp("VoxelMorph", [1, 1, 64, 64, 64], "linear"),
        sample("DETR", &[8, 32, 64, 64], &[8, 300, 4, 2], "linear")
            .fill(1, Fill::Function(scattered)),
    ]
}

fn resize(
    network: &'static str,
    batch: Batch,
    channels: usize,
    from: [usize; 2],
    to: [usize; 2],
    mode: &'static str,
) -> Row {
    let (mut shape, first) = (batch.shape(channels, 0), if batch.is_channels_last { 1 } else { 2 });
    shape[first..first + 2].copy_from_slice(&from);
    let detail = format!("{channels}x{} to {} {mode}", lengths(&from), lengths(&to));
    let row = batch.mark(Row::new(network, "resize", &[&shape]).detail(detail));
    let row = row.arg("sizes", to).arg("axes", [first, first + 1]).arg("mode", mode);
    match mode {
        // As PyTorch exports it.
        "nearest" => row.arg("coordinate_mode", "asymmetric").arg("nearest_mode", "floor"),
        _ => row,
    }
}

/// A sample near each pixel.
fn warp<const RANK: usize>(network: &'static str, x: [usize; RANK], mode: &'static str) -> Row {
    let grid = [&x[..1], &x[2..], &[RANK - 2]].concat();
    sample(network, &x, &grid, mode).fill(1, Fill::Function(flow))
}

fn sample(network: &'static str, x: &[usize], grid: &[usize], mode: &'static str) -> Row {
    let row = Row::new(network, "grid_sample", &[x, grid]).arg("mode", mode);
    row.note(format!("at {} {mode}", lengths(&grid[1..grid.len() - 1])))
}

/// A smooth picture. The peers round their positions to `f32`, which would show in noise.
fn waves(_: &[usize], index: &[usize]) -> f64 {
    128.0 + 100.0 * (index.iter().sum::<usize>() as f64 / 17.0).sin()
}

/// Each point's own place, a little displaced.
fn flow(shape: &[usize], index: &[usize]) -> f64 {
    let axis = shape.len() - 2 - index[shape.len() - 1];
    let own = (2 * index[axis] + 1) as f64 / shape[axis] as f64 - 1.0;
    own + 0.05 * (index.iter().sum::<usize>() as f64 * TAU / 97.0).sin()
}

/// Points all over the image.
fn scattered(_: &[usize], index: &[usize]) -> f64 {
    let seed = index.iter().fold(1.0, |seed, &at| (seed * 1234.567 + at as f64 * 0.618).fract());
    2.0 * seed - 1.0
}
