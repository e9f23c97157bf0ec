//! The largest and the distinct values, against a sort and a map.

use std::cell::Cell;
use std::collections::BTreeMap;

use nd4rs::{Args, DType, ErrorKind, Spec, TypeSet};
use nd4rs_tests::cases::{check, refuse};
use nd4rs_tests::random::{config, draw, dtype, launch, to_f64};
use nd4rs_tests::values::{Case, case};
use proptest::prelude::*;
use rand::Rng;

/// Random values, then those that fill the filter: sorted, constant, periodic, and full of NaN.
const PATTERNS: [fn(f64, f64) -> f64; 8] = [
    |_, random| random,
    |at, _| at,
    |at, _| -at,
    |_, _| f64::NEG_INFINITY,
    |at, _| if at % 32.0 == 0.0 { at } else { 0.0 },
    |_, random| random.round() * 0.0,
    |_, random| if random > 99.0 { f64::NAN } else { random },
    |_, random| if random > 0.0 { f64::NAN } else { f64::INFINITY },
];

pub(crate) fn cases() -> Vec<Case> {
    let rows = "[[4,9,-2,7],[5,1,8,3]]";
    vec![
        case("top_k", rows, "[[9,7],[8,5]] i64:[[1,3],[2,0]]").i([2]),
        case("in_top_k", &format!("{rows} i32:[3,3]"), "[true,false]").i([2]),
        case("nth_element", rows, "[4,3]").i([0, 1]),
        case("nth_element", rows, "[7,5]").i([1, 1]),
        case("unique", "[7,2,7,5,7]", "[7,2,5] i64:[0,1,0,2,0]"),
        case("unique_with_counts", "[7,2,7,5,7]", "[7,2,5] i64:[0,1,0,2,0] i64:[3,1,1]"),
        case("listdiff", "[7,2,7,5] [2,9]", "[7,7,5] i64:[0,2,3]"),
        case("sort", rows, "[[-2,4,7,9],[1,3,5,8]] i64:[[2,0,3,1],[1,3,0,2]]"),
        case("sort", "[2,NaN,-0.0,2,0]", "[NaN,2,2,-0.0,0] i64:[1,0,3,2,4]")
            .named("descending", true),
        case("argsort", rows, "i64:[[0,1,0,1],[1,0,1,0]]").i([0]),
    ]
}

proptest! {
    #![proptest_config(config(600))]

    #[test]
    fn top_k_agrees_with_a_stable_sort(
        rows in 1..4_usize, len in prop_oneof![1..200_usize, 200..3000_usize],
        k in prop_oneof![1..20_usize, 20..400_usize], sorted: bool, pattern in 0..PATTERNS.len(),
        dtype in prop_oneof![Just(DType::F32), dtype(TypeSet::ANY)], launch in launch(), mut draw in draw(),
    ) {
        let (k, at) = (k.min(len), Cell::new(0.0));
        let x = draw.filled(dtype, &[rows, len], |random| {
            PATTERNS[pattern](at.replace(at.get() + 1.0), random.random_range(-100.0..100.0))
        });
        let args = Args::new().i([k as i64]).b([sorted]);
        let z = nd4rs::op("top_k")?.run(&launch, &[x.view()], &args)?;
        let (x, values) = (to_f64(&x.view()), to_f64(&z[0].view()));
        for (row, indices) in z[1].as_slice::<i64>()?.chunks(k).enumerate() {
            let key = |at: usize| if x[[row, at]].is_nan() { (true, 0.0) } else { (false, x[[row, at]]) };
            let mut order: Vec<_> = (0..len).collect();
            order.sort_by(|&a, &b| key(b).partial_cmp(&key(a)).unwrap());
            if !sorted {
                order[..k].sort();
            }
            for (rank, (&found, &expected)) in indices.iter().zip(&order).enumerate() {
                prop_assert_eq!(found as usize, expected);
                prop_assert_eq!(values[[row, rank]].to_bits(), x[[row, expected]].to_bits());
            }
        }
    }

    #[test]
    fn distinct_values_agree_with_a_map(
        len in prop_oneof![0..20_usize, 0..3000_usize], spread in 1..4000_i32, dtype in dtype(TypeSet::NUMERIC),
        launch in launch(), mut draw in draw(),
    ) {
        let [x, y] = [len, len / 2].map(|len| {
            draw.filled(dtype, &[len], |random| random.random_range(-spread..spread).into())
        });
        let whole = |view| -> Vec<_> { to_f64(&view).iter().map(|&value| value as i64).collect() };
        let (xs, ys) = (whole(x.view()), whole(y.view()));

        let (mut numbers, mut expected) = (BTreeMap::new(), [vec![], vec![], vec![]]);
        for &value in &xs {
            let number = *numbers.entry(value).or_insert_with(|| {
                expected[0].push(value);
                expected[2].push(0);
                expected[0].len() - 1
            });
            expected[1].push(number as i64);
            expected[2][number] += 1;
        }
        let found = nd4rs::op("unique_with_counts")?.run(&launch, &[x.view()], &Args::new())?;
        prop_assert_eq!([0, 1, 2].map(|output| whole(found[output].view())), expected);

        ys.iter().for_each(|value| _ = numbers.remove(value));
        let missing = xs.iter().copied().zip(0..).filter(|(value, _)| numbers.contains_key(value));
        let found = nd4rs::op("listdiff")?.run(&launch, &[x.view(), y.view()], &Args::new())?;
        prop_assert_eq!((whole(found[0].view()), whole(found[1].view())), missing.unzip());
    }
}

