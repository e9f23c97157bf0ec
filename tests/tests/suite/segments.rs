//! Reductions of the slices that share a number.

use nd4rs::{Args, Array, DType, Element, ErrorKind, LaunchContext, Spec};
use nd4rs_tests::cases::{array, check, refuse};
use nd4rs_tests::random::{self, to_f64};
use nd4rs_tests::values::{Case, case};
use proptest::prelude::*;
use proptest::sample::select;
use rand::Rng;

type Reference = fn(&[f64]) -> f64;

const STATISTICS: [(&str, Reference); 6] = [
    ("sum", |values| values.iter().sum()),
    ("mean", |values| values.iter().sum::<f64>() / values.len().max(1) as f64),
    ("sqrt_n", |values| values.iter().sum::<f64>() / (values.len().max(1) as f64).sqrt()),
    ("prod", |values| values.iter().product()),
    ("max", |values| values.iter().copied().fold(f32::MIN.into(), f64::max)),
    ("min", |values| values.iter().copied().fold(f32::MAX.into(), f64::min)),
];

pub(crate) fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (name, reference) in STATISTICS {
        let z = format!("[{},{}]", reference(&[2.0, -3.0]), reference(&[5.0, 0.5, 4.0]));
        let shuffled = "[5,2,0.5,4,-3] i32:[1,0,1,1,0]";
        cases.push(case(&format!("unsorted_segment_{name}"), shuffled, &z).i([2]).near());
        if name != "sqrt_n" {
            let sorted = "[2,-3,5,0.5,4] i32:[0,0,1,1,1]";
            cases.push(case(&format!("segment_{name}"), sorted, &z).near());
        }
    }
    cases
}

proptest! {
    #![proptest_config(random::config(200))]

    #[test]
    fn each_segment_is_reduced_alone(
        (name, reference) in select(STATISTICS.to_vec()),
        rows in prop_oneof![0..9_usize, 0..2000_usize],
        width in select(vec![1, 2, 9, 67]),
        count in 1..30_usize,
        launch in random::launch(),
        mut draw in random::draw(),
    ) {
        let x = draw.filled(DType::F32, &[rows, width], |random| random.random_range(0.9..1.1));
        let ids = draw.filled(DType::I16, &[rows], |random| random.random_range(0..count) as f64);
        let mut z = draw.operand(DType::F32, &[count, width]);
        let (op, args) = (nd4rs::op(&format!("unsorted_segment_{name}"))?, Args::new().i([count as i64]));
        op.run_into(&launch, &[x.view(), ids.view()], &args, &mut [z.view_mut()])?;

        let [x, ids, z] = [x, ids, z].map(|array| to_f64(&array.view()));
        for segment in 0..count {
            let members: Vec<_> = (0..rows).filter(|&row| ids[[row]] == segment as f64).collect();
            for column in 0..width {
                let expected = reference(&Vec::from_iter(members.iter().map(|&row| x[[row, column]])));
                prop_assert!((z[[segment, column]] - expected).abs() <= 1e-5 * expected.abs());
            }
        }
    }
}

#[test]
fn a_long_sum_neither_stalls_nor_drifts() {
    let total = |value: &str, rows: usize| {
        let (value, id) = (array(value), array("u8:0"));
        let inputs =
            [value.view().broadcast([rows]).unwrap(), id.view().broadcast([rows]).unwrap()];
        let z: Vec<Array> = nd4rs::op("segment_sum")
            .unwrap()
            .run(LaunchContext::global(), &inputs, &Args::new())
            .unwrap();
        f64::from_scalar(z[0].view().scalars().next().unwrap())
    };
    assert_eq!(total("f16:1", 5000), 5000.0);
    assert_eq!(total("bf16:1", 1 << 20), f64::from(1 << 20));
    assert_eq!(total("0.1", 1_000_000), 100_000.0);
}

#[test]
fn an_empty_segment_differs_from_an_infinite_one() {
    let (ids, three) = ("i32:[0,2,2]", Args::new().i([3]));
    check("segment_max", &["[-Infinity,NaN,1]", ids], &Args::new(), &["[-Infinity,0,NaN]"]);
    check(
        "unsorted_segment_max",
        &["f16:[-Infinity,1,2]", ids],
        &three,
        &["f16:[-Infinity,-65504,2]"],
    );
    check("unsorted_segment_max", &["i8:[-128,1,2]", ids], &three, &["i8:[-128,-127,2]"]);
    check("unsorted_segment_max", &["u8:[0,1,2]", ids], &three, &["u8:[0,0,2]"]);
    check("unsorted_segment_min", &["u8:[0,1,2]", ids], &three, &["u8:[0,255,1]"]);
    check("segment_mean", &["i32:[1,16777217,-16777216]", ids], &Args::new(), &["[1,0,0.5]"]);
}

#[test]
fn a_product_has_a_gradient_where_factors_are_zero() {
    let ids = "i32:[0,0,0,1,1,1]";
    check(
        "segment_prod_bp",
        &["[2,0,3,0,5,0]", ids, "[10,10]"],
        &Args::new(),
        &["[0,60,0,0,0,0]", ids],
    );
    let (tiny, ids) = ("[1e-30,1e-30]", "i32:[0,0]");
    check("segment_prod_bp", &[tiny, ids, "[1]"], &Args::new(), &[tiny, ids]);
}

#[test]
fn each_exact_tie_gets_the_gradient() {
    let (ids, one) = ("i32:[0,0,0]", Args::new().i([1]));
    check("unsorted_segment_max_bp", &["[1e-9,0,1e-9]", ids, "[5]"], &one, &["[5,0,5]", ids]);
    let x = "i64:[9007199254740993,9007199254740992,9007199254740993]";
    check("segment_min_bp", &[x, ids, "[5]"], &Args::new(), &["[0,5,0]", ids]);
}

#[test]
fn wrong_ids_are_named() {
    let (x, none, two) = ("[1,2,3]", Args::new(), Args::new().i([2]));
    refuse("segment_sum", &[x, "i32:[0,5,1]"], &none, "ids[2] is 1, which is below the one before");
    refuse("segment_sum", &[x, "i32:[-1,0,1]"], &none, "ids[0] is -1");
    refuse("segment_sum", &[x, "i32:[0,1]"], &none, "ids must have a value for each");
    refuse("unsorted_segment_sum", &[x, "i32:[0,2,1]"], &two, "ids[1] is 2");
    refuse("unsorted_segment_sum_bp", &[x, "i32:[0,0,1]", x], &two, "g must have shape [2]");
    refuse("unsorted_segment_sum_bp", &[x, "i32:[0,0,1]", x, "i64:2"], &none, "count must be 3");
}

#[test]
fn sorted_segments_are_counted_from_the_values() {
    let specs = [Spec::new(DType::F32, [2]), Spec::new(DType::I32, [2])];
    let specs = nd4rs::op("segment_sum").unwrap().output_specs(&specs, &Args::new());
    assert_eq!(specs.unwrap_err().kind(), ErrorKind::UnknownValues);
}
