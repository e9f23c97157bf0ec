//! Parts of arrays, and arrays made of parts.

use nd4rs::ndarray::{Axis, concatenate};
use nd4rs::{Args, Array, DType, LaunchContext, Spec, View};
use nd4rs_tests::cases::{call, check, refuse};
use nd4rs_tests::moves::{setting, signed};
use nd4rs_tests::random::{config, to_f64};
use nd4rs_tests::values::{Case, case};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};

/// The indices of Python's `range(length)[begin:end:step]`.
fn python_slice(length: i64, begin: Option<i64>, end: Option<i64>, step: i64) -> Vec<usize> {
    let (least, most) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let clamp = |bound: i64| (if bound < 0 { bound + length } else { bound }).clamp(least, most);
    let (first, last) = if step > 0 { (least, most) } else { (most, least) };
    let (begin, end) = (begin.map_or(first, clamp), end.map_or(last, clamp));
    let indices = std::iter::successors(Some(begin), |at| at.checked_add(step));
    indices
        .take_while(|&at| if step > 0 { at < end } else { at > end })
        .map(|at| at as usize)
        .collect()
}

fn bound() -> impl Strategy<Value = Option<i64>> {
    option::of(prop_oneof![8 => -12..12_i64, 1 => select(&[i64::MIN, i64::MAX][..])])
}

pub(crate) fn cases() -> Vec<Case> {
    let x = "[[1,2,3],[4,5,6]]";
    vec![
        case("concat_bp", "[0] [0,0] [1,2,3]", "[1] [2,3]"),
        case("slice", x, "[[5,6]]").i([1, 1, 1, -1]),
        case("slice", x, "[[2],[5]]").i([0, 1, 2, 1]),
        case("strided_slice", x, "[[4,6]]").i([0; 5]).i([1, 0, 2, 3, 1, 2]),
        case("concat", "[[1],[4]] [[2,3],[5,6]]", x).i([1]),
        case("stack", "[1,4] [2,5] [3,6]", x).i([1]),
        case("parallel_stack", "[1,2,3] [4,5,6]", x),
        case("split", x, "[[1],[4]] [[2],[5]] [[3],[6]]").i([3, 1]),
        case("split_v", x, "[[1],[4]] [[2,3],[5,6]]").i([1, 1, 2]),
        case("unstack", x, "[1,4] [2,5] [3,6]").i([1]),
        case("tear", x, "[1,4] [2,5] [3,6]").i([0]),
    ]
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn strided_slice_is_pythons(
        mut setting in setting(),
        axes in vec((0..40_usize, bound(), bound(), select(&[1, 1, -1, 2, -2, 3, 4, i64::MAX, i64::MIN][..])), 1..4),
    ) {
        let from: Vec<_> = axes.iter().map(|axis| axis.0).collect();
        let picked: Vec<_> =
            axes.iter().map(|&(length, begin, end, step)| python_slice(length as i64, begin, end, step)).collect();
        let to: Vec<_> = picked.iter().map(Vec::len).collect();
        let (begin, end): (Vec<_>, Vec<_>) = axes.iter().map(|axis| (axis.1, axis.2)).unzip();
        let mask = |bounds: &[Option<i64>]| bounds.iter().rev().fold(0, |mask, bound| mask * 2 + i64::from(bound.is_none()));
        let lists = begin.iter().chain(&end).map(|bound| bound.unwrap_or(3)).chain(axes.iter().map(|axis| axis.3));
        let args = Args::new().i([mask(&begin), 0, mask(&end), 0, 0]).i(lists);
        setting.check("strided_slice", &[], &args, [&from, &to], |index| {
            Some(index.iter().zip(&picked).map(|(&at, picked)| picked[at]).collect())
        });
    }

    #[test]
    fn concat_joins_what_split_v_parts(
        mut setting in setting(),
        mut shape in vec(0..20_usize, 1..4),
        axis: Index,
        sizes in vec(0..20_usize, 1..6),
    ) {
        let axis = axis.index(shape.len());
        let parts: Vec<_> = sizes.iter().map(|&size| {
            shape[axis] = size;
            setting.draw.operand(setting.dtype, &shape)
        }).collect();
        let parts: Vec<_> = parts.iter().map(|part| part.view()).collect();
        let args = Args::new().i([axis as i64]);
        let whole = nd4rs::op("concat")?.run(&setting.launch, &parts, &args)?.remove(0);
        let values: Vec<_> = parts.iter().map(to_f64).collect();
        let expected = concatenate(Axis(axis), &Vec::from_iter(values.iter().map(|part| part.view())))?;
        prop_assert_eq!(to_f64(&whole.view()), expected);

        let again = nd4rs::op("split_v")?.run(&setting.launch, &[whole.view()], &args.i(signed(sizes)))?;
        prop_assert!(again.iter().map(Array::view).eq(parts));
    }
}

