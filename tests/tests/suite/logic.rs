//! Comparisons, truth values and selection.

use nd4rs::{Args, DType, ErrorKind, Spec};
use nd4rs_tests::cases::{call, check, refuse};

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
