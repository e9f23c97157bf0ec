//! CTC against the sum over every path.

use nd4rs::ndarray::{Array2, Array3, ArrayView2, Axis, Ix3, array, s};
use nd4rs::{Args, DType, View};
use nd4rs_tests::random::{config, draw, launch, to_f64};
use nd4rs_tests::values::{Case, case, literal};
use proptest::prelude::*;

use super::{INF, assert_close, refusal, run};

const CLASSES: usize = 3;

/// The loss and its gradient.
fn by_paths(logits: ArrayView2<f64>, labels: &[usize], blank: usize) -> (f64, Array2<f64>) {
    let softmax = logits.exp() / logits.exp().sum_axis(Axis(1)).insert_axis(Axis(1));
    let (frames, mut total, mut visits) = (logits.nrows() as u32, 0.0, &softmax * 0.0);
    for number in 0..CLASSES.pow(frames) {
        let path: Vec<_> = (0..frames).map(|frame| number / CLASSES.pow(frame) % CLASSES).collect();
        let spelt =
            path.chunk_by(|a, b| a == b).map(|run| &run[0]).filter(|&&class| class != blank);
        if spelt.eq(labels) {
            let chance: f64 = path.iter().copied().enumerate().map(|at| softmax[at]).product();
            total += chance;
            path.into_iter().enumerate().for_each(|at| visits[at] += chance);
        }
    }
    (-f64::ln(total), if total == 0.0 { visits } else { softmax - visits / total })
}

pub(crate) fn cases() -> Vec<Case> {
    let logits = array![[0.5, -1.0, 2.0], [1.5, 0.25, -0.5], [-2.0, 1.0, 0.75]];
    let (loss, _) = by_paths(logits.view(), &[2, 1], 0);
    let inputs = format!("i32:[[2,1]] [{}] i32:[2] i32:[3]", literal(&logits.into_dyn()));
    vec![case("ctc_loss", &inputs, &format!("[{loss}]")).i([0]).near()]
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn it_sums_every_path(
        examples in prop::collection::vec(([1..CLASSES, 1..CLASSES, 1..CLASSES], 0..=3_usize, 0..=6_usize), 0..4),
        blank in 0..CLASSES, launch in launch(), mut draw in draw(),
    ) {
        let batch = examples.len();
        let labels = Array2::from_shape_fn((batch, 3), |(example, at)| (examples[example].0[at] + blank) % CLASSES);
        let (label_lengths, logit_lengths): (Vec<_>, Vec<_>) =
            examples.iter().map(|&(_, labels, frames)| (labels as i32, frames as i64)).unzip();
        let (narrow_labels, logits) = (labels.mapv(|label| label as u8), draw.operand(DType::F64, &[batch, 6, CLASSES]));
        let inputs = [
            (&narrow_labels).into(),
            logits.view(),
            View::from_slice(&label_lengths, [batch])?,
            View::from_slice(&logit_lengths, [batch])?,
        ];
        let [losses, slopes] = ["ctc_loss", "ctc_loss_grad"].map(|name| {
            let outputs = nd4rs::op(name).unwrap().run(&launch, &inputs, &Args::new().i([blank as i64]));
            to_f64(&outputs.unwrap()[0].view())
        });

        let logits = to_f64(&logits.view()).into_dimensionality::<Ix3>()?;
        let mut expected = &logits * 0.0;
        for (example, &(_, count, frames)) in examples.iter().enumerate() {
            let used = s![example, ..frames, ..];
            let (loss, slopes) = by_paths(logits.slice(used), &labels.slice(s![example, ..count]).to_vec(), blank);
            prop_assert!(losses[example] == loss || (losses[example] - loss).abs() < 1e-12);
            expected.slice_mut(used).assign(&slopes);
        }
        prop_assert!((slopes - expected).iter().all(|error| error.abs() < 1e-12));
    }
}

fn one_example<'a>(labels: &'a [i32], logits: View<'a>, lengths: &'a [i32; 2]) -> [View<'a>; 4] {
    let length = |at: usize| View::from_slice(&lengths[at..=at], [1]).unwrap();
    [View::from_slice(labels, [1, labels.len()]).unwrap(), logits, length(0), length(1)]
}

fn blank(class: i64) -> Args {
    Args::new().i([class])
}

#[test]
fn a_long_example_keeps_its_precision_in_f32() {
    let narrow =
        Array3::from_shape_fn((1, 2000, 9), |(_, frame, class)| ((frame * class) as f32).sin());
    let (wide, labels) =
        (narrow.mapv(f64::from), Vec::from_iter((0..300).map(|at| 1 + at * at % 8)));
    let [narrow, wide] = [(&narrow).into(), (&wide).into()].map(|logits| {
        let inputs = one_example(&labels, logits, &[300, 2000]);
        ["ctc_loss", "ctc_loss_grad"].map(|name| run(name, &inputs, &blank(0)).concat())
    });
    assert_close(&narrow[0], &wide[0]);
    let worst = narrow[1].iter().zip(&wide[1]).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp);
    assert!(worst.unwrap() < 1e-3, "{worst:?}");
}

#[test]
fn padding_is_not_used_and_masked_classes_add_nothing() {
    let logits = array![[[0.0, 0.0, -INF], [-INF, 5.0, -INF], [f64::NAN, 0.0, 0.0]]];
    let inputs = one_example(&[1, -7], (&logits).into(), &[1, 2]);
    assert!(run("ctc_loss", &inputs, &blank(0))[0][0].abs() < 1e-15);
    assert!(run("ctc_loss_grad", &inputs, &blank(0))[0].iter().all(|slope| slope.abs() < 1e-15));
    let with_nan = one_example(&[1, -7], (&logits).into(), &[1, 3]);
    assert!(run("ctc_loss", &with_nan, &blank(0))[0][0].is_nan());
}

#[test]
fn lengths_labels_and_the_blank_are_checked() {
    let logits = Array3::<f32>::zeros((1, 4, 3));
    for (labels, lengths, class, message) in [
        ([1, 2], [3, 4], 0, "label_lengths[0] is 3, which is out of range for 2 labels"),
        ([1, 2], [2, -1], 0, "logit_lengths[0] is -1, which is out of range for 4 frames"),
        ([1, 3], [2, 4], 0, "labels[0,1] is 3, which is out of range for 3 classes"),
        ([1, 2], [2, 4], 2, "labels[0,1] is 2, which is the blank"),
        ([1, 2], [2, 4], 3, "blank is 3, which is out of range for 3 classes"),
    ] {
        let inputs = one_example(&labels, (&logits).into(), &lengths);
        assert_eq!(refusal("ctc_loss", &inputs, &blank(class)), format!("ctc_loss: {message}"));
    }
}
