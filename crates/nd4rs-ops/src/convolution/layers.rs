//! Convolutions in which each output channel sees every input channel.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::convolution::{Gradients, Kind, Layer, Operands};

use super::args::WeightLayout;
use super::args::WeightLayout::KernelInOut;
use crate::window::DataLayout::ChannelsFirst;
use crate::window::PaddingMode::Explicit;
use crate::window::{DataLayout, PaddingMode, WindowArgs};

custom_op! {
    /// Convolves a batch of sequences with `w`.
    ///
    /// By default `w` is `[width, inputs, outputs]`. For PyTorch's `[outputs, inputs, width]`, set
    /// `weight_layout` to `out_in_kernel`.
    ///
    /// `kernel` is checked against `w`, unless it is negative. `bias` needs only a value for
    /// each channel of the result.
    ///
    /// With `groups`, the channels of `x` and of the result fall into that many layers of their own,
    /// and `w` has the inputs of one. `padding_after` takes the place of `padding` at the far ends.
    #[doc(alias("Conv"))]
    conv1d {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS], outputs: [z: float_of(x, w)],
        i_args: [
            kernel: i64 = -1, stride: usize = 1, padding: usize = 0,
            dilation: usize = 1, padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<usize> = None, groups: usize = 1,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            let layer = args.along_one_axis().layer(Kind::Full { groups }, weight_layout)?;
            layer.output_shape(Operands { x, w, bias })?
        },
        gradient: conv1d_bp,
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        let layer = args.along_one_axis().layer(Kind::Full { groups }, weight_layout)?;
        layer.forward(launch, Operands { x, w, bias }, z)
    }
}

custom_op! {
    /// The gradients of `conv1d` for `x`, `w` and any `bias`.
    conv1d_bp {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS, g: FLOATS],
        outputs: [dx: same_as(g), dw: same_as(g), dbias?: same_as(g)],
        i_args: [
            kernel: i64 = -1, stride: usize = 1, padding: usize = 0,
            dilation: usize = 1, padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<usize> = None, groups: usize = 1,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            let layer = args.along_one_axis().layer(Kind::Full { groups }, weight_layout)?;
            layer.gradient_shapes(Operands { x, w, bias }, g)?
        },
        skippable: [dx, dw, dbias], shape_only: [bias],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        let layer = args.along_one_axis().layer(Kind::Full { groups }, weight_layout)?;
        layer.backward(launch, Operands { x, w, bias }, g, Gradients { dx, dw, dbias })
    }
}

custom_op! {
    /// Convolves a batch of images with `w`.
    ///
    /// By default `w` is `[height, width, inputs, outputs]`. For PyTorch's
    /// `[outputs, inputs, height, width]`, set `weight_layout` to `out_in_kernel`.
    ///
    /// `kernel` is checked against `w`, unless it is negative. `bias` needs only a value for
    /// each channel of the result.
    ///
    /// With `groups`, the channels of `x` and of the result fall into that many layers of their own,
    /// and `w` has the inputs of one. `padding_after` takes the place of `padding` at the far ends.
    #[doc(alias("Conv"))]
    conv2d {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS], outputs: [z: float_of(x, w)],
        i_args: [
            kernel: [i64; 2] = [-1, -1], stride: [usize; 2] = [1, 1], padding: [usize; 2] = [0, 0],
            dilation: [usize; 2] = [1, 1], padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<[usize; 2]> = None, groups: usize = 1,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            args.layer(Kind::Full { groups }, weight_layout)?.output_shape(Operands { x, w, bias })?
        },
        gradient: conv2d_bp,
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        args.layer(Kind::Full { groups }, weight_layout)?.forward(launch, Operands { x, w, bias }, z)
    }
}

custom_op! {
    /// The gradients of `conv2d` for `x`, `w` and any `bias`.
    conv2d_bp {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS, g: FLOATS],
        outputs: [dx: same_as(g), dw: same_as(g), dbias?: same_as(g)],
        i_args: [
            kernel: [i64; 2] = [-1, -1], stride: [usize; 2] = [1, 1], padding: [usize; 2] = [0, 0],
            dilation: [usize; 2] = [1, 1], padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<[usize; 2]> = None, groups: usize = 1,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            args.layer(Kind::Full { groups }, weight_layout)?.gradient_shapes(Operands { x, w, bias }, g)?
        },
        skippable: [dx, dw, dbias], shape_only: [bias],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        let layer = args.layer(Kind::Full { groups }, weight_layout)?;
        layer.backward(launch, Operands { x, w, bias }, g, Gradients { dx, dw, dbias })
    }
}

