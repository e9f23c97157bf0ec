//! libnd4j's resize ops, which take images with their channels last.

use nd4rs_array::View;
use nd4rs_declarable::custom_op;

use super::ResizeMethod::{self, Area, Bicubic, Bilinear, Nearest};
use super::channels_last_args::{ImageArgs, of_resize_images, size_and_rest};
use crate::known::check_if_known;

custom_op! {
    /// Resizes `[batch, height, width, channels]`, or one such image, to the height and width
    /// `size` by linear interpolation.
    ///
    /// By default the first pixels of the two images coincide. With `align_corners` the last do too,
    /// and with `half_pixel_centers` the outer edges do instead.
    #[doc(alias("upsample_bilinear"))]
    resize_bilinear {
        inputs: [x: ANY, size?: INTEGERS], outputs: [z: float_of(x)],
        i_args: [size or input: [usize; 2]], b_args: [align_corners = false, half_pixel_centers = false],
        shape: Bilinear.to(size?).aligned(align_corners, half_pixel_centers).over(x)?.output_shape(x)?,
        gradient: resize_bilinear_bp(x, upstream(z), size) -> [x],
    }
    |launch| Bilinear.to(size).aligned(align_corners, half_pixel_centers).over(x.spec())?.forward(launch, x, z)
}

custom_op! {
    /// The gradient of `resize_bilinear`.
    resize_bilinear_bp {
        inputs: [x: ANY, g: FLOATS, size?: INTEGERS], outputs: [dx: same_as(g)],
        i_args: [size or input: [usize; 2]], b_args: [align_corners = false, half_pixel_centers = false],
        shape: check_if_known(|| {
            Bilinear.to(size?).aligned(align_corners, half_pixel_centers).over(x)?.gradient_shape(x, g)
        }).map(|()| x)?,
        shape_only: [x],
    }
    |launch| Bilinear.to(size).aligned(align_corners, half_pixel_centers).over(x.spec())?.gradient(launch, g, dx)
}

custom_op! {
    /// `resize_bilinear` where each pixel is a copy of one: the nearest with `align_corners` or
    /// `half_pixel_centers`, and else the one at or before its position.
    resize_nearest_neighbor {
        inputs: [x: ANY, size?: INTEGERS], outputs: [z: same_as(x)],
        i_args: [size or input: [usize; 2]], b_args: [align_corners = false, half_pixel_centers = false],
        shape: Nearest.to(size?).aligned(align_corners, half_pixel_centers).over(x)?.output_shape(x)?,
        gradient: resize_nearest_neighbor_bp(x, upstream(z), size) -> [x],
    }
    |launch| Nearest.to(size).aligned(align_corners, half_pixel_centers).over(x.spec())?.forward(launch, x, z)
}

custom_op! {
    /// The gradient of `resize_nearest_neighbor`: the sum of `g` over the copies of each pixel.
    resize_nearest_neighbor_bp {
        inputs: [x: ANY, g: FLOATS, size?: INTEGERS], outputs: [dx: same_as(g)],
        i_args: [size or input: [usize; 2]], b_args: [align_corners = false, half_pixel_centers = false],
        shape: check_if_known(|| {
            Nearest.to(size?).aligned(align_corners, half_pixel_centers).over(x)?.gradient_shape(x, g)
        }).map(|()| x)?,
        shape_only: [x],
    }
    |launch| Nearest.to(size).aligned(align_corners, half_pixel_centers).over(x.spec())?.gradient(launch, g, dx)
}

custom_op! {
    /// `resize_bilinear` by cubic convolution, at positions that are rounded to 1/1024 of a pixel.
    ///
    /// The coefficient is −0.75, and a tap outside the image takes the nearest pixel. With
    /// `half_pixel_centers` it is −0.5, and such a tap is left out.
    #[doc(alias("upsample_bicubic"))]
    resize_bicubic {
        inputs: [x: NUMERIC, size?: INTEGERS], outputs: [z: of(F32)],
        i_args: [size or input: [usize; 2]], b_args: [align_corners = false, half_pixel_centers = false],
        shape: Bicubic.to(size?).aligned(align_corners, half_pixel_centers).over(x)?.output_shape(x)?,
        gradient: resize_bicubic_bp(x, upstream(z), size) -> [x],
    }
    |launch| Bicubic.to(size).aligned(align_corners, half_pixel_centers).over(x.spec())?.forward(launch, x, z)
}

custom_op! {
    /// The gradient of `resize_bicubic`.
    resize_bicubic_bp {
        inputs: [x: NUMERIC, g: FLOATS, size?: INTEGERS], outputs: [dx: same_as(g)],
        i_args: [size or input: [usize; 2]], b_args: [align_corners = false, half_pixel_centers = false],
        shape: check_if_known(|| {
            Bicubic.to(size?).aligned(align_corners, half_pixel_centers).over(x)?.gradient_shape(x, g)
        }).map(|()| x)?,
        shape_only: [x],
    }
    |launch| Bicubic.to(size).aligned(align_corners, half_pixel_centers).over(x.spec())?.gradient(launch, g, dx)
}

