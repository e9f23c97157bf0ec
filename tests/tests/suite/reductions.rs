//! Reductions against plain loops, along any axes and in any layout, and their corners.

use nd4rs::ndarray::ArrayD;
use nd4rs::{Args, Array, DType, TypeSet, View, ops};
use nd4rs_tests::cases::{array, call, check, refuse};
use nd4rs_tests::lanes::{axes, lanes_of};
use nd4rs_tests::random::{config, draw, dtype, launch, shape};
use nd4rs_tests::reference::{assert_near, assert_near_at_scale};
use nd4rs_tests::values::{Case, case};
use proptest::prelude::*;
use rand::Rng;

type Statistic = fn(&[f64]) -> f64;
type Key = fn(f64) -> f64;

fn mean(lane: &[f64]) -> f64 {
    sum(lane.iter().copied()) / lane.len() as f64
}

/// Neumaier's sum, which is exact enough to judge those in `f64`.
fn sum(terms: impl Iterator<Item = f64>) -> f64 {
    let (sum, lost) = terms.fold((0.0_f64, 0.0), |(sum, lost), term| {
        let (large, small) = if sum.abs() > term.abs() { (sum, term) } else { (term, sum) };
        (sum + term, lost + (large - (sum + term) + small))
    });
    sum + lost
}

fn variance(lane: &[f64]) -> f64 {
    let mean = mean(lane);
    sum(lane.iter().map(|x| (x - mean).powi(2))) / lane.len() as f64
}

/// The first NaN, or else the first of the largest keys.
fn first_largest(lane: &[f64], key: Key) -> usize {
    let better = |best: usize, at: usize| if key(lane[at]) > key(lane[best]) { at } else { best };
    lane.iter().position(|x| x.is_nan()).unwrap_or_else(|| (0..lane.len()).fold(0, better))
}

const STATISTICS: [(&str, Statistic); 6] = [
    ("reduce_sum", |lane| sum(lane.iter().copied())),
    ("reduce_mean", mean),
    ("reduce_norm1", |lane| sum(lane.iter().map(|x| x.abs()))),
    ("reduce_norm2", |lane| sum(lane.iter().map(|x| x * x)).sqrt()),
    ("reduce_variance", variance),
    ("reduce_logsumexp", |lane| sum(lane.iter().map(|x| x.exp())).ln()),
];

