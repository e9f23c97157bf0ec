//! The fusions that ONNX Runtime's optimiser leaves in a model.

use nd4rs_array::DType;
use nd4rs_graph::{Graph, Result, Value};

use super::attention::{merge_heads, split_heads};
use super::elementwise::swish;
use super::normalization::layer_norm;
use super::shape_math::ShapeMath;
use crate::{Node, operators};

operators! {
    "com.microsoft";
    "Attention" 1 => attention,
    "BiasGelu" 1 => |n| n.gives(n.graph().gelu(n.input(0)? + n.input(1)?)),
    "EmbedLayerNormalization" 1 => embed_layer_normalization,
    "FastGelu" 1 => |n| n.gives(n.graph().gelu(plus(n.input(0)?, n.optional(1)?)).form("tanh")),
    "FusedMatMul" 1 => fused_matmul,
    "Gelu" 1 => |n| n.gives(n.graph().gelu(n.input(0)?)),
    "MultiHeadAttention" 1 => multi_head_attention,
    "QuickGelu" 1 => |n| n.gives(swish(n, n.input(0)?, 1.702)?),
    "SkipLayerNormalization" 1 => |n| skip_normalization(n, true),
    "SkipSimplifiedLayerNormalization" 1 => |n| skip_normalization(n, false),
}

const EPSILON: f64 = 1e-12;

fn plus<'g>(x: Value<'g>, addend: Option<Value<'g>>) -> Value<'g> {
    addend.map_or(x, |addend| x + addend)
}

fn fused_matmul(n: &Node) -> Result {
    if n.flag("transBatchA", false)? || n.flag("transBatchB", false)? {
        return n.lacks("a transposed batch");
    }
    let product = n.graph().matmul(n.input(0)?, n.input(1)?).alpha(n.float("alpha", 1.0)?);
    n.gives(product.transpose_x(n.flag("transA", false)?).transpose_y(n.flag("transB", false)?))
}

fn skip_normalization(n: &Node, is_centred: bool) -> Result {
    let (g, gain, epsilon) = (n.graph(), n.input(2)?, n.float("epsilon", EPSILON)?);
    let sum = plus(n.input(0)?, n.optional(3 + usize::from(is_centred))?) + n.input(1)?;
    n.gives(if is_centred {
        layer_norm(g, sum, -1, epsilon, gain, n.optional(3)?)
    } else {
        g.rms_norm(sum).gain(gain).epsilon(epsilon)
    })?;
    let [mean, variance] = g.moments(g.cast(sum, DType::F32)).axes([-1]).keep_dims(true).outputs();
    n.gives_all([
        mean,
        g.rsqrt(if is_centred { variance } else { variance + g.square(mean) } + epsilon),
        sum,
    ])
}

fn embed_layer_normalization(n: &Node) -> Result {
    n.accepts(&["mask_index_type"]);
    let (g, ids) = (n.graph(), n.input(0)?);
    let places = n.optional(8)?.unwrap_or_else(|| g.indices(g.size_at(ids, 1)));
    let segments =
        n.optional(4)?.zip(n.optional(1)?).map(|(table, segments)| g.gather(table, segments));
    let sum = plus(g.gather(n.input(2)?, ids) + g.gather(n.input(3)?, places), segments);
    let lengths = g
        .reduce_sum(g.cast(n.optional(7)?.unwrap_or_else(|| g.ones_as(ids)), DType::I32))
        .axes([1]);
    n.gives_all([
        layer_norm(g, sum, -1, n.float("epsilon", EPSILON)?, n.input(5)?, n.optional(6)?),
        g.cast(lengths, DType::I32),
        sum,
    ])
}

/// The query's, the key's and the value's part of the last axis of `x`, which end at `ends`.
fn thirds<'g>(g: &'g Graph, x: Value<'g>, ends: Value<'g>) -> [Value<'g>; 3] {
    let bounds = g.list([0.into(), ends.into()]);
    [0, 1, 2].map(|part| g.slice_axis(x, -1, g.gather(bounds, part), g.gather(bounds, part + 1)))
}

