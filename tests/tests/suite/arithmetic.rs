//! Arithmetic and bits, where the types and the signs matter.

use nd4rs::{Args, Array, DType, LaunchContext, SimdLevel, ops};
use nd4rs_tests::cases::{check, refuse};
use nd4rs_tests::random::to_f64;
use nd4rs_tests::values::{Case, case, elementwise};

#[track_caller]
fn binary(op: &str, x: &str, y: &str, z: &str) {
    check(op, &[x, y], &Args::new(), &[z]);
}

type Formula = fn(f64, f64) -> f64;

const BINARY: [(&str, Formula); 17] = [
    ("add", |x, y| x + y),
    ("subtract", |x, y| x - y),
    ("reversesubtract", |x, y| y - x),
    ("squaredsubtract", |x, y| (x - y).powi(2)),
    ("multiply", |x, y| x * y),
    ("divide", |x, y| x / y),
    ("divide_no_nan", |x, y| x / y),
    ("realdiv", |x, y| x / y),
    ("reversedivide", |x, y| y / x),
    ("truncatediv", |x, y| (x / y).trunc()),
    ("floordiv", |x, y| (x / y).floor()),
    ("floormod", |x, y| x - y * (x / y).floor()),
    ("mod", |x, y| x - y * (x / y).floor()),
    ("reversemod", |x, y| y - x * (y / x).floor()),
    ("maximum", f64::max),
    ("minimum", f64::min),
    ("assign", |_, y| y),
];

pub(crate) fn cases() -> Vec<Case> {
    let (xs, bits) = ("[1,-8,6] [4,-5,-3] [-2,7,3]", "i8:[12,-6] i8:[10,3]");
    let mut cases = vec![
        case("mergeadd", xs, "[3,-6,6]"),
        case("mergeavg", xs, "[1,-2,2]").near(),
        case("mergemax", xs, "[4,7,6]"),
        case("mergemaxindex", xs, "i32:[1,2,0]"),
        case("bitwise_and", bits, "i8:[8,2]"),
        case("bitwise_or", bits, "i8:[14,-5]"),
        case("bitwise_xor", bits, "i8:[6,-7]"),
        case("bits_hamming_distance", bits, "i64:8"),
        case("toggle_bits", "i8:[12,-6] u8:[12]", "i8:[-13,5] u8:[243]"),
        case("shift_bits", "u8:[131,5] u8:[2,3]", "u8:[12,40]"),
        case("rshift_bits", "i8:[-12,41] i8:[2,3]", "i8:[-3,5]"),
        case("cyclic_shift_bits", "u8:[131,5] u8:[2,3]", "u8:[14,40]"),
        case("cyclic_rshift_bits", "u8:[131,5] u8:[2,3]", "u8:[224,160]"),
    ];
    for (op, formula) in BINARY {
        cases.push(elementwise(op, "[7,-7.5,1.75,-9] [2,4,-0.5,-8]", |[x, y]| [formula(x, y)]));
        // Integers have kernels of their own. The cast of a quotient rounds it towards 0.
        if op != "realdiv" {
            let inputs = "i32:[7,-7,3,-9] i32:[2,4,-11,-4]";
            cases.push(elementwise(op, inputs, |[x, y]| [formula(x, y)]));
        }
    }
    cases
}

#[test]
fn integers_stay_exact_and_wrap() {
    binary("add", "i64:[9007199254740993]", "i64:2", "i64:[9007199254740995]");
    binary("subtract", "u64:[0]", "u64:1", "u64:[18446744073709551615]");
    binary("multiply", "i8:[127,-128]", "i8:[2,-1]", "i8:[-2,-128]");
    binary(
        "maximum",
        "u64:[18446744073709551614]",
        "u64:18446744073709551615",
        "u64:[18446744073709551615]",
    );
    for op in ["divide", "floordiv", "truncatediv"] {
        binary(op, "i32:[-2147483648]", "i32:-1", "i32:[-2147483648]");
    }
    binary("floormod", "i32:[-2147483648]", "i32:-1", "i32:[0]");
}

#[test]
fn the_first_type_wins_unless_a_float_meets_an_integer() {
    binary("add", "i8:[1]", "i64:[2]", "i8:[3]");
    binary("add", "i64:[1]", "f16:[0.5]", "f16:[1.5]");
    binary("add", "f32:[1]", "f64:[0.5]", "f32:[1.5]");
    binary("realdiv", "i32:[1]", "i32:[2]", "f32:[0.5]");
}

#[test]
fn each_division_rounds_its_own_way() {
    for dtype in ["i64", "f32"] {
        let literal = |values: &str| format!("{dtype}:{values}");
        let (x, y) = (&literal("[7,-7,7,-7]"), &literal("[2,2,-2,-2]"));
        binary("truncatediv", x, y, &literal("[3,-3,-3,3]"));
        binary("floordiv", x, y, &literal("[3,-4,-4,3]"));
        binary("floormod", x, y, &literal("[1,1,-1,-1]"));
        binary("mod", x, y, &literal("[1,1,-1,-1]"));
        binary("reversemod", y, x, &literal("[1,1,-1,-1]"));
    }
    binary("floormod", "[1e30]", "7", &format!("[{}]", 1e30_f32 % 7.0));
}

