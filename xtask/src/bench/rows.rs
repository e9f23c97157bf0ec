//! What is measured, and the targets.

use nd4rs_array::{ArrayError, DType, View};
use nd4rs_declarable::Args;

/// Rows that share a table and a target.
pub(super) struct Group {
    /// Selects it on the command line.
    pub(super) key: &'static str,
    pub(super) title: &'static str,
    /// The peer that the target names. Otherwise each row's fastest counts.
    pub(super) only_rival: Option<&'static str>,
    pub(super) target: Target,
}

/// The speed that a group must reach, as ratios to its rival's.
#[derive(Clone, Copy)]
pub(super) struct Target {
    /// Of each row.
    pub(super) min_ratio: f64,
    /// Of the rows' geometric mean.
    pub(super) min_mean: f64,
}

pub(super) const GROUPS: [&Group; 12] = [
    &ACTIVATIONS,
    &DENSE,
    &HALF_DENSE,
    &PACKED,
    &MATH,
    &MORE_MATH,
    &DATA,
    &INDEXED,
    &IMAGES,
    &MODELS,
    &VIEWS,
    &SMALL,
];

const ACTIVATIONS: Group = Group {
    key: "activations",
    title: "Activations",
    only_rival: None,
    target: Target { min_ratio: 0.9, min_mean: 2.0 },
};
pub(super) const DENSE: Group = Group {
    key: "dense",
    title: "relu_layer",
    only_rival: None,
    target: Target { min_ratio: 0.95, min_mean: 1.05 },
};
pub(super) const HALF_DENSE: Group = Group {
    key: "half",
    title: "relu_layer in half types",
    only_rival: Some("PyTorch"),
    target: Target { min_ratio: 0.8, min_mean: 0.8 },
};
const PACKED: Group = Group {
    key: "packed",
    title: "relu_layer on packed weights",
    only_rival: Some("ONNX Runtime"),
    target: Target { min_ratio: 1.0, min_mean: 1.0 },
};
const MATH: Group = Group {
    key: "math",
    title: "Arithmetic and reductions",
    only_rival: None,
    target: Target { min_ratio: 0.9, min_mean: 1.25 },
};
const MORE_MATH: Group = Group {
    key: "more",
    title: "gelu, cast and Adam",
    only_rival: None,
    target: Target { min_ratio: 0.9, min_mean: 1.0 },
};
const DATA: Group = Group {
    key: "data",
    title: "Moving, scanning and ranking",
    only_rival: None,
    target: Target { min_ratio: 0.9, min_mean: 1.5 },
};
const INDEXED: Group = Group {
    key: "indexed",
    title: "Gather, slice and scatter",
    only_rival: None,
    target: Target { min_ratio: 0.9, min_mean: 1.0 },
};
const IMAGES: Group = Group {
    key: "images",
    title: "Convolution and pooling",
    only_rival: None,
    target: Target { min_ratio: 0.9, min_mean: 1.1 },
};
pub(super) const MODELS: Group = Group {
    key: "models",
    title: "Whole models",
    only_rival: Some("PyTorch"),
    target: Target { min_ratio: 1.0, min_mean: 1.0 },
};
const VIEWS: Group = Group {
    key: "views",
    title: "Strided operands",
    only_rival: Some("PyTorch"),
    target: Target { min_ratio: 1.0, min_mean: 1.0 },
};
const SMALL: Group = Group {
    key: "small",
    title: "A small call",
    only_rival: Some("candle"),
    target: Target { min_ratio: 1.0, min_mean: 1.0 },
};

pub(super) struct Row {
    pub(super) group: &'static Group,
    pub(super) label: String,
    pub(super) op: &'static str,
    pub(super) dtype: DType,
    /// The shape that each input is stored in, and the view of it that the op gets.
    pub(super) inputs: Vec<(Vec<usize>, ViewKind)>,
    /// The peers have all but the I arguments written in.
    pub(super) args: Args,
    pub(super) integers: Vec<i64>,
    /// An input that is random indices, and their bound.
    pub(super) indices: Option<(usize, i64)>,
}

impl Row {
    /// Whether it is an optimiser's step. That works in place, and its second input is a mean of squares.
    pub(super) fn is_update(&self) -> bool {
        self.op.ends_with("_updater")
    }

    /// The shape of the result, if it is a whole model's forward pass.
    pub(super) fn model_output(&self) -> Option<&'static [usize]> {
        match self.op {
            "minilm" => Some(&[384]),
            "resnet18" => Some(&[1, 1000]),
            _ => None,
        }
    }

    pub(super) fn is_packed(&self) -> bool {
        self.group.key == PACKED.key
    }
}

