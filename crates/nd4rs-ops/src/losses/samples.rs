use std::ops::Range;

use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::{SHAPES, unary};

/// The shapes of the predictions and of the weights.
type Shapes = (&'static [usize], &'static [usize]);

const PER_VALUE: [Shapes; 5] = [
    (&[], &[]),
    (&[2, 19], &[2, 19]),
    (&[2, 3, 4], &[3, 1]),
    (&[3, 67], &[1, 1, 1]),
    (&[401, 401], &[401, 1]),
];
/// Rows that are weighted apart are short or many: the gradient of a mean for its weights is a
/// difference of terms, and a few long random rows have terms so alike that it would be all rounding.
const PER_ROW: [Shapes; 5] = [
    (&[3, 1], &[]),
    (&[9, 5], &[9, 1]),
    (&[5, 2, 3], &[5, 1, 1]),
    (&[3, 67], &[1]),
    (&[401, 401], &[401, 1]),
];

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let with_t = |value| Args::new().t([value]);
    match op.name() {
        "huber_loss" => weighted(&PER_VALUE, with_t(2.5)),
        "sigm_cross_entropy_loss" => weighted(&PER_VALUE, with_t(0.1)),
        "log_loss" => weighted_in(&PER_VALUE, 0.1..0.9, with_t(1e-3)),
        "log_poisson_loss" => [false, true]
            .map(|full| weighted_in(&PER_VALUE, -2.0..2.0, Args::new().named("full", full)))
            .concat(),
        "softmax_cross_entropy_loss" => {
            weighted(&[&PER_ROW[..], &[(&[4], &[1]), (&[2, 3, 4], &[3])]].concat(), with_t(0.1))
        }
        "cosine_distance_loss" => [
            weighted_in(&PER_ROW, 0.0..2.0, Args::new().named("axis", -1)),
            weighted_in(&[(&[5, 19], &[19])], 0.0..2.0, Args::new().named("axis", 0)),
        ]
        .concat(),
        "mean_pairwssqerr_loss" => weighted(&PER_ROW, Args::new()),
        "l2_loss" => unary(-8.0..8.0),
        "softmax_cross_entropy_loss_with_logits" => {
            let pair = |shape| Sample::new().input(shape).input_in(shape, 0.0..1.0);
            let along =
                |axis| SHAPES[1..].iter().map(move |shape| pair(shape).args(Args::new().i([axis])));
            along(0).chain(along(-1)).collect()
        }
        "sparse_softmax_cross_entropy_loss_with_logits" => {
            SHAPES.iter().filter_map(|shape| sparse(shape)).collect()
        }
        "weighted_cross_entropy_with_logits" => {
            let sample = |shape: &[usize], weights: &[usize]| {
                Sample::new().input_in(shape, 0.0..1.0).input(shape).input_in(weights, 0.5..2.0)
            };
            vec![sample(&[], &[1]), sample(&[3, 6], &[2, 3]), sample(&[401, 401], &[401])]
        }
        "ctc_beam" => vec![beam([2, 4, 3], [-1, 4, 2], true), beam([21, 81, 81], [0, 3, 1], false)],
        "ctc_loss" => {
            vec![ctc(1, 1, 0, 2), ctc(3, 9, 3, 4), ctc(2, 24, 9, 19), ctc(21, 81, 17, 81)]
        }
        _ => weighted(&PER_VALUE, Args::new()),
    }
}

fn weighted(shapes: &[Shapes], args: Args) -> Vec<Sample> {
    weighted_in(shapes, -8.0..8.0, args)
}

/// Each of `shapes` under each reduction.
fn weighted_in(shapes: &[Shapes], predictions: Range<f64>, args: Args) -> Vec<Sample> {
    let samples = shapes.iter().flat_map(|&(shape, weights)| {
        let inputs = Sample::new()
            .input_in(shape, predictions.clone())
            .input_in(weights, 0.5..2.0)
            .input_in(shape, 0.1..1.0);
        [0, 1, 2, 3].map(|reduction| inputs.clone().args(args.clone().i([reduction])))
    });
    samples.collect()
}

fn sparse(logits: &[usize]) -> Option<Sample> {
    let (&classes, labels) = logits.split_last()?;
    Some(Sample::new().input_in(labels, 0.0..classes as f64).input(logits))
}

/// The blank is class 0, and every example has enough frames.
fn ctc(batch: usize, frames: usize, labels: usize, classes: usize) -> Sample {
    Sample::new()
        .input_in([batch, labels], 1.0..classes as f64)
        .input_in([batch, frames, classes], -2.0..2.0)
        .input_in([batch], (labels / 2) as f64..(labels + 1) as f64)
        .input_in([batch], (2 * labels + 1) as f64..(frames + 1) as f64)
        .args(Args::new().i([0]))
}

fn beam(shape @ [batch, frames, _]: [usize; 3], args: [i64; 3], normalize: bool) -> Sample {
    Sample::new()
        .input_in(shape, -4.0..0.0)
        .input_in([batch], (frames / 2) as f64..(frames + 1) as f64)
        .args(Args::new().i(args).b([normalize]))
}
