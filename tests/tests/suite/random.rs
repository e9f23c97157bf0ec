//! Random arrays, which are seeded, so that these tests always give one answer.

use std::collections::BTreeMap;

use nd4rs::{Args, DType, LaunchContext, ops};
use nd4rs_tests::cases::{call, refuse};
use nd4rs_tests::random::to_f64;
use nd4rs_tests::values::{Case, case};

const COUNT: usize = 200_000;

/// Kolmogorov's distance to a distribution, in units in which chance gives 2 once in 1,500 times.
fn distance(values: impl IntoIterator<Item = f64>, share_below: impl Fn(f64) -> f64) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let gap =
        |(rank, &value): (usize, &f64)| (share_below(value) - rank as f64 / COUNT as f64).abs();
    values.iter().enumerate().map(gap).fold(0.0, f64::max) * (COUNT as f64).sqrt()
}

/// Only draws that are certain. The tests below and in `dropout` hold the others to their chances.
pub(crate) fn cases() -> Vec<Case> {
    vec![
        case("random_normal", "i32:[2]", "[2.5,2.5]").t([2.5, 0.0]).i([7]),
        case("randomuniform", "i32:[2]", "i8:[3,3]")
            .t([2.5, 4.0])
            .named("dtype", "i8")
            .named("seed", 7),
        case("random_bernoulli", "i32:[2]", "[1,1]").t([1.0]).i([7]),
        case("random_exponential", "i32:[2]", "[0,0]").t([1e300]).i([7]),
        case("random_gamma", "i32:[2] [3e30] 1e30", "[[3],[3]]").i([7]).near(),
        case("random_poisson", "i32:[2] [0]", "[[0],[0]]").i([7]),
        case("random_multinomial", "[[-Infinity,0],[Infinity,9]] i32:2", "i64:[[1,1],[0,0]]")
            .i([0, 10, 7]),
        case("random_shuffle", "[[2,-3]]", "[[2,-3]]").i([7]),
        case("random_crop", "[[2,-3]] i32:[1,2]", "[[2,-3]]").i([7]),
        case("dropout", "[2,-3]", "[2,-3]").t([1.0]).i([7]),
    ]
}

#[test]
fn the_values_follow_their_distributions() {
    for dtype in [DType::F32, DType::F64] {
        let uniform =
            ops::randomuniform(1, &[COUNT]).min(-3.0).max(5.0).dtype(dtype).run().unwrap();
        assert!(distance(to_f64(&uniform.view()), |x| (x + 3.0) / 8.0) < 2.0);
        let normal =
            ops::random_normal(1, &[COUNT]).mean(1.0).deviation(2.0).dtype(dtype).run().unwrap();
        assert!(
            distance(to_f64(&normal.view()), |x| libm::erfc((1.0 - x) / 8_f64.sqrt()) / 2.0) < 2.0
        );
    }
}

fn draws(op: &str, inputs: &[&str], args: Args) -> Vec<f64> {
    to_f64(&call(op, inputs, &args).unwrap()[0].view()).into_iter().collect()
}

/// Pearson's test. Chance alone fails it less than once in 10,000 times.
#[track_caller]
fn assert_shares<K: Ord>(
    outcomes: impl IntoIterator<Item = K>,
    chances: impl IntoIterator<Item = (K, f64)>,
) {
    let mut counts = BTreeMap::new();
    outcomes.into_iter().for_each(|outcome| *counts.entry(outcome).or_insert(0.0) += 1.0);
    let (total, mut statistic, mut classes) = (counts.values().sum::<f64>(), 0.0, 0.0_f64);
    for (outcome, chance) in chances.into_iter().filter(|(_, chance)| chance * total >= 5.0) {
        statistic +=
            (counts.remove(&outcome).unwrap_or(0.0) - chance * total).powi(2) / (chance * total);
        classes += 1.0;
    }
    assert!(statistic < classes + 7.0 * classes.sqrt() + 5.0, "{statistic} over {classes} classes");
    assert!(counts.values().sum::<f64>() < 2e-3 * total, "too many outcomes are rare ones");
}

#[test]
fn waiting_times_follow_their_distributions() {
    let (shape, seeded) = (&format!("i32:[{COUNT}]"), || Args::new().i([5]));
    let times = draws("random_exponential", &[shape], seeded().t([4.0]));
    assert!(distance(times, |x| 1.0 - (-4.0 * x).exp()) < 2.0);

    let gamma = |alpha: &str| draws("random_gamma", &[shape, alpha, "f64:2"], seeded());
    assert!(distance(gamma("f64:0.5"), |x| libm::erf((2.0 * x).sqrt())) < 2.0);
    assert!(distance(gamma("f64:1"), |x| 1.0 - (-2.0 * x).exp()) < 2.0);
    assert!(
        distance(gamma("f64:3"), |x| 1.0 - (-2.0 * x).exp() * (1.0 + 2.0 * x + 2.0 * x * x)) < 2.0
    );
}

