//! The forward passes of two whole models.

use crate::bench::row::{Fill, Row};

pub(in crate::bench) fn rows() -> Vec<Row> {
    vec![
        Row::new("", "minilm", &[&[128]]).fill(0, Fill::Indices(30_000)).note("tokens"),
        Row::new("", "resnet18", &[&[1, 3, 224, 224]]).detail("224x224"),
    ]
}
