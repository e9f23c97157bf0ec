//! Max pooling, and the other ops that look for maxima.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::Reduction;
use nd4rs_helpers::pooling::{self, Dilation, gradient_shape, output_shape};

use crate::known::check_if_known;
use crate::window::{DataLayout, PaddingMode, WindowArgs};

custom_op! {
    /// `maxpool2d` for sequences, which have only a width.
    ///
    /// By default `stride` is 1. For PyTorch's default, set it to `kernel`.
    #[doc(alias("max_pool1d", "MaxPool"))]
    maxpool1d {
        inputs: [x: NUMERIC], outputs: [z: same_as(x)],
        i_args: [
            kernel: usize, stride: usize = 1, padding: usize = 0,
            dilation: usize = 1, padding_mode: PaddingMode = PaddingMode::Explicit,
            data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<usize> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            output_shape(&args.along_one_axis().over(x, ceil_mode)?)
        },
        gradient: maxpool1d_bp,
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        pooling::max(launch, &args.along_one_axis().over(x.spec(), ceil_mode)?, x, z)
    }
}

custom_op! {
    /// The gradient of `maxpool1d`: each `g` goes to the first maximum of its window.
    maxpool1d_bp {
        inputs: [x: NUMERIC, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [
            kernel: usize, stride: usize = 1, padding: usize = 0,
            dilation: usize = 1, padding_mode: PaddingMode = PaddingMode::Explicit,
            data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<usize> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            gradient_shape(&args.along_one_axis().over(x, ceil_mode)?, g)?
        },
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        pooling::max_gradient(launch, &args.along_one_axis().over(x.spec(), ceil_mode)?, x, g, dx)
    }
}

custom_op! {
    /// The largest value in each window, channel by channel.
    ///
    /// By default `stride` is 1. For PyTorch's default, set it to `kernel`.
    ///
    /// A NaN there gives NaN. Padding never wins, and a window that has nothing else gives the lowest
    /// value of the type. `unused` holds a position of libnd4j's, and has no effect.
    ///
    /// `padding_after` takes the place of `padding` at the far ends. `ceil_mode` adds a last window
    /// that reaches past the padding, if it starts before the image ends.
    #[doc(alias("max_pool2d"))]
    maxpool2d {
        inputs: [x: NUMERIC], outputs: [z: same_as(x)],
        i_args: [
            kernel: [usize; 2], stride: [usize; 2] = [1; 2], padding: [usize; 2] = [0; 2],
            dilation: [usize; 2] = [1; 2], padding_mode: PaddingMode = PaddingMode::Explicit,
            unused: i64 = 0, data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<[usize; 2]> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            output_shape(&args.over(x, ceil_mode)?)
        },
        gradient: maxpool2d_bp, synonyms: [MaxPool2D, MaxPool, maxpool],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        pooling::max(launch, &args.over(x.spec(), ceil_mode)?, x, z)
    }
}

custom_op! {
    /// The gradient of `maxpool2d`: each `g` goes to the first maximum of its window.
    maxpool2d_bp {
        inputs: [x: NUMERIC, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [
            kernel: [usize; 2], stride: [usize; 2] = [1; 2], padding: [usize; 2] = [0; 2],
            dilation: [usize; 2] = [1; 2], padding_mode: PaddingMode = PaddingMode::Explicit,
            unused: i64 = 0, data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<[usize; 2]> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            gradient_shape(&args.over(x, ceil_mode)?, g)?
        },
        synonyms: [MaxPool2D_bp, MaxPool_bp],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        pooling::max_gradient(launch, &args.over(x.spec(), ceil_mode)?, x, g, dx)
    }
}

custom_op! {
    /// `maxpool2d` for volumes, which have a depth before their height.
    ///
    /// By default `stride` is 1. For PyTorch's default, set it to `kernel`.
    #[doc(alias("max_pool3d", "MaxPool"))]
    maxpool3dnew {
        inputs: [x: NUMERIC], outputs: [z: same_as(x)],
        i_args: [
            kernel: [usize; 3], stride: [usize; 3] = [1; 3], padding: [usize; 3] = [0; 3],
            dilation: [usize; 3] = [1; 3], padding_mode: PaddingMode = PaddingMode::Explicit,
            unused: i64 = 0, data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<[usize; 3]> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            output_shape(&args.over(x, ceil_mode)?)
        },
        gradient: maxpool3dnew_bp,
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        pooling::max(launch, &args.over(x.spec(), ceil_mode)?, x, z)
    }
}

custom_op! {
    /// The gradient of `maxpool3dnew`: each `g` goes to the first maximum of its window.
    maxpool3dnew_bp {
        inputs: [x: NUMERIC, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [
            kernel: [usize; 3], stride: [usize; 3] = [1; 3], padding: [usize; 3] = [0; 3],
            dilation: [usize; 3] = [1; 3], padding_mode: PaddingMode = PaddingMode::Explicit,
            unused: i64 = 0, data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<[usize; 3]> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            gradient_shape(&args.over(x, ceil_mode)?, g)?
        },
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        pooling::max_gradient(launch, &args.over(x.spec(), ceil_mode)?, x, g, dx)
    }
}

custom_op! {
    /// `maxpool2d`, and where each first maximum is.
    ///
    /// By default `stride` is 1. For PyTorch's default, set it to `kernel`.
    ///
    /// An index counts through one image of `x`, channels included, in row-major order. It is −1 for
    /// a window that has only padding. `dtype` is `i32` or `i64`.
    #[doc(alias("max_pool2d_with_indices"))]
    max_pool_with_argmax {
        inputs: [x: NUMERIC], outputs: [z: same_as(x), indices: of(dtype)],
        i_args: [
            kernel: [usize; 2], stride: [usize; 2] = [1; 2], padding: [usize; 2] = [0; 2],
            dilation: [usize; 2] = [1; 2], padding_mode: PaddingMode = PaddingMode::Explicit,
            unused: i64 = 0, data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<[usize; 2]> = None,
        ],
        b_args: [ceil_mode = false],
        d_args: [dtype = DType::I64],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            let geometry = args.over(x, ceil_mode)?;
            (output_shape(&geometry), pooling::argmax_shape(&geometry, dtype)?)
        },
        gradient: max_pool_with_argmax_bp(x, upstream(z)) -> [x],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        pooling::max_with_argmax(launch, &args.over(x.spec(), ceil_mode)?, x, z, indices)
    }
}

custom_op! {
    /// `maxpool2d_bp` with the arguments of `max_pool_with_argmax`.
    max_pool_with_argmax_bp {
        inputs: [x: NUMERIC, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [
            kernel: [usize; 2], stride: [usize; 2] = [1; 2], padding: [usize; 2] = [0; 2],
            dilation: [usize; 2] = [1; 2], padding_mode: PaddingMode = PaddingMode::Explicit,
            unused: i64 = 0, data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<[usize; 2]> = None,
        ],
        b_args: [ceil_mode = false],
        d_args: [dtype = DType::I64],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            gradient_shape(&args.over(x, ceil_mode)?, g)?
        },
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        pooling::max_gradient(launch, &args.over(x.spec(), ceil_mode)?, x, g, dx)
    }
}

custom_op! {
    /// `maxpool3dnew`, and where each first maximum is, as `max_pool_with_argmax` counts.
    ///
    /// By default `stride` is 1. For PyTorch's default, set it to `kernel`.
    #[doc(alias("max_pool3d_with_indices"))]
    max_pool3d_with_argmax {
        inputs: [x: NUMERIC], outputs: [z: same_as(x), indices: of(I64)],
        i_args: [
            kernel: [usize; 3], stride: [usize; 3] = [1; 3], padding: [usize; 3] = [0; 3],
            dilation: [usize; 3] = [1; 3], padding_mode: PaddingMode = PaddingMode::Explicit,
            unused: i64 = 0, data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<[usize; 3]> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            let shape = output_shape(&args.over(x, ceil_mode)?);
            (shape.clone(), shape)
        },
        gradient: maxpool3dnew_bp(x, upstream(z)) -> [x],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        pooling::max_with_argmax(launch, &args.over(x.spec(), ceil_mode)?, x, z, indices)
    }
}

custom_op! {
    /// Greyscale dilation: the largest `x + weights` in each window.
    ///
    /// `x` is `[batch, height, width, channels]`, and `weights` is `[height, width, channels]`.
    /// `rates` and `strides` have a value for each axis of `x`, of which the middle two are used.
    /// `same` pads so that an axis gives `ceil(length / stride)` outputs. Padding never wins.
    dilation2d {
        inputs: [x: ANY, weights: ANY, rates?: INTEGERS, strides?: INTEGERS], outputs: [z: float_of(x, weights)],
        i_args: [same: bool = false, rates or input: [usize; 4] = [1; 4], strides or input: [usize; 4] = [1; 4]],
        shape: output_shape(&Dilation { same, rates: rates?, strides: strides? }.geometry(x, weights)?),
        gradient: dilation2d_bp(x, weights, upstream(z), rates, strides) -> [x, weights],
    }
    |launch| Dilation { same, rates, strides }.forward(launch, x, weights, z)
}

custom_op! {
    /// The gradients of `dilation2d`: each `g` goes to the first tap that is its window's largest.
    dilation2d_bp {
        inputs: [x: ANY, weights: ANY, g: FLOATS, rates?: INTEGERS, strides?: INTEGERS],
        outputs: [dx: same_as(g), dweights: same_as(g)],
        i_args: [same: bool = false, rates or input: [usize; 4] = [1; 4], strides or input: [usize; 4] = [1; 4]],
        shape: {
            check_if_known(|| {
                gradient_shape(&Dilation { same, rates: rates?, strides: strides? }.geometry(x, weights)?, g)
            })?;
            (x, weights)
        },
    }
    |launch| Dilation { same, rates, strides }.gradients(launch, x, weights, g, dx, dweights)
}

custom_op! {
    /// 1 at the first maximum along `axes`, or of all `x` if there are none, and 0 elsewhere. A NaN
    /// counts as the maximum.
    ismax {
        inputs: [x: ANY], outputs: [z: same_as(x)], i_args: [axes: [i64] = []],
        shape: Reduction::new(x, &axes).map(|_| x)?,
        in_place: [x -> z as x_z], zero_gradient: [x], synonyms: [IsMax],
    }
    |launch| pooling::is_max(launch, x_z, &axes)
}
