//! Random operands in random layouts, against the plain definitions in `f64`.

use std::f64::consts::TAU;

use nd4rs::ndarray::{ArrayD, Axis, Zip, arr0, array};
use nd4rs::{Args, DType, TypeSet};
use nd4rs_tests::random::{config, draw, dtype, launch, to_f64};
use nd4rs_tests::reference::{assert_near_at_scale, sigmoid};
use nd4rs_tests::values::{Case, case, literal};
use proptest::prelude::*;
use rand::Rng;

type Values = ArrayD<f64>;

/// The terms of a loss, from its predictions and labels.
type Terms = fn(&Values, &Values) -> Values;

/// The T argument of each loss that has one.
const T: f64 = 0.25;

const WEIGHTED: [(&str, Terms); 10] = [
    ("absolute_difference_loss", |x, y| (x - y).abs()),
    ("mean_sqerr_loss", |x, y| (x - y).pow2()),
    ("huber_loss", |x, y| (x - y).abs().mapv(|d| d.min(T).powi(2) / 2.0 + T * (d - d.min(T)))),
    ("hinge_loss", |x, y| each(x, y, |x, y| (1.0 - (2.0 * y - 1.0) * x).max(0.0))),
    ("log_loss", |x, y| each(x, y, |x, y| -y * (x + T).ln() - (1.0 - y) * (1.0 - x + T).ln())),
    ("log_poisson_loss", |x, y| {
        each(x, y, |x, y| x.exp() - x * y + y * y.ln() - y + (TAU * y).ln() / 2.0)
    }),
    ("sigm_cross_entropy_loss", |x, y| {
        each(x, &(y * (1.0 - T) + T / 2.0), |x, y| binary_entropy(x, y, 1.0))
    }),
    ("softmax_cross_entropy_loss", |x, y| {
        entropy(x, &(y * (1.0 - T) + T / x.shape()[2] as f64), Axis(2))
    }),
    ("cosine_distance_loss", |x, y| 1.0 - (x * y).sum_axis(Axis(1)).insert_axis(Axis(1))),
    ("mean_pairwssqerr_loss", |x, y| {
        let (errors, batch) = (x - y, x.shape()[0]);
        let terms = errors.outer_iter().map(|d| {
            let squares = d.iter().flat_map(|a| d.iter().map(move |b| (a - b).powi(2)));
            2.0 * squares.sum::<f64>() / (d.len() * (d.len() - 1)).max(1) as f64
        });
        Values::from_shape_vec(vec![batch, 1, 1], terms.collect()).unwrap()
    }),
];

fn each(x: &Values, y: &Values, term: fn(f64, f64) -> f64) -> Values {
    Zip::from(x).and(y).map_collect(|&x, &y| term(x, y))
}

fn binary_entropy(x: f64, y: f64, weight: f64) -> f64 {
    -weight * y * sigmoid(x).ln() - (1.0 - y) * sigmoid(-x).ln()
}

fn entropy(x: &Values, y: &Values, axis: Axis) -> Values {
    let softmax = x.exp() / x.exp().sum_axis(axis).insert_axis(axis);
    -(y * softmax.ln()).sum_axis(axis)
}

fn args_of(name: &str, reduction: i64) -> Args {
    let args = Args::new().i([reduction]);
    match name {
        "log_poisson_loss" | "cosine_distance_loss" => args.i([1]),
        _ if nd4rs::op(name).unwrap().arguments().len() == 2 => args.t([T]),
        _ => args,
    }
}

fn shape() -> impl Strategy<Value = [usize; 3]> {
    [0..5_usize, 1..12_usize, 1..40_usize]
}

/// A term's parts are of the order of 1, even where they cancel.
fn scale_of(terms: &Values) -> Values {
    (terms.abs() + 1.0) * 8.0
}

