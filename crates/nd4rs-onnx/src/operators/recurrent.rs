//! Recurrent layers. Each direction is a node of its own, since it can have activations of its own.

use nd4rs_graph::{Result, Value};

use super::elementwise::node;
use super::shape_math::ShapeMath;
use crate::{Node, invalid, operators, require};

operators! {
    "";
    "GRU" 7 => |n| recurrent(n, &["Sigmoid", "Tanh"], gru),
    "LSTM" 7 => |n| recurrent(n, &["Sigmoid", "Tanh", "Tanh"], lstm),
    "RNN" 7 => |n| recurrent(n, &["Tanh"], rnn),
}

/// ONNX's name, ours, and the defaults of the `alpha` and the `beta` that it has.
const ACTIVATIONS: [(&str, &str, Option<f64>, Option<f64>); 11] = [
    ("Affine", "affine", Some(1.0), Some(0.0)),
    ("Elu", "elu", Some(1.0), None),
    ("HardSigmoid", "clamped_affine", Some(0.2), Some(0.5)),
    ("LeakyRelu", "leaky_relu", Some(0.01), None),
    ("Relu", "relu", None, None),
    ("ScaledTanh", "scaled_tanh", Some(1.0), Some(1.0)),
    ("Sigmoid", "sigmoid", None, None),
    ("Softplus", "softplus", None, None),
    ("Softsign", "softsign", None, None),
    ("Tanh", "tanh", None, None),
    ("ThresholdedRelu", "thresholded_relu", Some(1.0), None),
];

#[derive(Clone, Copy)]
struct Activation {
    name: &'static str,
    alpha: Option<f64>,
    beta: Option<f64>,
}

/// One direction of a layer.
struct Direction<'a, 'g> {
    n: &'a Node<'a, 'g>,
    index: i64,
    is_reversed: bool,
    is_batch_major: bool,
    activations: &'a [Activation],
    /// As `[time, batch, features]`.
    x: Value<'g>,
}

/// It gives the output of each step, and then the last states.
type Cell = for<'g> fn(&Direction<'_, 'g>) -> Result<Vec<Value<'g>>>;

fn recurrent(n: &Node, defaults: &[&str], cell: Cell) -> Result {
    n.accepts(&["hidden_size"]);
    let (g, is_batch_major) = (n.graph(), n.flag("layout", false)?);
    let directions: &[bool] = n.choice(
        "direction",
        &[("forward", &[false][..]), ("reverse", &[true]), ("bidirectional", &[false, true])],
    )?;
    let activations = activations(n, &defaults.repeat(directions.len()))?;
    let x = if is_batch_major { g.permute(n.input(0)?).axes([1, 0, 2]) } else { n.input(0)? };
    let mut results = Vec::new();
    for ((&is_reversed, activations), index) in
        directions.iter().zip(activations.chunks(defaults.len())).zip(0..)
    {
        results.push(cell(&Direction { n, index, is_reversed, is_batch_major, activations, x })?);
    }
    n.gives_all((0..results[0].len()).map(|output| {
        let axis = i64::from(output == 0);
        let both = if let [only] = &results[..] {
            g.expand_dims(only[output], axis)
        } else {
            g.stack(results.iter().map(|own| own[output])).axis(axis)
        };
        if is_batch_major { g.move_axis(both, axis + 1, 0) } else { both }
    }))
}

fn activations(n: &Node, defaults: &[&str]) -> Result<Vec<Activation>> {
    let names: Vec<_> = n
        .strings("activations")?
        .map_or(defaults.to_vec(), |names| names.iter().map(String::as_str).collect());
    require!(
        names.len() >= defaults.len(),
        "it needs {} activations, but has {}",
        defaults.len(),
        names.len()
    );
    let numbers = |name| {
        n.floats(name).map(|list| list.unwrap_or_default().iter().map(|&number| f64::from(number)))
    };
    let (mut alphas, mut betas) = (numbers("activation_alpha")?, numbers("activation_beta")?);
    let activation =
        |name: &str| match ACTIVATIONS.iter().find(|known| known.0.eq_ignore_ascii_case(name)) {
            Some(&(_, name, alpha, beta)) => Ok(Activation {
                name,
                alpha: alpha.map(|default| alphas.next().unwrap_or(default)),
                beta: beta.map(|default| betas.next().unwrap_or(default)),
            }),
            None => n.lacks(format_args!("the activation `{name}`")),
        };
    names.into_iter().map(activation).collect()
}

