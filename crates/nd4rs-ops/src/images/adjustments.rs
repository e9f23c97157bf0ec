//! Changes of hue, saturation and contrast.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::images::Contrast;
use nd4rs_helpers::images::color::{self, Adjustment};

use crate::known::check_if_known;

custom_op! {
    /// Adds `delta`, from −1 to 1, to the hue of the red, green and blue along `axis`. 1 is a whole turn.
    adjust_hue {
        inputs: [x: NUMERIC, delta?: NUMERIC], outputs: [z: float_of(x)],
        t_args: [delta or input], i_args: [axis = -1],
        shape: check_if_known(|| Adjustment::hue(delta?)).and(color::shape(x, axis))?,
        in_place: [x -> z as x_z],
        gradient: adjust_hue_bp(x, upstream(z), delta) -> [x],
    }
    |launch| Adjustment::hue(delta)?.apply(launch, x_z, axis)
}

custom_op! {
    /// The gradient of `adjust_hue` for `x`.
    adjust_hue_bp {
        inputs: [x: NUMERIC, g: FLOATS, delta?: NUMERIC], outputs: [dx: same_as(g)],
        t_args: [delta or input], i_args: [axis = -1],
        shape: check_if_known(|| Adjustment::hue(delta?)).and(color::gradient_shape(x, g, axis))?,
        in_place: [g -> dx as g_dx],
    }
    |launch| Adjustment::hue(delta)?.gradient(launch, x, g_dx, axis)
}

custom_op! {
    /// Multiplies the saturation of the red, green and blue along `axis` by `factor`, within `[0, 1]`.
    adjust_saturation {
        inputs: [x: NUMERIC, factor?: NUMERIC], outputs: [z: float_of(x)],
        t_args: [factor or input], i_args: [axis = -1],
        shape: check_if_known(|| Adjustment::saturation(factor?)).and(color::shape(x, axis))?,
        in_place: [x -> z as x_z],
        gradient: adjust_saturation_bp(x, upstream(z), factor) -> [x],
    }
    |launch| Adjustment::saturation(factor)?.apply(launch, x_z, axis)
}

custom_op! {
    /// The gradient of `adjust_saturation` for `x`.
    adjust_saturation_bp {
        inputs: [x: NUMERIC, g: FLOATS, factor?: NUMERIC], outputs: [dx: same_as(g)],
        t_args: [factor or input], i_args: [axis = -1],
        shape: check_if_known(|| Adjustment::saturation(factor?)).and(color::gradient_shape(x, g, axis))?,
        in_place: [g -> dx as g_dx],
    }
    |launch| Adjustment::saturation(factor)?.gradient(launch, x, g_dx, axis)
}

custom_op! {
    /// `(x − mean)·factor + mean` for `[…, height, width, channels]`, with each channel's mean over all images.
    adjust_contrast {
        inputs: [x: NUMERIC, factor?: NUMERIC], outputs: [z: float_of(x)], t_args: [factor or input],
        shape: Contrast::output_shape(x)?, in_place: [x -> z as x_z],
        gradient: adjust_contrast_bp(x, upstream(z), factor) -> [x],
    }
    |launch| Contrast::OfBatch.adjust(launch, x_z, factor)
}

custom_op! {
    /// The gradient of `adjust_contrast` for `x`, which is that op of `g`.
    adjust_contrast_bp {
        inputs: [x: NUMERIC, g: FLOATS, factor?: NUMERIC], outputs: [dx: same_as(g)], t_args: [factor or input],
        shape: g.require_shape("g", x.shape()).and(Contrast::output_shape(x))?,
        in_place: [g -> dx as g_dx], shape_only: [x],
    }
    |launch| Contrast::OfBatch.adjust(launch, g_dx, factor)
}

custom_op! {
    /// `adjust_contrast` with a mean for each channel of each image.
    adjust_contrast_v2 {
        inputs: [x: NUMERIC, factor?: NUMERIC], outputs: [z: float_of(x)], t_args: [factor or input],
        shape: Contrast::output_shape(x)?, in_place: [x -> z as x_z],
        gradient: adjust_contrast_v2_bp(x, upstream(z), factor) -> [x],
    }
    |launch| Contrast::OfImage.adjust(launch, x_z, factor)
}

custom_op! {
    /// The gradient of `adjust_contrast_v2` for `x`, which is that op of `g`.
    adjust_contrast_v2_bp {
        inputs: [x: NUMERIC, g: FLOATS, factor?: NUMERIC], outputs: [dx: same_as(g)], t_args: [factor or input],
        shape: g.require_shape("g", x.shape()).and(Contrast::output_shape(x))?,
        in_place: [g -> dx as g_dx], shape_only: [x],
    }
    |launch| Contrast::OfImage.adjust(launch, g_dx, factor)
}
