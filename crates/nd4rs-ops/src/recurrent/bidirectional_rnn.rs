//! libnd4j's plain recurrent layers that run both ways.

use nd4rs_array::{Shape, SpecRef, View};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::recurrent::{Format, Rnn, RnnSide};

use super::Result;
use super::rnn::{backward, by_rank, format, results};

custom_op! {
    /// `static_rnn` from the first step, and another from each example's last. `h` has the outputs of
    /// both side by side, and they may differ in their units.
    static_bidirectional_rnn {
        inputs: [
            x: ANY, wx_forward: ANY, wr_forward: ANY, b_forward: ANY, wx_reverse: ANY, wr_reverse: ANY, b_reverse: ANY,
            h0_forward?: NUMERIC, h0_reverse?: NUMERIC, lengths?: NUMERIC,
        ],
        outputs: [h: float_of(x, wx_forward), h_last_forward: float_of(x, wx_forward), h_last_reverse: float_of(x, wx_forward)],
        shape: {
            let ([h0_forward, h0_reverse], lengths) = by_rank([h0_forward, h0_reverse], lengths, SpecRef::rank);
            let sides = [
                RnnSide { wx: wx_forward, wr: wr_forward, b: b_forward, h0: h0_forward },
                RnnSide { wx: wx_reverse, wr: wr_reverse, b: b_reverse, h0: h0_reverse },
            ];
            let ((forward, reverse), last) = shapes(Rnn { format: Format::TimeMajor, x, lengths }, sides)?;
            (side_by_side(forward, &reverse), last)
        },
        zero_gradient: [lengths],
        gradient: static_bidirectional_rnn_bp(
            x, wx_forward, wr_forward, b_forward, wx_reverse, wr_reverse, b_reverse,
            upstream(h), upstream(h_last_forward), upstream(h_last_reverse),
            h0_forward, h0_reverse, lengths
        ) -> [x, wx_forward, wr_forward, b_forward, wx_reverse, wr_reverse, b_reverse, h0_forward, h0_reverse],
    }
    |launch| {
        let ([h0_forward, h0_reverse], lengths) = by_rank([h0_forward, h0_reverse], lengths, View::rank);
        let sides = [
            RnnSide { wx: wx_forward, wr: wr_forward, b: b_forward, h0: h0_forward },
            RnnSide { wx: wx_reverse, wr: wr_reverse, b: b_reverse, h0: h0_reverse },
        ];
        let (mut h_forward, mut h_reverse) = h.view_mut().split_at(2, wx_forward.shape()[1])?;
        let (mut last_forward, mut last_reverse) = (h_last_forward.view_mut(), h_last_reverse.view_mut());
        let both = [results(&mut h_forward, &mut last_forward), results(&mut h_reverse, &mut last_reverse)];
        Rnn { format: Format::TimeMajor, x, lengths }.bidirectional(launch, sides, both)
    }
}