impl<'g> Direction<'_, 'g> {
    /// This direction's part of an input.
    fn own(&self, input: usize) -> Result<Option<Value<'g>>> {
        let axis = i64::from(self.is_batch_major && (5..=6).contains(&input));
        let (g, index) = (self.n.graph(), self.index);
        Ok(self
            .n
            .optional(input)?
            .map(|both| g.squeeze(g.slice_axis(both, axis, index, index + 1)).axes([axis])))
    }

    /// `parts`, which are equal along the first axis, in our `order`.
    fn reordered(&self, parts: Value<'g>, order: &[usize]) -> Value<'g> {
        let g = self.n.graph();
        let split = g.reshape(
            parts,
            g.list([order.len().into(), (-1).into(), g.lengths(parts, 1, i64::MAX).into()]),
        );
        g.reshapeas(g.gather(split, order), parts)
    }

    /// The biases of the input's product and of the state's.
    fn biases(&self, order: &[usize]) -> Result<Option<[Value<'g>; 2]>> {
        Ok(self.own(3)?.map(|both| {
            self.n.graph().split(both, 2).outputs().map(|half| self.reordered(half, order))
        }))
    }

    /// A node of `op` with what every cell has. `options` are those of each activation.
    fn layer(&self, op: &str, order: &[usize], options: &[[&'static str; 3]]) -> Result<Value<'g>> {
        let (n, g) = (self.n, self.n.graph());
        let weights =
            |input| {
                Ok::<_, nd4rs_graph::Error>(g.transpose(self.reordered(
                    self.own(input)?.ok_or_else(|| invalid("it has no weights"))?,
                    order,
                )))
            };
        let mut layer = node(n, op, vec![self.x, weights(1)?, weights(2)?])?;
        layer = layer
            .direction(if self.is_reversed { "reverse" } else { "forward" })
            .gate_clip(n.float("clip", 0.0)?);
        layer = n.optional(4)?.map_or(layer, |lengths| layer.lengths(lengths));
        layer = self.own(5)?.map_or(layer, |h0| layer.h0(h0));
        for (&[name, alpha, beta], activation) in options.iter().zip(self.activations) {
            let numbers = [(alpha, activation.alpha), (beta, activation.beta)].into_iter();
            layer = numbers.fold(layer.with(name, activation.name), |layer, (option, number)| {
                number.map_or(layer, |number| layer.with(option, number))
            });
        }
        Ok(layer)
    }
}

const GATE: [&str; 3] = ["gate_activation", "gate_alpha", "gate_beta"];
const CANDIDATE: [&str; 3] = ["candidate_activation", "candidate_alpha", "candidate_beta"];

fn rnn<'g>(direction: &Direction<'_, 'g>) -> Result<Vec<Value<'g>>> {
    let layer = direction.layer("rnn_layer", &[0], &[["activation", "alpha", "beta"]])?;
    Ok(direction
        .biases(&[0])?
        .map_or(layer, |[first, second]| layer.b(first + second))
        .output_list(2))
}

fn gru<'g>(direction: &Direction<'_, 'g>) -> Result<Vec<Value<'g>>> {
    // From update, reset and candidate.
    const ORDER: [usize; 3] = [1, 0, 2];
    let (g, is_linear_first) =
        (direction.n.graph(), direction.n.flag("linear_before_reset", false)?);
    let mut layer = direction
        .layer("gru_layer", &ORDER, &[GATE, CANDIDATE])?
        .linear_before_reset(is_linear_first);
    if let Some([of_input, of_state]) = direction.biases(&ORDER)? {
        let [reset, update, candidate] = g.split(of_state, 3).outputs();
        layer = layer
            .b(of_input + g.concat([reset, update, g.zeros_as(candidate)]))
            .recurrent_bias(candidate);
    }
    Ok(layer.output_list(2))
}

fn lstm<'g>(direction: &Direction<'_, 'g>) -> Result<Vec<Value<'g>>> {
    // From input, output, forget and candidate.
    const ORDER: [usize; 4] = [0, 2, 3, 1];
    let mut layer = direction.layer(
        "lstmLayer",
        &ORDER,
        &[GATE, CANDIDATE, ["output_activation", "output_alpha", "output_beta"]],
    )?;
    layer = direction.biases(&ORDER)?.map_or(layer, |[first, second]| layer.b(first + second));
    layer = direction.own(6)?.map_or(layer, |c0| layer.c0(c0));
    layer = direction
        .own(7)?
        .map_or(layer, |peepholes| layer.peepholes(direction.reordered(peepholes, &[0, 2, 1])));
    Ok(layer
        .coupled(direction.n.flag("input_forget", false)?)
        .returns_h_last(true)
        .returns_c_last(true)
        .output_list(3))
}
