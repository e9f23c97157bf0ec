//! Transposed convolutions.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::convolution::{Gradients, Kind, Operands};
use nd4rs_helpers::window::ImageSize;
use nd4rs_loops::copy;

use super::args::WeightLayout;
use super::args::WeightLayout::KernelInOut;
use crate::window::DataLayout::ChannelsFirst;
use crate::window::PaddingMode::Explicit;
use crate::window::{DataLayout, PaddingMode, WindowArgs};

custom_op! {
    /// The transposed convolution of a batch of sequences: the gradient of `conv1d` for its input.
    ///
    /// By default `w` is `[width, result channels, x channels]`. For PyTorch's
    /// `[x channels, result channels, width]`, set `weight_layout` to `out_in_kernel`.
    ///
    /// `w` is that convolution's, so its outputs are the channels of `x`. With `groups`, it has the
    /// result channels of one group.
    ///
    /// `kernel` is checked against `w`, unless it is negative. `bias` needs only a value for
    /// each channel of the result.
    ///
    /// `output_padding`, `padding_after` and `output_shape` size the result, as in `deconv2d`.
    #[doc(alias("conv_transpose1d", "ConvTranspose"))]
    deconv1d {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS], outputs: [z: float_of(x, w)],
        i_args: [
            kernel: i64 = -1, stride: usize = 1, padding: usize = 0,
            dilation: usize = 1, padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<usize> = None, groups: usize = 1,
            output_padding: usize = 0, output_shape: Option<usize> = None,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            let kind = transposed(groups, [output_padding], output_shape.map(|len| [len]));
            let layer = args.along_one_axis().layer(kind, weight_layout)?;
            layer.output_shape(Operands { x, w, bias })?
        },
        gradient: deconv1d_bp,
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        let kind = transposed(groups, [output_padding], output_shape.map(|len| [len]));
        let layer = args.along_one_axis().layer(kind, weight_layout)?;
        layer.forward(launch, Operands { x, w, bias }, z)
    }
}

custom_op! {
    /// The gradients of `deconv1d` for `x`, `w` and any `bias`.
    deconv1d_bp {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS, g: FLOATS],
        outputs: [dx: same_as(g), dw: same_as(g), dbias?: same_as(g)],
        i_args: [
            kernel: i64 = -1, stride: usize = 1, padding: usize = 0,
            dilation: usize = 1, padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<usize> = None, groups: usize = 1,
            output_padding: usize = 0, output_shape: Option<usize> = None,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            let kind = transposed(groups, [output_padding], output_shape.map(|len| [len]));
            let layer = args.along_one_axis().layer(kind, weight_layout)?;
            layer.gradient_shapes(Operands { x, w, bias }, g)?
        },
        skippable: [dx, dw, dbias], shape_only: [bias],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        let kind = transposed(groups, [output_padding], output_shape.map(|len| [len]));
        let layer = args.along_one_axis().layer(kind, weight_layout)?;
        layer.backward(launch, Operands { x, w, bias }, g, Gradients { dx, dw, dbias })
    }
}

custom_op! {
    /// The transposed convolution of a batch of images: the gradient of `conv2d` for its input.
    ///
    /// By default `w` is `[height, width, result channels, x channels]`. For PyTorch's
    /// `[x channels, result channels, height, width]`, set `weight_layout` to `out_in_kernel`.
    ///
    /// `w` is that convolution's, so its outputs are the channels of `x`. With `groups`, it has the
    /// result channels of one group.
    ///
    /// `kernel` is checked against `w`, unless it is negative. `bias` needs only a value for
    /// each channel of the result.
    ///
    /// `output_padding` lengthens the result at its far ends. `padding` is cut off both ends, or
    /// `padding_after` off the far ones. `output_shape` gives the result's height and width instead:
    /// what is too much is cut off evenly, and any odd one off the start unless `padding_mode` is `same`.
    #[doc(alias("conv_transpose2d", "ConvTranspose"))]
    deconv2d {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS], outputs: [z: float_of(x, w)],
        i_args: [
            kernel: [i64; 2] = [-1, -1], stride: [usize; 2] = [1, 1], padding: [usize; 2] = [0, 0],
            dilation: [usize; 2] = [1, 1], padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<[usize; 2]> = None, groups: usize = 1,
            output_padding: [usize; 2] = [0, 0], output_shape: Option<[usize; 2]> = None,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            let kind = transposed(groups, output_padding, output_shape);
            args.layer(kind, weight_layout)?.output_shape(Operands { x, w, bias })?
        },
        gradient: deconv2d_bp,
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        let kind = transposed(groups, output_padding, output_shape);
        args.layer(kind, weight_layout)?.forward(launch, Operands { x, w, bias }, z)
    }
}

custom_op! {
    /// The gradients of `deconv2d` for `x`, `w` and any `bias`.
    deconv2d_bp {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS, g: FLOATS],
        outputs: [dx: same_as(g), dw: same_as(g), dbias?: same_as(g)],
        i_args: [
            kernel: [i64; 2] = [-1, -1], stride: [usize; 2] = [1, 1], padding: [usize; 2] = [0, 0],
            dilation: [usize; 2] = [1, 1], padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<[usize; 2]> = None, groups: usize = 1,
            output_padding: [usize; 2] = [0, 0], output_shape: Option<[usize; 2]> = None,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            let kind = transposed(groups, output_padding, output_shape);
            args.layer(kind, weight_layout)?.gradient_shapes(Operands { x, w, bias }, g)?
        },
        skippable: [dx, dw, dbias], shape_only: [bias],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        let kind = transposed(groups, output_padding, output_shape);
        let layer = args.layer(kind, weight_layout)?;
        layer.backward(launch, Operands { x, w, bias }, g, Gradients { dx, dw, dbias })
    }
}

