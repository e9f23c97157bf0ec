//! Losses.

use nd4rs_array::DType;
use nd4rs_graph::{Result, Value};

use super::shape_math::ShapeMath;
use crate::{Node, operators};

operators! {
    "";
    "NegativeLogLikelihoodLoss" 12 => |n| n.gives(likelihood_loss(n, n.input(0)?)?),
    "SoftmaxCrossEntropyLoss" 12 => softmax_cross_entropy,
}

fn softmax_cross_entropy(n: &Node) -> Result {
    let log_probabilities = n.graph().log_softmax(n.input(0)?).axis(1);
    n.gives_all([likelihood_loss(n, log_probabilities)?, log_probabilities])
}

fn likelihood_loss<'g>(n: &Node<'_, 'g>, log_probabilities: Value<'g>) -> Result<Value<'g>> {
    let (g, labels) = (n.graph(), n.input(1)?);
    let counts = n.optional_int("ignore_index")?.map_or_else(
        || g.ones_as(labels).dtype(DType::Bool),
        |ignored| g.not_equals(labels, ignored),
    );
    let labels = g.select(counts, labels, 0).broadcast(true);
    let mut weights = g.cast_like(counts, log_probabilities);
    if let Some(by_class) = n.optional(2)? {
        weights = weights * g.gather(by_class, labels);
    }
    let picked =
        g.squeeze(g.gather_elements(log_probabilities, g.expand_dims(labels, 1)).axis(1)).axes([1]);
    let terms = g.select(counts, -picked * weights, 0).broadcast(true);
    Ok(match n.choice("reduction", &["mean", "sum", "none"].map(|word| (word, word)))? {
        "mean" => g.reduce_sum(terms) / g.reduce_sum(weights),
        "sum" => g.reduce_sum(terms),
        _ => terms,
    })
}