pub(crate) fn cases() -> Vec<Case> {
    let rows = |op, z: &str| case(op, "[[1,-3,8,2],[-9,4,-1,-2]]", z).i([1]).near();
    let roots = |[a, b]: [f64; 2]| format!("[{},{}]", a.sqrt(), b.sqrt());
    let pair = |op, z: f64| case(op, "[1,2,-2] [2,-3,6]", &z.to_string()).near();
    let truths = |op, z| case(op, "[[0,0],[-2,0],[3,4]]", z).i([1]);
    let percentile =
        |rule, z| case("percentile", "[9,1,7,3,5]", z).t([45.0]).named("interpolation", rule);
    vec![
        rows("reduce_sum", "[8,-8]"),
        rows("reduce_prod", "[-48,-72]"),
        rows("reduce_mean", "[2,-2]"),
        rows("reduce_max", "[8,4]"),
        rows("reduce_min", "[-3,-9]"),
        rows("reduce_norm1", "[14,16]"),
        rows("reduce_sqnorm", "[78,102]"),
        rows("reduce_norm2", &roots([78.0, 102.0])),
        rows("reduce_norm_max", "[8,9]"),
        rows("norm", "[14,16]").t([2.0]),
        rows("reduce_variance", "[15.5,21.5]"),
        rows("reduce_stdev", &roots([15.5, 21.5])),
        rows("reduce_stdev", &roots([62.0 / 3.0, 86.0 / 3.0])).named("bias_corrected", true),
        case("reduce_variance", "[1,2,6]", "7").named("bias_corrected", true).near(),
        case("reduce_logsumexp", "[1,2]", &(1_f64.exp() + 2_f64.exp()).ln().to_string()).near(),
        rows("argmax", "i64:[2,1]"),
        rows("argmin", "i64:[1,0]"),
        rows("argamax", "i64:[2,0]"),
        rows("argamin", "i64:[0,2]"),
        pair("reduce_dot", -16.0),
        pair("cosine_distance", 1.0 + 16.0 / (3.0 * 7.0)),
        pair("euclidean_distance", 90_f64.sqrt()),
        pair("manhattan_distance", 14.0),
        truths("all", "[false,false,true]"),
        truths("any", "[false,true,true]"),
        truths("count_nonzero", "i64:[0,1,2]"),
        percentile("lower", "3"),
        percentile("higher", "5"),
        percentile("nearest", "5"),
        case("percentile", "[9,1,7,3,5]", "3").t([30.0]),
        case("moments", "[[1,3],[4,10]]", "[[2],[7]] [[1],[9]]").i([1]).t([1.0]),
        case("sufficient_statistics", "[[1,3],[4,10]] i32:[0]", "2 [5,13] [17,109]"),
        case("sufficient_statistics", "i8:[1,3,7] i32:[0]", "i8:3 i8:5 i8:27 i8:2").t([2.0]),
        case("knn_mindistance", "[-2,0.5,9] [1,0,0] [2,1,5]", "5"),
        case("hashcode", "i8:[2,-1]", &format!("i64:{}", (31 + 2) * 31 - 1)),
        case("hashcode", "f16:[1]", &format!("i64:{}", 31 + 0x3f80_0000)),
    ]
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn statistics_match_their_definitions(
        dtype in dtype(TypeSet::FLOATS), shape in shape(), chosen: [bool; 10], launch in launch(), mut draw in draw(),
    ) {
        let (x, axes) = (draw.operand(dtype, &shape), axes(&shape, chosen));
        let lanes = lanes_of(&x.view(), &axes);
        for (name, statistic) in STATISTICS {
            let z = nd4rs::op(name).unwrap().run(&launch, &[x.view()], &Args::new().i(axes.clone())).unwrap();
            let scale = lanes.map(|lane| statistic(&lane.iter().map(|x| x.abs()).collect::<Vec<_>>()).max(statistic(lane)));
            assert_near_at_scale(&z[0].view(), &lanes.map(|lane| statistic(lane)), &scale);
        }
    }

    #[test]
    fn the_first_extreme_is_found(
        dtype in dtype(TypeSet::NUMERIC), shape in shape(), chosen: [bool; 10], rarity in 1..14_u32,
        launch in launch(), mut draw in draw(),
    ) {
        // The ends of `i64` would be alike as `f64`.
        let end = if dtype.is_float() { f64::INFINITY } else { 1e9 };
        let x = draw.filled(dtype, &shape, |random| match random.random_range(0..4 << rarity) {
            0 => f64::NAN,
            1 => end,
            2 => -end,
            _ => random.random_range(-100..100).into(),
        });
        let (x, axes) = (x.view(), axes(&shape, chosen));
        let lanes = lanes_of(&x, &axes);
        prop_assume!(!x.is_empty());
        let run = |name| nd4rs::op(name).unwrap().run(&launch, &[x.view()], &Args::new().i(axes.clone())).unwrap().remove(0);
        let keys: [(&str, Key); 4] =
            [("argmax", |x| x), ("argmin", |x| -x), ("argamax", f64::abs), ("argamin", |x| -x.abs())];
        for (name, key) in keys {
            assert_near(&run(name).view(), &lanes.map(|lane| first_largest(lane, key) as f64));
        }
        for (name, (_, key)) in ["reduce_max", "reduce_min"].into_iter().zip(keys) {
            assert_near(&run(name).view(), &lanes.map(|lane| lane[first_largest(lane, key)]));
        }
    }
}

#[test]
fn integers_are_reduced_exactly() {
    let (x, all) = (["i64:[9007199254740993,2,-1]"], Args::new());
    check("reduce_sum", &x, &all, &["i64:9007199254740994"]);
    check("reduce_prod", &x, &all, &["i64:-18014398509481986"]);
    check("argmax", &["i64:[9007199254740992,9007199254740993]"], &all, &["i64:1"]);
    check("argamax", &["i8:[127,-128]"], &all, &["i64:1"]);
}

#[test]
fn a_half_sum_does_not_stall() {
    let one = array("f16:1");
    let sum = ops::reduce_sum(one.view().broadcast([4096, 3]).unwrap()).axes(&[0]).run();
    assert_eq!(sum.unwrap(), array("f16:[4096,4096,4096]"));
}

#[test]
fn large_and_small_values_keep_their_digits() {
    let near = |op, x: &str, expected: f64| {
        assert_near(
            &call(op, &[x], &Args::new()).unwrap()[0].view(),
            &ArrayD::from_elem(vec![], expected),
        );
    };
    near("reduce_norm2", "[3e30,4e30]", 5e30);
    near("reduce_norm2", "[3e-30,4e-30]", 5e-30);
    near("reduce_norm2", "f64:[3e200,4e200]", 5e200);
    near("reduce_variance", "[16777215,16777216,16777216]", 2.0 / 9.0);
    near("reduce_variance", "[1e30,-1e30,3e29]", f64::INFINITY);
    near("reduce_logsumexp", "[1000,1000]", 1000.0 + 2_f64.ln());
    near("reduce_logsumexp", "[0,-30]", (-30_f64).exp());
    near("reduce_logsumexp", "[-Infinity,-Infinity]", f64::NEG_INFINITY);
}

