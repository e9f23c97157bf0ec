//! The layers, each with its gradient.

use nd4rs_array::ArrayError;
use nd4rs_declarable::custom_op;
use nd4rs_helpers::convolution::{Kind, Layer, Separable};

use super::DataLayout::ChannelsFirst;
use super::PaddingMode::Explicit;
use super::WeightLayout::KernelInOut;
use super::{DataLayout, PaddingMode, WeightLayout};
use crate::window::window;

/// Declares an op with the arguments of a convolution over some axes. Its shape function and its
/// body see them as a [`Layer`].
macro_rules! layer_op {
    (1, $($rest:tt)*) => { layer_op! { @with 1 [i64, usize, -1, 0, 1] $($rest)* } };
    (2, $($rest:tt)*) => { layer_op! { @with 2 [[i64; 2], [usize; 2], [-1, -1], [0, 0], [1, 1]] $($rest)* } };
    (3, $($rest:tt)*) => { layer_op! { @with 3 [[i64; 3], [usize; 3], [-1, -1, -1], [0, 0, 0], [1, 1, 1]] $($rest)* } };
    (@per_axis 1 $value:ident) => { [$value] };
    (@per_axis $axes:tt $values:ident) => { $values };
    (@layer $axes:tt $kind:ident [$kernel:ident $($sizes:ident)*] $mode:ident $data:ident $weights:ident) => {{
        let kernel = kernel_sizes(layer_op!(@per_axis $axes $kernel))?;
        let window = window(kernel, $(layer_op!(@per_axis $axes $sizes),)* $mode, $data);
        Layer { kind: Kind::$kind, window, order: $weights.order() }
    }};
    (
        @with $axes:tt [$signed:ty, $sizes:ty, $unsaid:expr, $zeros:expr, $ones:expr] $kind:ident as $layer:ident,
        $(#[doc = $doc:expr])*
        $name:ident { inputs: $inputs:tt, outputs: $outputs:tt, shape: $shape:expr, $($clauses:tt)* }
        |$launch:ident| $body:expr
    ) => {
        custom_op! {
            $(#[doc = $doc])*
            $name {
                inputs: $inputs, outputs: $outputs,
                i_args: [
                    kernel: $signed = $unsaid, stride: $sizes = $ones, padding: $sizes = $zeros,
                    dilation: $sizes = $ones, padding_mode: PaddingMode = Explicit,
                    data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
                ],
                shape: {
                    let $layer = layer_op!(
                        @layer $axes $kind [kernel stride padding dilation] padding_mode data_layout weight_layout
                    );
                    $shape
                },
                $($clauses)*
            }
            |$launch| {
                let $layer = layer_op!(
                    @layer $axes $kind [kernel stride padding dilation] padding_mode data_layout weight_layout
                );
                $body
            }
        }
    };
}

/// A [`Layer`] takes 0 for a size that is left to the weights.
fn kernel_sizes<const N: usize>(kernel: [i64; N]) -> Result<[usize; N], ArrayError> {
    match kernel.contains(&0) {
        true => Err(ArrayError::Value(format!("kernel must not be 0, but is {kernel:?}"))),
        false => Ok(kernel.map(|size| size.max(0) as usize)),
    }
}

/// Declares a layer of weights and an optional bias, and its gradient.
macro_rules! layers {
    ($($(#[doc = $doc:expr])* $name:ident, $gradient:ident: $kind:ident over $axes:tt;)*) => {$(
        layer_op! { $axes, $kind as layer,
            $(#[doc = $doc])*
            ///
            /// `kernel` is checked against `w`, unless it is negative. `bias` needs only a value for
            /// each channel of the result.
            $name {
                inputs: [x: ANY, w: FLOATS, bias?: FLOATS], outputs: [z: float_of(x, w)],
                shape: layer.output_shape(x, w, bias)?, gradient: $gradient,
            }
            |launch| layer.forward(launch, [x, w], bias, z)
        }

        layer_op! { $axes, $kind as layer,
            #[doc = concat!(" The gradients of `", stringify!($name), "` for `x`, `w` and any `bias`.")]
            $gradient {
                inputs: [x: ANY, w: FLOATS, bias?: FLOATS, g: FLOATS],
                outputs: [dx: same_as(g), dw: same_as(g), dbias?: same_as(g)],
                shape: layer.gradient_shapes([x, w], bias, g)?,
            }
            |launch| layer.backward(launch, [x, w, g], [dx, dw], dbias)
        }
    )*};
}

layers! {
    /// Convolves a batch of sequences with `w`.
    conv1d, conv1d_bp: Full over 1;
    /// Convolves a batch of images with `w`.
    conv2d, conv2d_bp: Full over 2;
    /// Convolves a batch of volumes with `w`.
    conv3dnew, conv3dnew_bp: Full over 3;
    /// The transposed convolution of a batch of images: the gradient of `conv2d` for its input.
    ///
    /// `w` is that convolution's, so its outputs are the channels of `x`.
    deconv2d, deconv2d_bp: Transposed over 2;
    /// The transposed convolution of a batch of volumes: the gradient of `conv3dnew` for its input.
    ///
    /// `w` is that convolution's, so its outputs are the channels of `x`.
    deconv3d, deconv3d_bp: Transposed over 3;
    /// Convolves each channel of a batch of images with filters of its own.
    ///
    /// With `m` outputs in `w`, channel `c` gives the channels from `c·m` on.
    depthwise_conv2d, depthwise_conv2d_bp: Depthwise over 2;
}

layer_op! { 2, Full as layer,
    /// The gradient of `conv2d` for its input alone, which has the lengths in `shape`.
    conv2d_input_bp {
        inputs: [shape: NUMERIC, w: FLOATS, g: FLOATS], outputs: [dx: same_as(g)],
        shape: layer.input_gradient_shape(shape, w, g)?,
    }
    |launch| layer.input_gradient(launch, [w, g], dx)
}

layer_op! { 2, Full as layer,
    /// `deconv2d` of `x` as TensorFlow calls it, with the lengths of the result in `shape`.
    deconv2d_tf {
        inputs: [shape: NUMERIC, w: FLOATS, x: ANY], outputs: [z: float_of(w, x)],
        shape: layer.input_gradient_shape(shape, w, x)?,
    }
    |launch| layer.input_gradient(launch, [w, x], z)
}

custom_op! {
    /// `conv2d` with a kernel of one pixel, which mixes the channels.
    pointwise_conv2d {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS], outputs: [z: float_of(x, w)],
        i_args: [data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut],
        shape: pointwise_layer(data_layout, weight_layout).output_shape(x, w, bias)?,
    }
    |launch| pointwise_layer(data_layout, weight_layout).forward(launch, [x, w], bias, z)
}

fn pointwise_layer(data: DataLayout, weights: WeightLayout) -> Layer<2> {
    Layer::pointwise(data == DataLayout::ChannelsLast, weights.order())
}

layer_op! { 2, Depthwise as layer,
    /// A separable convolution: `depthwise_conv2d` with `w`, then `pointwise_conv2d`.
    ///
    /// A last third input that does not have four axes is the bias.
    sconv2d {
        inputs: [x: ANY, w: FLOATS, pointwise?: FLOATS, bias?: FLOATS], outputs: [z: float_of(x, w)],
        shape: Separable(layer).output_shape([x, w], [pointwise, bias])?,
        gradient: sconv2d_bp(x, upstream(z), w, pointwise, bias) -> [x, w, pointwise, bias],
    }
    |launch| Separable(layer).forward(launch, [x, w], [pointwise, bias], z)
}

layer_op! { 2, Depthwise as layer,
    /// The gradients of `sconv2d` for `x`, `w` and each optional input that is given.
    sconv2d_bp {
        inputs: [x: ANY, g: FLOATS, w: FLOATS, pointwise?: FLOATS, bias?: FLOATS],
        outputs: [dx: same_as(g), dw: same_as(g), dpointwise?: same_as(g), dbias?: same_as(g)],
        shape: {
            g.require_shape("g", &Separable(layer).output_shape([x, w], [pointwise, bias])?)?;
            (x, w, pointwise, bias)
        },
    }
    |launch| Separable(layer).backward(launch, [x, w, g], [pointwise, bias], [dx, dw], [dpointwise, dbias])
}
