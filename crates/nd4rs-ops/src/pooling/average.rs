//! Average pooling.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::pooling::{self, gradient_shape, output_shape};

use crate::window::{DataLayout, PaddingMode, WindowArgs};

custom_op! {
    /// `avgpool2d` for sequences, which have only a width.
    ///
    /// By default `stride` is 1, and padding is not counted. For PyTorch's defaults, set `stride`
    /// to `kernel`, and set `include_padding`.
    #[doc(alias("avg_pool1d", "AveragePool"))]
    avgpool1d {
        inputs: [x: ANY], outputs: [z: float_of(x)],
        i_args: [
            kernel: usize, stride: usize = 1, padding: usize = 0,
            dilation: usize = 1, padding_mode: PaddingMode = PaddingMode::Explicit,
            include_padding: bool = false, data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<usize> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            output_shape(&args.along_one_axis().over(x, ceil_mode)?)
        },
        gradient: avgpool1d_bp,
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        pooling::average(launch, &args.along_one_axis().over(x.spec(), ceil_mode)?, include_padding, x, z)
    }
}

custom_op! {
    /// The gradient of `avgpool1d`. Only the shape of `x` matters.
    avgpool1d_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [
            kernel: usize, stride: usize = 1, padding: usize = 0,
            dilation: usize = 1, padding_mode: PaddingMode = PaddingMode::Explicit,
            include_padding: bool = false, data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<usize> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            gradient_shape(&args.along_one_axis().over(x, ceil_mode)?, g)?
        },
        shape_only: [x],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        pooling::average_gradient(launch, &args.along_one_axis().over(x.spec(), ceil_mode)?, include_padding, g, dx)
    }
}

custom_op! {
    /// The mean in each window, channel by channel.
    ///
    /// By default `stride` is 1, and padding is not counted. For PyTorch's defaults, set `stride`
    /// to `kernel`, and set `include_padding`.
    ///
    /// With `include_padding` the padding counts as zeros. Without, it is left out, and a window that
    /// has nothing else gives NaN.
    ///
    /// `padding_after` takes the place of `padding` at the far ends. `ceil_mode` adds a last window
    /// that reaches past the padding, if it starts before the image ends. What lies past the padding is
    /// never counted.
    #[doc(alias("avg_pool2d", "AveragePool"))]
    avgpool2d {
        inputs: [x: ANY], outputs: [z: float_of(x)],
        i_args: [
            kernel: [usize; 2], stride: [usize; 2] = [1; 2], padding: [usize; 2] = [0; 2],
            dilation: [usize; 2] = [1; 2], padding_mode: PaddingMode = PaddingMode::Explicit,
            include_padding: bool = false, data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<[usize; 2]> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            output_shape(&args.over(x, ceil_mode)?)
        },
        gradient: avgpool2d_bp, synonyms: [AvgPool2D, AvgPool, avgpool],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        pooling::average(launch, &args.over(x.spec(), ceil_mode)?, include_padding, x, z)
    }
}

custom_op! {
    /// The gradient of `avgpool2d`. Only the shape of `x` matters.
    avgpool2d_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [
            kernel: [usize; 2], stride: [usize; 2] = [1; 2], padding: [usize; 2] = [0; 2],
            dilation: [usize; 2] = [1; 2], padding_mode: PaddingMode = PaddingMode::Explicit,
            include_padding: bool = false, data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<[usize; 2]> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            gradient_shape(&args.over(x, ceil_mode)?, g)?
        },
        shape_only: [x],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        pooling::average_gradient(launch, &args.over(x.spec(), ceil_mode)?, include_padding, g, dx)
    }
}

custom_op! {
    /// `avgpool2d` for volumes, which have a depth before their height.
    ///
    /// By default `stride` is 1, and padding is not counted. For PyTorch's defaults, set `stride`
    /// to `kernel`, and set `include_padding`.
    #[doc(alias("avg_pool3d", "AveragePool"))]
    avgpool3dnew {
        inputs: [x: ANY], outputs: [z: float_of(x)],
        i_args: [
            kernel: [usize; 3], stride: [usize; 3] = [1; 3], padding: [usize; 3] = [0; 3],
            dilation: [usize; 3] = [1; 3], padding_mode: PaddingMode = PaddingMode::Explicit,
            include_padding: bool = false, data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<[usize; 3]> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            output_shape(&args.over(x, ceil_mode)?)
        },
        gradient: avgpool3dnew_bp,
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        pooling::average(launch, &args.over(x.spec(), ceil_mode)?, include_padding, x, z)
    }
}

custom_op! {
    /// The gradient of `avgpool3dnew`. Only the shape of `x` matters.
    avgpool3dnew_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [
            kernel: [usize; 3], stride: [usize; 3] = [1; 3], padding: [usize; 3] = [0; 3],
            dilation: [usize; 3] = [1; 3], padding_mode: PaddingMode = PaddingMode::Explicit,
            include_padding: bool = false, data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<[usize; 3]> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            gradient_shape(&args.over(x, ceil_mode)?, g)?
        },
        shape_only: [x],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        pooling::average_gradient(launch, &args.over(x.spec(), ceil_mode)?, include_padding, g, dx)
    }
}