#[test]
fn masks_add_skip_and_drop_axes() {
    // x[None, ..., -1, None]
    let args = Args::new().i([0, 2, 0, 9, 4]).i([0, 0, -1, 0]).i([0; 4]).i([1; 4]);
    check("strided_slice", &["[[1,2],[3,4]]"], &args, &["[[[2],[4]]]"]);
    check("strided_slice_bp", &["[[1,2],[3,4]]", "[[[5],[6]]]"], &args, &["[[0,5],[0,6]]"]);
    check("strided_slice", &["[1,2,3]", "i8:[1]", "u64:[9]"], &Args::new(), &["[2,3]"]);
    let empty =
        call("strided_slice", &["[[1,2]]"], &Args::new().i([0, 0, 0, 0, 0, 1, 1, 1])).unwrap();
    assert_eq!(empty[0].shape(), [0, 2]);
}

#[test]
fn a_slice_that_cannot_be_taken_is_refused() {
    let strided = |i_args: &[i64], words| {
        refuse("strided_slice", &["[1,2]"], &Args::new().i(i_args.iter().copied()), words);
    };
    strided(&[0, 0, 0, 0, 0, 0, 1, 0], "strides[0] cannot be 0");
    strided(&[0, 0, 0, 0, 1, 2, 3, 1], "begin[0] is 2, which is out of range");
    strided(&[0, 3, 0, 0, 0, 0, 0, 0, 0, 1, 1], "one entry at most");
    strided(&[0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1], "are for 2 axes");
    refuse("slice", &["[1,2]"], &Args::new().i([1, 2]), "begin 1 and size 2 are out of range");
    refuse("slice", &["[1,2]"], &Args::new().i([-1, 1]), "out of range");
    refuse("slice_bp", &["[1,2]", "[1,2]"], &Args::new().i([0, 1]), "g must have shape [1]");
}

#[test]
fn a_gradient_has_its_shape_without_the_values_of_the_bounds() {
    let specs = [[5], [1], [1], [2]].map(|shape| Spec::new(DType::F32, shape));
    let dx = nd4rs::op("slice_bp").unwrap().output_specs(&specs, &Args::new()).unwrap();
    assert_eq!(dx[0].shape(), [5]);
}

#[test]
fn an_axis_that_is_an_input_has_no_say_in_the_type() {
    let last = Args::new().b([true]);
    check("concat", &["i8:[[1]]", "i8:[[2]]", "-1"], &last, &["i8:[[1,2]]"]);
    check(
        "concat_bp",
        &["[[0]]", "[[0]]", "f64:[[1,2]]", "i32:-1"],
        &last,
        &["f64:[[1]]", "f64:[[2]]"],
    );
    check("split", &["0", "i8:[1,2]"], &Args::new().i([2]), &["i8:[1]", "i8:[2]"]);
    refuse("concat", &["i32:0"], &last, "there must be an array to join");
}

#[test]
fn parts_must_fit_the_whole() {
    check("split_v", &["[1,2,3]", "i32:[-1,1]"], &Args::new(), &["[1,2]", "[3]"]);
    refuse("split_v", &["[1,2,3]", "i32:[2,2]"], &Args::new(), "sizes add up to 4");
    refuse("split", &["[1,2,3]"], &Args::new().i([2]), "does not fall into 2 equal parts");
    refuse("split", &["[1,2,3]"], &Args::new().i([0]), "does not fall into 0 equal parts");
    refuse("stack", &["[1,2]", "[[1,2]]"], &Args::new(), "xs[1] must be shaped like xs[0]");
    check("unstack", &["[]"], &Args::new(), &[]);
}

#[test]
fn very_many_parts_are_joined_and_parted() {
    let values = Vec::from_iter(0..200_000_i32);
    let (x, launch) = (View::from_slice(&values, [100_000, 2]).unwrap(), LaunchContext::global());
    let rows = nd4rs::op("unstack").unwrap().run(launch, &[x.view()], &Args::new()).unwrap();
    let rows: Vec<_> = rows.iter().map(Array::view).collect();
    let columns = nd4rs::op("stack").unwrap().run(launch, &rows, &Args::new().i([1])).unwrap();
    assert!(columns[0].view() == x.transpose());
}
