//! The simple recurrent unit.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::recurrent::{Sru, SruGradients, SruOperands, SruUpstream};

custom_op! {
    /// One step of a simple recurrent unit: `c = f·c0 + (1 − f)·z` and `h = r·tanh(c) + (1 − r)·x`.
    ///
    /// `x` and `c0` are `[batch, features]`, and `w` is `[features, 3·features]`. `z` is the first third
    /// of `x·w`. The forget gate `f` and the reset gate `r` are the sigmoid of the rest plus `b`.
    sruCell {
        inputs: [x: ANY, c0: ANY, w: ANY, b: ANY], outputs: [h: float_of(x, c0, w), c: float_of(x, c0, w)],
        shape: Sru::Cell.check(SruOperands { x, w, b, c0, mask: None }).map(|()| (x, x))?,
        gradient: sruCell_bp(x, c0, w, b, output(c), upstream(h), upstream(c)) -> [x, c0, w, b],
    }
    |launch| Sru::Cell.forward(launch, SruOperands { x, w, b, c0, mask: None }, h, c)
}

custom_op! {
    /// The gradients of `sruCell` for its four inputs, from its result `c` and the upstream gradients of
    /// `h` and `c`.
    sruCell_bp {
        inputs: [x: ANY, c0: ANY, w: ANY, b: ANY, c: FLOATS, g: FLOATS, g_c: FLOATS],
        outputs: [dx: same_as(g), dc0: same_as(g), dw: same_as(g), db: same_as(g)],
        shape: (x, c0, Sru::Cell.gradient_shapes(SruOperands { x, w, b, c0, mask: None }, SruUpstream { c, g_c, g })?),
    }
    |launch| Sru::Cell.backward(
        launch,
        SruOperands { x, w, b, c0, mask: None },
        SruUpstream { c, g_c, g },
        SruGradients { x: dx, w: dw, b: db, c0: dc0 },
    )
}

custom_op! {
    /// `sruCell` in each step of `x`, which is `[batch, features, time]`. It gives every output and every
    /// cell state.
    ///
    /// `w` is `[3·features, features]`, the transpose of the cell's. `mask` is `[batch, features]`, and
    /// multiplies `x` in every step.
    sru {
        inputs: [x: ANY, w: ANY, b: ANY, c0: ANY, mask?: ANY], outputs: [h: float_of(x, w), c: float_of(x, w)],
        shape: Sru::Layer.check(SruOperands { x, w, b, c0, mask }).map(|()| (x, x))?,
        gradient: sru_bp(x, w, b, c0, output(c), upstream(c), upstream(h), mask) -> [x, w, b, c0],
    }
    |launch| Sru::Layer.forward(launch, SruOperands { x, w, b, c0, mask }, h, c)
}

custom_op! {
    /// The gradients of `sru` for `x`, `w`, `b` and `c0`, from its result `c` and the upstream gradients
    /// of `c` and `h`.
    ///
    /// `g_c` may be `[batch, features]`, the gradient of the last cell state alone, as libnd4j has it.
    /// Then `dw` is `[batch, 3·features, features]`, with each example's part, and `db` is a row.
    sru_bp {
        inputs: [x: ANY, w: ANY, b: ANY, c0: ANY, c: FLOATS, g_c: FLOATS, g: FLOATS, mask?: ANY],
        outputs: [dx: same_as(g), dw: same_as(g), db: same_as(g), dc0: same_as(g)],
        shape: (x, Sru::Layer.gradient_shapes(SruOperands { x, w, b, c0, mask }, SruUpstream { c, g_c, g })?, c0),
    }
    |launch| Sru::Layer.backward(
        launch, SruOperands { x, w, b, c0, mask }, SruUpstream { c, g_c, g }, SruGradients { x: dx, w: dw, b: db, c0: dc0 },
    )
}

custom_op! {
    /// A simple recurrent unit over `x`, which is `[time, batch, features]`. The first half of the
    /// features runs from the first step, and the second half from the last.
    ///
    /// `w` is `[features, 3·features]`, with the `z`, `f` and `r` of a feature in consecutive columns.
    /// `mask` multiplies both `x` and `tanh(c)`. The rest is as in `sru`.
    sru_bi {
        inputs: [x: ANY, w: ANY, b: ANY, c0: ANY, mask?: ANY], outputs: [h: float_of(x, w), c: float_of(x, w)],
        shape: Sru::Bidirectional.check(SruOperands { x, w, b, c0, mask }).map(|()| (x, x))?,
        gradient: sru_bi_bp(x, w, b, c0, output(c), upstream(c), upstream(h), mask) -> [x, w, b, c0],
    }
    |launch| Sru::Bidirectional.forward(launch, SruOperands { x, w, b, c0, mask }, h, c)
}

custom_op! {
    /// The gradients of `sru_bi` for `x`, `w`, `b` and `c0`, from its result `c` and the upstream
    /// gradients of `c` and `h`.
    ///
    /// `g_c` may be `[batch, features]`, the gradient of each direction's last cell state alone, as
    /// libnd4j has it. Then `dw` is `[time, features, 3·features]`, with each step's part, and `db` is a
    /// vector.
    sru_bi_bp {
        inputs: [x: ANY, w: ANY, b: ANY, c0: ANY, c: FLOATS, g_c: FLOATS, g: FLOATS, mask?: ANY],
        outputs: [dx: same_as(g), dw: same_as(g), db: same_as(g), dc0: same_as(g)],
        shape: (x, Sru::Bidirectional.gradient_shapes(SruOperands { x, w, b, c0, mask }, SruUpstream { c, g_c, g })?, c0),
    }
    |launch| Sru::Bidirectional.backward(
        launch, SruOperands { x, w, b, c0, mask }, SruUpstream { c, g_c, g }, SruGradients { x: dx, w: dw, b: db, c0: dc0 },
    )
}