custom_op! {
    /// The gradient of `conv2d` for its input alone, which has the lengths in `shape`.
    conv2d_input_bp {
        inputs: [shape: NUMERIC, w: FLOATS, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [
            kernel: [i64; 2] = [-1, -1], stride: [usize; 2] = [1, 1], padding: [usize; 2] = [0, 0],
            dilation: [usize; 2] = [1, 1], padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<[usize; 2]> = None, groups: usize = 1,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            args.layer(Kind::Full { groups }, weight_layout)?.input_gradient_shape(shape, w, g)?
        },
        zero_gradient: [shape], gradient: deconv2d_tf_bp(w, g, upstream(dx)) -> [w, g],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        args.layer(Kind::Full { groups }, weight_layout)?.input_gradient(launch, w, g, dx)
    }
}

custom_op! {
    /// Convolves a batch of volumes with `w`.
    ///
    /// By default `w` is `[depth, height, width, inputs, outputs]`. For PyTorch's
    /// `[outputs, inputs, depth, height, width]`, set `weight_layout` to `out_in_kernel`.
    ///
    /// `kernel` is checked against `w`, unless it is negative. `bias` needs only a value for
    /// each channel of the result.
    ///
    /// With `groups`, the channels of `x` and of the result fall into that many layers of their own,
    /// and `w` has the inputs of one. `padding_after` takes the place of `padding` at the far ends.
    #[doc(alias("conv3d", "Conv"))]
    conv3dnew {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS], outputs: [z: float_of(x, w)],
        i_args: [
            kernel: [i64; 3] = [-1, -1, -1], stride: [usize; 3] = [1, 1, 1], padding: [usize; 3] = [0, 0, 0],
            dilation: [usize; 3] = [1, 1, 1], padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<[usize; 3]> = None, groups: usize = 1,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            args.layer(Kind::Full { groups }, weight_layout)?.output_shape(Operands { x, w, bias })?
        },
        gradient: conv3dnew_bp,
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        args.layer(Kind::Full { groups }, weight_layout)?.forward(launch, Operands { x, w, bias }, z)
    }
}

custom_op! {
    /// The gradients of `conv3dnew` for `x`, `w` and any `bias`.
    conv3dnew_bp {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS, g: FLOATS],
        outputs: [dx: same_as(g), dw: same_as(g), dbias?: same_as(g)],
        i_args: [
            kernel: [i64; 3] = [-1, -1, -1], stride: [usize; 3] = [1, 1, 1], padding: [usize; 3] = [0, 0, 0],
            dilation: [usize; 3] = [1, 1, 1], padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<[usize; 3]> = None, groups: usize = 1,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            args.layer(Kind::Full { groups }, weight_layout)?.gradient_shapes(Operands { x, w, bias }, g)?
        },
        skippable: [dx, dw, dbias], shape_only: [bias],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        let layer = args.layer(Kind::Full { groups }, weight_layout)?;
        layer.backward(launch, Operands { x, w, bias }, g, Gradients { dx, dw, dbias })
    }
}

custom_op! {
    /// `conv2d` with a kernel of one pixel, which mixes the channels.
    ///
    /// By default `w` is `[1, 1, inputs, outputs]`. For PyTorch's `[outputs, inputs, 1, 1]`, set
    /// `weight_layout` to `out_in_kernel`.
    pointwise_conv2d {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS], outputs: [z: float_of(x, w)],
        i_args: [data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut],
        shape: pointwise_layer(data_layout, weight_layout).output_shape(Operands { x, w, bias })?,
        gradient: pointwise_conv2d_bp,
    }
    |launch| pointwise_layer(data_layout, weight_layout).forward(launch, Operands { x, w, bias }, z)
}

custom_op! {
    /// The gradients of `pointwise_conv2d` for `x`, `w` and any `bias`.
    pointwise_conv2d_bp {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS, g: FLOATS],
        outputs: [dx: same_as(g), dw: same_as(g), dbias?: same_as(g)],
        i_args: [data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut],
        shape: pointwise_layer(data_layout, weight_layout).gradient_shapes(Operands { x, w, bias }, g)?,
        skippable: [dx, dw, dbias], shape_only: [bias],
    }
    |launch| pointwise_layer(data_layout, weight_layout)
        .backward(launch, Operands { x, w, bias }, g, Gradients { dx, dw, dbias })
}

fn pointwise_layer(data: DataLayout, weights: WeightLayout) -> Layer<2> {
    Layer::pointwise(data == DataLayout::ChannelsLast, weights.order())
}
