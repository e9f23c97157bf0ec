//! Sorts, single elements by index, `einsum`, Fourier transforms and AdamW.

use nd4rs_array::DType::F64;

use crate::bench::row::{Fill, Row, lengths};

pub(in crate::bench) fn rows() -> Vec<Row> {
    let sort = |shape: &[usize]| Row::new("", "sort", &[shape]).arg("axis", -1);
    let by_elements = |op, shapes: &[&[usize]], axis: usize| {
        let row = Row::new("", op, shapes).fill(1, Fill::Indices(shapes[0][axis]));
        row.arg("axis", axis).note(format!("axis {axis}"))
    };
    let (table, picked): (&[usize], &[usize]) = (&[512, 1024], &[512, 256]);
    let einsum = |network, equation: &str, shapes: &[&[usize]]| {
        let row = Row::new(network, "einsum", shapes).arg("equation", equation);
        row.detail(format!("{equation} {}", lengths(shapes[0])))
    };
    let dft = |shape: &[usize]| Row::new("", "dft", &[shape]).arg("onesided", shape[2] == 1);
    let stft = |network, samples, frame, step: usize| {
        Row::new(network, "stft", &[&[1, samples, 1], &[frame]]).arg("frame_step", step)
    };
    let weights: &[usize] = &[768, 768];
    vec![
        sort(&[49_152]),
        sort(&[256, 1000]),
        sort(&[4096, 64]),
        by_elements("gather_elements", &[table, picked], 0),
        by_elements("gather_elements", &[table, picked], 1),
        by_elements("scatter_elements", &[table, picked, picked], 1).arg("reduction", "add"),
        einsum("BERT", "bqhd,bkhd->bhqk", &[&[2, 128, 12, 64], &[2, 128, 12, 64]]),
        einsum("SAM", "bhwc,hkc->bhwk", &[&[48, 14, 14, 64], &[14, 14, 64]]),
        einsum("LoRA", "bi,ir,ro->bo", &[&[128, 768], &[768, 16], &[16, 768]]),
        einsum("", "ij,ij->i", &[table, table]),
        dft(&[256, 1024, 1]),
        dft(&[256, 1024, 2]),
        dft(&[256, 1024, 2]).of(F64),
        stft("Whisper", 480_000, 400, 160),
        stft("HiFi-GAN", 110_250, 1024, 256),
        Row::new("BERT", "adamw_updater", &[weights; 4])
            .fill(1, Fill::Positive)
            .arg("learning_rate", 1e-3),
    ]
}
