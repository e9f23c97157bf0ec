//! Attention: as today's checkpoints need it, and in libnd4j's forms, with features before time.

mod features_first;
mod rotary;
#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_declarable::custom_op;
use nd4rs_helpers::attention::{Attention, Qkv};

pub use features_first::*;
pub use rotary::*;

custom_op! {
    /// `softmax(scale·q·kᵀ + mask)·v`, over operands shaped `[batch, heads, sequence, features]`.
    ///
    /// There may be any number of leading axes, and they broadcast. `q` may also have `n` times the
    /// heads of `k` and `v`: each `n` neighbours then share one, as in grouped-query attention.
    /// `scale` is `1/√features` unless it is given.
    ///
    /// `mask` broadcasts to `[batch, heads, queries, keys]`: a float one is added to the scores, and
    /// any other is true where a key takes part. A query that is left with no key gives zeros.
    ///
    /// With `causal`, query `i` sees only the keys 0 to `i`. With `causal_offset`, which implies
    /// `causal`, it sees those up to `i + causal_offset`. So give it the number of earlier tokens, and
    /// `k` and `v` may be a whole cache: the room after the last key that is seen is never read.
    #[doc(alias("Attention"))]
    scaled_dot_product_attention {
        inputs: [q: FLOATS, k: FLOATS, v: FLOATS, mask?: ANY, causal_offset?: INTEGERS],
        outputs: [z: same_as(q, k, v)],
        t_args: [scale: Option<f64> = None], i_args: [causal_offset or input: Option<i64> = None],
        b_args: [causal = false],
        shape: Attention::new().scale(scale).result_shape(Qkv { q, k, v }, mask)?,
        gradient: masked_attention_bp(q, k, v, upstream(z), mask, causal_offset) -> [q, k, v, mask],
    }
    |launch| Attention::new().scale(scale).causal(causal).causal_offset(causal_offset)
        .apply(launch, Qkv { q, k, v }, mask, z)
}

custom_op! {
    /// The gradients of `scaled_dot_product_attention` for `q`, `k`, `v` and any `mask`, such as a
    /// learnt position bias.
    ///
    /// That for `mask` is 0 unless it is a float, and takes scratch memory for all the scores.
    masked_attention_bp {
        inputs: [q: FLOATS, k: FLOATS, v: FLOATS, g: FLOATS, mask?: ANY, causal_offset?: INTEGERS],
        outputs: [dq: same_as(g), dk: same_as(g), dv: same_as(g), dmask?: same_as(g)],
        t_args: [scale: Option<f64> = None], i_args: [causal_offset or input: Option<i64> = None],
        b_args: [causal = false],
        shape: {
            g.require_shape("g", &Attention::new().scale(scale).result_shape(Qkv { q, k, v }, mask)?)?;
            (q, k, v, mask)
        },
        skippable: [dmask],
    }
    |launch| Attention::new().scale(scale).causal(causal).causal_offset(causal_offset)
        .backpropagate(launch, Qkv { q, k, v }, mask, g, Qkv { q: dq, k: dk, v: dv }, dmask)
}

custom_op! {
    /// `masked_attention_bp` with no gradient for the mask.
    scaled_dot_product_attention_bp {
        inputs: [q: FLOATS, k: FLOATS, v: FLOATS, g: FLOATS, mask?: ANY, causal_offset?: INTEGERS],
        outputs: [dq: same_as(g), dk: same_as(g), dv: same_as(g)],
        t_args: [scale: Option<f64> = None], i_args: [causal_offset or input: Option<i64> = None],
        b_args: [causal = false],
        shape: {
            g.require_shape("g", &Attention::new().scale(scale).result_shape(Qkv { q, k, v }, mask)?)?;
            (q, k, v)
        },
        no_gradient: "it is a gradient itself",
    }
    |launch| Attention::new().scale(scale).causal(causal).causal_offset(causal_offset)
        .gradients(launch, Qkv { q, k, v }, mask, g, Qkv { q: dq, k: dk, v: dv })
}