#[test]
fn no_values_give_the_identity_or_an_error() {
    for (op, z) in [
        ("reduce_sum", "0"),
        ("reduce_prod", "1"),
        ("reduce_mean", "NaN"),
        ("all", "true"),
        ("any", "false"),
    ] {
        check(op, &["[]"], &Args::new(), &[z]);
    }
    refuse("argmax", &["[]"], &Args::new(), "must have values");
}

#[test]
fn truths_are_counted() {
    let (x, rows) = (["[[0,0],[0.5,0],[NaN,-1]]"], Args::new().i([1]));
    check("all", &x, &rows, &["[false,false,true]"]);
    check("any", &x, &rows, &["[false,true,true]"]);
    check("count_nonzero", &x, &rows, &["i64:[0,1,2]"]);
}

#[test]
fn each_kind_of_norm_and_distance_has_its_value() {
    let x = ["[[3,0],[0,-4]]"];
    for (kind, z) in [(0.0, "5"), (1.0, "5"), (2.0, "7"), (3.0, "5"), (4.0, "4")] {
        check("norm", &x, &Args::new().t([kind]), &[z]);
    }
    let cubic = ops::norm(&array("[3,-4,5]"), ops::NormKind::P).p(3.0).run().unwrap();
    assert_near(&cubic.view(), &ArrayD::from_elem(vec![], 6.0));
    refuse("norm", &["[1]"], &Args::new().t([0.0]), "over 2 axes");

    let (pair, rows) = (["[[3,0],[0,0]]", "[[0,4],[0,2]]"], Args::new().i([1]));
    check("euclidean_distance", &pair, &rows, &["[5,2]"]);
    check("manhattan_distance", &pair, &rows, &["[7,2]"]);
    check("cosine_distance", &pair, &rows, &["[1,1]"]);
    check("cosine_distance", &["[2,0]", "[-8,0]"], &Args::new(), &["2"]);
    check("reduce_dot", &["[1,2]", "[3,4]"], &Args::new(), &["11"]);
}

#[test]
fn gradients_are_defined_at_ties_and_zeros() {
    let gradient = |op, x, dx| check(op, &[x, "2"], &Args::new(), &[dx]);
    gradient("reduce_max_bp", "[1,3,3]", "[0,2,0]");
    gradient("reduce_prod_bp", "[2,0,3]", "[0,12,0]");
    gradient("reduce_prod_bp", "[0,0,3]", "[0,0,0]");
    gradient("reduce_prod_bp", "[1e-25,1e-25]", "[2e-25,2e-25]");
    gradient("reduce_prod_bp", "[1e30,1e30]", "[2e30,2e30]");
    gradient("reduce_prod_bp", "[Infinity,2]", "[4,Infinity]");
    gradient("reduce_norm2_bp", "[0,0]", "[0,0]");
    gradient("reduce_stdev_bp", "[0.1,0.1,0.1]", "[0,0,0]");
}

#[test]
fn a_percentile_is_one_of_the_values() {
    let values: Vec<i64> = (0..100_000).map(|at| (1 << 60) + at * 7919 % 100_000).collect();
    let x =
        View::from_slice(&values, [1, values.len()]).unwrap().broadcast([3, values.len()]).unwrap();
    let z = ops::percentile(&x, 25.0)
        .interpolation(ops::Interpolation::Lower)
        .axes(&[1])
        .run()
        .unwrap();
    assert_eq!(z, Array::from_vec(vec![(1_i64 << 60) + 24_999; 3], [3]).unwrap());
    assert_eq!(z.dtype(), DType::I64);
    check("percentile", &["[1,NaN,2]"], &Args::new().t([0.0]), &["NaN"]);
}

#[test]
fn every_value_counts_in_a_hash() {
    let hash_with_one_at = |at: usize| {
        let x = Array::from_vec((0..1100).map(|other| u8::from(other == at)).collect(), [1100])
            .unwrap();
        let hash = nd4rs::op("hashcode").unwrap().run(
            nd4rs::LaunchContext::global(),
            &[x.view()],
            &Args::new(),
        );
        hash.unwrap()[0].view().item::<i64>().unwrap()
    };
    let of_zeros = hash_with_one_at(usize::MAX);
    assert!((0..1100).all(|at| hash_with_one_at(at) != of_zeros));
}
