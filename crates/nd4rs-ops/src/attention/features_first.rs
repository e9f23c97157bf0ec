use nd4rs_declarable::custom_op;
use nd4rs_helpers::attention::{FeaturesFirst, MultiHead, MultiHeadOperands, OutputShapes, Qkv};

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
            let OutputShapes { z, weights } = single(scaled).output_shapes(Qkv { q, k, v }, mask)?;
            (z, with_weights.then_some(weights))
        },
        gradient: dot_product_attention_bp(q, k, v, upstream(z), mask) -> [q, k, v],
    }
    |launch| single(scaled).forward(launch, Qkv { q, k, v }, mask, z, weights)
}

custom_op! {
    /// The gradients of `dot_product_attention` for `q`, `k` and `v`. `with_weights` changes nothing.
    dot_product_attention_bp {
        inputs: [q: FLOATS, k: FLOATS, v: FLOATS, g: FLOATS, mask?: ANY],
        outputs: [dq: same_as(g), dk: same_as(g), dv: same_as(g)],
        i_args: [scaled: bool, with_weights: bool = false],
        shape: {
            g.require_shape("g", &single(scaled).output_shapes(Qkv { q, k, v }, mask)?.z)?;
            (q, k, v)
        },
    }
    |launch| single(scaled).backward(launch, Qkv { q, k, v }, mask, g, Qkv { q: dq, k: dk, v: dv })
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
            let operands = MultiHeadOperands { q, k, v, wq, wk, wv, wo };
            let OutputShapes { z, weights } = multiple(scaled).output_shapes(operands, mask)?;
            (z, with_weights.then_some(weights))
        },
        gradient: multi_head_dot_product_attention_bp(q, k, v, wq, wk, wv, wo, upstream(z), mask)
            -> [q, k, v, wq, wk, wv, wo],
    }
    |launch| multiple(scaled).forward(launch, MultiHeadOperands { q, k, v, wq, wk, wv, wo }, mask, z, weights)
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
            let operands = MultiHeadOperands { q, k, v, wq, wk, wv, wo };
            g.require_shape("g", &multiple(scaled).output_shapes(operands, mask)?.z)?;
            ((q, k, v), (wq, wk, wv, wo))
        },
    }
    |launch| {
        let gradients = MultiHeadOperands { q: dq, k: dk, v: dv, wq: dwq, wk: dwk, wv: dwv, wo: dwo };
        multiple(scaled).backward(launch, MultiHeadOperands { q, k, v, wq, wk, wv, wo }, mask, g, gradients)
    }
}

fn single(is_scaled: bool) -> FeaturesFirst {
    FeaturesFirst { is_scaled }
}

fn multiple(is_scaled: bool) -> MultiHead {
    MultiHead(single(is_scaled))
}
