//! The kinds of work, and the speed that each must reach.

use super::row::Row;
use super::rows::{
    arrays, attention, convolution, element_wise, images, indexing, layers, linalg, models,
    normalization, pooling, products, recurrent, reductions,
};

/// Rows that share a table and a target.
pub(super) struct Kind {
    /// Selects it on the command line.
    pub(super) key: &'static str,
    pub(super) title: &'static str,
    pub(super) rows: fn() -> Vec<Row>,
    /// The peer that the target names. Otherwise each row's fastest counts.
    pub(super) only_rival: Option<&'static str>,
    pub(super) target: Target,
}

/// A speed to reach, as ratios to a rival's.
#[derive(Clone, Copy)]
pub(super) struct Target {
    /// Of each row.
    pub(super) min_ratio: f64,
    /// Of the rows' geometric mean.
    pub(super) min_mean: f64,
}

pub(super) const PYTORCH: &str = "PyTorch";
pub(super) const ONNX_RUNTIME: &str = "ONNX Runtime";

pub(super) const DENSE: Kind =
    Kind::new("dense", "relu_layer in f32", products::relu_layer_f32).target(0.95, 1.05);
pub(super) const HALF_DENSE: Kind =
    Kind::new("half", "relu_layer in half types", products::relu_layer_half)
        .against(PYTORCH)
        .target(0.8, 0.8);

pub(super) static KINDS: &[Kind] = &[
    Kind::new("conv", "Convolution", convolution::forward),
    Kind::new("conv_bp", "Convolution's gradients", convolution::backward),
    Kind::new("depthwise", "Depthwise convolution", convolution::depthwise),
    Kind::new("pooling", "Pooling", pooling::rows),
    Kind::new("images", "Resizing and sampling", images::rows).target(0.8, 1.2),
    Kind::new("norm", "Batch and layer normalisation", normalization::norms),
    Kind::new("softmax", "Softmax and cross-entropy", normalization::softmaxes),
    Kind::new("products", "Products and dense layers", products::rows),
    Kind::new("attention", "Attention", attention::rows),
    Kind::new("recurrent", "Recurrent layers", recurrent::rows).target(0.8, 1.2),
    Kind::new("layers", "Layers that libnd4j lacks", layers::rows).target(0.8, 1.2),
    Kind::new("math", "Functions, casts and Adam", element_wise::functions),
    Kind::new("reductions", "Reductions and broadcasts", reductions::rows),
    Kind::new("indexing", "Indexing, counting and random", indexing::rows),
    Kind::new("linalg", "Linear algebra", linalg::rows).target(0.8, 1.2),
    Kind::new("arrays", "Sort, einsum and Fourier", arrays::rows).target(0.8, 1.2),
    Kind::new("activations", "Activations", element_wise::activations).target(0.9, 2.0),
    DENSE,
    Kind::new("dense", "relu_layer in f64", products::relu_layer_f64).target(0.95, 1.0),
    HALF_DENSE,
    Kind::new("packed", "relu_layer on packed weights", products::relu_layer_packed)
        .against(ONNX_RUNTIME)
        .target(1.0, 1.0),
    Kind::new("data", "Moving, scanning and ranking", indexing::moves).target(0.9, 1.5),
    Kind::new("models", "Whole models", models::rows).against(PYTORCH).target(1.0, 1.0),
    Kind::new("views", "Strided operands", strided).against(PYTORCH).target(1.0, 1.0),
    Kind::new("small", "A small call", element_wise::small).against("candle").target(1.0, 1.0),
];

fn strided() -> Vec<Row> {
    [element_wise::strided(), products::relu_layer_strided()].concat()
}

impl Kind {
    const fn new(key: &'static str, title: &'static str, rows: fn() -> Vec<Row>) -> Kind {
        let target = Target { min_ratio: 0.8, min_mean: 1.0 };
        Kind { key, title, rows, only_rival: None, target }
    }

    const fn against(self, rival: &'static str) -> Kind {
        Kind { only_rival: Some(rival), ..self }
    }

    const fn target(self, min_ratio: f64, min_mean: f64) -> Kind {
        Kind { target: Target { min_ratio, min_mean }, ..self }
    }

    /// The words that select `row`.
    pub(super) fn name(&self, row: &Row) -> String {
        let name = format!("{} {} {} {}", self.key, row.network, row.label(), row.dtype);
        name.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn each_row_has_a_name_of_its_own() {
        let mut names = HashSet::new();
        for kind in KINDS {
            for name in (kind.rows)().iter().map(|row| kind.name(row)) {
                assert!(names.insert(name.clone()), "{name}");
            }
        }
    }
}
