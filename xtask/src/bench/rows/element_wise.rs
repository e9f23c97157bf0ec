//! Activations, elementary functions, casts and an optimiser's step.

use nd4rs_array::DType::{self, BF16, F16, F32, F64};

use super::SQUARE;
use crate::bench::row::Fill::{self, Normal, Positive};
use crate::bench::row::Row;
use crate::bench::row::ViewKind::{Sliced, Stepped, Transposed};

const ACTIVATIONS: [&str; 10] = [
    "relu6",
    "hardtanh",
    "tanh",
    "sigmoid",
    "elu",
    "softplus",
    "relu6_bp",
    "elu_bp",
    "tanh_bp",
    "sigmoid_bp",
];

/// A network, an op, and the shape, the values and the types of its input.
type Entry = (&'static str, &'static str, &'static [usize], Fill, &'static [DType]);

const FUNCTIONS: &[Entry] = &[
    ("BERT", "exp", &[12, 128, 128], Normal, &[F32, F64, BF16]),
    ("Whisper", "log", &[80, 3000], Positive, &[F32, F64, F16]),
    ("BERT", "sqrt", &[768, 768], Positive, &[F32, F64]),
    ("BERT", "erf", &[128, 3072], Normal, &[F32, F64]),
    ("Llama", "sin", &[2048, 64], Normal, &[F32, F64]),
    ("Llama", "cos", &[2048, 64], Normal, &[F32]),
    ("BERT", "gelu", &[128, 3072], Normal, &[F32, F64, F16, BF16]),
    ("", "gelu", SQUARE, Normal, &[F32]),
];

pub(in crate::bench) fn functions() -> Vec<Row> {
    let mut rows = Vec::new();
    for &(network, op, shape, fill, dtypes) in FUNCTIONS {
        let row = Row::new(network, op, &[shape]).fill(0, fill);
        rows.extend(dtypes.iter().map(|&dtype| row.clone().of(dtype)));
    }
    let (hidden, phases): (&[usize], &[usize]) = (&[128, 3072], &[2048, 64]);
    let division = |op| Row::new("", op, &[phases, phases]).fill(1, Positive);
    let cast = |dtype| Row::new("", "cast", &[SQUARE]).arg("dtype", dtype).note("to").note(dtype);
    rows.extend([
        Row::new("GPT-2", "gelu", &[hidden]).arg("form", "tanh").note("tanh"),
        Row::new("BERT", "gelu_bp", &[hidden, hidden]),
        division("floormod"),
        division("floormod").of(F64),
        division("floordiv"),
        cast("f16"),
        cast("i32"),
        Row::new("", "adam_updater", &[SQUARE; 3]).fill(1, Positive).arg("learning_rate", 1e-3),
    ]);
    rows
}

pub(in crate::bench) fn activations() -> Vec<Row> {
    let calls = ACTIVATIONS.into_iter().flat_map(|op| [(op, 1 << 16), (op, 1 << 20)]);
    let rows = |(op, len)| [F32, F64, F16, BF16].map(|dtype| activation(op, &[len]).of(dtype));
    calls.flat_map(rows).collect()
}

pub(in crate::bench) fn strided() -> Vec<Row> {
    let mut rows = Vec::new();
    for op in ["relu6", "tanh", "relu6_bp"] {
        for (view, name) in [(Transposed, "transposed"), (Sliced, "sliced"), (Stepped, "stepped")] {
            let mut row = activation(op, SQUARE).detail(name);
            row.inputs.iter_mut().for_each(|input| input.view = view);
            rows.push(row);
        }
    }
    rows
}

pub(in crate::bench) fn small() -> Vec<Row> {
    vec![activation("relu6", &[16])]
}

fn activation(op: &'static str, shape: &[usize]) -> Row {
    let row = Row::new("", op, &vec![shape; if op.ends_with("_bp") { 2 } else { 1 }]);
    if op == "relu6" { row.arg("cutoff", 0.0) } else { row }
}