#[test]
fn large_integers_are_told_apart() {
    let x = "i64:[9007199254740992,9007199254740993]";
    check("top_k", &[x], &Args::new(), &["i64:[9007199254740993]", "i64:[1]"]);
    check("unique", &[x], &Args::new(), &[x, "i64:[0,1]"]);
    check("nth_element", &[x, "i32:1"], &Args::new(), &["i64:9007199254740993"]);
}

#[test]
fn nan_equals_nothing_and_zeros_are_equal() {
    let x = "[-0.0,NaN,0,NaN]";
    check("unique", &[x], &Args::new(), &["[-0.0,NaN,NaN]", "i64:[0,1,0,2]"]);
    check("listdiff", &[x, "[NaN,0]"], &Args::new(), &["[NaN,NaN]", "i64:[1,3]"]);
    check("nth_element", &[x, "0"], &Args::new(), &["NaN"]);
}

#[test]
fn a_tied_target_counts_as_top_k_does() {
    let inputs = ["[[1,1,1],[1,1,1],[0,1,NaN]]", "u8:[1,2,0]"];
    check("in_top_k", &inputs, &Args::new().i([2]), &["[true,false,false]"]);
    check("in_top_k", &inputs, &Args::new().i([9]), &["[true,true,true]"]);
}

#[test]
fn places_outside_the_row_are_refused() {
    refuse("top_k", &["[1,2]"], &Args::new().i([0]), "k must be from 1");
    refuse("top_k", &["1"], &Args::new(), "x must have an axis");
    refuse("in_top_k", &["[[1,2]]", "i32:[-1]"], &Args::new().i([1]), "targets[0] is -1");
    refuse("nth_element", &["[1,2]", "i32:2"], &Args::new(), "n is 2");
}

#[test]
fn distinct_values_have_no_shape_without_the_values() {
    let specs =
        nd4rs::op("unique").unwrap().output_specs(&[Spec::new(DType::F32, [2])], &Args::new());
    assert_eq!(specs.unwrap_err().kind(), ErrorKind::UnknownValues);
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn a_sort_is_stable(
        dtype in dtype(TypeSet::ANY), len in 1..700_usize, descending: bool, launch in launch(), mut draw in draw(),
    ) {
        let x = draw.awkward_operand(dtype, &[len, 2]);
        let args = Args::new().i([0]).b([descending]);
        let found = nd4rs::op("argsort").unwrap().run(&launch, &[x.view()], &args).unwrap();
        let (x, found) = (to_f64(&x.view()), to_f64(&found[0].view()));
        for column in 0..2 {
            let key = |row: usize| (x[[row, column]].is_nan(), x[[row, column]]);
            let compare = |a, b| key(a).partial_cmp(&key(b)).unwrap_or(std::cmp::Ordering::Equal);
            let mut rows = Vec::from_iter(0..len);
            rows.sort_by(|&a, &b| if descending { compare(b, a) } else { compare(a, b) });
            prop_assert!((0..len).all(|at| found[[at, column]] == rows[at] as f64));
        }
    }
}
