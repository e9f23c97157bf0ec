//! Convolutions and their gradients. Each has a bias, as it does once a batchnorm is folded in.
//!
//! Weights go with NCHW images as PyTorch stores them, and with NHWC as TensorFlow does.

use nd4rs_array::DType::{BF16, F16, F64};

use super::batch::{Batch, NCHW_1, NCHW_32, NHWC_1, NHWC_32};
use crate::bench::row::Row;

/// A layer, and the batches of its forward and of its backward rows.
type Entry = (Layer, &'static [Batch], &'static [Batch]);

/// The numbers are channels in and out, the kernel's side, the stride, and the image's side.
#[rustfmt::skip]
const LAYERS: &[Entry] = &[
    (conv("ResNet", 3, 64, 7, 2, 224), &[NCHW_1, NHWC_1], &[NCHW_1, NHWC_1]),
    (conv("ResNet", 64, 64, 3, 1, 56), &[NCHW_1, NHWC_1], &[NCHW_1, NHWC_1]),
    (conv("ResNet", 64, 128, 3, 2, 56), &[NCHW_1, NHWC_1], &[NCHW_1]),
    (conv("ResNet", 256, 256, 3, 1, 14), &[NCHW_1, NHWC_1.of(F64)], &[NHWC_1]),
    (conv("ResNet", 512, 512, 3, 1, 7), &[NCHW_1, NHWC_1], &[NCHW_1]),
    (conv("ResNet", 64, 256, 1, 1, 56), &[NCHW_1, NHWC_1], &[NCHW_1]),
    (conv("ResNet", 1024, 256, 1, 1, 14), &[NCHW_1], &[NHWC_1]),
    (conv("ResNet", 256, 512, 1, 2, 14), &[NCHW_1, NCHW_32, NHWC_32], &[NCHW_32]),
    (conv("ResNet-20", 3, 16, 3, 1, 32), &[NCHW_32, NHWC_32], &[NCHW_32]),
    (conv("ResNet-20", 16, 16, 3, 1, 32), &[NCHW_32, NHWC_32], &[NCHW_32, NHWC_32]),
    (conv("ResNet-20", 32, 64, 3, 2, 16), &[NCHW_32, NCHW_1.of(BF16)], &[NHWC_32]),
    (conv("ResNet-20", 64, 64, 3, 1, 8), &[NCHW_32, NHWC_1.of(F16)], &[NCHW_32, NCHW_1.of(F64)]),
    (conv("MobileNet", 3, 32, 3, 2, 224), &[NCHW_1, NHWC_1], &[NHWC_1]),
    (conv("MobileNet", 16, 96, 1, 1, 112), &[NCHW_1], &[NHWC_1]),
    (conv("MobileNet", 144, 24, 1, 1, 56), &[NCHW_1, NHWC_1], &[NCHW_1]),
    (conv("MobileNet", 960, 160, 1, 1, 7), &[NCHW_32, NHWC_1.of(BF16)], &[NCHW_32, NHWC_1.of(BF16)]),
    (conv("U-Net", 128, 64, 3, 1, 64), &[NCHW_1], &[NCHW_1]),
    (conv("U-Net", 64, 2, 1, 1, 128), &[NCHW_1], &[]),
    (conv("Inception", 48, 64, 5, 1, 35), &[NCHW_1, NHWC_1], &[NCHW_1]),
    (conv("LeNet", 1, 6, 5, 1, 28), &[NCHW_32], &[NCHW_32]),
    (conv("LeNet", 6, 16, 5, 1, 14).padded(0), &[NCHW_32, NHWC_32], &[NCHW_32, NHWC_32]),
    (conv("ViT", 3, 768, 16, 16, 224).padded(0), &[NCHW_1, NHWC_1], &[NCHW_1]),
    (transposed("U-Net", 256, 128, 2, 2, 32).padded(0), &[NCHW_1, NHWC_1], &[NCHW_1, NHWC_1]),
    (transposed("DCGAN", 128, 64, 4, 2, 16).padded(1), &[NCHW_1, NHWC_1], &[NCHW_1]),
    (transposed("DCGAN", 64, 3, 4, 2, 32).padded(1), &[NCHW_32], &[]),
];

/// The numbers are the channels, the kernel's side, the stride, and the image's side.
#[rustfmt::skip]
const DEPTHWISE_LAYERS: &[Entry] = &[
    (per_channel("MobileNet", 32, 3, 1, 112), &[NCHW_1, NHWC_1], &[NCHW_1, NHWC_1]),
    (per_channel("MobileNet", 96, 3, 2, 112), &[NCHW_1, NHWC_1], &[NHWC_1]),
    (per_channel("MobileNet", 192, 3, 1, 28), &[NCHW_1, NHWC_1.of(BF16), NCHW_1.of(F16)], &[]),
    (per_channel("MobileNet", 384, 3, 1, 14), &[NCHW_1, NHWC_32, NCHW_1.of(F64)], &[NCHW_1]),
    (per_channel("MobileNet", 576, 3, 2, 14), &[NHWC_1], &[NCHW_1]),
    (per_channel("MobileNet", 960, 3, 1, 7), &[NCHW_32, NHWC_1], &[NCHW_32, NHWC_32]),
    (per_channel("MobileNet", 120, 5, 1, 28), &[NCHW_1, NHWC_1], &[NHWC_1]),
    (per_channel("ConvNeXt", 192, 7, 1, 28), &[NCHW_1, NHWC_1], &[]),
];

