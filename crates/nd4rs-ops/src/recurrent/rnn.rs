//! The plain recurrent layer.

use nd4rs_array::{Shape, SpecRef, View, ViewMut};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::recurrent::{Format, Gradients, Operands, Rnn, RnnSide, States};

use super::args::{Activations, layer};
use super::{RecurrentActivation, Result, SequenceDirection, SequenceLayout};

custom_op! {
    /// A plain recurrent layer: `h = activation(x·wx + h·wr + b)` in each step.
    ///
    /// `wx` is `[features, units]`, `wr` is `[units, units]` and `b` is `[units]`. It gives the output of
    /// each step, and each example's last. The rest is as in `lstmLayer`.
    #[doc(alias("RNN", "RNNCell"))]
    rnn_layer {
        inputs: [x: ANY, wx: ANY, wr: ANY, b?: ANY, h0?: ANY, lengths?: INTEGERS],
        outputs: [h: float_of(x, wx, wr), h_last: float_of(x, wx, wr)],
        t_args: [gate_clip = 0.0, alpha: Option<f64> = None, beta: Option<f64> = None],
        i_args: [
            layout: SequenceLayout = SequenceLayout::TimeMajor, direction: SequenceDirection = SequenceDirection::Forward,
            activation: RecurrentActivation = RecurrentActivation::Tanh,
        ],
        shape: {
            let sizes = layer(Activations([activation], [[alpha, beta]]).elman(gate_clip)?, layout, direction)
                .sizes(&Operands { b, h0, lengths, ..Operands::new(x, wx, wr) })?;
            (sizes.h(), sizes.h_last())
        },
        skippable: [h, h_last], packed: [wx, wr],
        gradient: rnn_layer_bp(x, wx, wr, upstream(h), upstream(h_last), b, h0, lengths) -> [x, wx, wr, b, h0],
    }
    |launch| layer(Activations([activation], [[alpha, beta]]).elman(gate_clip)?, layout, direction).forward(
        launch,
        Operands { b, h0, lengths, ..Operands::new(x, wx, wr) },
        States { h, h_last, ..States::default() },
    )
}

custom_op! {
    /// The gradients of `rnn_layer` for each input that it is given, but for `lengths`.
    rnn_layer_bp {
        inputs: [x: ANY, wx: ANY, wr: ANY, g: FLOATS, g_h_last: FLOATS, b?: ANY, h0?: ANY, lengths?: INTEGERS],
        outputs: [dx: same_as(g), dwx: same_as(g), dwr: same_as(g), db?: same_as(g), dh0?: same_as(g)],
        t_args: [gate_clip = 0.0, alpha: Option<f64> = None, beta: Option<f64> = None],
        i_args: [
            layout: SequenceLayout = SequenceLayout::TimeMajor, direction: SequenceDirection = SequenceDirection::Forward,
            activation: RecurrentActivation = RecurrentActivation::Tanh,
        ],
        shape: {
            layer(Activations([activation], [[alpha, beta]]).elman(gate_clip)?, layout, direction)
                .sizes(&Operands { b, h0, lengths, ..Operands::new(x, wx, wr) })?
                .require_upstream(States { h: Some(g), h_last: Some(g_h_last), ..States::default() })?;
            ((x, wx, wr), (b, h0))
        },
        skippable: [dx, dwx, dwr, db, dh0],
    }
    |launch| layer(Activations([activation], [[alpha, beta]]).elman(gate_clip)?, layout, direction).backward(
        launch,
        Operands { b, h0, lengths, ..Operands::new(x, wx, wr) },
        States { h: Some(g), h_last: Some(g_h_last), ..States::default() },
        Gradients { x: dx, wx: dwx, wr: dwr, b: db, h0: dh0, ..Gradients::default() },
    )
}

custom_op! {
    /// `h = tanh(x·wx + h·wr + b₁ + b₂)` in each step of `x`, which is `[time, batch, features]`.
    ///
    /// `b` is the two biases, end to end. `h0` is `[batch, units]`, or else zeros. `lengths` has the steps
    /// of each example, and takes the place of `h0` if that is not given. The other steps give zeros,
    /// and take no part. `h_last` is each example's last output, or its `h0` if it has no step.
    static_rnn {
        inputs: [x: ANY, wx: ANY, wr: ANY, b: ANY, h0?: NUMERIC, lengths?: NUMERIC],
        outputs: [h: float_of(x, wx), h_last: float_of(x, wx)],
        shape: {
            let ([h0], lengths) = by_rank([h0], lengths, SpecRef::rank);
            Rnn { format: Format::TimeMajor, x, lengths }.shapes(RnnSide { wx, wr, b, h0 }, ONLY)?
        },
    }
    |launch| {
        let ([h0], lengths) = by_rank([h0], lengths, View::rank);
        Rnn { format: Format::TimeMajor, x, lengths }.forward(launch, RnnSide { wx, wr, b, h0 }, results(h, h_last))
    }
}

custom_op! {
    /// `static_rnn`, with `x` and `h` as `[batch, time, features]` unless it is `time_major`.
    dynamic_rnn {
        inputs: [x: ANY, wx: FLOATS, wr: FLOATS, b: FLOATS, h0?: NUMERIC, lengths?: NUMERIC],
        outputs: [h: same_as(x, wx), h_last: same_as(x, wx)], i_args: [time_major: bool = false],
        shape: {
            let ([h0], lengths) = by_rank([h0], lengths, SpecRef::rank);
            Rnn { format: format(time_major), x, lengths }.shapes(RnnSide { wx, wr, b, h0 }, ONLY)?
        },
    }
    |launch| {
        let ([h0], lengths) = by_rank([h0], lengths, View::rank);
        Rnn { format: format(time_major), x, lengths }.forward(launch, RnnSide { wx, wr, b, h0 }, results(h, h_last))
    }
}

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
            let ((mut both, reverse), last) = shapes(Rnn { format: Format::TimeMajor, x, lengths }, sides)?;
            both[2] += reverse[2];
            (both, last)
        },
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

const ONLY: RnnSide<&str> = RnnSide { wx: "wx", wr: "wr", b: "b", h0: Some("h0") };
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

fn format(is_time_major: bool) -> Format {
    if is_time_major { Format::TimeMajor } else { Format::BatchMajor }
}

fn results<'a, 'v>(
    h: &'a mut ViewMut<'v>,
    h_last: &'a mut ViewMut<'v>,
) -> States<&'a mut ViewMut<'v>> {
    States { h: Some(h), h_last: Some(h_last), ..States::default() }
}

/// The initial states and the lengths. A vector that is the only optional input is the lengths.
fn by_rank<T: Copy, const N: usize>(
    initial: [Option<T>; N],
    lengths: Option<T>,
    rank: fn(T) -> usize,
) -> ([Option<T>; N], Option<T>) {
    let is_alone = initial[1..].iter().chain([&lengths]).all(Option::is_none);
    match initial[0] {
        Some(first) if is_alone && rank(first) == 1 => ([None; N], Some(first)),
        _ => (initial, lengths),
    }
}
