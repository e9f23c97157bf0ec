use nd4rs_declarable::custom_op;
use nd4rs_helpers::attention::{FeaturesFirst, MultiHead};

custom_op! {
    /// `v·softmax(kᵀ·q)`, over operands shaped `[batch, features, time]` or
    /// `[batch, heads, features, time]`.
    ///
    /// With `scaled`, the scores are divided by `√features`. `mask` is `[batch, keys]`, 1 where a key
    /// takes part and 0 elsewhere: `(mask − 1)·10⁹` is added to the scores. `with_weights` also gives
    /// the softmax, shaped `[.., keys, queries]`.
    dot_product_attention {
        inputs: [q: FLOATS, k: FLOATS, v: FLOATS, mask?: ANY],
        outputs: [z: same_as(q, k, v), weights?: same_as(q, k, v)],
        i_args: [scaled: bool, with_weights: bool],
        shape: {
            let [z, weights] = single(scaled).output_shapes([q, k, v], mask)?;
            (z, with_weights.then_some(weights))
        },
        gradient: dot_product_attention_bp(q, k, v, upstream(z), mask) -> [q, k, v],
    }
    |launch| single(scaled).forward(launch, [q, k, v], mask, z, weights)
}

custom_op! {
    /// The gradients of `dot_product_attention` for `q`, `k` and `v`. `with_weights` changes nothing.
    dot_product_attention_bp {
        inputs: [q: FLOATS, k: FLOATS, v: FLOATS, g: FLOATS, mask?: ANY],
        outputs: [dq: same_as(g), dk: same_as(g), dv: same_as(g)],
        i_args: [scaled: bool, with_weights: bool = false],
        shape: {
            g.require_shape("g", &single(scaled).output_shapes([q, k, v], mask)?[0])?;
            (q, k, v)
        },
    }
    |launch| single(scaled).backward(launch, [q, k, v], mask, g, [dq, dk, dv])
}

custom_op! {
    /// `dot_product_attention` in each of several heads, between projections.
    ///
    /// `q`, `k` and `v` are `[batch, features, time]`, and `wq`, `wk` and `wv` are
    /// `[heads, size, features]`. `wo` is `[heads·size, outputs]`, and the result
    /// `[batch, outputs, queries]`. The weights are `[batch, heads, keys, queries]`.
    multi_head_dot_product_attention {
        inputs: [q: FLOATS, k: FLOATS, v: FLOATS, wq: FLOATS, wk: FLOATS, wv: FLOATS, wo: FLOATS, mask?: ANY],
        outputs: [z: same_as(q, k, v), weights?: same_as(q, k, v)],
        i_args: [scaled: bool, with_weights: bool],
        shape: {
            let [z, weights] = multiple(scaled).output_shapes([q, k, v, wq, wk, wv, wo], mask)?;
            (z, with_weights.then_some(weights))
        },
        gradient: multi_head_dot_product_attention_bp(q, k, v, wq, wk, wv, wo, upstream(z), mask)
            -> [q, k, v, wq, wk, wv, wo],
    }
    |launch| multiple(scaled).forward(launch, [q, k, v, wq, wk, wv, wo], mask, z, weights)
}

custom_op! {
    /// The gradients of `multi_head_dot_product_attention` for its three inputs and four projections.
    /// `with_weights` changes nothing.
    multi_head_dot_product_attention_bp {
        inputs: [q: FLOATS, k: FLOATS, v: FLOATS, wq: FLOATS, wk: FLOATS, wv: FLOATS, wo: FLOATS, g: FLOATS, mask?: ANY],
        outputs: [
            dq: same_as(g), dk: same_as(g), dv: same_as(g),
            dwq: same_as(g), dwk: same_as(g), dwv: same_as(g), dwo: same_as(g),
        ],
        i_args: [scaled: bool, with_weights: bool = false],
        shape: {
            g.require_shape("g", &multiple(scaled).output_shapes([q, k, v, wq, wk, wv, wo], mask)?[0])?;
            ((q, k, v), (wq, wk, wv, wo))
        },
    }
    |launch| multiple(scaled).backward(launch, [q, k, v, wq, wk, wv, wo], mask, g, [dq, dk, dv, dwq, dwk, dwv, dwo])
}

fn single(is_scaled: bool) -> FeaturesFirst {
    FeaturesFirst { is_scaled }
}

fn multiple(is_scaled: bool) -> MultiHead {
    MultiHead(single(is_scaled))
}
