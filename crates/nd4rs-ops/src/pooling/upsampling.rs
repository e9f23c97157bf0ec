//! Nearest-neighbour upsampling.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::pooling::Upsampling;

custom_op! {
    /// Repeats each point of an image `factor` times along its height and its width.
    ///
    /// By default `x` is `[batch, height, width, channels]`. For PyTorch's
    /// `[batch, channels, height, width]`, set `channels_first`.
    #[doc(alias("upsample_nearest", "Upsample"))]
    upsampling2d {
        inputs: [x: ANY], outputs: [z: same_as(x)],
        i_args: [factor: [usize; 2], channels_first: bool = false],
        shape: Upsampling { factor, channels_first }.output_shape(x)?,
        gradient: upsampling2d_bp, synonyms: [upsampling],
    }
    |launch| Upsampling { factor, channels_first }.forward(launch, x, z)
}

custom_op! {
    /// The gradient of `upsampling2d`: the sum of `g` over the repeats of each point.
    ///
    /// `factor` follows from the shapes if it is not given. By position, `channels_first` can also be
    /// the last I argument: after the factors, or alone as in libnd4j.
    upsampling2d_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [factor: [usize] = []], b_args: [channels_first = false],
        shape: Upsampling::<2>::between(x, g, &factor, channels_first).map(|_| x)?,
        shape_only: [x], synonyms: [upsampling_bp],
    }
    |launch| Upsampling::<2>::between(x.spec(), g.spec(), &factor, channels_first)?.gradient(launch, g, dx)
}

custom_op! {
    /// `upsampling2d` for volumes, which have a depth before their height.
    ///
    /// By default `x` is `[batch, depth, height, width, channels]`. For PyTorch's
    /// `[batch, channels, depth, height, width]`, set `channels_first`.
    #[doc(alias("upsample_nearest", "Upsample"))]
    upsampling3d {
        inputs: [x: ANY], outputs: [z: same_as(x)],
        i_args: [factor: [usize; 3], channels_first: bool = false],
        shape: Upsampling { factor, channels_first }.output_shape(x)?,
        gradient: upsampling3d_bp,
    }
    |launch| Upsampling { factor, channels_first }.forward(launch, x, z)
}

custom_op! {
    /// The gradient of `upsampling3d`. It takes its arguments as `upsampling2d_bp` does.
    upsampling3d_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [factor: [usize] = []], b_args: [channels_first = false],
        shape: Upsampling::<3>::between(x, g, &factor, channels_first).map(|_| x)?,
        shape_only: [x],
    }
    |launch| Upsampling::<3>::between(x.spec(), g.spec(), &factor, channels_first)?.gradient(launch, g, dx)
}
