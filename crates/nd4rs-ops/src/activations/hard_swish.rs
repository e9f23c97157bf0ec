//! The activation whose gate is a hard sigmoid.

use nd4rs_helpers::{HardSigmoid, HardSwish};

unary_op! {
    /// `x·hardsigmoid(x)`: `x` times `alpha·x + beta` clamped to `[0, 1]`.
    #[doc(alias("HardSwish"))]
    hardswish { inputs: [x: ANY], outputs: [z: float_of(x)], t_args: [alpha = 0.16666666666666666, beta = 0.5] }
    |launch, x_z| HardSwish(HardSigmoid { alpha, beta }).forward(launch, x_z);

    /// The gradient of `hardswish`: 0 where the gate is 0, `g` where it is 1, and otherwise
    /// `g·(2·alpha·x + beta)`.
    hardswish_bp { t_args: [alpha = 0.16666666666666666, beta = 0.5] }
    |launch, g_dx| HardSwish(HardSigmoid { alpha, beta }).backward(launch, x, g_dx);
}
