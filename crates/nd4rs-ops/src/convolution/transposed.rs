//! Transposed convolutions.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::convolution::{Gradients, Kind, Operands};

use super::args::WeightLayout::KernelInOut;
use super::args::{LayerArgs, WeightLayout};
use crate::window::DataLayout::ChannelsFirst;
use crate::window::PaddingMode::Explicit;
use crate::window::{DataLayout, PaddingMode};

custom_op! {
    /// The transposed convolution of a batch of images: the gradient of `conv2d` for its input.
    ///
    /// By default `w` is `[height, width, result channels, x channels]`. For PyTorch's
    /// `[x channels, result channels, height, width]`, set `weight_layout` to `out_in_kernel`.
    ///
    /// `w` is that convolution's, so its outputs are the channels of `x`.
    ///
    /// `kernel` is checked against `w`, unless it is negative. `bias` needs only a value for
    /// each channel of the result.
    #[doc(alias("conv_transpose2d", "ConvTranspose"))]
    deconv2d {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS], outputs: [z: float_of(x, w)],
        i_args: [
            kernel: [i64; 2] = [-1, -1], stride: [usize; 2] = [1, 1], padding: [usize; 2] = [0, 0],
            dilation: [usize; 2] = [1, 1], padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
        ],
        shape: {
            let args = LayerArgs { kernel, stride, padding, dilation, padding_mode, data_layout, weight_layout };
            args.layer(Kind::Transposed)?.output_shape(Operands { x, w, bias })?
        },
        gradient: deconv2d_bp,
    }
    |launch| {
        let args = LayerArgs { kernel, stride, padding, dilation, padding_mode, data_layout, weight_layout };
        args.layer(Kind::Transposed)?.forward(launch, Operands { x, w, bias }, z)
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
        ],
        shape: {
            let args = LayerArgs { kernel, stride, padding, dilation, padding_mode, data_layout, weight_layout };
            args.layer(Kind::Transposed)?.gradient_shapes(Operands { x, w, bias }, g)?
        },
        skippable: [dx, dw, dbias],
    }
    |launch| {
        let args = LayerArgs { kernel, stride, padding, dilation, padding_mode, data_layout, weight_layout };
        let layer = args.layer(Kind::Transposed)?;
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
        ],
        shape: {
            let args = LayerArgs { kernel, stride, padding, dilation, padding_mode, data_layout, weight_layout };
            args.layer(Kind::Full)?.input_gradient_shape(shape, w, x)?
        },
    }
    |launch| {
        let args = LayerArgs { kernel, stride, padding, dilation, padding_mode, data_layout, weight_layout };
        args.layer(Kind::Full)?.input_gradient(launch, w, x, z)
    }
}

custom_op! {
    /// The transposed convolution of a batch of volumes: the gradient of `conv3dnew` for its input.
    ///
    /// By default `w` is `[depth, height, width, result channels, x channels]`. For PyTorch's
    /// `[x channels, result channels, depth, height, width]`, set `weight_layout` to
    /// `out_in_kernel`.
    ///
    /// `w` is that convolution's, so its outputs are the channels of `x`.
    ///
    /// `kernel` is checked against `w`, unless it is negative. `bias` needs only a value for
    /// each channel of the result.
    #[doc(alias("conv_transpose3d", "ConvTranspose"))]
    deconv3d {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS], outputs: [z: float_of(x, w)],
        i_args: [
            kernel: [i64; 3] = [-1, -1, -1], stride: [usize; 3] = [1, 1, 1], padding: [usize; 3] = [0, 0, 0],
            dilation: [usize; 3] = [1, 1, 1], padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
        ],
        shape: {
            let args = LayerArgs { kernel, stride, padding, dilation, padding_mode, data_layout, weight_layout };
            args.layer(Kind::Transposed)?.output_shape(Operands { x, w, bias })?
        },
        gradient: deconv3d_bp,
    }
    |launch| {
        let args = LayerArgs { kernel, stride, padding, dilation, padding_mode, data_layout, weight_layout };
        args.layer(Kind::Transposed)?.forward(launch, Operands { x, w, bias }, z)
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
        ],
        shape: {
            let args = LayerArgs { kernel, stride, padding, dilation, padding_mode, data_layout, weight_layout };
            args.layer(Kind::Transposed)?.gradient_shapes(Operands { x, w, bias }, g)?
        },
        skippable: [dx, dw, dbias],
    }
    |launch| {
        let args = LayerArgs { kernel, stride, padding, dilation, padding_mode, data_layout, weight_layout };
        let layer = args.layer(Kind::Transposed)?;
        layer.backward(launch, Operands { x, w, bias }, g, Gradients { dx, dw, dbias })
    }
}