custom_op! {
    /// The gradients of `static_bidirectional_rnn` for each input that it is given, but for `lengths`.
    static_bidirectional_rnn_bp {
        inputs: [
            x: ANY, wx_forward: ANY, wr_forward: ANY, b_forward: ANY, wx_reverse: ANY, wr_reverse: ANY, b_reverse: ANY,
            g: FLOATS, g_last_forward: FLOATS, g_last_reverse: FLOATS,
            h0_forward?: NUMERIC, h0_reverse?: NUMERIC, lengths?: NUMERIC,
        ],
        outputs: [
            dx: same_as(g),
            dwx_forward: same_as(g), dwr_forward: same_as(g), db_forward: same_as(g),
            dwx_reverse: same_as(g), dwr_reverse: same_as(g), db_reverse: same_as(g),
            dh0_forward?: same_as(g), dh0_reverse?: same_as(g),
        ],
        shape: {
            let (initial, lengths) = by_rank([h0_forward, h0_reverse], lengths, SpecRef::rank);
            let sides = [
                RnnSide { wx: wx_forward, wr: wr_forward, b: b_forward, h0: initial[0] },
                RnnSide { wx: wx_reverse, wr: wr_reverse, b: b_reverse, h0: initial[1] },
            ];
            let ((forward, reverse), last) = shapes(Rnn { format: Format::TimeMajor, x, lengths }, sides)?;
            g.require_shape("g", &side_by_side(forward, &reverse))?;
            g_last_forward.require_shape("g_last_forward", &last.0)?;
            g_last_reverse.require_shape("g_last_reverse", &last.1)?;
            (x, (wx_forward, wr_forward, b_forward), (wx_reverse, wr_reverse, b_reverse), (h0_forward, h0_reverse))
        },
    }
    |launch| {
        let ([h0_forward, h0_reverse], lengths) = by_rank([h0_forward, h0_reverse], lengths, View::rank);
        let units = wx_forward.shape()[1];
        let (g_forward, g_reverse) = (&g.slice(2, 0..units)?, &g.slice(2, units..g.shape()[2])?);
        let forward = backward(
            RnnSide { wx: wx_forward, wr: wr_forward, b: b_forward, h0: h0_forward },
            [g_forward, g_last_forward],
            RnnSide { wx: dwx_forward, wr: dwr_forward, b: db_forward, h0: dh0_forward },
        );
        let reverse = backward(
            RnnSide { wx: wx_reverse, wr: wr_reverse, b: b_reverse, h0: h0_reverse },
            [g_reverse, g_last_reverse],
            RnnSide { wx: dwx_reverse, wr: dwr_reverse, b: db_reverse, h0: dh0_reverse },
        );
        Rnn { format: Format::TimeMajor, x, lengths }.backward(launch, dx, forward, Some(reverse))
    }
}

custom_op! {
    /// `dynamic_rnn` from the first step, and another from each example's last. They may differ in
    /// their units.
    dynamic_bidirectional_rnn {
        inputs: [
            x: ANY, wx_forward: ANY, wr_forward: ANY, b_forward: ANY, wx_reverse: ANY, wr_reverse: ANY, b_reverse: ANY,
            h0_forward?: NUMERIC, h0_reverse?: NUMERIC, lengths?: NUMERIC,
        ],
        outputs: [
            h_forward: float_of(x, wx_forward), h_reverse: float_of(x, wx_forward),
            h_last_forward: float_of(x, wx_forward), h_last_reverse: float_of(x, wx_forward),
        ],
        i_args: [time_major: bool = false],
        shape: {
            let ([h0_forward, h0_reverse], lengths) = by_rank([h0_forward, h0_reverse], lengths, SpecRef::rank);
            let sides = [
                RnnSide { wx: wx_forward, wr: wr_forward, b: b_forward, h0: h0_forward },
                RnnSide { wx: wx_reverse, wr: wr_reverse, b: b_reverse, h0: h0_reverse },
            ];
            shapes(Rnn { format: format(time_major), x, lengths }, sides)?
        },
        zero_gradient: [lengths],
        gradient: dynamic_bidirectional_rnn_bp(
            x, wx_forward, wr_forward, b_forward, wx_reverse, wr_reverse, b_reverse,
            upstream(h_forward), upstream(h_reverse), upstream(h_last_forward), upstream(h_last_reverse),
            h0_forward, h0_reverse, lengths
        ) -> [x, wx_forward, wr_forward, b_forward, wx_reverse, wr_reverse, b_reverse, h0_forward, h0_reverse],
    }
    |launch| {
        let ([h0_forward, h0_reverse], lengths) = by_rank([h0_forward, h0_reverse], lengths, View::rank);
        let sides = [
            RnnSide { wx: wx_forward, wr: wr_forward, b: b_forward, h0: h0_forward },
            RnnSide { wx: wx_reverse, wr: wr_reverse, b: b_reverse, h0: h0_reverse },
        ];
        let both = [results(h_forward, h_last_forward), results(h_reverse, h_last_reverse)];
        Rnn { format: format(time_major), x, lengths }.bidirectional(launch, sides, both)
    }
}

