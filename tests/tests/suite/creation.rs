//! The ops that make arrays.

use nd4rs::{Args, DType, ErrorKind, Spec};
use nd4rs_tests::cases::{call, check, refuse};
use nd4rs_tests::values::{Case, case};

pub(crate) fn cases() -> Vec<Case> {
    vec![
        case("create", "i32:[2,1]", "i8:[[0],[0]]").named("dtype", "i8"),
        case("fill", "i32:[2,1]", "[[2.5],[2.5]]").t([2.5]),
        case("fill_as", "[[7,8]]", "[[2.5,2.5]]").t([2.5]),
        case("ones_as", "i8:[[7,0]]", "i8:[[1,1]]"),
        case("zeros_as", "[[7,NaN]]", "[[0,0]]"),
        case("range", "", "[1,1.5,2]").t([1.0, 2.25, 0.5]),
        case("lin_space", "", "[2,1.25,0.5,-0.25,-1]").t([2.0, -1.0]).i([5]),
        case("meshgrid", "[1,2,3] [4,5]", "[[1,2,3],[1,2,3]] [[4,4,4],[5,5,5]]"),
        case("meshgrid", "[1,2,3] [4,5]", "[[1,1],[2,2],[3,3]] [[4,5],[4,5],[4,5]]").i([0]),
        case("onehot", "i32:[2,0]", "[[-1,-1,5],[5,-1,-1]]").t([5.0, -1.0]).i([-1, 3]),
        case("sequence_mask", "i32:[1,2]", "[[true,false,false],[true,true,false]]").i([3]),
    ]
}

#[test]
fn a_value_keeps_its_kind_and_all_its_bits() {
    let shape = ["i32:[1]"];
    check("fill", &shape, &Args::new().t([f64::NAN]), &["[NaN]"]);
    check("fill", &shape, &Args::new().i([7]), &["i32:[7]"]);
    check("fill", &shape, &Args::new().i([9007199254740993]), &["i64:[9007199254740993]"]);
    check("fill", &shape, &Args::new().b([true]), &["[true]"]);
    check(
        "fill",
        &["i32:[]", "u64:18446744073709551615"],
        &Args::new(),
        &["u64:18446744073709551615"],
    );
    check("fill_as", &["u8:[1,2]", "3.5"], &Args::new(), &["u8:[3,3]"]);
    check("create", &["i32:[1,2]"], &Args::new().i([102, 9]), &["i32:[[0,0]]"]);
    refuse("fill", &shape, &Args::new().t([1.0]).i([2]), "not as several");
    refuse("fill", &shape, &Args::new(), "T, I or B argument 0, or input 1");
}

#[test]
fn only_the_values_that_shape_a_result_are_needed() {
    let specs =
        |op: &str, inputs: &[Spec], args: Args| nd4rs::op(op).unwrap().output_specs(inputs, &args);
    let (scalar, shape) =
        (Spec::new(DType::F16, []), Spec::with_values(nd4rs_tests::cases::array("i8:[2]")));
    assert_eq!(
        specs("fill", &[shape, scalar.clone()], Args::new()).unwrap(),
        [Spec::new(DType::F16, [2])]
    );
    assert_eq!(
        specs("range", &[scalar], Args::new()).unwrap_err().kind(),
        ErrorKind::UnknownValues
    );
    let lengths = [Spec::new(DType::I32, [2])];
    assert_eq!(
        specs("sequence_mask", &lengths, Args::new()).unwrap_err().kind(),
        ErrorKind::UnknownValues
    );
}

#[test]
fn a_range_of_integers_is_exact() {
    let range = |bounds: &[i64], z| check("range", &[], &Args::new().i(bounds.to_vec()), &[z]);
    range(&[3], "i32:[0,1,2]");
    range(&[-5, -1, 3], "i32:[-5,-2]");
    range(&[5, 0, -2], "i32:[5,3,1]");
    range(&[0, i64::MAX, 1 << 62], "i64:[0,4611686018427387904]");
    range(&[i64::MAX, i64::MIN, i64::MIN], "i64:[9223372036854775807,-1]");
    let ends = ["u64:18446744073709551613", "u64:18446744073709551615"];
    check("range", &ends, &Args::new(), &["u64:[18446744073709551613,18446744073709551614]"]);
    refuse("range", &[], &Args::new().i([0, 5, -1]), "steps of -1 do not lead from 0 to 5");
}

#[test]
fn a_range_of_floats_stops_short_of_its_limit() {
    let len =
        |bounds: [f64; 3]| call("range", &[], &Args::new().t(bounds)).map(|z| z[0].len()).ok();
    assert_eq!(len([1.0, 1.3, 0.1]), Some(3));
    assert_eq!(len([-5.0, -1.5, 1.0]), Some(4));
    assert_eq!(len([0.0, 0.5, 1.0]), Some(1));
    for bounds in
        [[0.0, 1.0, -2.0], [0.0, f64::INFINITY, 1.0], [0.0, 1.0, f64::NAN], [0.0, 1e300, 1.0]]
    {
        assert_eq!(len(bounds), None, "{bounds:?}");
    }
}

#[test]
fn even_spacing_ends_exactly() {
    let spaced = |ends: [f64; 2], count, z| {
        check("lin_space", &[], &Args::new().t(ends).i([count]).d([DType::F64]), &[z])
    };
    spaced([0.1, 0.7], 2, "f64:[0.1,0.7]");
    spaced([-1e308, 1e308], 3, "f64:[-1e308,0,1e308]");
    spaced([2.0, 9.0], 1, "f64:[2]");
    spaced([2.0, 9.0], 0, "f64:[]");
}

#[test]
fn masks_mark_places_along_a_new_axis() {
    check("onehot", &["[1,NaN,2,-1]"], &Args::new().i([-1, 2]), &["[[0,1],[0,0],[0,0],[0,0]]"]);
    let middle = Args::new().t([5.0, -1.0]).i([1, 2]).d([DType::I8]);
    check("onehot", &["u8:[[0,1],[1,1]]"], &middle, &["i8:[[[5,-1],[-1,5]],[[-1,-1],[5,5]]]"]);
    check("sequence_mask", &["i8:[2,-1]"], &Args::new().i([1]), &["[[true,true],[false,false]]"]);
}
