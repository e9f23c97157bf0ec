//! The ops that give one value for each place of a sliding window.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::Reduction;
use nd4rs_helpers::pooling::{self, Dilation, Norm, gradient_shape, output_shape};

use crate::window::{DataLayout, PaddingMode, window};

/// Declares an op with libnd4j's arguments of a pooling, of which each kind has one to itself.
/// `shape` and the body see them as a `Geometry`.
macro_rules! pooling_op {
    (
        $(#[doc = $doc:expr])*
        $name:ident<$rank:literal>($own:ident: $type:ty = $default:expr) {
            inputs: [$x:ident: $($inputs:tt)*], outputs: $outputs:tt,
            $(t_args: $t_args:tt,)? $(d_args: $d_args:tt,)?
            shape: |$geometry:ident| $shape:expr,
            $(gradient: $gradient:ident,)? $(synonyms: $synonyms:tt,)?
        }
        |$launch:ident| $body:expr
    ) => {
        custom_op! {
            $(#[doc = $doc])*
            $name {
                inputs: [$x: $($inputs)*], outputs: $outputs, $(t_args: $t_args,)?
                i_args: [
                    kernel: [usize; $rank], stride: [usize; $rank] = [1; $rank],
                    padding: [usize; $rank] = [0; $rank], dilation: [usize; $rank] = [1; $rank],
                    padding_mode: PaddingMode = PaddingMode::Explicit, $own: $type = $default,
                    data_layout: DataLayout = DataLayout::ChannelsFirst
                ],
                $(d_args: $d_args,)?
                shape: {
                    let $geometry = &window(kernel, stride, padding, dilation, padding_mode, data_layout).over("x", $x)?;
                    $shape
                },
                $(gradient: $gradient,)? $(synonyms: $synonyms,)?
            }
            |$launch| {
                let $geometry = &window(kernel, stride, padding, dilation, padding_mode, data_layout).over("x", $x.spec())?;
                $body
            }
        }
    };
}

pooling_op! {
    /// The largest value under each place of a window, channel by channel.
    ///
    /// A NaN there gives NaN. Padding never wins, and a place that has nothing else gives the lowest
    /// value of the type. `unused` holds a position of libnd4j's, and has no effect.
    maxpool2d<2>(unused: i64 = 0) {
        inputs: [x: NUMERIC], outputs: [z: same_as(x)],
        shape: |geometry| output_shape(geometry),
        gradient: maxpool2d_bp, synonyms: [MaxPool2D, MaxPool, maxpool],
    }
    |launch| pooling::max(launch, geometry, x, z)
}

pooling_op! {
    /// The gradient of `maxpool2d`: each `g` goes to the first maximum of its place.
    maxpool2d_bp<2>(unused: i64 = 0) {
        inputs: [x: NUMERIC, g: FLOATS], outputs: [dx: same_as(g)],
        shape: |geometry| gradient_shape(geometry, g)?,
        synonyms: [MaxPool2D_bp, MaxPool_bp],
    }
    |launch| pooling::max_gradient(launch, geometry, x, g, dx)
}

pooling_op! {
    /// `maxpool2d` for volumes, which have a depth before their height.
    maxpool3dnew<3>(unused: i64 = 0) {
        inputs: [x: NUMERIC], outputs: [z: same_as(x)],
        shape: |geometry| output_shape(geometry),
        gradient: maxpool3dnew_bp,
    }
    |launch| pooling::max(launch, geometry, x, z)
}

pooling_op! {
    /// The gradient of `maxpool3dnew`: each `g` goes to the first maximum of its place.
    maxpool3dnew_bp<3>(unused: i64 = 0) {
        inputs: [x: NUMERIC, g: FLOATS], outputs: [dx: same_as(g)],
        shape: |geometry| gradient_shape(geometry, g)?,
    }
    |launch| pooling::max_gradient(launch, geometry, x, g, dx)
}

pooling_op! {
    /// `maxpool2d`, and where each first maximum is.
    ///
    /// An index counts through one image of `x`, channels included, last axis fastest. It is −1 for
    /// a place that has only padding. `dtype` is `i32` or `i64`.
    max_pool_with_argmax<2>(unused: i64 = 0) {
        inputs: [x: NUMERIC], outputs: [z: same_as(x), indices: of(dtype)],
        d_args: [dtype = DType::I64],
        shape: |geometry| (output_shape(geometry), pooling::argmax_shape(geometry, dtype)?),
    }
    |launch| pooling::max_with_argmax(launch, geometry, x, z, indices)
}

pooling_op! {
    /// The mean under each place of a window, channel by channel.
    ///
    /// With `include_padding` the padding counts as zeros. Without, it is left out, and a place that
    /// has nothing else gives NaN.
    avgpool2d<2>(include_padding: bool = false) {
        inputs: [x: ANY], outputs: [z: float_of(x)],
        shape: |geometry| output_shape(geometry),
        gradient: avgpool2d_bp, synonyms: [AvgPool2D, AvgPool, avgpool],
    }
    |launch| pooling::average(launch, geometry, include_padding, x, z)
}

pooling_op! {
    /// The gradient of `avgpool2d`. Only the shape of `x` matters.
    avgpool2d_bp<2>(include_padding: bool = false) {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        shape: |geometry| gradient_shape(geometry, g)?,
    }
    |launch| pooling::average_gradient(launch, geometry, include_padding, g, dx)
}

pooling_op! {
    /// `avgpool2d` for volumes, which have a depth before their height.
    avgpool3dnew<3>(include_padding: bool = false) {
        inputs: [x: ANY], outputs: [z: float_of(x)],
        shape: |geometry| output_shape(geometry),
        gradient: avgpool3dnew_bp,
    }
    |launch| pooling::average(launch, geometry, include_padding, x, z)
}

pooling_op! {
    /// The gradient of `avgpool3dnew`. Only the shape of `x` matters.
    avgpool3dnew_bp<3>(include_padding: bool = false) {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        shape: |geometry| gradient_shape(geometry, g)?,
    }
    |launch| pooling::average_gradient(launch, geometry, include_padding, g, dx)
}

pooling_op! {
    /// `(Σ abs(x)^p)^(1/p)` under each place of a window, channel by channel. The powers do not
    /// overflow. `epsilon` has no effect: libnd4j's gradient requires it, and ignores it.
    pnormpool2d<2>(p: usize = 2) {
        inputs: [x: ANY], outputs: [z: float_of(x)],
        t_args: [epsilon = 0.0],
        shape: |geometry| Norm::new(p).map(|_| output_shape(geometry))?,
        gradient: pnormpool2d_bp, synonyms: [PnormPool2D, PnormPool, pnormpool],
    }
    |launch| Norm::new(p)?.forward(launch, geometry, x, z)
}

pooling_op! {
    /// The gradient of `pnormpool2d`, which is 0 where `x` is.
    pnormpool2d_bp<2>(p: usize = 2) {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        t_args: [epsilon = 0.0],
        shape: |geometry| Norm::new(p).and(gradient_shape(geometry, g))?,
    }
    |launch| Norm::new(p)?.gradient(launch, geometry, x, g, dx)
}

custom_op! {
    /// Greyscale dilation: the largest `x + weights` under each place of a window.
    ///
    /// `x` is `[batch, height, width, channels]`, and `weights` is `[height, width, channels]`.
    /// `rates` and `strides` have a value for each axis of `x`, of which the middle two are used.
    /// `same` pads so that an axis gives `ceil(length / stride)` outputs. Padding never wins.
    dilation2d {
        inputs: [x: ANY, weights: ANY, rates?: INTEGERS, strides?: INTEGERS], outputs: [z: float_of(x, weights)],
        i_args: [same: bool = false, rates or input: [usize; 4] = [1; 4], strides or input: [usize; 4] = [1; 4]],
        shape: output_shape(&Dilation { same, rates: rates?, strides: strides? }.geometry(x, weights)?),
    }
    |launch| Dilation { same, rates, strides }.forward(launch, x, weights, z)
}

custom_op! {
    /// 1 at the first maximum along `axes`, or of all `x` if there are none, and 0 elsewhere. A NaN
    /// counts as the maximum.
    ismax {
        inputs: [x: ANY], outputs: [z: same_as(x)], i_args: [axes: [i64] = []],
        shape: Reduction::new(x, &axes).map(|_| x)?,
        in_place: [x -> z as x_z], synonyms: [IsMax],
    }
    |launch| pooling::is_max(launch, x_z, &axes)
}
