//! Dense layers.

mod bias;
#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_declarable::custom_op;
use nd4rs_helpers::{Dense, DenseOperands};

pub use bias::*;

custom_op! {
    /// A dense layer: `x·w + b`.
    ///
    /// The axes of `x` before its last are a batch. `w` is `[inputs, outputs]`, or with
    /// `transposed` `[outputs, inputs]`, as PyTorch stores it. `b` needs only the right length.
    #[doc(alias("linear"))]
    xw_plus_b {
        inputs: [x: ANY, w: ANY, b: ANY], outputs: [z: float_of(x, w, b)],
        i_args: [transposed: bool = false],
        shape: Dense::linear().transposed(transposed).output_shape(x, w, b)?,
        packed: [w], gradient: xw_plus_b_bp,
    }
    |launch| Dense::linear().transposed(transposed).forward(launch, x, w, b, z)
}

custom_op! {
    /// The gradients of `xw_plus_b` for `x`, `w` and `b`.
    xw_plus_b_bp {
        inputs: [x: ANY, w: ANY, b: ANY, g: FLOATS],
        outputs: [dx: same_as(g), dw: same_as(g), db: same_as(g)],
        i_args: [transposed: bool = false],
        shape: Dense::linear().transposed(transposed).gradient_shapes(x, w, b, g)?,
        skippable: [dx, dw, db],
    }
    |launch| {
        let gradients = DenseOperands { x: dx, w: dw, b: db };
        Dense::linear().transposed(transposed).gradients(launch, DenseOperands { x, w, b }, g, gradients)
    }
}

custom_op! {
    /// A dense layer with its activation, in one pass: `max(x·w + b, cutoff)`.
    ///
    /// `x` and `w` are matrices, and `b` is a vector.
    relu_layer {
        inputs: [x: ANY, w: ANY, b: ANY], outputs: [z: float_of(x, w, b)], t_args: [cutoff = 0.0],
        shape: Dense::relu(cutoff).output_shape(x, w, b)?, packed: [w], gradient: relu_layer_bp,
    }
    |launch| Dense::relu(cutoff).forward(launch, x, w, b, z)
}

custom_op! {
    /// The gradients of `relu_layer` for `x`, `w` and `b`.
    relu_layer_bp {
        inputs: [x: ANY, w: ANY, b: ANY, g: FLOATS],
        outputs: [dx: same_as(g), dw: same_as(g), db: same_as(g)], t_args: [cutoff = 0.0],
        shape: Dense::relu(cutoff).gradient_shapes(x, w, b, g)?,
        skippable: [dx, dw, db],
    }
    |launch| {
        let gradients = DenseOperands { x: dx, w: dw, b: db };
        Dense::relu(cutoff).gradients(launch, DenseOperands { x, w, b }, g, gradients)
    }
}