pub(in crate::bench) fn forward() -> Vec<Row> {
    let mut rows = forward_rows(LAYERS);
    rows.extend([whisper(80, 1, 3000).0, whisper(384, 2, 3000).0]);
    rows
}

pub(in crate::bench) fn backward() -> Vec<Row> {
    let mut rows = backward_rows(LAYERS);
    let [lenet, resnet] = [conv("LeNet", 1, 6, 5, 1, 28), conv("ResNet", 3, 64, 7, 2, 224)];
    rows.extend([lenet.gradient(NCHW_32), resnet.gradient(NCHW_1), whisper(80, 1, 3000).1]);
    rows
}

pub(in crate::bench) fn depthwise() -> Vec<Row> {
    [forward_rows(DEPTHWISE_LAYERS), backward_rows(DEPTHWISE_LAYERS)].concat()
}

fn forward_rows(table: &[Entry]) -> Vec<Row> {
    let rows = |&(layer, batches, _): &Entry| batches.iter().map(move |&batch| layer.row(batch));
    table.iter().flat_map(rows).collect()
}

/// A layer of up to three channels is a network's first, and needs no `dx`.
fn backward_rows(table: &[Entry]) -> Vec<Row> {
    let rows = |&(layer, _, batches): &Entry| {
        let rows = batches.iter().map(move |&batch| layer.gradient(batch));
        rows.map(move |row| if layer.inputs <= 3 { row.without_dx() } else { row })
    };
    table.iter().flat_map(rows).collect()
}

#[derive(Clone, Copy)]
enum Form {
    Plain,
    Transposed,
    Depthwise,
}

#[derive(Clone, Copy)]
struct Layer {
    network: &'static str,
    form: Form,
    inputs: usize,
    outputs: usize,
    kernel: usize,
    stride: usize,
    padding: usize,
    side: usize,
}

/// Padded by half the kernel.
const fn conv(
    network: &'static str,
    inputs: usize,
    outputs: usize,
    kernel: usize,
    stride: usize,
    side: usize,
) -> Layer {
    Layer { network, form: Form::Plain, inputs, outputs, kernel, stride, padding: kernel / 2, side }
}

const fn transposed(
    network: &'static str,
    inputs: usize,
    outputs: usize,
    kernel: usize,
    stride: usize,
    side: usize,
) -> Layer {
    Layer { form: Form::Transposed, ..conv(network, inputs, outputs, kernel, stride, side) }
}

const fn per_channel(
    network: &'static str,
    channels: usize,
    kernel: usize,
    stride: usize,
    side: usize,
) -> Layer {
    Layer { form: Form::Depthwise, ..conv(network, channels, channels, kernel, stride, side) }
}

impl Layer {
    const fn padded(self, padding: usize) -> Layer {
        Layer { padding, ..self }
    }

    fn row(self, batch: Batch) -> Row {
        let Layer { network, inputs, outputs, kernel, stride, padding, side, .. } = self;
        let (op, w_in, w_out) = match self.form {
            Form::Plain => ("conv2d", inputs, outputs),
            Form::Transposed => ("deconv2d", outputs, inputs),
            Form::Depthwise => ("depthwise_conv2d", inputs, 1),
        };
        let (w, weight_layout) = match batch.is_channels_last {
            true => ([kernel, kernel, w_in, w_out], "kernel_in_out"),
            false => ([w_out, w_in, kernel, kernel], "out_in_kernel"),
        };
        let row = Row::new(network, op, &[&batch.shape(inputs, side), &w, &[outputs]])
            .detail(format!("{inputs}→{outputs} {kernel}x{kernel}/{stride} on {side}x{side}"))
            .arg("weight_layout", weight_layout);
        batch.slide(row, stride, padding)
    }

    fn gradient(self, batch: Batch) -> Row {
        let Layer { kernel, stride, padding, side, .. } = self;
        let slid = || (side + 2 * padding - kernel) / stride + 1;
        let (op, side) = match self.form {
            Form::Plain => ("conv2d_bp", slid()),
            Form::Transposed => ("deconv2d_bp", (side - 1) * stride + kernel - 2 * padding),
            Form::Depthwise => ("depthwise_conv2d_bp", slid()),
        };
        self.row(batch).gradient(op, &batch.shape(self.outputs, side))
    }
}

/// One of the two convolutions that start Whisper tiny, and its gradient.
fn whisper(inputs: usize, stride: usize, frames: usize) -> (Row, Row) {
    let row = Row::new("Whisper", "conv1d", &[&[1, inputs, frames], &[384, inputs, 3], &[384]])
        .detail(format!("{inputs}→384 3/{stride} on {frames} b1"))
        .arg("stride", [stride])
        .arg("padding", [1])
        .arg("weight_layout", "out_in_kernel");
    (row.clone(), row.gradient("conv1d_bp", &[1, 384, frames / stride]))
}
