//! Colour spaces, and changes of hue, saturation and contrast.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::images::Contrast;
use nd4rs_helpers::images::color::{self, Adjustment};

use crate::known::check_if_known;

custom_op! {
    /// From red, green and blue along `axis` to hue, saturation and value.
    ///
    /// The value is the largest channel, and the saturation the share of it that the smallest lacks.
    /// The hue goes round from 0 at red through 1/3 at green to 1, and is 0 for a grey.
    rgb_to_hsv {
        inputs: [x: FLOATS], outputs: [z: same_as(x)], i_args: [axis = -1],
        shape: color::shape(x, axis)?, in_place: [x -> z as x_z],
    }
    |launch| color::rgb_to_hsv(launch, x_z, axis)
}

custom_op! {
    /// The inverse of `rgb_to_hsv`. Only the fraction of a hue counts.
    hsv_to_rgb {
        inputs: [x: FLOATS], outputs: [z: same_as(x)], i_args: [axis = -1],
        shape: color::shape(x, axis)?, in_place: [x -> z as x_z],
    }
    |launch| color::hsv_to_rgb(launch, x_z, axis)
}

custom_op! {
    /// From red, green and blue along `axis` to the luma and the two chromas of NTSC.
    rgb_to_yiq {
        inputs: [x: FLOATS], outputs: [z: same_as(x)], i_args: [axis = -1],
        shape: color::shape(x, axis)?, in_place: [x -> z as x_z],
    }
    |launch| color::transform(launch, x_z, axis, &color::RGB_TO_YIQ)
}

custom_op! {
    /// The inverse of `rgb_to_yiq`.
    yiq_to_rgb {
        inputs: [x: FLOATS], outputs: [z: same_as(x)], i_args: [axis = -1],
        shape: color::shape(x, axis)?, in_place: [x -> z as x_z],
    }
    |launch| color::transform(launch, x_z, axis, &color::YIQ_TO_RGB)
}

custom_op! {
    /// From red, green and blue along `axis` to the luma and the two chromas of PAL.
    rgb_to_yuv {
        inputs: [x: FLOATS], outputs: [z: same_as(x)], i_args: [axis = -1],
        shape: color::shape(x, axis)?, in_place: [x -> z as x_z],
    }
    |launch| color::transform(launch, x_z, axis, &color::RGB_TO_YUV)
}

custom_op! {
    /// The inverse of `rgb_to_yuv`.
    yuv_to_rgb {
        inputs: [x: FLOATS], outputs: [z: same_as(x)], i_args: [axis = -1],
        shape: color::shape(x, axis)?, in_place: [x -> z as x_z],
    }
    |launch| color::transform(launch, x_z, axis, &color::YUV_TO_RGB)
}

custom_op! {
    /// One grey channel for the three along `axis`: `0.2989·r + 0.587·g + 0.114·b`. An integer is truncated.
    #[doc(alias("rgb_to_grayscale"))]
    rgb_to_grs {
        inputs: [x: NUMERIC], outputs: [z: same_as(x)], i_args: [axis = -1],
        shape: color::gray_shape(x, axis)?,
    }
    |launch| color::rgb_to_gray(launch, x, axis, z)
}

custom_op! {
    /// Adds `delta`, from −1 to 1, to the hue of the red, green and blue along `axis`. 1 is a whole turn.
    adjust_hue {
        inputs: [x: NUMERIC, delta?: NUMERIC], outputs: [z: float_of(x)],
        t_args: [delta or input], i_args: [axis = -1],
        shape: check_if_known(|| Adjustment::hue(delta?)).and(color::shape(x, axis))?,
        in_place: [x -> z as x_z],
    }
    |launch| Adjustment::hue(delta)?.apply(launch, x_z, axis)
}

custom_op! {
    /// Multiplies the saturation of the red, green and blue along `axis` by `factor`, within `[0, 1]`.
    adjust_saturation {
        inputs: [x: NUMERIC, factor?: NUMERIC], outputs: [z: float_of(x)],
        t_args: [factor or input], i_args: [axis = -1],
        shape: check_if_known(|| Adjustment::saturation(factor?)).and(color::shape(x, axis))?,
        in_place: [x -> z as x_z],
    }
    |launch| Adjustment::saturation(factor)?.apply(launch, x_z, axis)
}

custom_op! {
    /// `(x − mean)·factor + mean` for `[…, height, width, channels]`, with each channel's mean over all images.
    adjust_contrast {
        inputs: [x: NUMERIC, factor?: NUMERIC], outputs: [z: float_of(x)], t_args: [factor or input],
        shape: Contrast::output_shape(x)?, in_place: [x -> z as x_z],
    }
    |launch| Contrast::OfBatch.adjust(launch, x_z, factor)
}

custom_op! {
    /// `adjust_contrast` with a mean for each channel of each image.
    adjust_contrast_v2 {
        inputs: [x: NUMERIC, factor?: NUMERIC], outputs: [z: float_of(x)], t_args: [factor or input],
        shape: Contrast::output_shape(x)?, in_place: [x -> z as x_z],
    }
    |launch| Contrast::OfImage.adjust(launch, x_z, factor)
}
