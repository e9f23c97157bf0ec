//! The LSTM layer with every option.

use nd4rs_array::ArrayError;
use nd4rs_declarable::custom_op;
use nd4rs_helpers::recurrent::{Gradients, Operands, States};

use super::args::{Activations, layer};
use super::flagged::deal;
use super::{RecurrentActivation, Result, SequenceDirection, SequenceLayout};

custom_op! {
    /// A long short-term memory over sequences: `c = f·c + i·g` and `h = o·tanh(c)` in each step.
    ///
    /// The input gate `i`, the forget gate `f`, the candidate `g` and the output gate `o` are the
    /// activations of the four parts of `x·wx + h·wr + b`, in that order, which is PyTorch's. `wx` is
    /// `[features, 4·units]`, `wr` is `[units, 4·units]`, and the initial states `h0` and `c0` are
    /// `[batch, units]`, or else zeros. `peepholes` is `[3·units]`: it weighs the old `c` into `i` and
    /// `f`, and the new one into `o`.
    ///
    /// `lengths` has the steps of each example. The other steps give zeros, and take no part. An
    /// example of length 0 ends in states of zeros.
    ///
    /// The `layout` of `x` and `h` is `[time, batch, features]` for `time_major` and `time_major_stacked`,
    /// `[batch, time, features]` for `batch_major`, and `[batch, features, time]` for `time_last`.
    ///
    /// The `direction` `reverse` takes an example's first `n` steps backwards, as PyTorch and ONNX do.
    /// libnd4j's `reverse_padded_first` takes its last `n`. `sum`, `concat` and `stack` run both ways, and
    /// give the outputs added, side by side, or as `[time, 2, batch, units]`. The weights, the biases
    /// and the states then have a first axis of 2.
    ///
    /// The `has_` flags say which optional inputs are given, and the `returns_` flags which results are
    /// wanted: the output of each step, and each example's last output and cell state.
    ///
    /// `cell_clip` bounds `c`, and `gate_clip` the inputs of the four activations, unless they are 0.
    /// With `coupled`, `f` is `1 − i`. An activation must be given the `alpha` and `beta` that it
    /// has. By position, those that are needed follow each other with no gaps.
    #[doc(alias("LSTM"))]
    lstmLayer {
        inputs: [x: ANY, wx: ANY, wr: ANY, b?: NUMERIC, lengths?: NUMERIC, h0?: NUMERIC, c0?: NUMERIC, peepholes?: NUMERIC],
        outputs: [h?: float_of(x, wx, wr), h_last?: float_of(x, wx, wr), c_last?: float_of(x, wx, wr)],
        t_args: [
            cell_clip = 0.0,
            gate_alpha: Option<f64> = None, gate_beta: Option<f64> = None,
            candidate_alpha: Option<f64> = None, candidate_beta: Option<f64> = None,
            output_alpha: Option<f64> = None, output_beta: Option<f64> = None,
            gate_clip = 0.0,
        ],
        i_args: [
            layout: SequenceLayout = SequenceLayout::TimeMajor, direction: SequenceDirection = SequenceDirection::Forward,
            gate_activation: RecurrentActivation = RecurrentActivation::Sigmoid,
            candidate_activation: RecurrentActivation = RecurrentActivation::Tanh,
            output_activation: RecurrentActivation = RecurrentActivation::Tanh,
        ],
        b_args: [
            has_bias = false, has_lengths = false, has_h0 = false, has_c0 = false, has_peepholes = false,
            returns_h = true, returns_h_last = false, returns_c_last = false, coupled = false,
        ],
        shape: {
            let activations = Activations(
                [gate_activation, candidate_activation, output_activation],
                [[gate_alpha, gate_beta], [candidate_alpha, candidate_beta], [output_alpha, output_beta]],
            );
            let flags = [has_bias, has_lengths, has_h0, has_c0, has_peepholes];
            let operands = operands([x, wx, wr], deal([b, lengths, h0, c0, peepholes], flags)?);
            let sizes = layer(activations.lstm(cell_clip, gate_clip, coupled)?, layout, direction).sizes(&operands)?;
            require_a_result([returns_h, returns_h_last, returns_c_last])?;
            let last = |is_wanted: bool| is_wanted.then(|| sizes.h_last());
            (returns_h.then(|| sizes.h()), last(returns_h_last), last(returns_c_last))
        },
        skippable: [h, h_last, c_last], packed: [wx, wr], gradient: lstmLayer_bp,
    }
    |launch| {
        let activations = Activations(
            [gate_activation, candidate_activation, output_activation],
            [[gate_alpha, gate_beta], [candidate_alpha, candidate_beta], [output_alpha, output_beta]],
        );
        let flags = [has_bias, has_lengths, has_h0, has_c0, has_peepholes];
        let operands = operands([x, wx, wr], deal([b, lengths, h0, c0, peepholes], flags)?);
        layer(activations.lstm(cell_clip, gate_clip, coupled)?, layout, direction)
            .forward(launch, operands, States { h, c: None, h_last, c_last })
    }
}

