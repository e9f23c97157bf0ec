//! Depthwise and separable convolutions.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::convolution::{
    Gradients, Kind, Operands, Separable, SeparableGradients, SeparableOperands,
};

use super::args::WeightLayout;
use super::args::WeightLayout::KernelInOut;
use crate::window::DataLayout::ChannelsFirst;
use crate::window::PaddingMode::Explicit;
use crate::window::{DataLayout, PaddingMode, WindowArgs};

custom_op! {
    /// Convolves each channel of a batch of images with filters of its own.
    ///
    /// By default `w` is `[height, width, channels, m]`. For PyTorch's
    /// `[channels·m, 1, height, width]`, reshape it to `[channels, m, height, width]`, swap the
    /// first two axes, and set `weight_layout` to `out_in_kernel`.
    ///
    /// With `m` outputs in `w`, channel `c` gives the channels from `c·m` on.
    ///
    /// `kernel` is checked against `w`, unless it is negative. `bias` needs only a value for
    /// each channel of the result.
    depthwise_conv2d {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS], outputs: [z: float_of(x, w)],
        i_args: [
            kernel: [i64; 2] = [-1, -1], stride: [usize; 2] = [1, 1], padding: [usize; 2] = [0, 0],
            dilation: [usize; 2] = [1, 1], padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<[usize; 2]> = None,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            args.layer(Kind::Depthwise, weight_layout)?.output_shape(Operands { x, w, bias })?
        },
        gradient: depthwise_conv2d_bp,
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        args.layer(Kind::Depthwise, weight_layout)?.forward(launch, Operands { x, w, bias }, z)
    }
}

custom_op! {
    /// The gradients of `depthwise_conv2d` for `x`, `w` and any `bias`.
    depthwise_conv2d_bp {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS, g: FLOATS],
        outputs: [dx: same_as(g), dw: same_as(g), dbias?: same_as(g)],
        i_args: [
            kernel: [i64; 2] = [-1, -1], stride: [usize; 2] = [1, 1], padding: [usize; 2] = [0, 0],
            dilation: [usize; 2] = [1, 1], padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<[usize; 2]> = None,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            args.layer(Kind::Depthwise, weight_layout)?.gradient_shapes(Operands { x, w, bias }, g)?
        },
        skippable: [dx, dw, dbias], shape_only: [bias],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        let layer = args.layer(Kind::Depthwise, weight_layout)?;
        layer.backward(launch, Operands { x, w, bias }, g, Gradients { dx, dw, dbias })
    }
}

custom_op! {
    /// A separable convolution: `depthwise_conv2d` with `w`, then `pointwise_conv2d`.
    ///
    /// By default both weights have the kernel's axes first, unlike PyTorch's. `weight_layout`
    /// applies to both, as those two ops describe.
    ///
    /// A last third input that does not have four axes is the bias.
    sconv2d {
        inputs: [x: ANY, w: FLOATS, pointwise?: FLOATS, bias?: FLOATS], outputs: [z: float_of(x, w)],
        i_args: [
            kernel: [i64; 2] = [-1, -1], stride: [usize; 2] = [1, 1], padding: [usize; 2] = [0, 0],
            dilation: [usize; 2] = [1, 1], padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<[usize; 2]> = None,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            let layer = Separable(args.layer(Kind::Depthwise, weight_layout)?);
            layer.output_shape(SeparableOperands { x, w, pointwise, bias })?
        },
        gradient: sconv2d_bp(x, upstream(z), w, pointwise, bias) -> [x, w, pointwise, bias],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        let layer = Separable(args.layer(Kind::Depthwise, weight_layout)?);
        layer.forward(launch, SeparableOperands { x, w, pointwise, bias }, z)
    }
}

custom_op! {
    /// The gradients of `sconv2d` for `x`, `w` and each optional input that is given.
    sconv2d_bp {
        inputs: [x: ANY, g: FLOATS, w: FLOATS, pointwise?: FLOATS, bias?: FLOATS],
        outputs: [dx: same_as(g), dw: same_as(g), dpointwise?: same_as(g), dbias?: same_as(g)],
        i_args: [
            kernel: [i64; 2] = [-1, -1], stride: [usize; 2] = [1, 1], padding: [usize; 2] = [0, 0],
            dilation: [usize; 2] = [1, 1], padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<[usize; 2]> = None,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            let layer = Separable(args.layer(Kind::Depthwise, weight_layout)?);
            g.require_shape("g", &layer.output_shape(SeparableOperands { x, w, pointwise, bias })?)?;
            (x, w, pointwise, bias)
        },
        skippable: [dx, dw, dpointwise, dbias], shape_only: [bias],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        let gradients = SeparableGradients { dx, dw, dpointwise, dbias };
        Separable(args.layer(Kind::Depthwise, weight_layout)?)
            .backward(launch, SeparableOperands { x, w, pointwise, bias }, g, gradients)
    }
}
