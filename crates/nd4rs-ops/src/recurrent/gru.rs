//! The gated recurrent unit.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::recurrent::{
    Cell, Format, Gradients, Gru, GruCellOperands, GruCellOutputs, Layer, Operands, States,
};

use super::args::{Activations, layer};
use super::{RecurrentActivation, SequenceDirection, SequenceLayout};

custom_op! {
    /// A gated recurrent unit over sequences: `h = u·h + (1 − u)·n` in each step.
    ///
    /// `wx` is `[features, 3·units]`, `wr` is `[units, 3·units]` and `b` is `[3·units]`. Their parts are
    /// for the reset gate `r`, the update gate `u` and the candidate `n`, in that order, which is
    /// PyTorch's. A gate is the activation of its part of `x·wx + h·wr + b`. The candidate has
    /// `r·(h·wr + recurrent_bias)` in place of `h·wr`, as in PyTorch. Without `linear_before_reset`, it
    /// has `(r·h)·wr + recurrent_bias`, which is ONNX's default. `recurrent_bias` is `[units]`.
    ///
    /// It gives the output of each step, and each example's last. The rest is as in `lstmLayer`.
    #[doc(alias("GRU", "GRUCell"))]
    gru_layer {
        inputs: [x: ANY, wx: ANY, wr: ANY, b?: ANY, recurrent_bias?: ANY, h0?: ANY, lengths?: INTEGERS],
        outputs: [h: float_of(x, wx, wr), h_last: float_of(x, wx, wr)],
        t_args: [
            gate_clip = 0.0,
            gate_alpha: Option<f64> = None, gate_beta: Option<f64> = None,
            candidate_alpha: Option<f64> = None, candidate_beta: Option<f64> = None,
        ],
        i_args: [
            layout: SequenceLayout = SequenceLayout::TimeMajor, direction: SequenceDirection = SequenceDirection::Forward,
            gate_activation: RecurrentActivation = RecurrentActivation::Sigmoid,
            candidate_activation: RecurrentActivation = RecurrentActivation::Tanh,
        ],
        b_args: [linear_before_reset = true],
        shape: {
            let parameters = [[gate_alpha, gate_beta], [candidate_alpha, candidate_beta]];
            let cell = Activations([gate_activation, candidate_activation], parameters).gru(gate_clip, linear_before_reset)?;
            let operands = Operands { b, recurrent_bias, h0, lengths, ..Operands::new(x, wx, wr) };
            let sizes = layer(cell, layout, direction).sizes(&operands)?;
            (sizes.h(), sizes.h_last())
        },
        skippable: [h, h_last], packed: [wx, wr],
        gradient: gru_layer_bp(x, wx, wr, upstream(h), upstream(h_last), b, recurrent_bias, h0, lengths)
            -> [x, wx, wr, b, recurrent_bias, h0],
    }
    |launch| {
        let parameters = [[gate_alpha, gate_beta], [candidate_alpha, candidate_beta]];
        let cell = Activations([gate_activation, candidate_activation], parameters).gru(gate_clip, linear_before_reset)?;
        let operands = Operands { b, recurrent_bias, h0, lengths, ..Operands::new(x, wx, wr) };
        layer(cell, layout, direction).forward(launch, operands, States { h, h_last, ..States::default() })
    }
}

custom_op! {
    /// The gradients of `gru_layer` for each input that it is given, but for `lengths`.
    gru_layer_bp {
        inputs: [
            x: ANY, wx: ANY, wr: ANY, g: FLOATS, g_h_last: FLOATS,
            b?: ANY, recurrent_bias?: ANY, h0?: ANY, lengths?: INTEGERS,
        ],
        outputs: [
            dx: same_as(g), dwx: same_as(g), dwr: same_as(g),
            db?: same_as(g), drecurrent_bias?: same_as(g), dh0?: same_as(g),
        ],
        t_args: [
            gate_clip = 0.0,
            gate_alpha: Option<f64> = None, gate_beta: Option<f64> = None,
            candidate_alpha: Option<f64> = None, candidate_beta: Option<f64> = None,
        ],
        i_args: [
            layout: SequenceLayout = SequenceLayout::TimeMajor, direction: SequenceDirection = SequenceDirection::Forward,
            gate_activation: RecurrentActivation = RecurrentActivation::Sigmoid,
            candidate_activation: RecurrentActivation = RecurrentActivation::Tanh,
        ],
        b_args: [linear_before_reset = true],
        shape: {
            let parameters = [[gate_alpha, gate_beta], [candidate_alpha, candidate_beta]];
            let cell = Activations([gate_activation, candidate_activation], parameters).gru(gate_clip, linear_before_reset)?;
            let operands = Operands { b, recurrent_bias, h0, lengths, ..Operands::new(x, wx, wr) };
            let upstream = States { h: Some(g), h_last: Some(g_h_last), ..States::default() };
            layer(cell, layout, direction).sizes(&operands)?.require_upstream(upstream)?;
            ((x, wx, wr), (b, recurrent_bias, h0))
        },
        skippable: [dx, dwx, dwr, db, drecurrent_bias, dh0],
    }
    |launch| {
        let parameters = [[gate_alpha, gate_beta], [candidate_alpha, candidate_beta]];
        let cell = Activations([gate_activation, candidate_activation], parameters).gru(gate_clip, linear_before_reset)?;
        let operands = Operands { b, recurrent_bias, h0, lengths, ..Operands::new(x, wx, wr) };
        let upstream = States { h: Some(g), h_last: Some(g_h_last), ..States::default() };
        let gradients =
            Gradients { x: dx, wx: dwx, wr: dwr, b: db, recurrent_bias: drecurrent_bias, h0: dh0, ..Gradients::default() };
        layer(cell, layout, direction).backward(launch, operands, upstream, gradients)
    }
}