#[test]
fn an_integer_divisor_cannot_be_zero() {
    for op in ["divide", "floordiv", "truncatediv", "floormod", "mod"] {
        refuse(op, &["i32:[1,2]", "i32:[1,0]"], &Args::new(), "zero");
        refuse(op, &["u8:[1]", "i64:[0]"], &Args::new(), "zero");
    }
    refuse("reversedivide", &["i32:[0]", "i32:[1]"], &Args::new(), "zero");
    binary("divide_no_nan", "i32:[6,6]", "i32:[0,3]", "i32:[0,2]");
    binary("divide", "[1,0]", "0", "[Infinity,NaN]");
}

#[test]
fn an_extreme_keeps_a_nan_from_either_side() {
    binary("maximum", "[NaN,1,1]", "[1,NaN,2]", "[NaN,NaN,2]");
    binary("minimum", "[NaN,1,1]", "[1,NaN,2]", "[NaN,NaN,1]");
}

#[test]
fn a_gradient_is_summed_back_to_its_operand() {
    let args = Args::new();
    check(
        "multiply_bp",
        &["[[1],[2]]", "[3,4,5]", "[[1,1,1],[1,0,2]]"],
        &args,
        &["[[12],[13]]", "[3,1,5]"],
    );
    check("mod_bp", &["[7,-7]", "2", "[1,10]"], &args, &["[1,10]", "37"]);
    check("reversemod_bp", &["2", "[7,-7]", "[1,10]"], &args, &["37", "[1,10]"]);
    refuse("add_bp", &["[1,2]", "1", "1"], &args, "g must have shape [2]");
}

#[test]
fn a_shift_past_the_width_shifts_all_out() {
    binary("shift_bits", "i8:[1,1,1,1]", "i8:[6,7,8,-1]", "i8:[64,-128,0,0]");
    binary("rshift_bits", "i8:[-128,-128,64]", "i8:[1,8,8]", "i8:[-64,-1,0]");
    binary("cyclic_shift_bits", "u8:[129,129]", "u8:[1,9]", "u8:[3,3]");
    binary("cyclic_rshift_bits", "i8:[3,3]", "i8:[1,-1]", "i8:[-127,6]");
    binary("bits_hamming_distance", "i8:[-1,0]", "i8:[0,1]", "i64:9");
}

#[test]
fn many_arrays_merge() {
    let none = Args::new();
    check("mergeadd", &["f16:[2048]", "f16:[1]", "f16:[1]"], &none, &["f16:[2050]"]);
    check("mergeadd", &["i64:[9007199254740993]", "i64:[2]"], &none, &["i64:[9007199254740995]"]);
    check("mergeavg", &["f16:[60000]", "f16:[60000]"], &none, &["f16:[60000]"]);
    let rivals = ["[1,5,2]", "[3,5,NaN]", "[3,0,9]"];
    check("mergemax", &rivals, &none, &["[3,5,NaN]"]);
    check("mergemaxindex", &rivals, &none, &["i32:[1,0,1]"]);
    check("mergemax_bp", &["[1,5]", "[3,5]", "[7,8]"], &none, &["[0,8]", "[7,0]"]);
    refuse("mergemaxindex", &["[1,2]", "[[1,2]]"], &none, "must have shape [2]");
}

#[test]
fn a_float_remainder_is_rounded_once() {
    let sizes =
        [0.0, 1e-45, 1e-310, 1e-30, 0.1, 0.3, 1.0, 3.0, 7.5, 8388607.0, 2.6e7, 4e15, 3e16, 3e38];
    let values = sizes.into_iter().chain([f64::MAX, f64::INFINITY, f64::NAN]).flat_map(|x| [x, -x]);
    let (values, count) = (Vec::from_iter(values), 2 * (sizes.len() + 3));
    let floored = |x: f64, y: f64| match x % y {
        0.0 => 0_f64.copysign(y),
        rest if (rest < 0.0) != (y < 0.0) => rest + y,
        rest => rest,
    };
    let bits = |value: &f64| (!value.is_nan()).then_some(value.to_bits());
    for dtype in [DType::F32, DType::F64, DType::BF16] {
        let rounded = |values: Vec<f64>| {
            ops::cast(&Array::from_vec(values, [count]).unwrap(), dtype).run().unwrap()
        };
        let x = rounded(values.clone());
        let exact = to_f64(&x.view());
        for (level, at) in
            SimdLevel::available().flat_map(|level| (0..count).map(move |at| (level, at)))
        {
            let (launch, y) =
                (LaunchContext::default().with_simd(level), rounded(vec![exact[at]; count]));
            let expected =
                to_f64(&rounded(exact.iter().map(|&x| floored(x, exact[at])).collect()).view());
            let found = to_f64(&ops::floormod(&x, &y).on(&launch).run().unwrap().view());
            assert!(
                found.iter().map(bits).eq(expected.iter().map(bits)),
                "{found} by {}",
                exact[at]
            );
        }
    }
}
