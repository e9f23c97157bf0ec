//! Other shapes for the same values, and shapes as values.

use nd4rs::{Args, Array, DType, ErrorKind, LaunchContext, SimdLevel, Spec};
use nd4rs_tests::cases::{call, check, refuse};
use nd4rs_tests::moves::{index_at, place_of, setting, signed};
use nd4rs_tests::random::{config, shape};
use nd4rs_tests::values::{Case, case};
use proptest::prelude::*;

fn shape_after(op: &str, shape: &[usize], i_args: &[i64]) -> Vec<usize> {
    let args = Args::new().i(i_args.iter().copied());
    nd4rs::op(op).unwrap().output_specs(&[Spec::new(DType::U8, shape)], &args).unwrap()[0]
        .shape()
        .to_vec()
}

pub(crate) fn cases() -> Vec<Case> {
    let (x, cube) = ("[[1,2,3],[4,5,6]]", "[[[1,2,3]],[[4,5,6]]]");
    vec![
        case("sum_as", "[[[1,2,3],[4,5,6]],[[1,1,1],[2,2,2]]] bool:[[true],[false]]", "[[9],[21]]"),
        case("sum_as", "i32:[[1,2],[3,4]] [0,0]", "i32:[4,6]"),
        case("reshape", x, "[[1,2],[3,4],[5,6]]").i([3, 2]),
        case("reshapeas", "[1,2,3,4] [[9,9],[9,9]]", "[[1,2],[3,4]]"),
        case("transpose", x, "[[1,4],[2,5],[3,6]]"),
        case("permute", cube, "[[[1],[4]],[[2],[5]],[[3],[6]]]").i([2, 0, 1]),
        case("expand_dims", x, cube).i([1]),
        case("squeeze", cube, x),
        case("flatten", "[[1,2],[3,4]] [5]", "[1,2,3,4,5]"),
        case("flatten_2d", "[[[1,2],[3,4]]]", "[[1,2],[3,4]]").i([2]),
        case("broadcast_to", "[[1],[2]]", "[[1,1,1],[2,2,2]]").i([2, 3]),
        case("rank", x, "i32:2"),
        case("size", x, "i64:6"),
        case("size_at", x, "i64:3").i([1]),
        case("shape_of", cube, "i64:[2,1,3]"),
        case("shapes_of", &format!("{x} {cube}"), "i64:[2,3] i64:[2,1,3]"),
        case("broadcast_dynamic_shape", "i32:[4,1] i32:[2,1,3]", "i32:[2,4,3]"),
        case("evaluate_reduction_shape", "i32:[2,4,3]", "i64:[2,3]").i([1]),
        case("order", x, x).i([1]),
    ]
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn reshape_keeps_the_order(mut setting in setting(), from in shape()) {
        let to: Vec<_> = from.iter().rev().copied().chain([1]).collect();
        setting.check("reshape", &[], &Args::new().i(signed(to.clone())), [&from, &to], |index| {
            Some(index_at(place_of(index, &to), &from))
        });
    }

    #[test]
    fn permute_moves_each_axis(
        mut setting in setting(),
        (from, axes) in shape().prop_flat_map(|from| {
            (Just(from.clone()), Just(Vec::from_iter(0..from.len())).prop_shuffle())
        }),
    ) {
        let to: Vec<_> = axes.iter().map(|&axis| from[axis]).collect();
        setting.check("permute", &[], &Args::new().i(signed(axes.clone())), [&from, &to], |index| {
            (0..from.len()).map(|axis| Some(index[axes.iter().position(|&at| at == axis)?])).collect()
        });
    }
}

#[test]
fn a_transpose_into_rows_that_share_cache_sets_is_right() {
    for (dtype, rows) in
        [(DType::U8, 2048), (DType::U16, 1024), (DType::U32, 512), (DType::U64, 256)]
    {
        for columns in [33, 150, 300] {
            let bytes = (0..rows * columns * dtype.size()).map(|at| (at % 251) as u8);
            let words: Vec<_> = Vec::from_iter(bytes)
                .chunks(8)
                .map(|word| u64::from_ne_bytes(word.try_into().unwrap()))
                .collect();
            let words = Array::from_vec(words, [rows * columns * dtype.size() / 8]).unwrap();
            let x =
                nd4rs::View::from_bytes(words.view().as_bytes().unwrap(), dtype, [rows, columns])
                    .unwrap();
            for level in SimdLevel::available() {
                let launch = LaunchContext::default().with_simd(level);
                let z = nd4rs::op("transpose")
                    .unwrap()
                    .run(&launch, &[x.view()], &Args::new())
                    .unwrap();
                assert!(z[0].view() == x.transpose(), "{} at {level}", x.spec());
            }
        }
    }
}

