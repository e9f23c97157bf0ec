//! Layers with their residual and their activation.

use nd4rs_declarable::{choice, custom_op};
use nd4rs_helpers::convolution::Kind;
use nd4rs_helpers::fused::{Activation, FusedConvolution, FusedDense, Operands};
use nd4rs_helpers::{HardSigmoid, HardSwish};

use crate::convolution::WeightLayout;
use crate::convolution::WeightLayout::KernelInOut;
use crate::window::DataLayout::ChannelsFirst;
use crate::window::PaddingMode::Explicit;
use crate::window::{DataLayout, PaddingMode, WindowArgs};

choice! {
    /// The last step of a fused layer. Where `alpha` or `beta` is not given, it has the default of
    /// the op of the same name.
    pub enum FusedActivation {
        /// The sum as it is.
        None = 0,
        /// `max(x, 0)`.
        Relu = 1,
        /// `x` clamped to `[alpha, beta]`. A bound that is not given is infinite.
        Clip = 2,
        /// `alpha·x` where `x < 0`, else `x`.
        Lrelu = 3,
        /// `alpha·x + beta` clamped to `[0, 1]`.
        Hardsigmoid = 4,
        /// `x·hardsigmoid(x)`, with `alpha` and `beta`.
        Hardswish = 5,
        /// The exact `gelu`.
        Gelu = 6,
        /// `gelu` in its `tanh` form.
        GeluTanh = 7,
        /// `x·sigmoid(x)`.
        Swish = 8,
        /// `1 / (1 + e⁻ˣ)`.
        Sigmoid = 9,
        /// The hyperbolic tangent.
        Tanh = 10,
    }
}

impl FusedActivation {
    pub(crate) fn with(self, alpha: Option<f64>, beta: Option<f64>) -> Activation {
        const INFINITY: f64 = f64::INFINITY;
        let line = |slope| HardSigmoid { alpha: alpha.unwrap_or(slope), beta: beta.unwrap_or(0.5) };
        match self {
            Self::None => Activation::Clip { min: -INFINITY, max: INFINITY },
            Self::Relu => Activation::Clip { min: 0.0, max: INFINITY },
            Self::Clip => {
                Activation::Clip { min: alpha.unwrap_or(-INFINITY), max: beta.unwrap_or(INFINITY) }
            }
            Self::Lrelu => Activation::LeakyRelu { alpha: alpha.unwrap_or(0.01) },
            Self::Hardsigmoid => Activation::HardSigmoid(line(0.2)),
            Self::Hardswish => Activation::HardSwish(HardSwish(line(1.0 / 6.0))),
            Self::Gelu => Activation::Gelu,
            Self::GeluTanh => Activation::TanhGelu,
            Self::Swish => Activation::Swish,
            Self::Sigmoid => Activation::Sigmoid,
            Self::Tanh => Activation::Tanh,
        }
    }
}

custom_op! {
    /// A dense layer with its residual and activation, in one pass: `activation(x·w + bias + residual)`.
    ///
    /// `x`, `w`, `bias` and `transposed` are as in `xw_plus_b`. `residual` broadcasts to the result,
    /// and is fastest with the result's own shape and layout.
    ///
    /// `clip` clamps to `[alpha, beta]`, where a bound that is not given is infinite. `lrelu`,
    /// `hardsigmoid` and `hardswish` take `alpha` and `beta` as the ops of those names do.
    fused_dense {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS, residual?: FLOATS], outputs: [z: float_of(x, w)],
        t_args: [alpha: Option<f64> = None, beta: Option<f64> = None],
        i_args: [transposed: bool = false, activation: FusedActivation = FusedActivation::None],
        shape: {
            let layer = FusedDense { transposed, activation: activation.with(alpha, beta) };
            layer.output_shape(Operands { x, w, bias, residual })?
        },
        packed: [w], no_gradient: "a graph is differentiated before it is fused",
    }
    |launch| {
        let layer = FusedDense { transposed, activation: activation.with(alpha, beta) };
        layer.forward(launch, Operands { x, w, bias, residual }, z)
    }
}

custom_op! {
    /// A convolution with its residual and activation, in one pass:
    /// `activation(conv2d(x, w, bias) + residual)`.
    ///
    /// It takes the arguments of `conv2d`. `residual`, `activation`, `alpha` and `beta` are as in
    /// `fused_dense`.
    fused_conv2d {
        inputs: [x: ANY, w: FLOATS, bias?: FLOATS, residual?: FLOATS], outputs: [z: float_of(x, w)],
        t_args: [alpha: Option<f64> = None, beta: Option<f64> = None],
        i_args: [
            kernel: [i64; 2] = [-1, -1], stride: [usize; 2] = [1, 1], padding: [usize; 2] = [0, 0],
            dilation: [usize; 2] = [1, 1], padding_mode: PaddingMode = Explicit,
            data_layout: DataLayout = ChannelsFirst, weight_layout: WeightLayout = KernelInOut,
            padding_after: Option<[usize; 2]> = None, groups: usize = 1,
            activation: FusedActivation = FusedActivation::None,
        ],
        shape: {
            let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
            let layer = args.layer(Kind::Full { groups }, weight_layout)?;
            let fused = FusedConvolution { layer, activation: activation.with(alpha, beta) };
            fused.output_shape(Operands { x, w, bias, residual })?
        },
        no_gradient: "a graph is differentiated before it is fused",
    }
    |launch| {
        let args = WindowArgs { kernel, stride, padding, padding_after, dilation, padding_mode, data_layout };
        let layer = args.layer(Kind::Full { groups }, weight_layout)?;
        let fused = FusedConvolution { layer, activation: activation.with(alpha, beta) };
        fused.forward(launch, Operands { x, w, bias, residual }, z)
    }
}
