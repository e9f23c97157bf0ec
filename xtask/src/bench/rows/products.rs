//! Matrix products, dense layers and their gradients. `[m, k, n]` is `m × k` times `k × n`.

use nd4rs_array::DType::{self, BF16, F16, F32, F64};

use crate::bench::row::ViewKind::{self, Plain, Sliced, Stepped, Transposed};
use crate::bench::row::{Row, lengths};

/// A dense layer with weights as PyTorch stores them, and the types of its forward and of its
/// backward rows.
type Linear = (&'static str, [usize; 3], &'static [DType], &'static [DType]);

const LINEAR: &[Linear] = &[
    ("BERT", [128, 768, 768], &[F32, F64], &[F32]),
    ("BERT", [128, 3072, 768], &[F32], &[F32]),
    ("BERT", [16, 768, 768], &[F32, BF16], &[F32]),
    ("ViT", [197, 768, 2304], &[F32], &[]),
    ("ViT", [6304, 192, 192], &[F32], &[F32]),
    ("Llama", [1, 2048, 5632], &[F32, F16, BF16], &[]),
    ("Llama", [4, 2048, 2048], &[F32], &[]),
    ("Llama", [32, 2048, 2048], &[F32], &[F32]),
    ("Whisper", [1, 384, 1536], &[F32], &[]),
    ("ResNet", [32, 512, 1000], &[F32], &[F32, F64]),
    ("LeNet", [32, 84, 10], &[F32], &[F32]),
];

/// A batch's size, its product, and whether `y` is stored transposed.
const BATCHES: &[(&str, usize, [usize; 3], bool)] = &[
    ("MiniLM", 12, [128, 32, 128], false),
    ("BERT", 12, [128, 64, 128], true),
    ("BERT", 384, [16, 64, 16], true),
    ("BERT", 384, [16, 16, 64], false),
    ("Swin", 192, [49, 32, 49], true),
    ("Llama", 32, [1, 64, 512], true),
    ("Llama", 32, [1, 512, 64], false),
    ("SMPL", 6890, [4, 4, 4], false),
];

/// Single products that are tall and thin, or deep.
const THIN: &[(&str, [usize; 3])] = &[
    ("PointNet", [32768, 3, 64]),
    ("NeRF", [16384, 128, 3]),
    ("LoRA", [4096, 768, 8]),
    ("LoRA", [4096, 8, 768]),
    ("LoRA", [8, 4096, 768]),
];

const RELU_LAYERS: [[usize; 3]; 5] =
    [[1, 1024, 1024], [32, 784, 256], [128, 384, 1536], [256, 1024, 1024], [1024, 1024, 1024]];

pub(in crate::bench) fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for &(network, sizes @ [m, _, n], forward, backward) in LINEAR {
        let row = |&dtype| linear(network, sizes).of(dtype);
        rows.extend(forward.iter().map(row));
        rows.extend(backward.iter().map(|dtype| row(dtype).gradient("xw_plus_b_bp", &[m, n])));
    }
    let first = relu_layer([32, 784, 256], Plain, Plain).gradient("relu_layer_bp", &[32, 256]);
    rows.extend([first.clone(), first.without_dx()].map(|row| Row { network: "MLP", ..row }));
    rows.push(linear("ViT", [196, 768, 768]).gradient("xw_plus_b_bp", &[196, 768]).without_dx());
    for &(network, batch, [m, k, n], is_transposed) in BATCHES {
        let (y, note) =
            if is_transposed { ([batch, n, k], "transposed y") } else { ([batch, k, n], "") };
        let row = Row::new(network, "matmul", &[&[batch, m, k], &y]);
        let row = row.detail(format!("{batch} of {m}x{k}x{n}")).note(note);
        rows.push(row.arg("transpose_y", is_transposed));
    }
    for &(network, sizes @ [m, k, n]) in THIN {
        let row = Row::new(network, "matmul", &[&[m, k], &[k, n]]).detail(lengths(&sizes));
        rows.push(row.arg("transpose_y", false));
    }
    rows
}

fn linear(network: &'static str, sizes @ [m, k, n]: [usize; 3]) -> Row {
    let row = Row::new(network, "xw_plus_b", &[&[m, k], &[n, k], &[n]]);
    row.detail(lengths(&sizes)).arg("transposed", true)
}

pub(in crate::bench) fn relu_layer_f32() -> Vec<Row> {
    relu_layers(F32)
}

pub(in crate::bench) fn relu_layer_f64() -> Vec<Row> {
    relu_layers(F64)
}

pub(in crate::bench) fn relu_layer_half() -> Vec<Row> {
    [F16, BF16].map(relu_layers).concat()
}

pub(in crate::bench) fn relu_layer_packed() -> Vec<Row> {
    relu_layers(F32).into_iter().map(|row| Row { is_packed: true, ..row }).collect()
}

pub(in crate::bench) fn relu_layer_strided() -> Vec<Row> {
    let [vector, small, _, large, _] = RELU_LAYERS;
    let transposed_w = |sizes| relu_layer(sizes, Plain, Transposed).note("transposed w");
    vec![
        transposed_w(vector),
        transposed_w(small),
        transposed_w(large),
        relu_layer(large, Transposed, Plain).note("transposed x"),
        relu_layer(large, Sliced, Sliced).note("sliced"),
    ]
}

fn relu_layers(dtype: DType) -> Vec<Row> {
    RELU_LAYERS.map(|sizes| relu_layer(sizes, Plain, Plain).of(dtype)).into()
}

fn relu_layer(sizes @ [m, k, n]: [usize; 3], x: ViewKind, w: ViewKind) -> Row {
    let stored = |rows, columns, view| match view {
        Plain => [rows, columns],
        Transposed => [columns, rows],
        Sliced => [rows, columns + 24],
        Stepped => [rows, columns * 2],
    };
    let row = Row::new("", "relu_layer", &[&stored(m, k, x), &stored(k, n, w), &[n]]);
    row.view(0, x).view(1, w).detail(lengths(&sizes))
}