pub(crate) fn cases() -> Vec<Case> {
    let x = array![[[0.25, 0.75, 0.5], [0.125, 0.875, 0.375]]].into_dyn();
    let y = array![[[1.0, 0.25, 0.625], [0.5, 0.125, 0.75]]].into_dyn();
    let one_hot = array![[[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]].into_dyn();
    let (xs, ys) = (literal(&x), literal(&y));
    let near = |op, inputs: String, loss: Values| case(op, &inputs, &literal(&loss)).near();
    let mut cases = vec![
        near(
            "softmax_cross_entropy_loss_with_logits",
            format!("{xs} {ys}"),
            entropy(&x, &y, Axis(2)),
        ),
        near(
            "sparse_softmax_cross_entropy_loss_with_logits",
            format!("i32:[[2,0]] {xs}"),
            entropy(&x, &one_hot, Axis(2)),
        ),
        near(
            "weighted_cross_entropy_with_logits",
            format!("{ys} {xs} 3"),
            each(&x, &y, |x, y| binary_entropy(x, y, 3.0)),
        ),
        case("l2_loss", "[3,-4]", "12.5"),
    ];
    for (op, terms) in WEIGHTED {
        let sum = arr0(3.0 * terms(&x, &y).sum()).into_dyn();
        cases.push(near(op, format!("{xs} 3 {ys}"), sum).args(args_of(op, 1)));
    }
    cases
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn weighted_losses(
        (name, terms) in prop::sample::select(&WEIGHTED[..]), reduction in 0..4_i64, shape in shape(),
        shared in any::<[bool; 3]>(), dtype in dtype(TypeSet::FLOATS), launch in launch(), mut draw in draw(),
    ) {
        let [x, y] = [(); 2].map(|()| draw.filled(dtype, &shape, |random| random.random_range(0.01..1.0)));
        let terms = terms(&to_f64(&x.view()), &to_f64(&y.view()));
        let lengths = terms.shape().iter().zip(shared).map(|(&len, shared)| if shared { 1 } else { len });
        let w = draw.filled(dtype, &lengths.collect::<Vec<_>>(), |random| random.random_range(-0.5..2.0_f64).max(0.0));

        let weights = to_f64(&w.view()).broadcast(terms.shape()).unwrap().to_owned();
        let divisor = [1.0, 1.0, weights.sum(), weights.mapv(|w| f64::from(w != 0.0)).sum()][reduction as usize];
        let reduce = |terms: Values| match reduction {
            0 => terms * &weights,
            _ => arr0(if divisor == 0.0 { 0.0 } else { (terms * &weights).sum() / divisor }).into_dyn(),
        };
        let inputs = [x.view(), w.view(), y.view()];
        let loss = nd4rs::op(name)?.run(&launch, &inputs, &args_of(name, reduction))?;
        assert_near_at_scale(&loss[0].view(), &reduce(terms.clone()), &reduce(scale_of(&terms)));
    }

    #[test]
    fn softmax_losses(
        shape in shape(), axis in 0..3_usize, dtype in dtype(TypeSet::FLOATS), launch in launch(), mut draw in draw(),
    ) {
        let (x, y) = (draw.operand(dtype, &shape), draw.filled(dtype, &shape, |random| random.random()));
        let logits = to_f64(&x.view());
        let expected = entropy(&logits, &to_f64(&y.view()), Axis(axis));
        let op = nd4rs::op("softmax_cross_entropy_loss_with_logits")?;
        let loss = op.run(&launch, &[x.view(), y.view()], &Args::new().i([axis as i64]))?;
        assert_near_at_scale(&loss[0].view(), &expected, &scale_of(&expected));

        let labels = draw.filled(DType::U8, &shape[..2], |random| random.random_range(0..shape[2]) as f64);
        let classes = to_f64(&labels.view());
        let one_hot = Values::from_shape_fn(&shape[..], |at| f64::from(classes[[at[0], at[1]]] == at[2] as f64));
        let expected = entropy(&logits, &one_hot, Axis(2));
        let op = nd4rs::op("sparse_softmax_cross_entropy_loss_with_logits")?;
        let loss = op.run(&launch, &[labels.view(), x.view()], &Args::new())?;
        assert_near_at_scale(&loss[0].view(), &expected, &scale_of(&expected));
    }

    #[test]
    fn losses_with_no_gradient(
        shape in shape(), dtype in dtype(TypeSet::FLOATS), launch in launch(), mut draw in draw(),
    ) {
        let x = draw.operand(dtype, &shape);
        let [y, w] = [&shape[..], &shape[2..]].map(|shape| draw.filled(dtype, shape, |random| random.random()));
        let [logits, targets, weights] = [&x, &y, &w].map(|operand| to_f64(&operand.view()));
        let expected = Zip::from(&logits).and(&targets).and_broadcast(&weights).map_collect(|&x, &y, &w| binary_entropy(x, y, w));
        let op = nd4rs::op("weighted_cross_entropy_with_logits")?;
        let loss = op.run(&launch, &[y.view(), x.view(), w.view()], &Args::new())?;
        assert_near_at_scale(&loss[0].view(), &expected, &scale_of(&expected));

        let expected = arr0(logits.pow2().sum() / 2.0).into_dyn();
        let loss = nd4rs::op("l2_loss")?.run(&launch, &[x.view()], &Args::new())?;
        assert_near_at_scale(&loss[0].view(), &expected, &scale_of(&expected));
    }
}
