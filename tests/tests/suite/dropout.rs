//! Dropout, which is seeded, so that these tests always give one answer.

use nd4rs::{Args, Array, LaunchContext, TypeSet, View};
use nd4rs_tests::cases::{check, refuse};
use nd4rs_tests::random::{config, draw, dtype, launch, shape, to_f64};
use nd4rs_tests::reference::assert_near;
use proptest::prelude::*;

fn keeping(share: f64, seed: i64) -> Args {
    Args::new().t([share]).i([seed])
}

fn run(op: &str, launch: &LaunchContext, inputs: &[View], args: &Args) -> Array {
    nd4rs::op(op).unwrap().run(launch, inputs, args).unwrap().remove(0)
}

fn kept(shape: &[usize], args: &Args) -> Vec<bool> {
    let ones = Array::from_vec(vec![1.0_f32; shape.iter().product()], shape).unwrap();
    let z = run("dropout", LaunchContext::global(), &[ones.view()], args);
    z.as_slice::<f32>().unwrap().iter().map(|&value| value != 0.0).collect()
}

/// Holds the share of truths to `chance`, within four deviations.
#[track_caller]
fn assert_share(truths: impl ExactSizeIterator<Item = bool>, chance: f64) {
    let (expected, found) = (truths.len() as f64 * chance, truths.filter(|&is| is).count() as f64);
    assert!((found - expected).abs() < 4.0 * (expected * (1.0 - chance)).sqrt(), "{found}");
}

#[test]
fn values_are_kept_with_their_probability_and_independently() {
    for share in [0.001, 0.3, 0.5, 0.9] {
        let [first, second] = [1, 2].map(|seed| kept(&[400_000], &keeping(share, seed)));
        assert_share(first.iter().copied(), share);
        for other in [&second[..], &first[1..], &first[8..], &first[64..]] {
            let pairs = first.iter().zip(other).step_by(3);
            assert_share(pairs.map(|(a, b)| a != b), 2.0 * share * (1.0 - share));
        }
    }
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn a_seed_drops_the_same_places_in_any_call(
        (launch, dtype, shape, mut draw) in (launch(), dtype(TypeSet::FLOATS), shape(), draw()),
        (share, seed) in (0.1..1.0, any::<i64>()),
    ) {
        let (args, [x, g]) = (keeping(share, seed), [(); 2].map(|()| draw.operand(dtype, &shape)));
        let z = run("dropout", &launch, &[x.view()], &args);
        let dx = run("dropout_bp", &launch, &[x.view(), g.view()], &args);
        for (found, input) in [(z, x), (dx, g)] {
            let mut expected = to_f64(&input.view());
            for (value, is_kept) in expected.iter_mut().zip(kept(&shape, &args)) {
                *value = if is_kept { *value / share } else { 0.0 };
            }
            assert_near(&found.view(), &expected);
        }
    }
}

#[test]
fn a_noise_shape_drops_values_together() {
    let rows = kept(&[3, 50, 4], &keeping(0.5, 3).named("noise_shape", [50_usize, 1]));
    let draws = kept(&[50], &keeping(0.5, 3));
    assert!(rows.iter().enumerate().all(|(index, &is_kept)| is_kept == draws[index / 4 % 50]));
    refuse("dropout", &["[1,2,3,4]", "i32:[2]"], &keeping(0.5, 3), "noise_shape must broadcast");
}

#[test]
fn the_ends_of_the_probability() {
    check("dropout", &["[1,-0.0]"], &keeping(1.0, 3), &["[1,-0.0]"]);
    check("dropout_bp", &["[0,1]", "[2,3]"], &keeping(1.0, 3), &["[2,3]"]);
    let (x, never) = ("[-1,Infinity,NaN]", keeping(1e-300, 3));
    check("dropout", &[x], &never, &["[0,0,NaN]"]);
    check("dropout_bp", &[x, x], &never, &["[0,0,0]"]);
    for share in [0.0, -0.5, 1.5] {
        refuse("dropout", &[x], &keeping(share, 3), "keep_probability must be above 0");
    }
}
