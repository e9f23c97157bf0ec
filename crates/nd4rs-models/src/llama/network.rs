//! The Llama architecture as a graph, with its keys and values as states.

use std::sync::Arc;

use anyhow::Result;
use nd4rs::graph::{Graph, Value, dims};
use nd4rs::io::ArrayFile;
use nd4rs::{Array, DType};

use super::Config;

/// From `tokens`, at consecutive `positions` below `capacity`, to the `logits` after those that are `wanted`.
/// The matrices are cast to `dtype`, if there is one.
pub(super) fn build(
    config: &Config,
    file: &Arc<ArrayFile>,
    dtype: Option<DType>,
    capacity: usize,
) -> Result<Graph> {
    let g = Graph::new();
    let [tokens, positions] =
        ["tokens", "positions"].map(|name| g.input(name, DType::I64, dims!["tokens"]));
    let wanted = g.input("wanted", DType::I64, dims!["wanted"]);
    let angles = g.expand_dims(g.cast(positions, DType::F32), 1) * &config.frequencies()?[..];
    let network = Network {
        g: &g,
        config,
        file,
        dtype,
        capacity,
        positions,
        turns: [g.cos(angles), g.sin(angles)],
    };

    let embeddings = network.matrix("model.embed_tokens");
    let mut x = g.cast(g.gather(embeddings, tokens), DType::F32);
    for layer in (0..config.num_hidden_layers).map(|index| format!("model.layers.{index}")) {
        x = x + network.attention(
            &format!("{layer}.self_attn"),
            network.norm(&format!("{layer}.input_layernorm"), x),
        )?;
        x = x + network.feed_forward(
            &format!("{layer}.mlp"),
            network.norm(&format!("{layer}.post_attention_layernorm"), x),
        );
    }
    let head = if config.tie_word_embeddings { embeddings } else { network.matrix("lm_head") };
    g.output(
        "logits",
        g.matmul(network.norm("model.norm", g.gather(x, wanted)), head).transpose_y(true),
    );
    Ok(g)
}

struct Network<'g> {
    g: &'g Graph,
    config: &'g Config,
    file: &'g Arc<ArrayFile>,
    dtype: Option<DType>,
    capacity: usize,
    positions: Value<'g>,
    /// The cosines and the sines of the rotary embedding.
    turns: [Value<'g>; 2],
}

impl<'g> Network<'g> {
    fn matrix(&self, layer: &str) -> Value<'g> {
        let w = self.g.weight_in(&format!("{layer}.weight"), self.file);
        self.dtype.map_or(w, |dtype| self.g.cast(w, dtype))
    }

    fn vector(&self, name: &str) -> Value<'g> {
        self.g.cast(self.g.weight_in(name, self.file), DType::F32)
    }

    fn linear(&self, layer: &str, x: Value<'g>) -> Value<'g> {
        let (product, bias) =
            (self.g.matmul(x, self.matrix(layer)).transpose_y(true), format!("{layer}.bias"));
        if self.file.spec(&bias).is_ok() { product + self.vector(&bias) } else { product }
    }

    fn norm(&self, layer: &str, x: Value<'g>) -> Value<'g> {
        self.g
            .rms_norm(x)
            .gain(self.vector(&format!("{layer}.weight")))
            .epsilon(self.config.epsilon())
    }

    fn feed_forward(&self, block: &str, x: Value<'g>) -> Value<'g> {
        let [gate, up] = ["gate", "up"].map(|part| self.linear(&format!("{block}.{part}_proj"), x));
        self.linear(&format!("{block}.down_proj"), self.g.swish(gate) * up)
    }

    fn attention(&self, block: &str, x: Value<'g>) -> Result<Value<'g>> {
        let (g, heads, width) =
            (self.g, self.config.num_attention_heads as i64, self.config.head_width() as i64);
        let [q, k, v] = ["q", "k", "v"].map(|part| self.linear(&format!("{block}.{part}_proj"), x));
        let turned = |x, heads| {
            g.rotary_embedding(g.expand_dims(x, 0), self.turns[0], self.turns[1]).num_heads(heads)
        };
        let q = g.permute(g.reshape(turned(q, heads), [-1, heads, width])).axes([1, 0, 2]);
        let k =
            self.cached(&format!("{block}.keys"), turned(k, self.config.key_value_heads() as i64))?;
        let v = self.cached(&format!("{block}.values"), v)?;
        let mixed =
            g.scaled_dot_product_attention(q, k, v).causal_offset(g.gather(self.positions, 0));
        Ok(self.linear(
            &format!("{block}.o_proj"),
            g.reshape(g.permute(mixed).axes([1, 0, 2]), [-1, heads * width]),
        ))
    }

    /// Writes `new` to a state at its positions, and gives that as `[heads, capacity, width]`.
    fn cached(&self, name: &str, new: Value<'g>) -> Result<Value<'g>> {
        let (g, heads, width) = (self.g, self.config.key_value_heads(), self.config.head_width());
        let cache =
            g.state(name, Array::zeros(DType::F32, [heads.saturating_mul(self.capacity), width])?);
        let rows =
            g.expand_dims(self.positions, 1) + g.range(heads).dtype(DType::I64) * self.capacity;
        let next = g.scatter_upd(cache, rows, g.reshape(new, [-1, heads as i64, width as i64]));
        g.update(cache, next);
        Ok(g.reshape(next, [heads, self.capacity, width]))
    }
}
