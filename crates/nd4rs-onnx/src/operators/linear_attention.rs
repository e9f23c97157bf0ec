//! Attention as a recurrence over a matrix for each head.

use nd4rs_array::DType;
use nd4rs_graph::{Operand, Result, Value};

use super::shape_math::ShapeMath;
use crate::{Node, operators, require};

operators! {
    "";
    "LinearAttention" 27 => linear_attention,
}

fn linear_attention<'g>(n: &Node<'_, 'g>) -> Result {
    n.accepts(&["chunk_size"]);
    let (g, query, past) = (n.graph(), n.input(0)?, n.optional(3)?);
    let (query_heads, key_heads) =
        (n.required_int("q_num_heads")?, n.required_int("kv_num_heads")?);
    let heads = Some(n.int("v_num_heads", 0)?).filter(|&heads| heads != 0).unwrap_or(key_heads);
    let rules = [
        ("gated_delta", [true, true]),
        ("gated", [true, false]),
        ("delta", [false, true]),
        ("linear", [false, false]),
    ];
    let (gates, [is_gated, is_delta]) =
        ([n.optional(4)?, n.optional(5)?], n.choice("update_rule", &rules)?);
    require!(
        gates.map(|gate| gate.is_some()) == [is_gated, is_delta],
        "its `decay` and `beta` do not fit its rule"
    );

    // Each becomes `[time, batch, heads, rows, features]`.
    let split = |x, heads: Value<'g>, rows: i64| {
        let features = g.size_at(x, 2) / heads / rows;
        let shape =
            g.list([g.lengths(x, 0, 2).into(), Operand::from(heads), rows.into(), features.into()]);
        g.move_axis(g.reshape(g.cast(x, DType::F32), shape), 1, 0)
    };
    let shared = |x| g.gather(x, g.indices(heads) * key_heads / heads).axis(2);
    let [own_heads, key_heads_value] = [heads, key_heads].map(|count| g.reshape(count, [0; 0]));
    let q = shared(split(query, key_heads_value, query_heads.checked_div(key_heads).unwrap_or(0)));
    let (k, v) = (shared(split(n.input(1)?, key_heads_value, 1)), split(n.input(2)?, own_heads, 1));
    let decay = gates[0].map(|decay| g.exp(split(decay, own_heads, 1)));
    let beta = gates[1].map(|beta| split(beta, g.size_at(beta, 2), 1));

    let state_shape =
        g.list([g.lengths(k, 1, 3).into(), g.size_at(k, 4).into(), g.size_at(v, 4).into()]);
    let initial = g.cast(past.unwrap_or_else(|| g.broadcast_to(0, state_shape)), DType::F32);
    let column = |row| g.permute(row).axes([0, 1, 3, 2]);
    let sequences: Vec<_> = [q, k, v].into_iter().chain(decay).chain(beta).collect();
    let results = g.scan(&[initial], &sequences, |state, step| {
        let (q, k, v) = (step[0], step[1], step[2]);
        let state = if is_gated { state[0] * column(step[3]) } else { state[0] };
        let update = if is_delta { step[step.len() - 1] * (v - g.matmul(k, state)) } else { v };
        let state = state + column(k) * update;
        [state, g.matmul(q, state)].into_iter().chain(n.wants(2).then_some(state))
    });

    let scale = match n.float("scale", 0.0)? {
        0.0 => g.rsqrt(g.cast(g.size_at(k, 4), DType::F32)),
        scale => g.number(scale, DType::F32),
    };
    let batch_first = |steps, lengths| {
        g.move_axis(g.reshape(steps, g.concat([g.lengths(k, 0, 2), lengths])), 0, 1)
    };
    let width = g.list([(g.size_at(v, 4) * query_heads.max(heads)).into()]);
    n.gives(g.cast_like(batch_first(results[1], width) * scale, query))?;
    let states =
        results.get(2).map(|&states| batch_first(states, g.slice_axis(state_shape, 0, 1, 4)));
    n.gives_all(
        [results[0]]
            .into_iter()
            .chain(states)
            .map(|state| g.cast_like(state, past.unwrap_or(query))),
    )
}
