//! Softmax and its logarithm.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::{Reduction, normalization};

custom_op! {
    /// `eˣ / Σeˣ` along `axis`.
    ///
    /// A logit of `−∞` gets 0. Equal infinities share equally, so a row that is all `−∞` is uniform.
    softmax {
        inputs: [x: FLOATS], outputs: [z: same_as(x)], i_args: [axis = -1],
        shape: Reduction::new(x, &[axis]).map(|_| x)?, in_place: [x -> z as x_z], gradient: softmax_bp,
    }
    |launch| normalization::softmax(launch, x_z, axis)
}

custom_op! {
    /// The gradient of `softmax`, from its input `x`.
    softmax_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)], i_args: [axis = -1],
        shape: Reduction::new(x, &[axis]).and(g.require_shape("g", x.shape())).map(|()| x)?,
        in_place: [g -> dx as g_dx],
    }
    |launch| normalization::softmax_derivative(launch, x, g_dx, axis)
}

custom_op! {
    /// `x − ln Σeˣ` along `axis`.
    log_softmax {
        inputs: [x: FLOATS], outputs: [z: same_as(x)], i_args: [axis = -1],
        shape: Reduction::new(x, &[axis]).map(|_| x)?, in_place: [x -> z as x_z], gradient: log_softmax_bp,
    }
    |launch| normalization::log_softmax(launch, x_z, axis)
}

custom_op! {
    /// The gradient of `log_softmax`, from its input `x`.
    log_softmax_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)], i_args: [axis = -1],
        shape: Reduction::new(x, &[axis]).and(g.require_shape("g", x.shape())).map(|()| x)?,
        in_place: [g -> dx as g_dx],
    }
    |launch| normalization::log_softmax_derivative(launch, x, g_dx, axis)
}
