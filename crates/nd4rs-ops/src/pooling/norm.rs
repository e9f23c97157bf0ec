//! Pooling by a p-norm.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::pooling::{Norm, gradient_shape, output_shape};

use crate::window::{DataLayout, PaddingMode, WindowArgs};

custom_op! {
    /// `pnormpool2d` for sequences, which have only a width.
    ///
    /// By default `stride` is 1. For PyTorch's default, set it to `kernel`.
    #[doc(alias("lp_pool1d", "LpPool"))]
    pnormpool1d {
        inputs: [x: ANY], outputs: [z: float_of(x)],
        i_args: [
            kernel: usize, stride: usize = 1, padding: usize = 0,
            dilation: usize = 1, padding_mode: PaddingMode = PaddingMode::Explicit,
            p: usize = 2, data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<usize> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            Norm::new(p)?;
            output_shape(&args.along_one_axis().over(x, ceil_mode)?)
        },
        gradient: pnormpool1d_bp,
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        Norm::new(p)?.forward(launch, &args.along_one_axis().over(x.spec(), ceil_mode)?, x, z)
    }
}

custom_op! {
    /// The gradient of `pnormpool1d`, which is 0 where `x` is.
    pnormpool1d_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [
            kernel: usize, stride: usize = 1, padding: usize = 0,
            dilation: usize = 1, padding_mode: PaddingMode = PaddingMode::Explicit,
            p: usize = 2, data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<usize> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            Norm::new(p).and(gradient_shape(&args.along_one_axis().over(x, ceil_mode)?, g))?
        },
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        Norm::new(p)?.gradient(launch, &args.along_one_axis().over(x.spec(), ceil_mode)?, x, g, dx)
    }
}

custom_op! {
    /// `(Σ abs(x)^p)^(1/p)` in each window, channel by channel. The powers do not
    /// overflow. `epsilon` has no effect: libnd4j's gradient requires it, and ignores it.
    ///
    /// By default `stride` is 1. For PyTorch's default, set it to `kernel`.
    /// `padding_after` and `ceil_mode` are those of `avgpool2d`.
    #[doc(alias("lp_pool2d", "LpPool"))]
    pnormpool2d {
        inputs: [x: ANY], outputs: [z: float_of(x)], t_args: [epsilon = 0.0],
        i_args: [
            kernel: [usize; 2], stride: [usize; 2] = [1; 2], padding: [usize; 2] = [0; 2],
            dilation: [usize; 2] = [1; 2], padding_mode: PaddingMode = PaddingMode::Explicit,
            p: usize = 2, data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<[usize; 2]> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            Norm::new(p)?;
            output_shape(&args.over(x, ceil_mode)?)
        },
        gradient: pnormpool2d_bp, synonyms: [PnormPool2D, PnormPool, pnormpool],
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        Norm::new(p)?.forward(launch, &args.over(x.spec(), ceil_mode)?, x, z)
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
            padding_after: Option<[usize; 2]> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            Norm::new(p).and(gradient_shape(&args.over(x, ceil_mode)?, g))?
        },
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        Norm::new(p)?.gradient(launch, &args.over(x.spec(), ceil_mode)?, x, g, dx)
    }
}

custom_op! {
    /// `pnormpool2d` for volumes, which have a depth before their height.
    ///
    /// By default `stride` is 1. For PyTorch's default, set it to `kernel`.
    #[doc(alias("lp_pool3d", "LpPool"))]
    pnormpool3d {
        inputs: [x: ANY], outputs: [z: float_of(x)],
        i_args: [
            kernel: [usize; 3], stride: [usize; 3] = [1; 3], padding: [usize; 3] = [0; 3],
            dilation: [usize; 3] = [1; 3], padding_mode: PaddingMode = PaddingMode::Explicit,
            p: usize = 2, data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<[usize; 3]> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            Norm::new(p)?;
            output_shape(&args.over(x, ceil_mode)?)
        },
        gradient: pnormpool3d_bp,
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        Norm::new(p)?.forward(launch, &args.over(x.spec(), ceil_mode)?, x, z)
    }
}

custom_op! {
    /// The gradient of `pnormpool3d`, which is 0 where `x` is.
    pnormpool3d_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [
            kernel: [usize; 3], stride: [usize; 3] = [1; 3], padding: [usize; 3] = [0; 3],
            dilation: [usize; 3] = [1; 3], padding_mode: PaddingMode = PaddingMode::Explicit,
            p: usize = 2, data_layout: DataLayout = DataLayout::ChannelsFirst,
            padding_after: Option<[usize; 3]> = None,
        ],
        b_args: [ceil_mode = false],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            Norm::new(p).and(gradient_shape(&args.over(x, ceil_mode)?, g))?
        },
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        Norm::new(p)?.gradient(launch, &args.over(x.spec(), ceil_mode)?, x, g, dx)
    }
}
