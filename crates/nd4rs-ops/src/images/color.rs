//! Colour spaces.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::images::{color, hsv_gradients};

custom_op! {
    /// From red, green and blue along `axis` to hue, saturation and value.
    ///
    /// The value is the largest channel, and the saturation the share of it that the smallest lacks.
    /// The hue goes round from 0 at red through 1/3 at green to 1, and is 0 for a grey.
    rgb_to_hsv {
        inputs: [x: FLOATS], outputs: [z: same_as(x)], i_args: [axis = -1],
        shape: color::shape(x, axis)?, in_place: [x -> z as x_z],
        gradient: rgb_to_hsv_bp,
    }
    |launch| color::rgb_to_hsv(launch, x_z, axis)
}

custom_op! {
    /// The gradient of `rgb_to_hsv`. The hue of a grey passes nothing on.
    rgb_to_hsv_bp {
        inputs: [x: FLOATS, g: FLOATS], outputs: [dx: same_as(g)], i_args: [axis = -1],
        shape: color::gradient_shape(x, g, axis)?, in_place: [g -> dx as g_dx],
    }
    |launch| hsv_gradients::rgb_to_hsv(launch, x, g_dx, axis)
}

custom_op! {
    /// The inverse of `rgb_to_hsv`. Only the fraction of a hue counts.
    hsv_to_rgb {
        inputs: [x: FLOATS], outputs: [z: same_as(x)], i_args: [axis = -1],
        shape: color::shape(x, axis)?, in_place: [x -> z as x_z],
        gradient: hsv_to_rgb_bp,
    }
    |launch| color::hsv_to_rgb(launch, x_z, axis)
}

custom_op! {
    /// The gradient of `hsv_to_rgb`.
    hsv_to_rgb_bp {
        inputs: [x: FLOATS, g: FLOATS], outputs: [dx: same_as(g)], i_args: [axis = -1],
        shape: color::gradient_shape(x, g, axis)?, in_place: [g -> dx as g_dx],
    }
    |launch| hsv_gradients::hsv_to_rgb(launch, x, g_dx, axis)
}

custom_op! {
    /// From red, green and blue along `axis` to the luma and the two chromas of NTSC.
    rgb_to_yiq {
        inputs: [x: FLOATS], outputs: [z: same_as(x)], i_args: [axis = -1],
        shape: color::shape(x, axis)?, in_place: [x -> z as x_z],
        gradient: rgb_to_yiq_bp,
    }
    |launch| color::transform(launch, x_z, axis, &color::RGB_TO_YIQ)
}

custom_op! {
    /// The gradient of `rgb_to_yiq`.
    rgb_to_yiq_bp {
        inputs: [x: FLOATS, g: FLOATS], outputs: [dx: same_as(g)], i_args: [axis = -1],
        shape: color::gradient_shape(x, g, axis)?, in_place: [g -> dx as g_dx], shape_only: [x],
    }
    |launch| color::transform_gradient(launch, g_dx, axis, &color::RGB_TO_YIQ)
}

custom_op! {
    /// The inverse of `rgb_to_yiq`.
    yiq_to_rgb {
        inputs: [x: FLOATS], outputs: [z: same_as(x)], i_args: [axis = -1],
        shape: color::shape(x, axis)?, in_place: [x -> z as x_z],
        gradient: yiq_to_rgb_bp,
    }
    |launch| color::transform(launch, x_z, axis, &color::YIQ_TO_RGB)
}

custom_op! {
    /// The gradient of `yiq_to_rgb`.
    yiq_to_rgb_bp {
        inputs: [x: FLOATS, g: FLOATS], outputs: [dx: same_as(g)], i_args: [axis = -1],
        shape: color::gradient_shape(x, g, axis)?, in_place: [g -> dx as g_dx], shape_only: [x],
    }
    |launch| color::transform_gradient(launch, g_dx, axis, &color::YIQ_TO_RGB)
}

custom_op! {
    /// From red, green and blue along `axis` to the luma and the two chromas of PAL.
    rgb_to_yuv {
        inputs: [x: FLOATS], outputs: [z: same_as(x)], i_args: [axis = -1],
        shape: color::shape(x, axis)?, in_place: [x -> z as x_z],
        gradient: rgb_to_yuv_bp,
    }
    |launch| color::transform(launch, x_z, axis, &color::RGB_TO_YUV)
}

custom_op! {
    /// The gradient of `rgb_to_yuv`.
    rgb_to_yuv_bp {
        inputs: [x: FLOATS, g: FLOATS], outputs: [dx: same_as(g)], i_args: [axis = -1],
        shape: color::gradient_shape(x, g, axis)?, in_place: [g -> dx as g_dx], shape_only: [x],
    }
    |launch| color::transform_gradient(launch, g_dx, axis, &color::RGB_TO_YUV)
}

custom_op! {
    /// The inverse of `rgb_to_yuv`.
    yuv_to_rgb {
        inputs: [x: FLOATS], outputs: [z: same_as(x)], i_args: [axis = -1],
        shape: color::shape(x, axis)?, in_place: [x -> z as x_z],
        gradient: yuv_to_rgb_bp,
    }
    |launch| color::transform(launch, x_z, axis, &color::YUV_TO_RGB)
}

custom_op! {
    /// The gradient of `yuv_to_rgb`.
    yuv_to_rgb_bp {
        inputs: [x: FLOATS, g: FLOATS], outputs: [dx: same_as(g)], i_args: [axis = -1],
        shape: color::gradient_shape(x, g, axis)?, in_place: [g -> dx as g_dx], shape_only: [x],
    }
    |launch| color::transform_gradient(launch, g_dx, axis, &color::YUV_TO_RGB)
}

custom_op! {
    /// One grey channel for the three along `axis`: `0.2989·r + 0.587·g + 0.114·b`. An integer is truncated.
    #[doc(alias("rgb_to_grayscale"))]
    rgb_to_grs {
        inputs: [x: NUMERIC], outputs: [z: same_as(x)], i_args: [axis = -1],
        shape: color::gray_shape(x, axis)?,
        gradient: rgb_to_grs_bp,
    }
    |launch| color::rgb_to_gray(launch, x, axis, z)
}

custom_op! {
    /// The gradient of `rgb_to_grs`.
    rgb_to_grs_bp {
        inputs: [x: NUMERIC, g: FLOATS], outputs: [dx: same_as(g)], i_args: [axis = -1],
        shape: g.require_shape("g", &color::gray_shape(x, axis)?).map(|()| x)?, shape_only: [x],
    }
    |launch| color::rgb_to_gray_gradient(launch, g, axis, dx)
}
