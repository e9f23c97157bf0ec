//! Crops, patches and boxes of images with their channels last.

use nd4rs_array::{ArrayError, SpecRef};
use nd4rs_declarable::{choice, custom_op};
use nd4rs_helpers::images::{Crops, Edge, Filter, Kernel, Outlines, Patches, Rounding};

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
    }
    |launch| method.to(size, extrapolation_value).cut(launch, x, boxes, box_indices, z)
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
    }
    |launch| PatchArgs { kernel, stride, dilation, same }.over(x.spec())?.extract(launch, x, z)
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
    }
    |launch| Outlines { boxes, colors }.draw(launch, x_z)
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
