//! Normalisation of each value by its neighbouring channels.

use nd4rs_array::{ArrayError, SpecRef, require_shape};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::normalization::LocalResponseNorm;

custom_op! {
    /// `x / (bias + alpha·Σx²)^beta`, where the sum is over the channels up to `radius` away.
    ///
    /// `x` is a batch of images with their channels last.
    #[doc(alias("local_response_norm"))]
    lrn {
        inputs: [x: ANY], outputs: [z: float_of(x)], t_args: [bias, alpha, beta], i_args: [radius: usize],
        shape: images(x)?, in_place: [x -> z as x_z], gradient: lrn_bp, synonyms: [local_response_normalization],
    }
    |launch| LocalResponseNorm::new(radius, bias, alpha, beta).forward(launch, x_z)
}

custom_op! {
    /// The gradient of `lrn`.
    lrn_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)], t_args: [bias, alpha, beta], i_args: [radius: usize],
        shape: g.require_shape("g", x.shape()).and(images(x))?, in_place: [g -> dx as g_dx],
    }
    |launch| LocalResponseNorm::new(radius, bias, alpha, beta).backward(launch, x, g_dx)
}

fn images(x: SpecRef) -> Result<SpecRef, ArrayError> {
    require_shape!(x.rank() == 4, "x must have 4 axes, but is {x}");
    Ok(x)
}