custom_op! {
    /// The gradients of `lstmLayer` for each input that it is given. That of `lengths` is a copy.
    ///
    /// The upstream gradients of the results that the `returns_` flags name follow the inputs.
    lstmLayer_bp {
        inputs: [
            x: ANY, wx: ANY, wr: ANY, b?: NUMERIC, lengths?: NUMERIC, h0?: NUMERIC, c0?: NUMERIC, peepholes?: NUMERIC,
            g?: NUMERIC, g_h_last?: NUMERIC, g_c_last?: NUMERIC,
        ],
        outputs: [
            dx: float_of(x, wx, wr), dwx: float_of(x, wx, wr), dwr: float_of(x, wx, wr), db?: float_of(x, wx, wr),
            dlengths?: same_as(b.filter(|_| !has_bias).or(lengths)),
            dh0?: float_of(x, wx, wr), dc0?: float_of(x, wx, wr), dpeepholes?: float_of(x, wx, wr),
        ],
        t_args: [
            cell_clip = 0.0,
            gate_alpha: Option<f64> = None, gate_beta: Option<f64> = None,
            candidate_alpha: Option<f64> = None, candidate_beta: Option<f64> = None,
            output_alpha: Option<f64> = None, output_beta: Option<f64> = None,
            gate_clip = 0.0,
        ],
        i_args: [
            layout: SequenceLayout = SequenceLayout::TimeMajor, direction: SequenceDirection = SequenceDirection::Forward,
            gate_activation: RecurrentActivation = RecurrentActivation::Sigmoid,
            candidate_activation: RecurrentActivation = RecurrentActivation::Tanh,
            output_activation: RecurrentActivation = RecurrentActivation::Tanh,
        ],
        b_args: [
            has_bias = false, has_lengths = false, has_h0 = false, has_c0 = false, has_peepholes = false,
            returns_h = true, returns_h_last = false, returns_c_last = false, coupled = false,
        ],
        shape: {
            let activations = Activations(
                [gate_activation, candidate_activation, output_activation],
                [[gate_alpha, gate_beta], [candidate_alpha, candidate_beta], [output_alpha, output_beta]],
            );
            let flags = [has_bias, has_lengths, has_h0, has_c0, has_peepholes, returns_h, returns_h_last, returns_c_last];
            let [optional @ .., h, h_last, c_last] = deal([b, lengths, h0, c0, peepholes, g, g_h_last, g_c_last], flags)?;
            layer(activations.lstm(cell_clip, gate_clip, coupled)?, layout, direction)
                .sizes(&operands([x, wx, wr], optional))?
                .require_upstream(States { h, c: None, h_last, c_last })?;
            require_a_result([returns_h, returns_h_last, returns_c_last])?;
            let [b, lengths, h0, c0, peepholes] = optional;
            ((x, wx, wr, b), (lengths, h0, c0, peepholes))
        },
        skippable: [dx, dwx, dwr, db, dlengths, dh0, dc0, dpeepholes],
    }
    |launch| {
        let activations = Activations(
            [gate_activation, candidate_activation, output_activation],
            [[gate_alpha, gate_beta], [candidate_alpha, candidate_beta], [output_alpha, output_beta]],
        );
        let flags = [has_bias, has_lengths, has_h0, has_c0, has_peepholes, returns_h, returns_h_last, returns_c_last];
        let [optional @ .., h, h_last, c_last] = deal([b, lengths, h0, c0, peepholes, g, g_h_last, g_c_last], flags)?;
        let gradients = Gradients {
            x: dx, wx: dwx, wr: dwr, b: db, lengths: dlengths, h0: dh0, c0: dc0, peepholes: dpeepholes,
            ..Gradients::default()
        };
        layer(activations.lstm(cell_clip, gate_clip, coupled)?, layout, direction)
            .backward(launch, operands([x, wx, wr], optional), States { h, c: None, h_last, c_last }, gradients)
    }
}

/// The inputs, in the order of the declaration.
fn operands<T>(
    [x, wx, wr]: [T; 3],
    [b, lengths, h0, c0, peepholes]: [Option<T>; 5],
) -> Operands<T> {
    Operands { b, lengths, h0, c0, peepholes, ..Operands::new(x, wx, wr) }
}

fn require_a_result(returns: [bool; 3]) -> Result<()> {
    let fault = || "one of returns_h, returns_h_last and returns_c_last must be true".to_owned();
    if returns.contains(&true) { Ok(()) } else { Err(ArrayError::Value(fault())) }
}
