//! ONNX's Resize.

use nd4rs_declarable::custom_op;

use super::resize_args::ResizeArgs;
use super::{AspectRatioPolicy, CoordinateMode, InterpolationMode, NearestMode};
use crate::known::check_if_known;

custom_op! {
    /// Resizes the `axes` of `x`, or all, to `sizes` or by `scales`, as ONNX's Resize does.
    ///
    /// Give one of the two, with a value for each of those axes. A scale makes a length
    /// `floor(length·scale)`. `coordinate_mode` says where each output lies among the inputs, and
    /// `mode` how it is made of them. The nearest mode keeps any value exactly. The others round an
    /// integer to the nearest, and saturate.
    ///
    /// `antialias` widens a linear or cubic kernel as much as its axis shrinks. A tap outside `x`
    /// takes the nearest input, or with `exclude_outside` is left out.
    ///
    /// Only `tf_crop_and_resize` reads `roi`: the start of each axis and then each end, where 0 is
    /// the first input and 1 the last. An output outside `x` is then `extrapolation_value`.
    ///
    /// Give the lists by name or as inputs. Where they are inputs, the result's shape depends on the
    /// values of `sizes` and `scales`.
    #[doc(alias("Resize", "interpolate", "zoom"))]
    resize {
        inputs: [x: ANY, sizes?: INTEGERS, scales?: FLOATS, roi?: FLOATS], outputs: [z: same_as(x)],
        t_args: [
            cubic_coeff_a = -0.75, extrapolation_value = 0.0,
            scales or input: [f64] = [], roi or input: [f64] = [],
        ],
        i_args: [
            mode: InterpolationMode = InterpolationMode::Nearest,
            coordinate_mode: CoordinateMode = CoordinateMode::HalfPixel,
            nearest_mode: NearestMode = NearestMode::RoundPreferFloor,
            aspect_ratio_policy: AspectRatioPolicy = AspectRatioPolicy::Stretch,
            sizes or input: [usize] = [], axes: [i64] = [],
        ],
        b_args: [antialias = false, exclude_outside = false],
        shape: ResizeArgs {
            sizes: &sizes?, scales: &scales?, roi: roi.as_deref().ok(), axes: &axes,
            mode, coordinate_mode, nearest_mode, aspect_ratio_policy,
            cubic_coeff_a, extrapolation_value, antialias, exclude_outside,
        }.over(x)?.output_shape(x)?,
        gradient: resize_bp(x, upstream(z), sizes, scales, roi) -> [x],
    }
    |launch| ResizeArgs {
        sizes: &sizes, scales: &scales, roi: Some(&roi), axes: &axes,
        mode, coordinate_mode, nearest_mode, aspect_ratio_policy,
        cubic_coeff_a, extrapolation_value, antialias, exclude_outside,
    }.over(x.spec())?.forward(launch, x, z)
}

custom_op! {
    /// The gradient of `resize` for `x`: each value of `g` goes to its output's inputs, by their weights.
    resize_bp {
        inputs: [x: ANY, g: FLOATS, sizes?: INTEGERS, scales?: FLOATS, roi?: FLOATS], outputs: [dx: same_as(g)],
        t_args: [
            cubic_coeff_a = -0.75, extrapolation_value = 0.0,
            scales or input: [f64] = [], roi or input: [f64] = [],
        ],
        i_args: [
            mode: InterpolationMode = InterpolationMode::Nearest,
            coordinate_mode: CoordinateMode = CoordinateMode::HalfPixel,
            nearest_mode: NearestMode = NearestMode::RoundPreferFloor,
            aspect_ratio_policy: AspectRatioPolicy = AspectRatioPolicy::Stretch,
            sizes or input: [usize] = [], axes: [i64] = [],
        ],
        b_args: [antialias = false, exclude_outside = false],
        shape: check_if_known(|| ResizeArgs {
            sizes: &sizes?, scales: &scales?, roi: roi.as_deref().ok(), axes: &axes,
            mode, coordinate_mode, nearest_mode, aspect_ratio_policy,
            cubic_coeff_a, extrapolation_value, antialias, exclude_outside,
        }.over(x)?.gradient_shape(x, g)).map(|()| x)?,
        shape_only: [x],
    }
    |launch| ResizeArgs {
        sizes: &sizes, scales: &scales, roi: Some(&roi), axes: &axes,
        mode, coordinate_mode, nearest_mode, aspect_ratio_policy,
        cubic_coeff_a, extrapolation_value, antialias, exclude_outside,
    }.over(x.spec())?.gradient(launch, g, dx)
}
