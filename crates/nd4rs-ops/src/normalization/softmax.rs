//! Softmax and its logarithm.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::{Reduction, normalization};

macro_rules! along_an_axis {
    ($(
        $(#[doc = $doc:expr])*
        $name:ident;
        $(#[doc = $gradient_doc:expr])*
        $gradient:ident = $backward:ident;
    )*) => {$(
        custom_op! {
            $(#[doc = $doc])*
            $name {
                inputs: [x: FLOATS], outputs: [z: same_as(x)], i_args: [axis = -1],
                shape: Reduction::new(x, &[axis]).map(|_| x)?, in_place: [x -> z as x_z], gradient: $gradient,
            }
            |launch| normalization::$name(launch, x_z, axis)
        }

        custom_op! {
            $(#[doc = $gradient_doc])*
            $gradient {
                inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)], i_args: [axis = -1],
                shape: Reduction::new(x, &[axis]).and(g.require_shape("g", x.shape())).map(|()| x)?,
                in_place: [g -> dx as g_dx],
            }
            |launch| normalization::$backward(launch, x, g_dx, axis)
        }
    )*};
}

along_an_axis! {
    /// `eˣ / Σeˣ` along `axis`.
    ///
    /// A logit of `−∞` gets 0. Equal infinities share equally, so a row that is all `−∞` is uniform.
    softmax;
    /// The gradient of `softmax`, from its input `x`.
    softmax_bp = softmax_derivative;

    /// `x − ln Σeˣ` along `axis`.
    log_softmax;
    /// The gradient of `log_softmax`, from its input `x`.
    log_softmax_bp = log_softmax_derivative;
}
