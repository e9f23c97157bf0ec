//! Images as the columns of a matrix product, and back.

use nd4rs_array::{ArrayError, SpecRef};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::pooling::Columns;

use crate::window::{DataLayout, PaddingMode, window};

custom_op! {
    /// The taps of each place of a window over `[batch, channels, height, width]`, as
    /// `[batch, channels, kernel height, kernel width, output height, output width]`.
    ///
    /// Taps outside the image are `pad_value`. `padding_mode` sets only the number of places: as in
    /// libnd4j, the first always starts `padding` before the image.
    im2col {
        inputs: [x: ANY], outputs: [z: same_as(x)], t_args: [pad_value = 0.0],
        i_args: [
            kernel: [usize; 2], stride: [usize; 2] = [1; 2], padding: [usize; 2] = [0; 2],
            dilation: [usize; 2] = [1; 2], padding_mode: PaddingMode = PaddingMode::Explicit
        ],
        shape: columns(x, [kernel, stride, padding, dilation], padding_mode)?.shape(),
        gradient: im2col_bp,
    }
    |launch| columns(x.spec(), [kernel, stride, padding, dilation], padding_mode)?.unroll(launch, x, pad_value, z)
}

custom_op! {
    /// The gradient of `im2col`. Only the shape of `x` matters.
    im2col_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)], t_args: [pad_value = 0.0],
        i_args: [
            kernel: [usize; 2], stride: [usize; 2] = [1; 2], padding: [usize; 2] = [0; 2],
            dilation: [usize; 2] = [1; 2], padding_mode: PaddingMode = PaddingMode::Explicit
        ],
        shape: columns(x, [kernel, stride, padding, dilation], padding_mode)?.gradient_shape(g)?,
    }
    |launch| columns(x.spec(), [kernel, stride, padding, dilation], padding_mode)?.sum(launch, g, dx)
}

custom_op! {
    /// Sums columns, shaped as `im2col` gives them, into images with the height and width `size`.
    ///
    /// Taps outside the image are dropped. `x` has the number of places, so `padding_mode` has no
    /// effect.
    col2im {
        inputs: [x: FLOATS], outputs: [z: same_as(x)],
        i_args: [
            stride: [usize; 2] = [1; 2], padding: [usize; 2] = [0; 2], size: [usize; 2],
            dilation: [usize; 2] = [1; 2], padding_mode: PaddingMode = PaddingMode::Explicit
        ],
        shape: Columns::given(x, size, stride, padding, dilation)?.image_shape(),
    }
    |launch| Columns::given(x.spec(), size, stride, padding, dilation)?.sum(launch, x, z)
}

fn columns(
    x: SpecRef,
    [kernel, stride, padding, dilation]: [[usize; 2]; 4],
    mode: PaddingMode,
) -> Result<Columns, ArrayError> {
    let window = window(kernel, stride, padding, dilation, mode, DataLayout::ChannelsFirst);
    Columns::of_images(x, window, padding)
}
