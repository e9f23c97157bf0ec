//! A bias for each channel.

use nd4rs_declarable::custom_op;
use nd4rs_helpers as helpers;
use nd4rs_loops::mutable_copy;

custom_op! {
    /// Adds one value of `bias` to each channel of `x`.
    ///
    /// The channels are the last axis (NHWC), or with `channels_first` axis 1 (NCHW). `bias` needs
    /// only the right length.
    biasadd {
        inputs: [x: ANY, bias: ANY], outputs: [z: float_of(x, bias)],
        b_args: [channels_first = false],
        shape: helpers::bias_shape(x, bias, channels_first).map(|_| x)?,
        in_place: [x -> z as x_z], gradient: biasadd_bp, synonyms: [bias_add],
    }
    |launch| helpers::bias_add(launch, x_z, bias, channels_first)
}

custom_op! {
    /// The gradients of `biasadd`: `g` for `x`, and its sum over each channel for `bias`.
    biasadd_bp {
        inputs: [x: ANY, bias: ANY, g: FLOATS], outputs: [dx: same_as(g), dbias: same_as(g)],
        b_args: [channels_first = false],
        shape: {
            helpers::bias_shape(x, bias, channels_first)?;
            g.require_shape("g", x.shape())?;
            (x, bias)
        },
        in_place: [g -> dx as g_dx], skippable: [dbias], shape_only: [x, bias], synonyms: [BiasAddGrad],
    }
    |launch| match dbias {
        Some(dbias) => helpers::bias_add_derivative(launch, g_dx, dbias, channels_first),
        None => mutable_copy(launch, g_dx).map(drop),
    }
}
