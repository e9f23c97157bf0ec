//! ONNX's GridSample.

use nd4rs_declarable::{choice, custom_op};
use nd4rs_helpers::images::{GridOperands, GridSample, Interpolant, Outside};

use super::InterpolationMode;

choice! {
    /// What lies outside an image that is sampled.
    pub enum GridPadding {
        /// Zeros.
        Zeros = 0,
        /// The nearest pixel.
        Border = 1,
        /// The image, mirrored at −1 and 1 again and again.
        Reflection = 2,
    }
}

custom_op! {
    /// The values of images `[batch, channels, height, width]` at the points of a `grid`, which is
    /// `[batch, output height, output width, 2]`. Both can also have one spatial axis, or three.
    ///
    /// A point's first coordinate is along the last axis of `x`. −1 and 1 are the outer edges of the
    /// image, or with `align_corners` the centres of its outermost pixels. The nearest mode takes the
    /// even one of two pixels, and the cubic one has the coefficient −0.75. A point with NaN gives
    /// NaN, and so does one that is infinite and reflected.
    #[doc(alias("GridSample", "grid_sampler", "map_coordinates"))]
    grid_sample {
        inputs: [x: FLOATS, grid: FLOATS], outputs: [z: same_as(x)],
        i_args: [
            mode: InterpolationMode = InterpolationMode::Linear, padding_mode: GridPadding = GridPadding::Zeros
        ],
        b_args: [align_corners = false],
        shape: GridOperands { x, grid }.output_shape()?, gradient: grid_sample_bp,
    }
    |launch| sampling(mode, padding_mode, align_corners).forward(launch, GridOperands { x, grid }, z)
}

custom_op! {
    /// The gradients of `grid_sample`. At a kink, that for `grid` is the slope towards larger coordinates.
    grid_sample_bp {
        inputs: [x: FLOATS, grid: FLOATS, g: FLOATS], outputs: [dx: same_as(g), dgrid: same_as(g)],
        i_args: [
            mode: InterpolationMode = InterpolationMode::Linear, padding_mode: GridPadding = GridPadding::Zeros
        ],
        b_args: [align_corners = false],
        shape: g.require_shape("g", &GridOperands { x, grid }.output_shape()?).map(|()| (x, grid))?,
        skippable: [dx, dgrid],
    }
    |launch| sampling(mode, padding_mode, align_corners)
        .backward(launch, GridOperands { x, grid }, g, GridOperands { x: dx, grid: dgrid })
}

fn sampling(mode: InterpolationMode, padding_mode: GridPadding, align_corners: bool) -> GridSample {
    let interpolant = match mode {
        InterpolationMode::Nearest => Interpolant::Nearest,
        InterpolationMode::Linear => Interpolant::Linear,
        InterpolationMode::Cubic => Interpolant::Cubic,
    };
    let outside = match padding_mode {
        GridPadding::Zeros => Outside::Zeros,
        GridPadding::Border => Outside::Border,
        GridPadding::Reflection => Outside::Reflection,
    };
    GridSample { interpolant, outside, align_corners }
}
