//! Scaled dot-product attention and its gradient.

use nd4rs_array::DType::{self, BF16, F16, F32, F64};

use crate::bench::row::Row;

/// The numbers are the batch, the heads, the queries, the keys and the features. Then come whether
/// it is causal, and the types of the forward and of the backward rows.
type Entry = (&'static str, [usize; 5], bool, &'static [DType], &'static [DType]);

const LAYERS: &[Entry] = &[
    ("BERT", [1, 12, 128, 128, 64], false, &[F32, F64, BF16], &[F32]),
    ("BERT", [1, 12, 16, 16, 64], false, &[F32], &[]),
    ("BERT", [32, 12, 32, 32, 64], false, &[F32], &[F32]),
    ("ViT", [1, 12, 197, 197, 64], false, &[F32], &[F32]),
    ("Swin", [64, 3, 49, 49, 32], false, &[F32], &[F32]),
    ("Whisper", [1, 2, 1500, 1500, 64], false, &[F32], &[]),
    ("Whisper", [1, 6, 1, 1500, 64], false, &[F32], &[]),
    ("Llama", [1, 8, 512, 512, 64], true, &[F32], &[F32]),
    ("Llama", [1, 32, 1, 512, 128], false, &[F32, F16], &[]),
    ("Llama", [32, 32, 1, 64, 64], false, &[F32], &[]),
];

pub(in crate::bench) fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for &(network, [batch, heads, queries, keys, features], is_causal, forward, backward) in LAYERS
    {
        let [q, k] = [queries, keys].map(|len| [batch, heads, len, features]);
        let row = |&dtype| {
            Row::new(network, "scaled_dot_product_attention", &[&q, &k, &k])
                .detail(format!("{heads} of {queries}x{keys}x{features} b{batch}"))
                .note(if is_causal { "causal" } else { "" })
                .arg("causal", is_causal)
                .of(dtype)
        };
        let gradient = |dtype| row(dtype).gradient("scaled_dot_product_attention_bp", &q);
        rows.extend(forward.iter().map(row).chain(backward.iter().map(gradient)));
    }
    rows
}