custom_op! {
    /// The gradients of `dynamic_bidirectional_rnn` for each input that it is given, but for `lengths`.
    dynamic_bidirectional_rnn_bp {
        inputs: [
            x: ANY, wx_forward: ANY, wr_forward: ANY, b_forward: ANY, wx_reverse: ANY, wr_reverse: ANY, b_reverse: ANY,
            g_forward: FLOATS, g_reverse: FLOATS, g_last_forward: FLOATS, g_last_reverse: FLOATS,
            h0_forward?: NUMERIC, h0_reverse?: NUMERIC, lengths?: NUMERIC,
        ],
        outputs: [
            dx: same_as(g_forward),
            dwx_forward: same_as(g_forward), dwr_forward: same_as(g_forward), db_forward: same_as(g_forward),
            dwx_reverse: same_as(g_forward), dwr_reverse: same_as(g_forward), db_reverse: same_as(g_forward),
            dh0_forward?: same_as(g_forward), dh0_reverse?: same_as(g_forward),
        ],
        i_args: [time_major: bool = false],
        shape: {
            let (initial, lengths) = by_rank([h0_forward, h0_reverse], lengths, SpecRef::rank);
            let sides = [
                RnnSide { wx: wx_forward, wr: wr_forward, b: b_forward, h0: initial[0] },
                RnnSide { wx: wx_reverse, wr: wr_reverse, b: b_reverse, h0: initial[1] },
            ];
            let ((forward, reverse), last) = shapes(Rnn { format: format(time_major), x, lengths }, sides)?;
            g_forward.require_shape("g_forward", &forward).and(g_reverse.require_shape("g_reverse", &reverse))?;
            g_last_forward.require_shape("g_last_forward", &last.0)?;
            g_last_reverse.require_shape("g_last_reverse", &last.1)?;
            (x, (wx_forward, wr_forward, b_forward), (wx_reverse, wr_reverse, b_reverse), (h0_forward, h0_reverse))
        },
    }
    |launch| {
        let ([h0_forward, h0_reverse], lengths) = by_rank([h0_forward, h0_reverse], lengths, View::rank);
        let forward = backward(
            RnnSide { wx: wx_forward, wr: wr_forward, b: b_forward, h0: h0_forward },
            [g_forward, g_last_forward],
            RnnSide { wx: dwx_forward, wr: dwr_forward, b: db_forward, h0: dh0_forward },
        );
        let reverse = backward(
            RnnSide { wx: wx_reverse, wr: wr_reverse, b: b_reverse, h0: h0_reverse },
            [g_reverse, g_last_reverse],
            RnnSide { wx: dwx_reverse, wr: dwr_reverse, b: db_reverse, h0: dh0_reverse },
        );
        Rnn { format: format(time_major), x, lengths }.backward(launch, dx, forward, Some(reverse))
    }
}

const FORWARD: RnnSide<&str> =
    RnnSide { wx: "wx_forward", wr: "wr_forward", b: "b_forward", h0: Some("h0_forward") };
const REVERSE: RnnSide<&str> =
    RnnSide { wx: "wx_reverse", wr: "wr_reverse", b: "b_reverse", h0: Some("h0_reverse") };

/// The shapes of both directions' outputs, and of their last ones.
fn shapes(
    rnn: Rnn<SpecRef>,
    [forward, reverse]: [RnnSide<SpecRef>; 2],
) -> Result<((Shape, Shape), (Shape, Shape))> {
    let (forward, reverse) = (rnn.shapes(forward, FORWARD)?, rnn.shapes(reverse, REVERSE)?);
    Ok(((forward.0, reverse.0), (forward.1, reverse.1)))
}

fn side_by_side(mut forward: Shape, reverse: &Shape) -> Shape {
    forward[2] += reverse[2];
    forward
}
