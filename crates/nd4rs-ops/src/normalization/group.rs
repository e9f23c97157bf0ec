//! Normalisation of groups of channels.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::normalization::{Affine, GroupNorm};

custom_op! {
    /// `standardize` over each of `groups` runs of channels in each item of the batch, times `gain`,
    /// plus `bias`.
    ///
    /// `x` is `[batch, channels, ..]`, or without `channels_first` `[batch, .., channels]`. `gain` and
    /// `bias` have a value for each channel.
    #[doc(alias("GroupNormalization"))]
    group_norm {
        inputs: [x: FLOATS, gain?: FLOATS, bias?: FLOATS], outputs: [z: same_as(x)],
        t_args: [epsilon = 1e-5], i_args: [groups: usize], b_args: [channels_first = true],
        shape: {
            GroupNorm { groups: Some(groups), channels_first, epsilon }.check(x, Affine { gamma: gain, beta: bias })?;
            x
        },
        in_place: [x -> z as x_z], gradient: group_norm_bp,
    }
    |launch| GroupNorm { groups: Some(groups), channels_first, epsilon }
        .forward(launch, x_z, Affine { gamma: gain, beta: bias })
}

custom_op! {
    /// The gradients of `group_norm` for `x`, and for any `gain` and `bias`.
    group_norm_bp {
        inputs: [x: FLOATS, gain?: FLOATS, bias?: FLOATS, g: FLOATS],
        outputs: [dx: same_as(g), dgain?: same_as(g), dbias?: same_as(g)],
        t_args: [epsilon = 1e-5], i_args: [groups: usize], b_args: [channels_first = true],
        shape: {
            GroupNorm { groups: Some(groups), channels_first, epsilon }.check(x, Affine { gamma: gain, beta: bias })?;
            g.require_shape("g", x.shape())?;
            (x, gain, bias)
        },
        skippable: [dgain, dbias], shape_only: [bias],
    }
    |launch| GroupNorm { groups: Some(groups), channels_first, epsilon }
        .gradients(launch, x, gain, g, dx, Affine { gamma: dgain, beta: dbias })
}

custom_op! {
    /// `group_norm` with a group for each channel.
    #[doc(alias("InstanceNormalization"))]
    instance_norm {
        inputs: [x: FLOATS, gain?: FLOATS, bias?: FLOATS], outputs: [z: same_as(x)],
        t_args: [epsilon = 1e-5], b_args: [channels_first = true],
        shape: {
            GroupNorm { groups: None, channels_first, epsilon }.check(x, Affine { gamma: gain, beta: bias })?;
            x
        },
        in_place: [x -> z as x_z], gradient: instance_norm_bp,
    }
    |launch| GroupNorm { groups: None, channels_first, epsilon }
        .forward(launch, x_z, Affine { gamma: gain, beta: bias })
}

custom_op! {
    /// The gradients of `instance_norm` for `x`, and for any `gain` and `bias`.
    instance_norm_bp {
        inputs: [x: FLOATS, gain?: FLOATS, bias?: FLOATS, g: FLOATS],
        outputs: [dx: same_as(g), dgain?: same_as(g), dbias?: same_as(g)],
        t_args: [epsilon = 1e-5], b_args: [channels_first = true],
        shape: {
            GroupNorm { groups: None, channels_first, epsilon }.check(x, Affine { gamma: gain, beta: bias })?;
            g.require_shape("g", x.shape())?;
            (x, gain, bias)
        },
        skippable: [dgain, dbias], shape_only: [bias],
    }
    |launch| GroupNorm { groups: None, channels_first, epsilon }
        .gradients(launch, x, gain, g, dx, Affine { gamma: dgain, beta: dbias })
}
