//! One step of `lstmLayer`.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::recurrent::{Format, Gradients, Layer, Operands, States};

use super::args::Activations;
use super::flagged::deal;
use super::{RecurrentActivation, Result};

custom_op! {
    /// One step of `lstmLayer`. `x` is `[batch, features]` and the states are `[batch, units]`, or all
    /// are vectors.
    #[doc(alias("LSTMCell"))]
    lstmLayerCell {
        inputs: [x: ANY, wx: ANY, wr: ANY, b?: ANY, h0: ANY, c0: ANY, peepholes?: ANY],
        outputs: [h: float_of(x, wx, wr), c: float_of(x, wx, wr)],
        t_args: [
            cell_clip = 0.0,
            gate_alpha: Option<f64> = None, gate_beta: Option<f64> = None,
            candidate_alpha: Option<f64> = None, candidate_beta: Option<f64> = None,
            output_alpha: Option<f64> = None, output_beta: Option<f64> = None,
        ],
        i_args: [
            gate_activation: RecurrentActivation = RecurrentActivation::Sigmoid,
            candidate_activation: RecurrentActivation = RecurrentActivation::Tanh,
            output_activation: RecurrentActivation = RecurrentActivation::Tanh,
        ],
        b_args: [has_bias = false, has_peepholes = false],
        shape: {
            let activations = Activations(
                [gate_activation, candidate_activation, output_activation],
                [[gate_alpha, gate_beta], [candidate_alpha, candidate_beta], [output_alpha, output_beta]],
            );
            let dealt = deal([b, Some(h0), Some(c0), peepholes], [has_bias, true, true, has_peepholes])?;
            let sizes = step(activations, cell_clip)?.sizes(&operands([x, wx, wr], dealt))?;
            (sizes.h(), sizes.c())
        },
        packed: [wx, wr], gradient: lstmLayerCellBp,
    }
    |launch| {
        let activations = Activations(
            [gate_activation, candidate_activation, output_activation],
            [[gate_alpha, gate_beta], [candidate_alpha, candidate_beta], [output_alpha, output_beta]],
        );
        let dealt = deal([b, Some(h0), Some(c0), peepholes], [has_bias, true, true, has_peepholes])?;
        let results = States { h: Some(h), c: Some(c), ..States::default() };
        step(activations, cell_clip)?.forward(launch, operands([x, wx, wr], dealt), results)
    }
}

custom_op! {
    /// The gradients of `lstmLayerCell` for each input that it is given, from the upstream gradient of
    /// `h` and, if it is given, that of `c`.
    lstmLayerCellBp {
        inputs: [x: ANY, wx: ANY, wr: ANY, b?: ANY, h0: ANY, c0: ANY, peepholes?: ANY, g: ANY, g_c?: ANY],
        outputs: [
            dx: float_of(x, wx, wr), dwx: float_of(x, wx, wr), dwr: float_of(x, wx, wr), db?: float_of(x, wx, wr),
            dh0?: float_of(x, wx, wr), dc0?: float_of(x, wx, wr), dpeepholes?: float_of(x, wx, wr),
        ],
        t_args: [
            cell_clip = 0.0,
            gate_alpha: Option<f64> = None, gate_beta: Option<f64> = None,
            candidate_alpha: Option<f64> = None, candidate_beta: Option<f64> = None,
            output_alpha: Option<f64> = None, output_beta: Option<f64> = None,
        ],
        i_args: [
            gate_activation: RecurrentActivation = RecurrentActivation::Sigmoid,
            candidate_activation: RecurrentActivation = RecurrentActivation::Tanh,
            output_activation: RecurrentActivation = RecurrentActivation::Tanh,
        ],
        b_args: [has_bias = false, has_peepholes = false],
        shape: {
            let activations = Activations(
                [gate_activation, candidate_activation, output_activation],
                [[gate_alpha, gate_beta], [candidate_alpha, candidate_beta], [output_alpha, output_beta]],
            );
            let given = [b, Some(h0), Some(c0), peepholes, Some(g), g_c];
            let (dealt @ [b, h0, c0, peepholes], upstream) = with_upstream(given, has_bias, has_peepholes)?;
            step(activations, cell_clip)?.sizes(&operands([x, wx, wr], dealt))?.require_upstream(upstream)?;
            ((x, wx, wr), (b, h0, c0, peepholes))
        },
        skippable: [dx, dwx, dwr, db, dh0, dc0, dpeepholes],
    }
    |launch| {
        let activations = Activations(
            [gate_activation, candidate_activation, output_activation],
            [[gate_alpha, gate_beta], [candidate_alpha, candidate_beta], [output_alpha, output_beta]],
        );
        let given = [b, Some(h0), Some(c0), peepholes, Some(g), g_c];
        let (dealt, upstream) = with_upstream(given, has_bias, has_peepholes)?;
        let gradients =
            Gradients { x: dx, wx: dwx, wr: dwr, b: db, h0: dh0, c0: dc0, peepholes: dpeepholes, ..Gradients::default() };
        step(activations, cell_clip)?.backward(launch, operands([x, wx, wr], dealt), upstream, gradients)
    }
}

fn step(activations: Activations<3>, cell_clip: f64) -> Result<Layer> {
    Ok(Layer::new(activations.lstm(cell_clip, 0.0, false)?, Format::Step))
}

/// The inputs, in the order of the declaration.
fn operands<T>([x, wx, wr]: [T; 3], [b, h0, c0, peepholes]: [Option<T>; 4]) -> Operands<T> {
    Operands { b, h0, c0, peepholes, ..Operands::new(x, wx, wr) }
}

/// Deals out a gradient's inputs after `wr`. One more than the flags call for is `g_c`.
fn with_upstream<T: Copy>(
    given: [Option<T>; 6],
    has_bias: bool,
    has_peepholes: bool,
) -> Result<([Option<T>; 4], States<T>)> {
    let has_g_c =
        given.iter().flatten().count() > 3 + usize::from(has_bias) + usize::from(has_peepholes);
    let [dealt @ .., h, c] = deal(given, [has_bias, true, true, has_peepholes, true, has_g_c])?;
    Ok((dealt, States { h, c, ..States::default() }))
}
