//! Pooling to a given size.

use nd4rs_array::{ArrayError, SpecRef};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::pooling::{self, gradient_shape, output_shape};
use nd4rs_helpers::window::{self, Geometry};

use crate::window::DataLayout;

custom_op! {
    /// The means of windows that cover each channel, so that the result has the lengths `size`.
    ///
    /// `size` has a length for each of the one, two or three spatial axes of `x`. Of `n` windows over
    /// `length` values, window `i` reaches from `floor(i·length / n)` to just before
    /// `ceil((i + 1)·length / n)`.
    #[doc(alias("adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d", "GlobalAveragePool"))]
    adaptive_avg_pool {
        inputs: [x: ANY], outputs: [z: float_of(x)],
        i_args: [data_layout: DataLayout = DataLayout::ChannelsFirst, size: [usize]],
        shape: output_shape(&windows(x, &size, data_layout)?), gradient: adaptive_avg_pool_bp,
    }
    |launch| pooling::average(launch, &windows(x.spec(), &size, data_layout)?, false, x, z)
}

custom_op! {
    /// The gradient of `adaptive_avg_pool`. Only the shape of `x` matters.
    adaptive_avg_pool_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [data_layout: DataLayout = DataLayout::ChannelsFirst, size: [usize]],
        shape: gradient_shape(&windows(x, &size, data_layout)?, g)?, shape_only: [x],
    }
    |launch| pooling::average_gradient(launch, &windows(x.spec(), &size, data_layout)?, false, g, dx)
}

custom_op! {
    /// The largest value in each window of `adaptive_avg_pool`. A NaN there gives NaN.
    #[doc(alias("adaptive_max_pool1d", "adaptive_max_pool2d", "adaptive_max_pool3d", "GlobalMaxPool"))]
    adaptive_max_pool {
        inputs: [x: NUMERIC], outputs: [z: same_as(x)],
        i_args: [data_layout: DataLayout = DataLayout::ChannelsFirst, size: [usize]],
        shape: output_shape(&windows(x, &size, data_layout)?), gradient: adaptive_max_pool_bp,
    }
    |launch| pooling::max(launch, &windows(x.spec(), &size, data_layout)?, x, z)
}

custom_op! {
    /// The gradient of `adaptive_max_pool`: each `g` goes to the first maximum of its window.
    adaptive_max_pool_bp {
        inputs: [x: NUMERIC, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [data_layout: DataLayout = DataLayout::ChannelsFirst, size: [usize]],
        shape: gradient_shape(&windows(x, &size, data_layout)?, g)?,
    }
    |launch| pooling::max_gradient(launch, &windows(x.spec(), &size, data_layout)?, x, g, dx)
}

fn windows(x: SpecRef, size: &[usize], layout: DataLayout) -> Result<Geometry, ArrayError> {
    window::adaptive(x, size, layout == DataLayout::ChannelsLast)
}
