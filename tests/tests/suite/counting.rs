//! Counts in bins.

use nd4rs::{Args, Array, DType, LaunchContext, TypeSet};
use nd4rs_tests::cases::{array, check, refuse};
use nd4rs_tests::random::{config, draw, dtype, launch, shape, to_f64};
use nd4rs_tests::values::{Case, case};
use proptest::prelude::*;
use rand::Rng;

pub(crate) fn cases() -> Vec<Case> {
    vec![
        case("bincount", "i32:[3,1,3] [0.5,2,4]", "[0,2,0,4.5]"),
        case("histogram", "[1,2,7,4.5,2.5]", "i64:[3,1,1]").i([3]),
        case("histogram_fixed_width", "[-9,2,4.5,6,9,8] [1,7]", "i64:[2,1,3]").i([3]),
        case("confusion_matrix", "i32:[0,1,1,1] i32:[1,0,0,1]", "i64:[[0,1],[2,1]]"),
        case("zero_fraction", "[0,2,-3,4]", "f64:0.25"),
    ]
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn counts_agree_with_a_plain_loop(
        shape in shape(), dtype in dtype(TypeSet::NUMERIC), bins in 1..30_i64, launch in launch(), mut draw in draw(),
    ) {
        let x = draw.filled(dtype, &shape, |random| random.random_range(0..40).into());
        let weights = draw.operand(DType::F64, &shape);
        let (mut counts, mut sums) = (vec![0; bins as usize], vec![0.0; bins as usize]);
        for (&value, weight) in to_f64(&x.view()).iter().zip(to_f64(&weights.view())) {
            counts[((value as i64 - 5) * bins / 30).clamp(0, bins - 1) as usize] += 1;
            sums.get_mut(value as usize).into_iter().for_each(|sum| *sum += weight);
        }
        let (range, args) = (array("[5,35]"), Args::new().i([bins]));
        let z = nd4rs::op("histogram_fixed_width")?.run(&launch, &[x.view(), range.view()], &args)?;
        prop_assert_eq!(z[0].as_slice::<i64>()?, counts);
        if !dtype.is_float() {
            let args = Args::new().i([bins, bins]);
            let z = nd4rs::op("bincount")?.run(&launch, &[x.view(), weights.view()], &args)?;
            prop_assert_eq!(z[0].as_slice::<f64>()?, sums);
        }
    }
}

#[test]
fn bincount_takes_its_lengths_and_weights_in_every_form() {
    let (x, none) = ("i32:[1,1,3]", Args::new());
    check("bincount", &[x], &Args::new().i([-1, 2, 10]), &["i64:[0,2]"]);
    check("bincount", &[x, "0.5"], &none, &["[0,1,0,0.5]"]);
    check("bincount", &[x, "f64:[]"], &none, &["f64:[0,2,0,1]"]);
    check("bincount", &[x, "i64:5", "i64:9"], &none, &["i64:[0,2,0,1,0]"]);
    check("bincount", &[x, "[1,2,3]", "i32:2", "i32:[]"], &none, &["[0,3]"]);
    check("bincount", &["i32:[]"], &Args::new().i([2]), &["i32:[0,0]"]);
    check("bincount", &["u64:[18446744073709551615,0]"], &Args::new().i([0, 1]), &["i32:[1]"]);
    refuse("bincount", &["i32:[0,-1]"], &none, "x[1] is -1");
    refuse("bincount", &["i64:[9223372036854775807]"], &none, "too large");
}

#[test]
fn a_histogram_is_exact_for_any_range() {
    let count = |x, bins, z| check("histogram", &[x], &Args::new().i([bins]), &[z]);
    count("i32:[0,1,2,3,4,5]", 4, "i64:[2,1,1,2]");
    count("i64:[-9223372036854775808,-1,0,9223372036854775807]", 2, "i64:[2,2]");
    count("f64:[-1e308,-1e307,1e308]", 2, "i64:[2,1]");
    count("[7,7]", 2, "i64:[2,0]");
    count("[]", 2, "i64:[0,0]");
    refuse("histogram", &["[1,NaN]"], &Args::new().i([2]), "x must be finite");
    refuse("histogram", &["[1]"], &Args::new().i([0]), "bins is 0");
}

#[test]
fn a_fixed_range_takes_infinities_and_not_nan() {
    let (op, args) = ("histogram_fixed_width", Args::new().i([2]));
    check(op, &["[-Infinity,NaN,Infinity,1]", "[0,2]"], &args, &["i64:[1,2]"]);
    refuse(op, &["[1]", "[2,2]"], &args, "range must rise");
}

#[test]
fn a_confusion_matrix_adds_up_repeated_pairs() {
    let op = "confusion_matrix";
    check(op, &["i8:[1,1,0]", "[0,0,0]"], &Args::new(), &["i64:[[1,0],[2,0]]"]);
    check(op, &["[0,0]", "[0,0]", "[0.25,0.5]"], &Args::new().d([DType::F32]), &["[[0.75]]"]);
    refuse(op, &["i8:[0]", "i8:[2]"], &Args::new().i([2]), "predictions[0] is 2");
    refuse(op, &["[NaN]", "[0]"], &Args::new(), "labels[0] is NaN");
}

#[test]
fn only_zeros_count_as_zero() {
    check("zero_fraction", &["f64:[-0.0,NaN,1e-300,0]"], &Args::new(), &["f64:0.5"]);
    check("zero_fraction", &["[]"], &Args::new(), &["f64:NaN"]);
}

#[test]
fn the_largest_label_and_a_negative_one_are_found_anywhere() {
    for at in [0, 63, 64, 130, 255, 299] {
        let with = |label: i64| {
            let mut labels: Vec<i64> = (0..300).map(|at| at / 50).collect();
            labels[at] = label;
            let x = Array::from_vec(labels, [300]).unwrap();
            nd4rs::op("bincount").unwrap().run(LaunchContext::global(), &[x.view()], &Args::new())
        };
        assert_eq!(with(8).unwrap()[0].as_slice::<i32>().unwrap()[6..], [0, 0, 1]);
        assert!(with(-1).unwrap_err().to_string().contains(&format!("x[{at}] is -1")));
    }
}