custom_op! {
    /// `deconv2d` of `x` as TensorFlow calls it, with the lengths of the result in `shape`.
    deconv2d_tf {
        inputs: [shape: NUMERIC, w: FLOATS, x: ANY], outputs: [z: float_of(w, x)],
        i_args: [
            kernel: [i64; 2] = [-1, -1], stride: [usize; 2] = [1, 1], padding: [usize; 2] = [0, 0],
            dilation: [usize; 2] = [1, 1], padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<[usize; 2]> = None, groups: usize = 1,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            args.layer(Kind::Full { groups }, weight_layout)?.input_gradient_shape(shape, w, x)?
        },
        zero_gradient: [shape], gradient: deconv2d_tf_bp(w, x, upstream(z)) -> [w, x],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        args.layer(Kind::Full { groups }, weight_layout)?.input_gradient(launch, w, x, z)
    }
}

custom_op! {
    /// The gradients of `deconv2d_tf` for `w` and `x`, which are also those of `conv2d_input_bp`.
    deconv2d_tf_bp {
        inputs: [w: FLOATS, x: ANY, g: FLOATS], outputs: [dw: same_as(g), dx: same_as(g)],
        i_args: [
            kernel: [i64; 2] = [-1, -1], stride: [usize; 2] = [1, 1], padding: [usize; 2] = [0, 0],
            dilation: [usize; 2] = [1, 1], padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<[usize; 2]> = None, groups: usize = 1,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            let layer = args.layer(Kind::Full { groups }, weight_layout)?;
            x.require_shape("x", &layer.output_shape(Operands { x: g, w, bias: None })?).map(|()| (w, x))?
        },
        skippable: [dw, dx],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        let (layer, images) = (args.layer(Kind::Full { groups }, weight_layout)?, Operands { x: g, w, bias: None });
        // `x` is a result of the convolution of `g`. `dw` waits, because `dx` can still be refused.
        let mut held = dw.as_ref().map(|dw| launch.scratch(dw.dtype(), dw.shape())).transpose()?;
        if let Some(held) = &mut held {
            layer.backward(launch, images, x, Gradients { dx: None, dw: Some(&mut held.view_mut()), dbias: None })?;
        }
        dx.map_or(Ok(()), |dx| layer.forward(launch, images, dx))?;
        held.zip(dw).map_or(Ok(()), |(held, dw)| copy(launch, &held.view(), dw))
    }
}

custom_op! {
    /// The transposed convolution of a batch of volumes: the gradient of `conv3dnew` for its input.
    ///
    /// By default `w` is `[depth, height, width, result channels, x channels]`. For PyTorch's
    /// `[x channels, result channels, depth, height, width]`, set `weight_layout` to
    /// `out_in_kernel`.
    ///
    /// `w` is that convolution's, so its outputs are the channels of `x`. With `groups`, it has the
    /// result channels of one group.
    ///
    /// `kernel` is checked against `w`, unless it is negative. `bias` needs only a value for
    /// each channel of the result.
    ///
    /// `output_padding`, `padding_after` and `output_shape` size the result, as in `deconv2d`.
    #[doc(alias("conv_transpose3d", "ConvTranspose"))]
    deconv3d {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS], outputs: [z: float_of(x, w)],
        i_args: [
            kernel: [i64; 3] = [-1, -1, -1], stride: [usize; 3] = [1, 1, 1], padding: [usize; 3] = [0, 0, 0],
            dilation: [usize; 3] = [1, 1, 1], padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<[usize; 3]> = None, groups: usize = 1,
            output_padding: [usize; 3] = [0, 0, 0], output_shape: Option<[usize; 3]> = None,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            let kind = transposed(groups, output_padding, output_shape);
            args.layer(kind, weight_layout)?.output_shape(Operands { x, w, bias })?
        },
        gradient: deconv3d_bp,
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        let kind = transposed(groups, output_padding, output_shape);
        args.layer(kind, weight_layout)?.forward(launch, Operands { x, w, bias }, z)
    }
}

custom_op! {
    /// The gradients of `deconv3d` for `x`, `w` and any `bias`.
    deconv3d_bp {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS, g: FLOATS],
        outputs: [dx: same_as(g), dw: same_as(g), dbias?: same_as(g)],
        i_args: [
            kernel: [i64; 3] = [-1, -1, -1], stride: [usize; 3] = [1, 1, 1], padding: [usize; 3] = [0, 0, 0],
            dilation: [usize; 3] = [1, 1, 1], padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<[usize; 3]> = None, groups: usize = 1,
            output_padding: [usize; 3] = [0, 0, 0], output_shape: Option<[usize; 3]> = None,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            let kind = transposed(groups, output_padding, output_shape);
            args.layer(kind, weight_layout)?.gradient_shapes(Operands { x, w, bias }, g)?
        },
        skippable: [dx, dw, dbias], shape_only: [bias],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        let kind = transposed(groups, output_padding, output_shape);
        let layer = args.layer(kind, weight_layout)?;
        layer.backward(launch, Operands { x, w, bias }, g, Gradients { dx, dw, dbias })
    }
}

fn transposed<const N: usize>(
    groups: usize,
    output_padding: [usize; N],
    output_shape: Option<[usize; N]>,
) -> Kind<N> {
    Kind::Transposed { groups, size: ImageSize { extra: output_padding, lengths: output_shape } }
}
