//! Attention, and rotary embeddings.

use nd4rs_array::DType;
use nd4rs_graph::{Graph, Result, Value};

use super::shape_math::ShapeMath;
use crate::{Node, operators};

operators! {
    "";
    "Attention" 23 => attention,
    "RotaryEmbedding" 23 => rotary_embedding,
}

/// From `[batch, sequence, heads·features]` to `[batch, heads, sequence, features]`.
pub(super) fn split_heads<'g>(g: &'g Graph, x: Value<'g>, heads: i64) -> Value<'g> {
    g.permute(g.reshape(
        x,
        g.list([g.lengths(x, 0, 2).into(), heads.into(), (g.size_at(x, 2) / heads).into()]),
    ))
    .axes([0, 2, 1, 3])
}

pub(super) fn merge_heads<'g>(g: &'g Graph, x: Value<'g>) -> Value<'g> {
    let x = g.permute(x).axes([0, 2, 1, 3]);
    g.reshape(x, g.list([g.lengths(x, 0, 2).into(), g.reduce_prod(g.lengths(x, 2, 4)).into()]))
}

fn attention(n: &Node) -> Result {
    n.accepts(&["softmax_precision"]);
    let (g, heads) = (n.graph(), [n.int("q_num_heads", 0)?, n.int("kv_num_heads", 0)?]);
    let is_merged = n.input(0)?.dims().map_or(heads[0] > 0, |dims| dims.len() == 3);
    let operand = |index: usize| {
        n.input(index).map(|x| if is_merged { split_heads(g, x, heads[index.min(1)]) } else { x })
    };
    let with_past = |index| {
        Ok::<_, nd4rs_graph::Error>(
            g.concat(n.optional(index + 3)?.into_iter().chain([operand(index)?])).axis(2),
        )
    };
    let (q, k, v) = match n.optional(4)? {
        Some(_) => (operand(0)?, with_past(1)?, with_past(2)?),
        None => (operand(0)?, operand(1)?, operand(2)?),
    };
    let (scale, cap, shown) =
        (n.optional_float("scale")?, n.float("softcap", 0.0)?, n.int("qk_matmul_output_mode", 0)?);
    let merged = |z| if is_merged { merge_heads(g, z) } else { z };
    let mask = Mask::of(n, q, k)?;
    if cap == 0.0 && !n.wants(3) {
        let z = g.scaled_dot_product_attention(q, k, v).causal(mask.is_plainly_causal);
        let z = mask.as_bias(g, q).map_or(z, |bias| z.mask(bias));
        return n.gives_all([merged(scale.map_or(z, |scale| z.scale(scale))), k, v]);
    }

    // The scores themselves are needed, so each head of `q` is given its head of `k` and `v`.
    let (query_heads, features) = (g.size_at(q, 1), g.cast(g.size_at(q, 3), DType::F32));
    let [keys, values] =
        [k, v].map(|x| g.gather(x, g.indices(query_heads) * g.size_at(x, 1) / query_heads).axis(1));
    let scores = g.matmul(q, keys).transpose_y(true)
        * scale.map_or_else(|| g.rsqrt(features), |scale| g.number(scale, DType::F32));
    let capped = if cap == 0.0 { scores } else { g.tanh(scores / cap) * cap };
    let masked = mask.explicit(g, q, k).as_bias(g, q).map_or(capped, |bias| capped + bias);
    let has_key = g.not_equals(g.reduce_max(masked).axes([-1]).keep_dims(true), f64::NEG_INFINITY);
    let weights = g.select(has_key, g.softmax(masked), 0).broadcast(true);
    let stage = (0..)
        .zip([scores, capped, masked, weights])
        .find_map(|(mode, stage)| (shown == mode).then_some(stage));
    let stage =
        stage.map_or_else(|| n.lacks(format_args!("the qk_matmul_output_mode {shown}")), Ok)?;
    n.gives_all([merged(g.cast_like(g.matmul(weights, values), q)), k, v, stage])
}