#[test]
fn reshape_works_out_one_length() {
    assert_eq!(shape_after("reshape", &[2, 3], &[-102, -1, 2]), [3, 2]);
    assert_eq!(shape_after("reshape", &[1, 1], &[-99]), [0; 0]);
    assert_eq!(shape_after("reshape", &[10, 0], &[2, 0, -1]), [2, 0, 5]);
    refuse(
        "reshape",
        &["[1,2]"],
        &Args::new().i([-1, -1]),
        "shape[1] must be at least 0, but is -1",
    );
    refuse("reshape", &["[1,2,3]"], &Args::new().i([2, -1]), "must hold 3 values");
    refuse("reshape", &["[1,2]"], &Args::new().i([0, -1]), "must hold 2 values");
    refuse("reshape", &["[]"], &Args::new().i([1 << 32, 1 << 32]), "must hold 0 values");
}

#[test]
fn a_shape_from_an_input_needs_its_values() {
    let specs = [Spec::new(DType::F32, [6]), Spec::new(DType::I32, [2])];
    let error = nd4rs::op("reshape").unwrap().output_specs(&specs, &Args::new()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::UnknownValues);
}

#[test]
fn reshapeas_takes_only_a_shape() {
    check("reshape_as", &["i8:[1,2]", "[[0],[0]]"], &Args::new(), &["i8:[[1],[2]]"]);
    refuse("reshapeas", &["[1,2]", "[0]"], &Args::new(), "like must have as many values as x");
}

#[test]
fn axes_of_length_one_come_and_go() {
    assert_eq!(shape_after("squeeze", &[1, 0, 1], &[]), [0]);
    assert_eq!(shape_after("squeeze", &[1, 2, 1], &[1, -1]), [1, 2]);
    assert_eq!(shape_after("expand_dims", &[1, 1], &[-1]), [1, 1, 1]);
    assert_eq!(shape_after("flatten_2d", &[2, 3], &[2]), [6, 1]);
    refuse("squeeze", &["[1]"], &Args::new().i([1]), "axis 1 is out of range");
    refuse("expand_dims", &["[1]"], &Args::new().i([2]), "axis 2 is out of range");
}

#[test]
fn flatten_reads_in_either_order() {
    let xs = ["[[1,2],[3,4]]", "5"];
    check("flatten", &xs, &Args::new(), &["[1,2,3,4,5]"]);
    check("flatten", &xs, &Args::new().named("order", "columns"), &["[1,3,2,4,5]"]);
}

#[test]
fn a_length_must_fit_the_type_of_the_result() {
    let long = format!("{:?}", [0; 128]);
    check("shape", &[&long], &Args::new().d([DType::U8]), &["u8:[128]"]);
    refuse("shape_of", &[&long], &Args::new().d([DType::I8]), "128 does not fit i8");
    assert_eq!(
        call("shape_of", &["1"], &Args::new().d([DType::F32])).unwrap_err().kind(),
        ErrorKind::Type
    );
}

#[test]
fn shapes_are_broadcast_and_reduced_as_values() {
    check("broadcast_dynamic_shape", &["i32:[1,0]", "i32:[3,1,1]"], &Args::new(), &["i32:[3,1,0]"]);
    refuse("broadcast_dynamic_shape", &["i32:[2]", "i32:[3]"], &Args::new(), "do not broadcast");
    let reduced = |axes, flags: [bool; 2], z| {
        check("evaluate_reduction_shape", &["i32:[4,5]", axes], &Args::new().b(flags), &[z]);
    };
    reduced("i32:[1,-1]", [false, false], "i64:[4]");
    reduced("i32:[]", [true, false], "i64:[1,1]");
    reduced("i32:[0]", [false, true], "i64:[1,5]");
    reduced("i32:[1]", [false, true], "i64:[4,1]");
}
