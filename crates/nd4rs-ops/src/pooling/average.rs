//! Average pooling and p-norm pooling.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::pooling::{self, Norm, gradient_shape, output_shape};

use crate::window::{DataLayout, PaddingMode, WindowArgs};

custom_op! {
    /// The mean in each window, channel by channel.
    ///
    /// By default `stride` is 1, and padding is not counted. For PyTorch's defaults, set `stride`
    /// to `kernel`, and set `include_padding`.
    ///
    /// With `include_padding` the padding counts as zeros. Without, it is left out, and a window that
    /// has nothing else gives NaN.
    #[doc(alias("avg_pool2d", "AveragePool"))]
    avgpool2d {
        inputs: [x: ANY], outputs: [z: float_of(x)],
        i_args: [
            kernel: [usize; 2], stride: [usize; 2] = [1; 2], padding: [usize; 2] = [0; 2],
            dilation: [usize; 2] = [1; 2], padding_mode: PaddingMode = PaddingMode::Explicit,
            include_padding: bool = false, data_layout: DataLayout = DataLayout::ChannelsFirst,
        ],
        shape: {
            let geometry = WindowArgs { kernel, stride, padding, dilation, padding_mode, data_layout }.over(x)?;
            output_shape(&geometry)
        },
        gradient: avgpool2d_bp, synonyms: [AvgPool2D, AvgPool, avgpool],
    }
    |launch| {
        let geometry = WindowArgs { kernel, stride, padding, dilation, padding_mode, data_layout }.over(x.spec())?;
        pooling::average(launch, &geometry, include_padding, x, z)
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
        ],
        shape: {
            let geometry = WindowArgs { kernel, stride, padding, dilation, padding_mode, data_layout }.over(x)?;
            gradient_shape(&geometry, g)?
        },
        shape_only: [x],
    }
    |launch| {
        let geometry = WindowArgs { kernel, stride, padding, dilation, padding_mode, data_layout }.over(x.spec())?;
        pooling::average_gradient(launch, &geometry, include_padding, g, dx)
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
        ],
        shape: {
            let geometry = WindowArgs { kernel, stride, padding, dilation, padding_mode, data_layout }.over(x)?;
            output_shape(&geometry)
        },
        gradient: avgpool3dnew_bp,
    }
    |launch| {
        let geometry = WindowArgs { kernel, stride, padding, dilation, padding_mode, data_layout }.over(x.spec())?;
        pooling::average(launch, &geometry, include_padding, x, z)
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
        ],
        shape: {
            let geometry = WindowArgs { kernel, stride, padding, dilation, padding_mode, data_layout }.over(x)?;
            gradient_shape(&geometry, g)?
        },
        shape_only: [x],
    }
    |launch| {
        let geometry = WindowArgs { kernel, stride, padding, dilation, padding_mode, data_layout }.over(x.spec())?;
        pooling::average_gradient(launch, &geometry, include_padding, g, dx)
    }
}

custom_op! {
    /// `(Σ abs(x)^p)^(1/p)` in each window, channel by channel. The powers do not
    /// overflow. `epsilon` has no effect: libnd4j's gradient requires it, and ignores it.
    ///
    /// By default `stride` is 1. For PyTorch's default, set it to `kernel`.
    #[doc(alias("lp_pool2d", "LpPool"))]
    pnormpool2d {
        inputs: [x: ANY], outputs: [z: float_of(x)], t_args: [epsilon = 0.0],
        i_args: [
            kernel: [usize; 2], stride: [usize; 2] = [1; 2], padding: [usize; 2] = [0; 2],
            dilation: [usize; 2] = [1; 2], padding_mode: PaddingMode = PaddingMode::Explicit,
            p: usize = 2, data_layout: DataLayout = DataLayout::ChannelsFirst,
        ],
        shape: {
            let geometry = WindowArgs { kernel, stride, padding, dilation, padding_mode, data_layout }.over(x)?;
            Norm::new(p).map(|_| output_shape(&geometry))?
        },
        gradient: pnormpool2d_bp, synonyms: [PnormPool2D, PnormPool, pnormpool],
    }
    |launch| {
        let geometry = WindowArgs { kernel, stride, padding, dilation, padding_mode, data_layout }.over(x.spec())?;
        Norm::new(p)?.forward(launch, &geometry, x, z)
    }
}

custom_op! {
    /// The gradient of `pnormpool2d`, which is 0 where `x` is.
    pnormpool2d_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)], t_args: [epsilon = 0.0],
        i_args: [
            kernel: [usize; 2], stride: [usize; 2] = [1; 2], padding: [usize; 2] = [0; 2],
            dilation: [usize; 2] = [1; 2], padding_mode: PaddingMode = PaddingMode::Explicit,
            p: usize = 2, data_layout: DataLayout = DataLayout::ChannelsFirst,
        ],
        shape: {
            let geometry = WindowArgs { kernel, stride, padding, dilation, padding_mode, data_layout }.over(x)?;
            Norm::new(p).and(gradient_shape(&geometry, g))?
        },
    }
    |launch| {
        let geometry = WindowArgs { kernel, stride, padding, dilation, padding_mode, data_layout }.over(x.spec())?;
        Norm::new(p)?.gradient(launch, &geometry, x, g, dx)
    }
}
