//! Images as the columns of a matrix product, and back.

use nd4rs_array::{ArrayError, SpecRef};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::pooling::Columns;

use crate::window::{DataLayout, PaddingMode, WindowArgs};

custom_op! {
    /// The taps of each window over `[batch, channels, height, width]`, as
    /// `[batch, channels, kernel height, kernel width, output height, output width]`.
    ///
    /// Taps outside the image are `pad_value`. `padding_mode` sets only the number of windows: as in
    /// libnd4j, the first always starts `padding` before the image.
    #[doc(alias("unfold"))]
    im2col {
        inputs: [x: ANY], outputs: [z: same_as(x)], t_args: [pad_value = 0.0],
        i_args: [
            kernel: [usize; 2], stride: [usize; 2] = [1; 2], padding: [usize; 2] = [0; 2],
            dilation: [usize; 2] = [1; 2], padding_mode: PaddingMode = PaddingMode::Explicit
        ],
        shape: Im2colArgs { kernel, stride, padding, dilation, padding_mode }.columns(x)?.shape(),
        gradient: im2col_bp,
    }
    |launch| Im2colArgs { kernel, stride, padding, dilation, padding_mode }
        .columns(x.spec())?.unroll(launch, x, pad_value, z)
}

custom_op! {
    /// The gradient of `im2col`. Only the shape of `x` matters.
    im2col_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)], t_args: [pad_value = 0.0],
        i_args: [
            kernel: [usize; 2], stride: [usize; 2] = [1; 2], padding: [usize; 2] = [0; 2],
            dilation: [usize; 2] = [1; 2], padding_mode: PaddingMode = PaddingMode::Explicit
        ],
        shape: Im2colArgs { kernel, stride, padding, dilation, padding_mode }.columns(x)?.gradient_shape(g)?,
        shape_only: [x],
    }
    |launch| Im2colArgs { kernel, stride, padding, dilation, padding_mode }
        .columns(x.spec())?.sum(launch, g, dx)
}

custom_op! {
    /// Sums columns, shaped as `im2col` gives them, into images with the height and width `size`.
    ///
    /// Taps outside the image are dropped. `x` has the number of windows, so `padding_mode` has no
    /// effect.
    #[doc(alias("fold"))]
    col2im {
        inputs: [x: FLOATS], outputs: [z: same_as(x)],
        i_args: [
            stride: [usize; 2] = [1; 2], padding: [usize; 2] = [0; 2], size: [usize; 2],
            dilation: [usize; 2] = [1; 2], padding_mode: PaddingMode = PaddingMode::Explicit
        ],
        shape: Columns::given(x, size, stride, padding, dilation)?.image_shape(),
        gradient: col2im_bp,
    }
    |launch| Columns::given(x.spec(), size, stride, padding, dilation)?.sum(launch, x, z)
}

custom_op! {
    /// The gradient of `col2im`: the columns of `g`. Only the shape of `x` matters.
    col2im_bp {
        inputs: [x: FLOATS, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [
            stride: [usize; 2] = [1; 2], padding: [usize; 2] = [0; 2], size: [usize; 2],
            dilation: [usize; 2] = [1; 2], padding_mode: PaddingMode = PaddingMode::Explicit
        ],
        shape: g.require_shape("g", &Columns::given(x, size, stride, padding, dilation)?.image_shape()).map(|()| x)?,
        shape_only: [x],
    }
    |launch| Columns::given(x.spec(), size, stride, padding, dilation)?.unroll(launch, g, 0.0, dx)
}

/// The arguments of `im2col` and its gradient.
struct Im2colArgs {
    kernel: [usize; 2],
    stride: [usize; 2],
    padding: [usize; 2],
    dilation: [usize; 2],
    padding_mode: PaddingMode,
}

impl Im2colArgs {
    fn columns(self, x: SpecRef) -> Result<Columns, ArrayError> {
        let Im2colArgs { kernel, stride, padding, dilation, padding_mode } = self;
        let data_layout = DataLayout::ChannelsFirst;
        let args = WindowArgs {
            kernel,
            stride,
            padding,
            padding_after: None,
            dilation,
            padding_mode,
            data_layout,
        };
        Columns::of_images(x, args.with_kernel(kernel), padding)
    }
}
