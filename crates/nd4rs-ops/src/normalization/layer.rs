//! Standardisation along axes.

use nd4rs_array::{ArrayError, SpecRef};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::Reduction;
use nd4rs_helpers::normalization::{self, Affine, LayerNorm};

custom_op! {
    /// `(x − mean) / √(variance + epsilon)` along `axes`. A constant row gives exactly 0.
    #[doc(alias("MeanVarianceNormalization"))]
    standardize {
        inputs: [x: ANY, axes?: INTEGERS], outputs: [z: float_of(x)],
        t_args: [epsilon = 0.0], i_args: [axes or input: [i64]],
        shape: with_axes(x, axes.as_deref())?, in_place: [x -> z as x_z], gradient: standardize_bp(x, axes, upstream(z)) -> [x],
    }
    |launch| normalization::standardize(launch, x_z, &axes, epsilon)
}

custom_op! {
    /// The gradient of `standardize`. With an `epsilon` of 0, that of a constant row is 0.
    standardize_bp {
        inputs: [x: ANY, axes?: INTEGERS, g: FLOATS], outputs: [dx: same_as(g)],
        t_args: [epsilon = 0.0], i_args: [axes or input: [i64]],
        shape: g.require_shape("g", x.shape()).and(with_axes(x, axes.as_deref()))?, in_place: [g -> dx as g_dx],
    }
    |launch| normalization::standardize_derivative(launch, x, g_dx, &axes, epsilon)
}

/// Checks the axes, if they are known.
fn with_axes<'a>(
    x: SpecRef<'a>,
    axes: Result<&[i64], &ArrayError>,
) -> Result<SpecRef<'a>, ArrayError> {
    Reduction::new(x, axes.unwrap_or_default()).map(|_| x)
}

custom_op! {
    /// `standardize` along `axes`, times `gain`, plus `bias`.
    ///
    /// By default `gain` and `bias` are vectors along axis 1, and `epsilon` is 0. For PyTorch's
    /// `layer_norm` over the last axis, set `axes` to `[-1]`, `channels_first` to false and
    /// `epsilon` to 10⁻⁵.
    #[doc(alias("LayerNormalization"))]
    layer_norm {
        inputs: [x: FLOATS, gain: FLOATS, bias?: FLOATS], outputs: [z: same_as(x)],
        t_args: [epsilon = 0.0], i_args: [axes: [i64]], b_args: [channels_first = true],
        shape: layer(x, &axes, channels_first, epsilon).parameter_shape(x, gain, bias).map(|_| x)?,
        in_place: [x -> z as x_z], gradient: layer_norm_bp,
    }
    |launch| layer(x_z.input_spec(), &axes, channels_first, epsilon).forward(launch, x_z, gain, bias)
}

custom_op! {
    /// The gradients of `layer_norm` for `x`, `gain` and `bias`.
    layer_norm_bp {
        inputs: [x: FLOATS, gain: FLOATS, bias?: FLOATS, g: FLOATS],
        outputs: [dx: same_as(g), dgain: same_as(g), dbias?: same_as(g)],
        t_args: [epsilon = 0.0], i_args: [axes: [i64]], b_args: [channels_first = true],
        shape: {
            layer(x, &axes, channels_first, epsilon).parameter_shape(x, gain, bias)?;
            g.require_shape("g", x.shape())?;
            (x, gain, bias)
        },
        skippable: [dgain, dbias], shape_only: [bias],
    }
    |launch| layer(x.spec(), &axes, channels_first, epsilon)
        .backpropagate(launch, x, gain, g, dx, Affine { gamma: dgain, beta: dbias })
}

fn layer<'a>(x: SpecRef, axes: &'a [i64], channels_first: bool, epsilon: f64) -> LayerNorm<'a> {
    LayerNorm::new(axes, if channels_first && x.rank() > 1 { 1 } else { -1 }, epsilon)
}
