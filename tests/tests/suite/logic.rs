//! Comparisons, truth values and selection.

use nd4rs::{Args, Array, DType, ErrorKind, LaunchContext, Spec};
use nd4rs_tests::cases::{call, check, refuse};
use nd4rs_tests::moves::{index_at, signed};
use nd4rs_tests::values::{Case, case};

/// Each comparison, its form for scalars, and whether it holds below, at and above its bound.
const COMPARISONS: [(&str, &str, [bool; 3]); 6] = [
    ("equals", "eq_scalar", [false, true, false]),
    ("not_equals", "neq_scalar", [true, false, true]),
    ("less", "lt_scalar", [true, false, false]),
    ("less_equal", "lte_scalar", [true, true, false]),
    ("greater", "gt_scalar", [false, false, true]),
    ("greater_equal", "gte_scalar", [false, true, true]),
];

/// The tests of `choose` in the order of their numbers, for a bound of 2.
const CRITERIA: [fn(f64) -> bool; 16] = [
    |x| (x - 2.0).abs() <= 1e-5,
    |x| (x - 2.0).abs() > 1e-5,
    |x| x < 2.0,
    |x| x > 2.0,
    |x| x <= 2.0,
    |x| x >= 2.0,
    |x| x.abs() < 2.0,
    |x| x.abs() > 2.0,
    f64::is_infinite,
    f64::is_nan,
    |x| x == 2.0,
    |x| x != 2.0,
    |x| x.abs() >= 2.0,
    |x| x.abs() <= 2.0,
    f64::is_finite,
    |x| !x.is_finite(),
];

pub(crate) fn cases() -> Vec<Case> {
    let truths = "[false,false,true,true] [false,true,false,true]";
    let (classes, choice) = ("[2,NaN,Infinity]", "[true,false,true] [1,2,3] [4,5,6]");
    let mut cases = vec![
        case("boolean_and", truths, "[false,false,false,true]"),
        case("boolean_or", truths, "[false,true,true,true]"),
        case("boolean_xor", truths, "[false,true,true,false]"),
        case("boolean_not", "[false,true]", "[true,false]"),
        case("isnan", classes, "[false,true,false]"),
        case("isinf", classes, "[false,false,true]"),
        case("isfinite", classes, "[true,false,false]"),
        case("is_non_decreasing", "[[1,2],[2,3]]", "true"),
        case("is_non_decreasing", "[[1,3],[2,4]]", "false"),
        case("is_strictly_increasing", "[[1,2],[3,4]]", "true"),
        case("is_strictly_increasing", "[[1,2],[2,3]]", "false"),
        case("is_numeric_tensor", "u8:[0]", "true"),
        case("is_numeric_tensor", "[true]", "false"),
        case("select", choice, "[1,5,3]"),
        case("Where", choice, "[1,5,3]"),
        case("where_np", choice, "[4,2,5]"),
        case("where_np", "[[false,false,true],[true,false,false]]", "i64:[0,1] i64:[2,0]"),
        case("choose", "[1,5,3] [2,4,6]", "[1,3] i64:2").named("test", "less"),
        case("Assert", "[2,-3]", "[2,-3]"),
        case("check_numerics", "[0,-3]", "[0,-3]"),
        case("select", "[true,false] [[1],[2]] 9", "[[1,9],[2,9]]").named("broadcast", true),
        case("select", "[true,false] [[1,2],[3,4]] [[5,6],[7,8]]", "[[1,2],[7,8]]"),
    ];
    for (op, of_scalars, truths @ [below, at, above]) in COMPARISONS {
        cases.push(case(op, "[1,2,3] 2", &format!("[{below},{at},{above}]")));
        for (x, truth) in (1..).zip(truths) {
            cases.push(case(of_scalars, &format!("{x} 2"), &truth.to_string()));
        }
    }
    let values = ["-3", "-2", "1", "2", "2.000001", "3", "Infinity", "NaN"];
    for (number, passes) in (0..).zip(CRITERIA) {
        let chosen = Vec::from_iter(values.into_iter().filter(|x| passes(x.parse().unwrap())));
        let outputs = format!("[{}] i64:{}", chosen.join(","), chosen.len());
        cases.push(
            case("choose", &format!("[{}]", values.join(",")), &outputs).t([2.0]).i([number]),
        );
    }
    cases
}

