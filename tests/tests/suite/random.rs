//! Random arrays, which are seeded, so that these tests always give one answer.

use nd4rs::{DType, LaunchContext, ops};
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
