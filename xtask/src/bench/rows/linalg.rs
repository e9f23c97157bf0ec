//! Solvers and decompositions, of a batch of tiny matrices, a small one and a large one.

use nd4rs_array::DType::{F32, F64};

use crate::bench::row::{Fill, Row};

const SHAPES: [&[usize]; 3] = [&[1024, 4, 4], &[64, 64], &[512, 512]];

pub(in crate::bench) fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for shape in SHAPES {
        let column = [&shape[..shape.len() - 1], &[1]].concat();
        let solve = |b: &[usize]| Row::new("", "solve", &[shape, b]).fill(0, Fill::Regular);
        rows.extend([
            solve(&column).note("by a vector"),
            solve(shape).note("by a matrix"),
            Row::new("", "cholesky", &[shape]).fill(0, Fill::PositiveDefinite),
            // PyTorch's reflections have the signs of ours.
            Row::new("", "qr", &[shape]).fill(0, Fill::Regular),
            Row::new("", "svd", &[shape]),
        ]);
    }
    rows.into_iter().flat_map(|row| [row.clone().of(F32), row.of(F64)]).collect()
}