custom_op! {
    /// Resizes `[batch, height, width, channels]`, or one such image, so that each pixel is the mean
    /// of the area that it covers.
    ///
    /// The new height and width are `size` or `size_input`. As in libnd4j, one more I argument is
    /// ignored. `align_corners` takes the ratio of the lengths less 1 as the side of that area.
    resize_area {
        inputs: [x: NUMERIC, size_input?: INTEGERS], outputs: [z: of(F32)],
        i_args: [size: [usize] = []], b_args: [align_corners = false],
        shape: Area.to(size_and_rest(&size, size_input)?.0).aligned(align_corners, false).over(x)?.output_shape(x)?,
        gradient: resize_area_bp(x, upstream(z), size_input) -> [x],
    }
    |launch| {
        let (size, _) = size_and_rest(&size, size_input.map(View::spec))?;
        Area.to(size).aligned(align_corners, false).over(x.spec())?.forward(launch, x, z)
    }
}

custom_op! {
    /// The gradient of `resize_area`.
    resize_area_bp {
        inputs: [x: NUMERIC, g: FLOATS, size_input?: INTEGERS], outputs: [dx: same_as(g)],
        i_args: [size: [usize] = []], b_args: [align_corners = false],
        shape: check_if_known(|| {
            Area.to(size_and_rest(&size, size_input)?.0).aligned(align_corners, false).over(x)?.gradient_shape(x, g)
        }).map(|()| x)?,
        shape_only: [x],
    }
    |launch| {
        let (size, _) = size_and_rest(&size, size_input.map(View::spec))?;
        Area.to(size).aligned(align_corners, false).over(x.spec())?.gradient(launch, g, dx)
    }
}

custom_op! {
    /// `resize_bilinear`, `resize_nearest_neighbor`, `resize_bicubic` or `resize_area`, by `method`,
    /// and the first if there is none.
    ///
    /// The new height and width are `size` or `size_input`. By position, `method` can also be the
    /// last I argument. `preserve_aspect_ratio` replaces the width by the one that fits the height,
    /// rounded up.
    resize_images {
        inputs: [x: NUMERIC, size_input?: INTEGERS, method?: INTEGERS], outputs: [z: of(F32)],
        t_args: [method or input: Option<ResizeMethod> = None], i_args: [size: [usize] = []],
        b_args: [align_corners = false, preserve_aspect_ratio = false],
        shape: {
            let args = of_resize_images(size_and_rest(&size, size_input)?, method?)?;
            ImageArgs { align_corners, preserve_aspect_ratio, ..args }.over(x)?.output_shape(x)?
        },
        gradient: resize_images_bp(x, upstream(z), size_input, method) -> [x],
    }
    |launch| {
        let args = of_resize_images(size_and_rest(&size, size_input.map(View::spec))?, method)?;
        ImageArgs { align_corners, preserve_aspect_ratio, ..args }.over(x.spec())?.forward(launch, x, z)
    }
}

custom_op! {
    /// The gradient of `resize_images`.
    resize_images_bp {
        inputs: [x: NUMERIC, g: FLOATS, size_input?: INTEGERS, method?: INTEGERS], outputs: [dx: same_as(g)],
        t_args: [method or input: Option<ResizeMethod> = None], i_args: [size: [usize] = []],
        b_args: [align_corners = false, preserve_aspect_ratio = false],
        shape: check_if_known(|| {
            let args = of_resize_images(size_and_rest(&size, size_input)?, method?)?;
            ImageArgs { align_corners, preserve_aspect_ratio, ..args }.over(x)?.gradient_shape(x, g)
        }).map(|()| x)?,
        shape_only: [x],
    }
    |launch| {
        let args = of_resize_images(size_and_rest(&size, size_input.map(View::spec))?, method)?;
        ImageArgs { align_corners, preserve_aspect_ratio, ..args }.over(x.spec())?.gradient(launch, g, dx)
    }
}

custom_op! {
    /// Resizes `[batch, height, width, channels]`, or one such image, to the height and width `size`,
    /// so that the outer edges of the two images coincide.
    ///
    /// The nearest method keeps the type of `x`, and the others give `f32`. Taps outside the image
    /// are left out. `antialias` widens a kernel as much as its axis shrinks.
    /// `preserve_aspect_ratio` replaces the width by the one that fits the height, rounded up.
    image_resize {
        inputs: [x: NUMERIC, size?: INTEGERS], outputs: [z: of(method.output_type(x))],
        i_args: [method: ResizeMethod = ResizeMethod::Bilinear, size or input: [usize; 2]],
        b_args: [preserve_aspect_ratio = false, antialias = false],
        shape: method.to(size?).filtered(preserve_aspect_ratio, antialias).over(x)?.output_shape(x)?,
        gradient: image_resize_bp(x, upstream(z), size) -> [x],
    }
    |launch| method.to(size).filtered(preserve_aspect_ratio, antialias).over(x.spec())?.forward(launch, x, z)
}

custom_op! {
    /// The gradient of `image_resize`.
    image_resize_bp {
        inputs: [x: NUMERIC, g: FLOATS, size?: INTEGERS], outputs: [dx: same_as(g)],
        i_args: [method: ResizeMethod = ResizeMethod::Bilinear, size or input: [usize; 2]],
        b_args: [preserve_aspect_ratio = false, antialias = false],
        shape: check_if_known(|| {
            method.to(size?).filtered(preserve_aspect_ratio, antialias).over(x)?.gradient_shape(x, g)
        }).map(|()| x)?,
        shape_only: [x],
    }
    |launch| method.to(size).filtered(preserve_aspect_ratio, antialias).over(x.spec())?.gradient(launch, g, dx)
}
