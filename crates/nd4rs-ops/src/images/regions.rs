//! Crops, patches and boxes of images with their channels last.

use nd4rs_array::{ArrayError, SpecRef};
use nd4rs_declarable::{choice, custom_op};
use nd4rs_helpers::images::{Crops, Edge, Filter, Kernel, Outlines, Patches, Rounding};

use crate::known::check_if_known;
use crate::window::{DataLayout, PaddingMode, WindowArgs};

choice! {
    /// How a pixel of a crop is made of those of the image.
    pub enum CropMethod {
        /// By linear interpolation along each axis.
        Bilinear = 0,
        /// It is the nearest one, and the later at a tie.
        Nearest = 1,
    }
}

custom_op! {
    /// Cuts `boxes` out of `[batch, height, width, channels]`, and resizes each to the height and width `size`.
    ///
    /// A row of `boxes` is the top, the left, the bottom and the right, where 0 is an image's first
    /// pixel and 1 its last. `box_indices` names the image of each. A box whose ends are swapped is
    /// flipped. A pixel outside the image is `extrapolation_value`. An integer is rounded to the nearest.
    crop_and_resize {
        inputs: [x: NUMERIC, boxes: NUMERIC, box_indices: INTEGERS, size?: INTEGERS], outputs: [z: same_as(x)],
        t_args: [extrapolation_value = 0.0],
        i_args: [method: CropMethod = CropMethod::Bilinear, size or input: [usize; 2]],
        shape: method.to(size?, extrapolation_value).output_shape(x, boxes, box_indices)?,
        gradient: crop_and_resize_bp(x, boxes, box_indices, upstream(z), size) -> [x],
    }
    |launch| method.to(size, extrapolation_value).cut(launch, x, boxes, box_indices, z)
}

custom_op! {
    /// The gradient of `crop_and_resize` for `x`. Only the shape of `x` matters.
    crop_and_resize_bp {
        inputs: [x: NUMERIC, boxes: NUMERIC, box_indices: INTEGERS, g: FLOATS, size?: INTEGERS], outputs: [dx: same_as(g)],
        t_args: [extrapolation_value = 0.0],
        i_args: [method: CropMethod = CropMethod::Bilinear, size or input: [usize; 2]],
        shape: check_if_known(|| {
            g.require_shape("g", &method.to(size?, extrapolation_value).output_shape(x, boxes, box_indices)?)
        }).map(|()| x)?,
        shape_only: [x],
    }
    |launch| method.to(size, extrapolation_value).gradient(launch, boxes, box_indices, g, dx)
}

custom_op! {
    /// The pixels under each position of a window over `[batch, height, width, channels]`, as
    /// `[batch, output height, output width, kernel height · kernel width · channels]`.
    ///
    /// With `same`, zeros surround the image, so that an axis gives `ceil(length / stride)` outputs.
    #[doc(alias("extract_patches"))]
    extract_image_patches {
        inputs: [x: ANY], outputs: [z: same_as(x)],
        i_args: [kernel: [usize; 2], stride: [usize; 2] = [1; 2], dilation: [usize; 2] = [1; 2], same: bool = false],
        shape: PatchArgs { kernel, stride, dilation, same }.over(x)?.shape(),
        gradient: extract_image_patches_bp,
    }
    |launch| PatchArgs { kernel, stride, dilation, same }.over(x.spec())?.extract(launch, x, z)
}

custom_op! {
    /// The gradient of `extract_image_patches`: the sum of `g` over the copies of each pixel.
    extract_image_patches_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [kernel: [usize; 2], stride: [usize; 2] = [1; 2], dilation: [usize; 2] = [1; 2], same: bool = false],
        shape: g.require_shape("g", &PatchArgs { kernel, stride, dilation, same }.over(x)?.shape()).map(|()| x)?,
        shape_only: [x],
    }
    |launch| PatchArgs { kernel, stride, dilation, same }.over(x.spec())?.sum(launch, g, dx)
}

custom_op! {
    /// `[batch, height, width, channels]` with the outlines of `boxes`, which is `[batch, boxes, 4]`.
    ///
    /// A box is its top, left, bottom and right, where 0 is an image's first pixel and 1 its last.
    /// One whose ends are swapped or NaN is not drawn. The boxes of an image take the rows of `colors`
    /// in turn. Without those they take ten RGBA colours from 0 to 1, or white for one channel.
    draw_bounding_boxes {
        inputs: [x: FLOATS, boxes: FLOATS, colors?: FLOATS], outputs: [z: same_as(x)],
        shape: Outlines { boxes, colors }.output_shape(x)?, in_place: [x -> z as x_z],
        zero_gradient: [boxes], gradient: draw_bounding_boxes_bp(x, boxes, upstream(z), colors) -> [x, colors],
    }
    |launch| Outlines { boxes, colors }.draw(launch, x_z)
}

custom_op! {
    /// The gradients of `draw_bounding_boxes` for `x` and any `colors`. The `g` of a pixel goes to the
    /// colour that it was given last, or else to `x`.
    draw_bounding_boxes_bp {
        inputs: [x: FLOATS, boxes: FLOATS, g: FLOATS, colors?: FLOATS], outputs: [dx: same_as(g), dcolors?: same_as(g)],
        shape: g.require_shape("g", &Outlines { boxes, colors }.output_shape(x)?).map(|()| (x, colors))?,
        in_place: [g -> dx as g_dx], skippable: [dcolors], shape_only: [x, colors],
    }
    |launch| Outlines { boxes, colors }.gradients(launch, g_dx, dcolors)
}

impl CropMethod {
    fn to(self, size: [usize; 2], outside: f64) -> Crops {
        let filter = match self {
            CropMethod::Bilinear => {
                Filter::Weighted { kernel: Kernel::Triangle, stretch: 1.0, edge: Edge::Clamp }
            }
            CropMethod::Nearest => Filter::Nearest(Rounding::HalfUp),
        };
        Crops { size, filter, outside }
    }
}

/// The arguments of `extract_image_patches`.
struct PatchArgs {
    kernel: [usize; 2],
    stride: [usize; 2],
    dilation: [usize; 2],
    same: bool,
}

impl PatchArgs {
    fn over(self, x: SpecRef) -> Result<Patches, ArrayError> {
        let PatchArgs { kernel, stride, dilation, same } = self;
        let padding_mode = if same { PaddingMode::Same } else { PaddingMode::Explicit };
        let (padding, data_layout) = ([0; 2], DataLayout::ChannelsLast);
        let args = WindowArgs {
            kernel,
            stride,
            padding,
            padding_after: None,
            dilation,
            padding_mode,
            data_layout,
        };
        Patches::of(x, args.with_kernel(kernel))
    }
}