/// Which keys each query sees.
#[derive(Clone, Copy)]
struct Mask<'g> {
    /// Added to the scores.
    bias: Option<Value<'g>>,
    is_seen: Option<Value<'g>>,
    /// Whether query `i` also sees only the keys up to `i`, which the op does itself.
    is_plainly_causal: bool,
}

impl<'g> Mask<'g> {
    fn of(n: &Node<'_, 'g>, q: Value<'g>, k: Value<'g>) -> Result<Self> {
        let (g, mut mask) =
            (n.graph(), Mask { bias: None, is_seen: None, is_plainly_causal: false });
        let (keys, queries) = (g.indices(g.size_at(k, 2)), g.size_at(q, 2));
        if let Some(mut given) = n.optional(3)? {
            let is_bias = given.element_type() != DType::Bool;
            if n.opset() >= 24 {
                // One that is shorter than the keys hides the rest.
                let after = g.scatter_elements(
                    g.zeros_as(g.shape_of(given)),
                    [-1],
                    g.list([(g.size(keys) - g.size_at(given, -1)).into()]),
                );
                let hidden =
                    g.number(if is_bias { f64::NEG_INFINITY } else { 0.0 }, given.element_type());
                given = g.pad(given, g.stack([g.zeros_as(after), after]).axis(1)).constant(hidden);
            }
            mask = if is_bias { Mask { bias: Some(given), ..mask } } else { mask.only(g, given) };
        }
        // The place of the first query among the keys.
        let mut offset = n.optional(4)?.map(|past| g.size_at(past, 2));
        if let Some(lengths) = n.optional(6)?.map(|lengths| g.reshape(lengths, [-1, 1, 1, 1])) {
            (mask, offset) =
                (mask.only(g, g.less(keys, lengths)), offset.or(Some(lengths - queries)));
        }
        let places = g.expand_dims(g.indices(queries), 1);
        let ahead = keys - offset.map_or(places, |offset| places + offset);
        for (name, sign) in [("left_window_size", -1), ("right_window_size", 1)] {
            let window = n.int(name, -1)?;
            mask = if window < 0 { mask } else { mask.only(g, g.less_equal(ahead * sign, window)) };
        }
        Ok(match (n.flag("is_causal", false)?, offset) {
            (true, Some(_)) => mask.only(g, g.less_equal(ahead, 0)),
            (is_plainly_causal, _) => Mask { is_plainly_causal, ..mask },
        })
    }

    fn only(self, g: &'g Graph, is_seen: Value<'g>) -> Self {
        Mask {
            is_seen: Some(self.is_seen.map_or(is_seen, |so_far| g.boolean_and(so_far, is_seen))),
            ..self
        }
    }

    /// With nothing left for the op to do itself.
    fn explicit(self, g: &'g Graph, q: Value<'g>, k: Value<'g>) -> Self {
        let [queries, keys] = [q, k].map(|x| g.indices(g.size_at(x, 2)));
        if self.is_plainly_causal {
            self.only(g, g.less_equal(keys, g.expand_dims(queries, 1)))
        } else {
            self
        }
    }

    fn as_bias(self, g: &'g Graph, like: Value<'g>) -> Option<Value<'g>> {
        let Some(is_seen) = self.is_seen else { return self.bias };
        let [zero, hidden] =
            [0.0, f64::NEG_INFINITY].map(|number| g.number(number, like.element_type()));
        Some(g.select(is_seen, self.bias.unwrap_or(zero), hidden).broadcast(true))
    }
}

fn rotary_embedding(n: &Node) -> Result {
    let (g, x) = (n.graph(), n.input(0)?);
    let is_merged = x.dims().is_none_or(|dims| dims.len() == 3);
    let turned =
        g.rotary_embedding(x, n.input(1)?, n.input(2)?).interleaved(n.flag("interleaved", false)?);
    let turned = turned
        .rotary_embedding_dim(n.int("rotary_embedding_dim", 0)?)
        .num_heads(n.int("num_heads", 0)? * i64::from(is_merged));
    n.gives(n.optional(3)?.map_or(turned, |positions| turned.position_ids(positions)))
}
