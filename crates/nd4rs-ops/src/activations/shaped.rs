//! The rectifiers whose operands differ in shape.

use nd4rs_declarable::custom_op;
use nd4rs_helpers as helpers;

custom_op! {
    /// The concatenated rectifier: `max(x, 0)` and `max(−x, 0)`, joined along the last axis.
    crelu {
        inputs: [x: FLOATS], outputs: [z: same_as(x)],
        shape: helpers::crelu_shape(x)?, gradient: crelu_bp,
    }
    |launch| helpers::crelu(launch, x, z)
}

custom_op! {
    /// The gradient of `crelu`: the first half of `g` where `x > 0`, minus the second where `x < 0`.
    crelu_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        shape: helpers::crelu_derivative_shape(x, g)?,
    }
    |launch| helpers::crelu_derivative(launch, x, g, dx)
}

custom_op! {
    /// The parametric rectifier: `alpha·x` where `x < 0`, else `x`.
    ///
    /// Axis 0 of `x` is the batch. `alpha` has one value for each position of the other axes, except
    /// that all positions along `shared_axes` share one. It needs only the right length. A shared
    /// axis below 1 has `rank − 1` added to it.
    prelu {
        inputs: [x: ANY, alpha: FLOATS], outputs: [z: float_of(x, alpha)],
        i_args: [shared_axes: [i64] = []],
        shape: helpers::prelu_alpha_shape(x, alpha, &shared_axes).map(|_| x)?,
        in_place: [x -> z as x_z], gradient: prelu_bp,
    }
    |launch| helpers::prelu(launch, x_z, alpha, &shared_axes)
}

custom_op! {
    /// The gradients of `prelu` for `x` and `alpha`.
    prelu_bp {
        inputs: [x: ANY, alpha: FLOATS, g: FLOATS], outputs: [dx: same_as(g), dalpha: same_as(g)],
        i_args: [shared_axes: [i64] = []],
        shape: {
            helpers::prelu_alpha_shape(x, alpha, &shared_axes)?;
            g.require_shape("g", x.shape())?;
            (x, alpha)
        },
        in_place: [g -> dx as g_dx], skippable: [dalpha],
    }
    |launch| helpers::prelu_gradients(launch, x, alpha, g_dx, dalpha, &shared_axes)
}
