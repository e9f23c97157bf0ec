//! Normalisation by the root mean square.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::normalization::RmsNorm;

custom_op! {
    /// `x / √(mean(x²) + epsilon)·gain`, with the mean over the axes from `axis` to `last_axis`.
    ///
    /// `gain` broadcasts to `x`. For the channels of `[batch, channels, height, width]`, set both axes
    /// to 1, and shape it `[channels, 1, 1]`. The squares do not overflow or underflow, and a row of
    /// zeros gives zeros even if `epsilon` is 0.
    #[doc(alias("RMSNormalization", "SimplifiedLayerNormalization"))]
    rms_norm {
        inputs: [x: FLOATS, gain?: FLOATS], outputs: [z: same_as(x)],
        t_args: [epsilon = 1e-5], i_args: [axis = -1, last_axis = -1],
        shape: RmsNorm { axis, last_axis, epsilon }.per_lane(x, gain).map(|_| x)?,
        in_place: [x -> z as x_z], gradient: rms_norm_bp,
    }
    |launch| RmsNorm { axis, last_axis, epsilon }.forward(launch, x_z, gain)
}

custom_op! {
    /// The gradients of `rms_norm` for `x` and any `gain`.
    rms_norm_bp {
        inputs: [x: FLOATS, gain?: FLOATS, g: FLOATS], outputs: [dx: same_as(g), dgain?: same_as(g)],
        t_args: [epsilon = 1e-5], i_args: [axis = -1, last_axis = -1],
        shape: {
            RmsNorm { axis, last_axis, epsilon }.per_lane(x, gain)?;
            g.require_shape("g", x.shape())?;
            (x, gain)
        },
        skippable: [dgain],
    }
    |launch| RmsNorm { axis, last_axis, epsilon }.gradients(launch, x, gain, g, dx, dgain)
}
