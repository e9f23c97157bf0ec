//! The plain recurrent layer.

use nd4rs_array::{SpecRef, View, ViewMut};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::recurrent::{Format, Gradients, Operands, Rnn, RnnBackward, RnnSide, States};

use super::args::{Activations, layer};
use super::{RecurrentActivation, SequenceDirection, SequenceLayout};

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
        zero_gradient: [lengths],
        gradient: static_rnn_bp(x, wx, wr, b, upstream(h), upstream(h_last), h0, lengths) -> [x, wx, wr, b, h0],
    }
    |launch| {
        let ([h0], lengths) = by_rank([h0], lengths, View::rank);
        Rnn { format: Format::TimeMajor, x, lengths }.forward(launch, RnnSide { wx, wr, b, h0 }, results(h, h_last))
    }
}

custom_op! {
    /// The gradients of `static_rnn` for each input that it is given, but for `lengths`.
    static_rnn_bp {
        inputs: [x: ANY, wx: ANY, wr: ANY, b: ANY, g: FLOATS, g_h_last: FLOATS, h0?: NUMERIC, lengths?: NUMERIC],
        outputs: [dx: same_as(g), dwx: same_as(g), dwr: same_as(g), db: same_as(g), dh0?: same_as(g)],
        shape: {
            let ([initial], lengths) = by_rank([h0], lengths, SpecRef::rank);
            let (h, h_last) = Rnn { format: Format::TimeMajor, x, lengths }
                .shapes(RnnSide { wx, wr, b, h0: initial }, ONLY)?;
            g.require_shape("g", &h).and(g_h_last.require_shape("g_h_last", &h_last))?;
            ((x, wx, wr, b), h0)
        },
    }
    |launch| {
        let ([h0], lengths) = by_rank([h0], lengths, View::rank);
        let only = backward(RnnSide { wx, wr, b, h0 }, [g, g_h_last], RnnSide { wx: dwx, wr: dwr, b: db, h0: dh0 });
        Rnn { format: Format::TimeMajor, x, lengths }.backward(launch, dx, only, None)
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
        zero_gradient: [lengths],
        gradient: dynamic_rnn_bp(x, wx, wr, b, upstream(h), upstream(h_last), h0, lengths) -> [x, wx, wr, b, h0],
    }
    |launch| {
        let ([h0], lengths) = by_rank([h0], lengths, View::rank);
        Rnn { format: format(time_major), x, lengths }.forward(launch, RnnSide { wx, wr, b, h0 }, results(h, h_last))
    }
}

custom_op! {
    /// The gradients of `dynamic_rnn` for each input that it is given, but for `lengths`.
    dynamic_rnn_bp {
        inputs: [x: ANY, wx: ANY, wr: ANY, b: ANY, g: FLOATS, g_h_last: FLOATS, h0?: NUMERIC, lengths?: NUMERIC],
        outputs: [dx: same_as(g), dwx: same_as(g), dwr: same_as(g), db: same_as(g), dh0?: same_as(g)],
        i_args: [time_major: bool = false],
        shape: {
            let ([initial], lengths) = by_rank([h0], lengths, SpecRef::rank);
            let (h, h_last) = Rnn { format: format(time_major), x, lengths }
                .shapes(RnnSide { wx, wr, b, h0: initial }, ONLY)?;
            g.require_shape("g", &h).and(g_h_last.require_shape("g_h_last", &h_last))?;
            ((x, wx, wr, b), h0)
        },
    }
    |launch| {
        let ([h0], lengths) = by_rank([h0], lengths, View::rank);
        let only = backward(RnnSide { wx, wr, b, h0 }, [g, g_h_last], RnnSide { wx: dwx, wr: dwr, b: db, h0: dh0 });
        Rnn { format: format(time_major), x, lengths }.backward(launch, dx, only, None)
    }
}

const ONLY: RnnSide<&str> = RnnSide { wx: "wx", wr: "wr", b: "b", h0: Some("h0") };

pub(super) fn format(is_time_major: bool) -> Format {
    if is_time_major { Format::TimeMajor } else { Format::BatchMajor }
}

pub(super) fn results<'a, 'v>(
    h: &'a mut ViewMut<'v>,
    h_last: &'a mut ViewMut<'v>,
) -> States<&'a mut ViewMut<'v>> {
    States { h: Some(h), h_last: Some(h_last), ..States::default() }
}

/// One direction, with the upstream gradients of its outputs and of its last one.
pub(super) fn backward<'a>(
    side: RnnSide<&'a View>,
    [g, g_h_last]: [&'a View; 2],
    RnnSide { wx, wr, b, h0 }: RnnSide<&'a mut ViewMut>,
) -> RnnBackward<'a> {
    RnnBackward {
        side,
        upstream: States { h: Some(g), h_last: Some(g_h_last), ..States::default() },
        gradients: RnnSide {
            wx: wx.view_mut(),
            wr: wr.view_mut(),
            b: b.view_mut(),
            h0: h0.map(ViewMut::view_mut),
        },
    }
}

/// The initial states and the lengths. A vector that is the only optional input is the lengths.
pub(super) fn by_rank<T: Copy, const N: usize>(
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