/// How an op sees an input that is stored row-major.
#[derive(Clone, Copy, Debug)]
pub(super) enum ViewKind {
    Plain,
    Transposed,
    /// Without its first 8 and last 16 columns.
    Sliced,
    /// Every other column.
    Stepped,
}

impl ViewKind {
    pub(super) fn apply(self, view: View<'_>) -> Result<View<'_>, ArrayError> {
        match self {
            ViewKind::Plain => Ok(view),
            ViewKind::Transposed => Ok(view.transpose()),
            ViewKind::Sliced => view.slice(1, 8..view.shape()[1] - 16),
            ViewKind::Stepped => view.step_by(1, 2),
        }
    }
}

const ELEMENT_WISE: [&str; 10] = [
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
const LAYERS: [GemmSize; 5] = [
    GemmSize { m: 1, k: 1024, n: 1024 },
    GemmSize { m: 32, k: 784, n: 256 },
    GemmSize { m: 128, k: 384, n: 1536 },
    GemmSize { m: 256, k: 1024, n: 1024 },
    GemmSize { m: 1024, k: 1024, n: 1024 },
];

/// A product of `m × k` and `k × n`.
#[derive(Clone, Copy)]
struct GemmSize {
    m: usize,
    k: usize,
    n: usize,
}

pub(super) fn all() -> Vec<Row> {
    use DType::{BF16, F16, F32, F64};
    use ViewKind::*;
    let mut rows = Vec::new();
    for (op, len) in ELEMENT_WISE.into_iter().flat_map(|op| [(op, 1 << 16), (op, 1 << 20)]) {
        rows.extend(
            [F32, F64, F16, BF16]
                .map(|dtype| element_wise(&ACTIVATIONS, op, dtype, vec![len], Plain, len)),
        );
    }
    for (group, dtypes) in
        [(&DENSE, &[F32, F64][..]), (&HALF_DENSE, &[F16, BF16]), (&PACKED, &[F32])]
    {
        rows.extend(LAYERS.iter().flat_map(|sizes| {
            dtypes.iter().map(|&dtype| layer(group, *sizes, dtype, Plain, Plain, ""))
        }));
    }
    rows.extend(math());
    rows.extend(data());
    rows.extend(images());
    rows.push(Row {
        indices: Some((0, 30_000)),
        ..plain(&MODELS, "minilm", "128 tokens", &[&[128]])
    });
    rows.push(plain(&MODELS, "resnet18", "224x224", &[&[1, 3, 224, 224]]));
    for op in ["relu6", "tanh", "relu6_bp"] {
        for (kind, name) in [(Transposed, "transposed"), (Sliced, "sliced"), (Stepped, "stepped")] {
            rows.push(element_wise(&VIEWS, op, F32, vec![1024, 1024], kind, name));
        }
    }
    rows.extend(
        [LAYERS[0], LAYERS[1], LAYERS[3]]
            .map(|sizes| layer(&VIEWS, sizes, F32, Plain, Transposed, " transposed w")),
    );
    rows.push(layer(&VIEWS, LAYERS[3], F32, Transposed, Plain, " transposed x"));
    rows.push(layer(&VIEWS, LAYERS[3], F32, Sliced, Sliced, " sliced"));
    rows.push(element_wise(&SMALL, "relu6", F32, vec![16], Plain, 16));
    rows
}

const SQUARE: &[usize] = &[1024, 1024];

fn math() -> Vec<Row> {
    let row = |op, detail: &str, shapes: &[&[usize]]| plain(&MATH, op, detail, shapes);
    let along =
        |op, axis: i64| Row { integers: vec![axis], ..row(op, &format!("axis {axis}"), &[SQUARE]) };
    let more = |op, detail, inputs| plain(&MORE_MATH, op, detail, &vec![SQUARE; inputs]);
    vec![
        row("add", "", &[SQUARE, SQUARE]),
        row("multiply", "by a row", &[SQUARE, &[1024]]),
        row("add", "a column", &[SQUARE, &[1024, 1]]),
        along("reduce_sum", 0),
        along("reduce_sum", 1),
        along("reduce_max", 0),
        along("reduce_max", 1),
        along("argmax", 1),
        along("softmax", 1),
        along("log_softmax", 1),
        Row {
            args: Args::new().t([1e-5]),
            integers: vec![1],
            ..row("layer_norm", "", &[SQUARE, &[1024], &[1024]])
        },
        row("matmul", "12x128x32x128", &[&[12, 128, 32], &[12, 32, 128]]),
        more("gelu", "", 1),
        Row { args: Args::new().d([DType::F16]), ..more("cast", "to f16", 1) },
        Row { args: Args::new().d([DType::I32]), ..more("cast", "to i32", 1) },
        Row { args: Args::new().t([1e-3]), ..more("adam_updater", "", 3) },
    ]
}

fn data() -> Vec<Row> {
    let row = |group, op, detail, shapes: &[&[usize]], integers: &[i64]| Row {
        integers: integers.into(),
        ..plain(group, op, detail, shapes)
    };
    let indices = Some((1, 1024));
    let every_other = [0, 0, 0, 0, 0, 0, 1, 1024, 1024, 2, 2];
    vec![
        row(&DATA, "transpose", "", &[SQUARE], &[]),
        row(&DATA, "concat", "axis 1", &[SQUARE, SQUARE], &[1]),
        row(&DATA, "cumsum", "axis 1", &[SQUARE], &[0, 0, 1]),
        row(&DATA, "top_k", "of 10", &[SQUARE], &[10]),
        Row { indices, ..row(&INDEXED, "gather", "1024 rows", &[SQUARE, &[1024]], &[0]) },
        row(&INDEXED, "strided_slice", "[::2, 1::2]", &[SQUARE], &every_other),
        Row {
            indices,
            ..row(&INDEXED, "scatter_add", "1024 rows", &[SQUARE, &[1024], SQUARE], &[])
        },
    ]
}

/// One NCHW image, padded by half the kernel, and filters as PyTorch stores them.
fn images() -> Vec<Row> {
    let window = |kernel: usize, stride, last: i64| {
        let (kernel, padding) = (kernel as i64, kernel as i64 / 2);
        vec![kernel, kernel, stride, stride, padding, padding, 1, 1, 0, 0, last]
    };
    let convolution = |inputs, outputs, kernel, stride, side| {
        let detail = format!("{inputs}→{outputs} {kernel}x{kernel}/{stride} on {side}x{side}");
        let shapes: [&[usize]; 2] = [&[1, inputs, side, side], &[outputs, inputs, kernel, kernel]];
        Row { integers: window(kernel, stride, 1), ..plain(&IMAGES, "conv2d", &detail, &shapes) }
    };
    vec![
        convolution(3, 64, 7, 2, 224),
        convolution(64, 64, 3, 1, 56),
        convolution(256, 256, 3, 1, 14),
        convolution(256, 512, 1, 1, 14),
        Row {
            integers: window(3, 2, 0),
            ..plain(&IMAGES, "maxpool2d", "3x3/2 on 64x112x112", &[&[1, 64, 112, 112]])
        },
    ]
}

/// A row of contiguous `f32` inputs.
fn plain(group: &'static Group, op: &'static str, detail: &str, shapes: &[&[usize]]) -> Row {
    Row {
        group,
        label: format!("{op} {detail}").trim_end().to_owned(),
        op,
        dtype: DType::F32,
        inputs: shapes.iter().map(|shape| (shape.to_vec(), ViewKind::Plain)).collect(),
        args: Args::new(),
        integers: Vec::new(),
        indices: None,
    }
}

fn element_wise(
    group: &'static Group,
    op: &'static str,
    dtype: DType,
    shape: Vec<usize>,
    kind: ViewKind,
    detail: impl ToString,
) -> Row {
    let inputs = vec![(shape, kind); if op.ends_with("_bp") { 2 } else { 1 }];
    let args = Args::new().t((op == "relu6").then_some(0.0));
    Row { dtype, inputs, args, ..plain(group, op, &detail.to_string(), &[]) }
}

fn layer(
    group: &'static Group,
    GemmSize { m, k, n }: GemmSize,
    dtype: DType,
    x: ViewKind,
    w: ViewKind,
    detail: &str,
) -> Row {
    let stored = |rows, columns, kind| match kind {
        ViewKind::Plain => (vec![rows, columns], kind),
        ViewKind::Transposed => (vec![columns, rows], kind),
        ViewKind::Sliced => (vec![rows, columns + 24], kind),
        ViewKind::Stepped => (vec![rows, columns * 2], kind),
    };
    let inputs = vec![stored(m, k, x), stored(k, n, w), (vec![n], ViewKind::Plain)];
    Row {
        label: format!("{m}x{k}x{n}{detail}"),
        dtype,
        inputs,
        ..plain(group, "relu_layer", "", &[])
    }
}