#[test]
fn comparisons_go_by_value_across_types() {
    let compare = |op, x, y, z| check(op, &[x, y], &Args::new(), &[z]);
    compare("less", "i8:[-1,1]", "u64:18446744073709551615", "[true,true]");
    compare(
        "equals",
        "i64:[9007199254740993,9007199254740992]",
        "u64:9007199254740992",
        "[false,true]",
    );
    compare("greater", "u8:[0,1]", "0.5", "[false,true]");
    compare("equals", "u8:[0]", "i32:256", "[false]");
    compare("not_equals", "[NaN,1]", "[NaN,1]", "[true,false]");
    compare("greater_equal", "[NaN,-0.0]", "0", "[false,true]");
}

#[test]
fn any_number_but_zero_is_true() {
    check("boolean_not", &["[true,false]"], &Args::new(), &["[false,true]"]);
    check("boolean_and", &["[0.5,NaN,0]", "2"], &Args::new(), &["[1,1,0]"]);
    check("boolean_xor", &["u8:[2,0]", "u8:[1,1]"], &Args::new(), &["u8:[0,1]"]);
}

#[test]
fn a_float_is_classified() {
    let x = ["f16:[1,NaN,-Infinity]"];
    check("isnan", &x, &Args::new(), &["[false,true,false]"]);
    check("isinf", &x, &Args::new(), &["[false,false,true]"]);
    check("isfinite", &x, &Args::new(), &["[true,false,false]"]);
    check("isfinite", &["u64:[18446744073709551615]"], &Args::new(), &["[true]"]);
}

#[test]
fn the_positions_of_truths_need_the_values() {
    check("Where", &["[[false,true],[true,false]]"], &Args::new(), &["i64:[[0,1],[1,0]]"]);
    assert_eq!(call("Where", &["[[false]]"], &Args::new()).unwrap()[0].shape(), [0, 2]);
    let specs =
        nd4rs::op("Where").unwrap().output_specs(&[Spec::new(DType::Bool, [2])], &Args::new());
    assert_eq!(specs.unwrap_err().kind(), ErrorKind::UnknownValues);
}

#[test]
fn a_selection_moves_values_unchanged() {
    let inputs = ["[true,false]", "i64:[[9007199254740993],[1]]", "i64:[[2],[-9007199254740993]]"];
    check("select", &inputs, &Args::new(), &["i64:[[9007199254740993],[-9007199254740993]]"]);
    refuse("embedding_lookup", &["[[1],[2]]", "i32:[1,-1]"], &Args::new(), "indices[1] is -1");
}

#[test]
fn an_assertion_passes_its_input_on_or_names_the_fault() {
    let none = Args::new();
    check("Assert", &["i8:[1,-1]"], &none, &["i8:[1,-1]"]);
    refuse("Assert", &["[true,false]"], &none, "value 1 of x is false");
    check("check_numerics", &["f64:[1e300]"], &none, &["f64:[1e300]"]);
    refuse("check_numerics", &["f16:[0,NaN]", "u8:[111,104]"], &none, "value 1 of x is NaN: oh");
}

#[test]
fn a_selection_of_an_integer_and_a_float_is_a_float() {
    for op in ["select", "Where", "where_np"] {
        check(
            op,
            &["[false,true]", "i8:[1,2]", "[1.5,2.5]"],
            &Args::new(),
            &[if op == "where_np" { "[1,1.5]" } else { "[1.5,2]" }],
        );
    }
}

#[test]
fn the_positions_of_truths_match_a_plain_walk() {
    for (shape, gap) in [(&[301][..], 1), (&[150, 2], 3), (&[5, 7, 11], 2), (&[9, 1, 4, 13], 97)] {
        let is_true = |at: &usize| (at * at / 5).is_multiple_of(gap);
        let places = 0..shape.iter().product();
        let x = Array::from_vec(places.clone().map(|at| is_true(&at)).collect(), shape).unwrap();
        let z = nd4rs::op("Where").unwrap().run(LaunchContext::global(), &[x.view()], &Args::new());
        let expected = signed(places.filter(is_true).flat_map(|at| index_at(at, shape)));
        assert_eq!(z.unwrap()[0].as_slice::<i64>().unwrap(), expected);
    }
}