/// Self-attention with its three projections in one matrix.
fn attention(n: &Node) -> Result {
    let (g, heads) = (n.graph(), n.required_int("num_heads")?);
    if n.flag("do_rotary", false)? || n.flag("past_present_share_buffer", false)? {
        return n.lacks("rotary embeddings, or a shared cache,");
    }
    let projected = plus(g.matmul(n.input(0)?, n.input(1)?), n.optional(2)?);
    let ends = n.ints("qkv_hidden_sizes")?.map_or_else(
        || (g.indices(3) + 1) * (g.size_at(projected, 2) / 3),
        |sizes| g.cumsum(sizes),
    );
    let [q, mut k, mut v] = thirds(g, projected, ends).map(|part| split_heads(g, part, heads));
    if let Some(past) = n.optional(4)? {
        [k, v] = [(0, k), (1, v)].map(|(part, new)| g.concat([g.gather(past, part), new]).axis(2));
    }
    n.gives(attend(n, [q, k, v], n.optional(3)?)?)?;
    n.gives_all(n.wants(1).then(|| g.stack([k, v])))
}

fn multi_head_attention(n: &Node) -> Result {
    let (g, heads, mut operands) =
        (n.graph(), n.required_int("num_heads")?, [n.input(0)?, n.input(1)?, n.input(2)?]);
    if n.optional(8)?.is_some() {
        return n.lacks("a shared cache");
    }
    let ends = g.cumsum(g.list(operands.map(|x| g.size_at(x, -1).into())));
    let biases = n.optional(3)?.map(|bias| thirds(g, bias, ends));
    for (index, x) in operands.iter_mut().enumerate() {
        // Keys and values can come with their heads apart, and have their bias already.
        if x.dims().is_none_or(|dims| dims.len() != 4) {
            *x = split_heads(g, plus(*x, biases.map(|biases| biases[index])), heads);
        }
        if let Some(past) = n.optional(5 + index)?.filter(|_| index > 0) {
            *x = g.concat([past, *x]).axis(2);
        }
    }
    n.gives_all([attend(n, operands, n.optional(4)?)?, operands[1], operands[2]])
}

/// What both attentions do with their heads, their mask, and the bias of the scores, which is input 5.
fn attend<'g>(
    n: &Node<'_, 'g>,
    [q, k, v]: [Value<'g>; 3],
    mask: Option<Value<'g>>,
) -> Result<Value<'g>> {
    let (g, filter) = (n.graph(), n.float("mask_filter_value", -10_000.0)?);
    let keys = g.indices(g.size_at(k, 2));
    let is_seen = match mask.map(|mask| (mask.dims().map(|dims| dims.len()), mask)) {
        None => None,
        Some((Some(1), bounds)) => {
            // Each example's end, and then perhaps each one's start.
            let bounds = g.concat([bounds, g.zeros_as(bounds)]);
            let bounds =
                g.reshape(bounds, g.list([(-1).into(), g.size_at(q, 0).into(), [1; 3].into()]));
            Some(g.boolean_and(
                g.less(keys, g.gather(bounds, 0)),
                g.greater_equal(keys, g.gather(bounds, 1)),
            ))
        }
        Some((Some(2), mask)) => Some(g.expand_dims(g.expand_dims(mask, 1), 1)),
        Some((Some(3), mask)) => Some(g.expand_dims(mask, 1)),
        _ => return n.lacks("a mask of other than one to three axes"),
    };
    let [zero, filter] = [0.0, filter].map(|number| g.number(number, q.element_type()));
    let bias =
        is_seen.map(|is_seen| g.select(g.cast(is_seen, DType::Bool), zero, filter).broadcast(true));
    let mut z = g.scaled_dot_product_attention(q, k, v);
    z = bias.into_iter().chain(n.optional(5)?).reduce(|a, b| a + b).map_or(z, |bias| z.mask(bias));
    z = n.optional_float("scale")?.filter(|&scale| scale != 0.0).map_or(z, |scale| z.scale(scale));
    if n.flag("unidirectional", false)? {
        z = z.causal_offset(g.size(keys) - g.size_at(q, 2));
    }
    Ok(merge_heads(g, z))
}
