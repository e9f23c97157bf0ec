//! Operands count by their values, and only the result takes the output's type.

use nd4rs::ndarray::{Array2, array};
use nd4rs::{Args, ops};
use nd4rs_tests::cases::{check, refuse};

fn check_all(cases: &[(&str, &[&str], &str)]) {
    cases.iter().for_each(|(op, inputs, expected)| check(op, inputs, &Args::new(), &[expected]));
}

#[test]
fn an_integer_need_not_fit_the_type_of_the_other() {
    check_all(&[
        ("maximum", &["u8:[9, 250]", "i16:[-7, 260]"], "u8:[9, 4]"),
        ("minimum", &["i8:[9, -9]", "u64:18446744073709551615"], "i8:[9, -9]"),
        ("divide", &["u8:[250, 250]", "i32:[-125, 506]"], "u8:[254, 0]"),
        ("reversedivide", &["u8:[100]", "i32:[1000]"], "u8:[10]"),
        ("divide_no_nan", &["i8:[-128]", "i32:[128]"], "i8:[-1]"),
        ("floordiv", &["i8:[-5, 5]", "i32:512"], "i8:[-1, 0]"),
        ("floormod", &["u8:[77]", "i32:512"], "u8:[77]"),
        ("shift_bits", &["u8:[5]", "i32:[258]"], "u8:[0]"),
        ("rshift_bits", &["i8:[-64, 64]", "i64:4294967297"], "i8:[-1, 0]"),
        ("add", &["bool:[false, true]", "i32:[256, -1]"], "bool:[true, false]"),
        ("mergemax", &["u8:[1, 7]", "i32:[256, -1]", "u8:[5, 2]"], "u8:[0, 7]"),
        ("mergemax", &["i8:[-1]", "u64:[3]"], "i8:[3]"),
        (
            "mergemaxindex",
            &["i8:[-1, 0]", "u64:[0, 9007199254740993]", "f64:[-2, 9007199254740992]"],
            "i32:[1, 1]",
        ),
        ("scatter_max", &["u8:[9, 9]", "i32:[0, 1]", "i32:[-2, 12]"], "u8:[9, 12]"),
        ("scatter_min", &["i8:[9]", "i32:[0]", "u64:[18446744073709551615]"], "i8:[9]"),
        ("scatter_div", &["u8:[200]", "i32:[0]", "i32:[256]"], "u8:[0]"),
    ]);
    refuse("divide", &["u8:[1]", "i32:[0]"], &Args::new(), "y has a 0");
}

#[test]
fn an_integer_is_not_rounded_before_it_is_compared_or_subtracted() {
    const TIMES: &str = "i64:[1800000000000000001, 1800000000000000007]";
    const START: &str = "i64:[1800000000000000004, 1800000000000000003]";
    check_all(&[
        ("greater", &[TIMES, "f64:1.8e18"], "bool:[true, true]"),
        ("not_equals", &["f32:18446744073709551616", "u64:18446744073709551615"], "bool:true"),
        ("subtract", &[TIMES, "f64:1.8e18"], "f64:[1, 7]"),
        ("reversesubtract", &["i32:[33554433]", "f32:33554432"], "f32:[-1]"),
        ("euclidean_distance", &[TIMES, START], "f32:5"),
        ("manhattan_distance", &[TIMES, START], "f32:7"),
        ("reduce_variance", &[TIMES], "f32:9"),
        ("reduce_stdev", &["i32:[2000000001, 2000000005]"], "f32:2"),
        ("reduce_mean", &["i32:[2000000001, -2000000000]"], "f32:0.5"),
        ("mergeavg", &["i32:[2000000001]", "i32:[-2000000000]"], "f32:[0.5]"),
    ]);
    check("standardize", &[TIMES], &Args::new().i([0]), &["[-1, 1]"]);
    check("mean_sqerr_loss", &[TIMES, "1", START], &Args::new().i([1]), &["25"]);
    check("minimum_bp", &[TIMES, START, "[2, 3]"], &Args::new(), &["[2, 0]", "[0, 3]"]);
}

#[test]
fn floordiv_and_floormod_agree() {
    let (x, y) = (
        "f64:[1, -1, 0.9, -3, 3, -1, -1e-300]",
        r#"f64:[0.1, -0.1, 0.3, 1, -1, "Infinity", 1e300]"#,
    );
    check_all(&[
        ("floordiv", &[x, y], "f64:[9, 9, 3, -3, -3, -1, -1]"),
        ("floordiv", &["[41943040]", "[3]"], "[13981013]"),
        ("floordiv", &["[41943044]", "[3]"], "[13981014]"),
        ("floormod", &["[-3, 3, -0.0]", "[1, -1, 2]"], "[0, -0.0, 0]"),
    ]);
    check(
        "floormod_bp",
        &["f64:[1]", "f64:[0.2]", "f64:[1]"],
        &Args::new(),
        &["f64:[1]", "f64:[-4]"],
    );
}

#[test]
fn a_broadcast_integer_is_taken_in_f32_only_if_that_holds_it() {
    let x = Array2::from_elem((2, 64), -16_777_216_f32);
    for (largest, sum) in [(16_777_215_i64, -1.0), (16_777_217, 1.0)] {
        let z = ops::add(&x, &array![[16_777_216], [largest]]).run().unwrap();
        assert_eq!(z.as_slice::<f32>().unwrap(), [[0.0; 64], [sum; 64]].concat());
    }
}