#[test]
fn counts_follow_their_distributions() {
    let (shape, seeded) = (&format!("i32:[{COUNT}]"), || Args::new().i([5]));
    let whole = |values: Vec<f64>| values.into_iter().map(|value| value as i32);
    let coins = draws("random_bernoulli", &[shape], seeded().t([0.3]));
    assert_shares(whole(coins), [(0, 0.7), (1, 0.3)]);

    for mean in [0.4, 9.0, 10.0, 47.5, 3000.0_f64] {
        let chance = |count: f64| (count * mean.ln() - mean - libm::lgamma(count + 1.0)).exp();
        let counts = draws("random_poisson", &[shape, &mean.to_string()], seeded());
        assert_shares(whole(counts), (0..4000).map(|count| (count, chance(count.into()))));
    }

    let logits = format!("f64:[[1000],[-Infinity],[{}]]", 1000.0 + 3_f64.ln());
    let classes = draws("random_multinomial", &[&logits, shape], Args::new().named("seed", 5));
    assert_shares(whole(classes), [(0, 0.25), (2, 0.75)]);
}

#[test]
fn every_order_and_every_offset_is_as_likely() {
    let outcomes = |op: &'static str, inputs: &'static [&str]| {
        let number =
            |values: Vec<f64>| values.iter().fold(0, |number, &digit| 10 * number + digit as i32);
        (0..6000).map(move |seed| number(draws(op, inputs, Args::new().i([seed]))))
    };
    let orders = [123, 132, 213, 231, 312, 321].map(|order| (order, 1.0 / 6.0));
    assert_shares(outcomes("random_shuffle", &["[1,2,3]"]), orders);
    let blocks = [12, 23, 45, 56].map(|block| (block, 0.25));
    assert_shares(outcomes("random_crop", &["[[1,2,3],[4,5,6]]", "i32:[1,2]"]), blocks);
}

#[test]
fn a_parameter_outside_its_domain_is_named() {
    let seeded = || Args::new().named("seed", 5);
    refuse("random_bernoulli", &["i32:[2]"], &seeded().t([1.5]), "probability must be from 0 to 1");
    refuse(
        "random_exponential",
        &["i32:[2]"],
        &seeded().t([0.0]),
        "rate must be finite and above 0",
    );
    refuse("random_gamma", &["i32:[2]", "[1,NaN]"], &seeded(), "alpha[1] is NaN");
    refuse("random_poisson", &["i32:[2]", "[-1]"], &seeded(), "lambda[0] is -1");
    refuse("random_multinomial", &["[[-Infinity]]", "i32:1"], &seeded(), "are all −∞");
    refuse("random_crop", &["[1,2]", "i32:[3]"], &seeded(), "that fits into it");
}

#[test]
fn neighbouring_seeds_and_values_are_unrelated() {
    let [first, second] = [1, 2].map(|seed| ops::random_normal(seed, &[COUNT]).run().unwrap());
    let [first, second] = [&first, &second].map(|array| array.as_slice::<f32>().unwrap());
    for other in [second, &second[1..], &first[1..]] {
        let sum: f64 = first.iter().zip(other).map(|(a, b)| f64::from(a * b)).sum();
        assert!(sum.abs() < 4.0 * (COUNT as f64).sqrt());
    }
}

#[test]
fn a_seed_gives_the_same_values_on_any_threads_and_strides() {
    let expected = ops::random_normal(7, &[400, 500]).run().unwrap();
    let mut z = nd4rs::Array::zeros(DType::F32, [500, 400]).unwrap();
    let launch = LaunchContext::default().with_threads(3);
    ops::random_normal(7, &[400, 500]).on(&launch).run_into(z.view_mut().transpose()).unwrap();
    assert_eq!(z.view().transpose().to_array().unwrap(), expected);
}

#[test]
fn the_upper_bound_is_never_reached() {
    for (dtype, max, largest) in [(DType::BF16, 1.0, 1.0 - 1.0 / 256.0), (DType::I8, 128.0, 127.0)]
    {
        let values = ops::randomuniform(3, &[COUNT]).max(max).dtype(dtype).run().unwrap();
        assert_eq!(to_f64(&values.view()).fold(0.0, |a, &b| b.max(a)), largest);
    }
    assert!(ops::randomuniform(3, &[1]).max(129.0).dtype(DType::I8).run().is_err());
}

#[test]
fn a_seed_keeps_its_normal_values() {
    let expected = [
        (0, -0.9422576653840772),
        (1, -1.0013831968636933),
        (2047, 1.269200062887349),
        (2048, -1.1025310808220683),
        (4999, -1.20710801291037),
    ];
    for (dtype, tolerance) in [(DType::F32, 1e-5), (DType::F64, 1e-14)] {
        let values = to_f64(&ops::random_normal(7, &[5000]).dtype(dtype).run().unwrap().view());
        for (at, expected) in expected {
            assert!((values[at] - expected).abs() < tolerance, "{dtype} at {at}");
        }
    }
}