const PLAIN: Layer = Layer::new(Cell::Gru(Gru::USUAL), Format::TimeMajor);

custom_op! {
    /// The output of each step of `gru_layer` with its defaults. `x` is `[time, batch, features]`.
    gru {
        inputs: [x: ANY, h0: ANY, wx: ANY, wr: ANY, b: ANY], outputs: [h: float_of(x, h0, wx, wr)],
        shape: PLAIN.sizes(&Operands { h0: Some(h0), b: Some(b), ..Operands::new(x, wx, wr) })?.h(),
        packed: [wx, wr], gradient: gru_bp,
    }
    |launch| {
        let operands = Operands { h0: Some(h0), b: Some(b), ..Operands::new(x, wx, wr) };
        PLAIN.forward(launch, operands, States { h: Some(h), ..States::default() })
    }
}

custom_op! {
    /// The gradients of `gru` for its five inputs.
    gru_bp {
        inputs: [x: ANY, h0: ANY, wx: ANY, wr: ANY, b: ANY, g: FLOATS],
        outputs: [dx: same_as(g), dh0: same_as(g), dwx: same_as(g), dwr: same_as(g), db: same_as(g)],
        shape: {
            g.require_shape("g", &PLAIN.sizes(&Operands { h0: Some(h0), b: Some(b), ..Operands::new(x, wx, wr) })?.h())?;
            ((x, h0), (wx, wr, b))
        },
        skippable: [dx, dh0, dwx, dwr, db],
    }
    |launch| {
        let operands = Operands { h0: Some(h0), b: Some(b), ..Operands::new(x, wx, wr) };
        let gradients = Gradients { x: dx, h0: dh0, wx: dwx, wr: dwr, b: db, ..Gradients::default() };
        PLAIN.backward(launch, operands, States { h: Some(g), ..States::default() }, gradients)
    }
}

custom_op! {
    /// One step of a gated recurrent unit that resets `h0` before its product, with its gates.
    ///
    /// The reset gate `r` and the update gate `u` are the halves of `sigmoid([x, h0]·w_gates + b_gates)`.
    /// The candidate `n` is `tanh([x, r·h0]·w_candidate + b_candidate)`, and `h` is `u·h0 + (1 − u)·n`.
    /// `x` is `[batch, features]`, and `h0` is `[batch, units]`.
    gruCell {
        inputs: [x: ANY, h0: FLOATS, w_gates: FLOATS, w_candidate: FLOATS, b_gates: FLOATS, b_candidate: FLOATS],
        outputs: [r: same_as(x, h0), u: same_as(x, h0), n: same_as(x, h0), h: same_as(x, h0)],
        shape: std::iter::repeat_n(GruCellOperands { x, h0, w_gates, w_candidate, b_gates, b_candidate }.result_shape()?, 4),
        gradient: gruCell_bp,
    }
    |launch| GruCellOperands { x, h0, w_gates, w_candidate, b_gates, b_candidate }
        .forward(launch, GruCellOutputs { r, u, n, h })
}

custom_op! {
    /// The gradients of `gruCell` for its six inputs, from the upstream gradients of its four results.
    gruCell_bp {
        inputs: [
            x: ANY, h0: FLOATS, w_gates: FLOATS, w_candidate: FLOATS, b_gates: FLOATS, b_candidate: FLOATS,
            g_r: FLOATS, g_u: FLOATS, g_n: FLOATS, g: FLOATS,
        ],
        outputs: [
            dx: same_as(g), dh0: same_as(g), dw_gates: same_as(g), dw_candidate: same_as(g),
            db_gates: same_as(g), db_candidate: same_as(g),
        ],
        shape: {
            let shape = GruCellOperands { x, h0, w_gates, w_candidate, b_gates, b_candidate }.result_shape()?;
            for (name, upstream) in [("g_r", g_r), ("g_u", g_u), ("g_n", g_n), ("g", g)] {
                upstream.require_shape(name, &shape)?;
            }
            ((x, h0), (w_gates, w_candidate), (b_gates, b_candidate))
        },
    }
    |launch| GruCellOperands { x, h0, w_gates, w_candidate, b_gates, b_candidate }.backward(
        launch,
        GruCellOutputs { r: g_r, u: g_u, n: g_n, h: g },
        GruCellOperands { x: dx, h0: dh0, w_gates: dw_gates, w_candidate: dw_candidate, b_gates: db_gates, b_candidate: db_candidate },
    )
}
