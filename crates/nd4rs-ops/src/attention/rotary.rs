//! Rotary position embedding.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::attention::{Angles, Rotary};

custom_op! {
    /// Turns each pair of features `(a, b)` of each head into `(a·cos − b·sin, a·sin + b·cos)`.
    ///
    /// `x` is `[batch, heads, sequence, features]`, or `[batch, sequence, heads·features]` with
    /// `num_heads`. Only the first `rotary_embedding_dim` features of a head are turned, or all if that
    /// is 0. A pair is the same place in each half of those, or with `interleaved` two neighbours.
    ///
    /// `cos` and `sin` have a value for each pair in their last axis, and broadcast to
    /// `[batch, sequence, pairs]`. With `position_ids`, which broadcasts to `[batch, sequence]`, they
    /// are `[positions, pairs]`, and each token has the row of its position.
    #[doc(alias("RotaryEmbedding", "rope"))]
    rotary_embedding {
        inputs: [x: FLOATS, cos: FLOATS, sin: FLOATS, position_ids?: INTEGERS], outputs: [z: same_as(x)],
        i_args: [rotary_embedding_dim: usize = 0, num_heads: usize = 0], b_args: [interleaved = false],
        shape: {
            Rotary { interleaved, rotary_embedding_dim, num_heads }.check("x", x, Angles { cos, sin, position_ids })?;
            x
        },
        in_place: [x -> z as x_z], gradient: rotary_embedding_bp(upstream(z), cos, sin, position_ids) -> [x],
    }
    |launch| Rotary { interleaved, rotary_embedding_dim, num_heads }
        .forward(launch, x_z, Angles { cos, sin, position_ids })
}

custom_op! {
    /// The gradient of `rotary_embedding` for `x`, which is `g` turned back.
    rotary_embedding_bp {
        inputs: [g: FLOATS, cos: FLOATS, sin: FLOATS, position_ids?: INTEGERS], outputs: [dx: same_as(g)],
        i_args: [rotary_embedding_dim: usize = 0, num_heads: usize = 0], b_args: [interleaved = false],
        shape: {
            Rotary { interleaved, rotary_embedding_dim, num_heads }.check("g", g, Angles { cos, sin, position_ids })?;
            g
        },
        in_place: [g -> dx as g_dx],
    }
    |launch| Rotary { interleaved, rotary_embedding_dim, num_heads }
        .gradient(launch, g_dx, Angles { cos, sin, position_ids })
}
