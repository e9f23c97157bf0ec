//! Gathers, scatters, partitions and permutations.

use nd4rs::verify::Arranged;
use nd4rs::{Args, Array, DType, Element, ErrorKind, LaunchContext, Spec, TypeSet, f16};
use nd4rs_tests::cases::{array, call, check, refuse};
use nd4rs_tests::random::{self, to_f64};
use nd4rs_tests::values::{Case, case};
use proptest::prelude::*;
use proptest::sample::select;
use rand::Rng;

type Combine = fn(f64, f64) -> f64;

const SCATTERS: [(&str, Combine); 8] = [
    ("scatter_add", |old, new| old + new),
    ("scatter_sub", |old, new| old - new),
    ("scatter_max", f64::max),
    ("scatter_min", f64::min),
    ("scatter_upd", |_, new| new),
    ("scatter_nd_add", |old, new| old + new),
    ("scatter_nd_sub", |old, new| old - new),
    ("scatter_nd_update", |_, new| new),
];

/// The shape of a table, and a number of indices: few or many, and some enough for threads.
fn table_and_count() -> impl Strategy<Value = (Vec<usize>, usize)> {
    prop_oneof![
        6 => (prop::collection::vec(1..7_usize, 1..5), 0..40_usize),
        3 => (prop::collection::vec(20..60_usize, 1..3), 0..9_usize),
        1 => select(vec![(vec![50, 40], 3000), (vec![3, 5000], 20), (vec![300_000], 70_000)]),
    ]
}

/// The row that each tuple of `indices` names among the leading `axes`.
fn row_numbers(indices: &Arranged, axes: &[usize]) -> Vec<usize> {
    let values = values(indices);
    let number =
        |tuple: &[f64]| tuple.iter().zip(axes).fold(0, |row, (&at, len)| row * len + at as usize);
    values.chunks(axes.len()).map(number).collect()
}

fn values(array: &Arranged) -> Vec<f64> {
    to_f64(&array.view()).into_iter().collect()
}

pub(crate) fn cases() -> Vec<Case> {
    let table = "[[1,2],[3,4],[5,6]]";
    let mut cases = vec![
        case("gather", &format!("{table} i32:[2,0]"), "[[5,6],[1,2]]"),
        case("gather_nd", &format!("{table} i32:[[2,0],[0,1]]"), "[5,2]"),
        case("embedding_lookup", &format!("{table} i32:[[2,0]]"), "[[[5,6],[1,2]]]"),
        case("embedding_lookup", "[1,2] [3,4] [5,6] i32:[2,0]", "[[5,6],[1,2]]"),
        case("scatter_nd", "i32:[[1,0],[0,2],[1,0]] [2,3,5]", "[[0,0,3],[7,0,0]]").i([2, 3]),
        case("dynamic_partition", "[5,6,7] i32:[1,0,1]", "[6] [5,7]").i([2]),
        case("dynamic_stitch", "i32:[1] i32:[2,0] [5] [6,7]", "[7,5,6]"),
        case("invert_permutation", "i32:[3,0,1,2]", "i32:[1,2,3,0]"),
        case("gather", &format!("{table} i8:[-1,0]"), "[[5,6],[1,2]]")
            .named("negative_indices", true),
        case("gather_nd", &format!("{table} i32:[[-3,-1]]"), "[2]").named("negative_indices", true),
        case("scatter_add", "[1,2,3] i64:[-1,2] [10,20]", "[1,2,33]")
            .named("negative_indices", true),
        case("gather_elements", &format!("{table} i32:[[2,0],[-2,1]]"), "[[5,2],[3,4]]"),
        case("gather_elements", &format!("{table} i32:[[1,1,0],[0,-1,0]]"), "[[2,2,1],[3,4,3]]")
            .i([1]),
        case(
            "scatter_elements",
            &format!("{table} i32:[[2],[-1]] [[7],[8]]"),
            "[[1,2],[3,4],[8,6]]",
        ),
        case("scatter_elements", &format!("{table} i32:[[1,1]] [[7,8]]"), "[[1,112],[3,4],[5,6]]")
            .i([1])
            .named("reduction", "mul"),
        case("scatter_update", &format!("{table} [[10,20],[1,1]]"), "[[1,2],[3,4],[-4,-13]]")
            .i([4, 1, 1, 2, 2, 2]),
        case("scatter_update", "i8:[[8,9],[7,-7]] i8:[[2],[3]]", "i8:[[8,4],[7,-2]]")
            .i([3, 1, 0, 1, 1]),
        case("compat_sparse_to_dense", "i64:[0,1,1,0] i64:[2,2] [7,8] -1", "[[-1,7],[8,-1]]"),
    ];
    let products: [(&str, Combine); 2] =
        [("scatter_mul", |old, new| old * new), ("scatter_div", |old, new| old / new)];
    for (op, combine) in SCATTERS.into_iter().chain(products) {
        let indices = if op.starts_with("scatter_nd") { "[[2],[0],[2]]" } else { "[2,0,2]" };
        let z = format!("[{},-3,{}]", combine(8.0, -4.0), combine(combine(5.0, 10.0), 0.25));
        cases.push(case(op, &format!("[8,-3,5] i32:{indices} [10,-4,0.25]"), &z));
    }
    cases
}

proptest! {
    #![proptest_config(random::config(300))]

    #[test]
    fn a_scatter_in_place_applies_its_updates_in_order(
        (name, combine) in select(SCATTERS.to_vec()),
        (shape, count) in table_and_count(),
        depth in 1..4_usize,
        dtype in select(vec![DType::F16, DType::F32, DType::F64, DType::I16, DType::I64]),
        launch in random::launch(),
        mut draw in random::draw(),
    ) {
        let (depth, index_shape) = match name.starts_with("scatter_nd") {
            true => (depth.min(shape.len()), vec![count, depth.min(shape.len())]),
            false => (1, vec![count]),
        };
        let (axes, row) = shape.split_at(depth);
        let limit = *axes.iter().min().unwrap();
        let indices = draw.filled(DType::I32, &index_shape, |random| random.random_range(0..limit) as f64);
        // Sums of small integers are exact in every type.
        let mut small = |shape: &[usize]| draw.filled(dtype, shape, |random| random.random_range(-4..5).into());
        let (mut x, updates) = (small(&shape), small(&[&[count], row].concat()));

        let (mut expected, width) = (values(&x), row.iter().product::<usize>());
        for (row, update) in row_numbers(&indices, axes).into_iter().zip(values(&updates).chunks(width)) {
            for (old, &new) in expected[row * width..].iter_mut().zip(update) {
                *old = combine(*old, new);
            }
        }
        let others = [indices.view(), updates.view()];
        nd4rs::op(name)?.run_in_place(&launch, &mut [x.view_mut()], &others, &Args::new())?;
        prop_assert_eq!(values(&x), expected);
    }

    #[test]
    fn tuples_gather_their_slices(
        (shape, count) in table_and_count(),
        depth in 1..4_usize,
        dtype in random::dtype(TypeSet::ANY),
        launch in random::launch(),
        mut draw in random::draw(),
    ) {
        let (axes, row) = shape.split_at(depth.min(shape.len()));
        let (x, limit) = (draw.operand(dtype, &shape), *axes.iter().min().unwrap());
        let indices = draw.filled(DType::U32, &[count, axes.len()], |random| random.random_range(0..limit) as f64);
        let mut z = draw.operand(dtype, &[&[count], row].concat());
        nd4rs::op("gather_nd")?.run_into(&launch, &[x.view(), indices.view()], &Args::new(), &mut [z.view_mut()])?;

        let (table, width) = (values(&x), row.iter().product::<usize>());
        let rows = row_numbers(&indices, axes).into_iter().flat_map(|row| &table[row * width..][..width]);
        prop_assert_eq!(values(&z), rows.copied().collect::<Vec<_>>());
    }

    #[test]
    fn a_stitch_undoes_a_partition(
        shape in random::shape(),
        depth in 0..3_usize,
        parts in 1..9_i64,
        launch in random::launch(),
        mut draw in random::draw(),
    ) {
        let (x, axes) = (draw.operand(DType::F32, &shape), &shape[..depth.min(shape.len())]);
        let indices = draw.filled(DType::I64, axes, |random| random.random_range(0..parts) as f64);
        let places = Array::from_vec((0..indices.view().len() as i64).collect(), axes)?;
        let (op, args) = (nd4rs::op("dynamic_partition")?, Args::new().i([parts]));
        let mut inputs = op.run(&launch, &[places.view(), indices.view()], &args)?;
        let chosen = values(&indices);
        for (part, places) in inputs.iter().enumerate() {
            let expected = (0..chosen.len() as i64).filter(|&at| chosen[at as usize] == part as f64);
            prop_assert_eq!(places.as_slice::<i64>()?, expected.collect::<Vec<_>>());
        }
        inputs.extend(op.run(&launch, &[x.view(), indices.view()], &args)?);
        let views: Vec<_> = inputs.iter().map(Array::view).collect();
        let z = nd4rs::op("dynamic_stitch")?.run(&launch, &views, &Args::new())?;
        prop_assert_eq!(z[0].view().to_vec::<f32>()?, x.view().to_vec::<f32>()?);
    }
}

#[test]
fn gather_takes_each_form_of_call() {
    let x = "[[1,2,3],[4,5,6]]";
    check("gather", &[x, "u8:[2,0]", "i32:-1"], &Args::new(), &["[[3,1],[6,4]]"]);
    check("gather", &[x], &Args::new().i([1, 2]), &["[3,6]"]);
    check("gather", &[x, "i64:[1]"], &Args::new().i([0, 1]), &["[[4,5,6]]"]);
    refuse("gather", &[x], &Args::new().i([0]), "needs the input `indices`");
    refuse("gather", &[x], &Args::new().i([0, 1, -1]), "indices[1] is -1");
}

#[test]
fn each_index_of_a_tuple_has_its_own_range() {
    let inputs = ["[[1,2],[3,4]]", "i32:[[0,1],[0,2]]"];
    refuse(
        "gather_nd",
        &inputs,
        &Args::new(),
        "indices[1,1] is 2, which is out of range for an axis of 2",
    );
    refuse("gather_nd", &["[1]", "i32:[0,0]"], &Args::new(), "rank 2 or more");
}

#[test]
fn scatters_keep_the_corners_of_their_types() {
    let scatter = |op, x, updates, z| check(op, &[x, "i32:[0,0,1]", updates], &Args::new(), &[z]);
    scatter("scatter_max", "[1,NaN,3]", "[NaN,9,9]", "[NaN,NaN,3]");
    scatter("scatter_min", "f16:[1,NaN]", "f16:[NaN,0,0]", "f16:[NaN,NaN]");
    scatter("scatter_mul", "i8:[16,-1]", "i8:[4,2,-128]", "i8:[-128,-128]");
    scatter("scatter_div", "i8:[-7,-128]", "i8:[2,1,-1]", "i8:[-3,-128]");
    scatter("scatter_add", "i64:[9007199254740993,0]", "i64:[1,1,1]", "i64:[9007199254740995,1]");
    scatter("scatter_add", "i32:[1,2]", "[0.25,0.25,0.5]", "[1.5,2.5]");
    scatter("scatter_upd", "[true,true,true]", "[true,false,false]", "[false,false,true]");
}

#[test]
fn a_row_of_indices_stands_for_a_vector() {
    let inputs = ["[[1,2],[3,4]]", "i32:[[1,1]]", "[[10,20],[30,40]]"];
    check("scatter_add", &inputs, &Args::new(), &["[[1,2],[43,64]]"]);
    refuse(
        "scatter_add",
        &["[1,2]", "i32:[0,1]", "[1]"],
        &Args::new(),
        "updates must have shape [2]",
    );
}

#[test]
fn a_refused_scatter_changes_nothing() {
    for (indices, updates, words) in [
        ("i32:[0,2]", "i32:[2,2]", "indices[1] is 2"),
        ("i32:[0,1]", "i32:[2,0]", "division by zero"),
    ] {
        let [mut x, indices, updates] = ["i32:[8,8]", indices, updates].map(array);
        let (op, others) = (nd4rs::op("scatter_div").unwrap(), [indices.view(), updates.view()]);
        let outcome =
            op.run_in_place(LaunchContext::global(), &mut [x.view_mut()], &others, &Args::new());
        assert!(outcome.unwrap_err().to_string().contains(words));
        assert_eq!(x.as_slice::<i32>().unwrap(), [8, 8]);
    }
}

#[test]
fn a_half_sum_goes_past_2048_with_no_copy_of_the_table() {
    let mut table = Array::zeros(DType::F16, [1_000_000, 2]).unwrap();
    let (indices, one) = (Array::from_vec(vec![7_i64; 5000], [5000]).unwrap(), array("f16:1"));
    let others = [indices.view(), one.view().broadcast([5000, 2]).unwrap()];
    let launch = LaunchContext::default().with_memory_limit(1 << 18);
    let op = nd4rs::op("scatter_add").unwrap();
    op.run_in_place(&launch, &mut [table.view_mut()], &others, &Args::new()).unwrap();
    assert_eq!(table.as_slice::<f16>().unwrap()[13..17], [0, 5000, 5000, 0].map(i32::cast::<f16>));
}

#[test]
fn a_stitch_keeps_the_last_row_and_zeroes_the_gaps() {
    let inputs = ["i32:[3,0,3]", "i64:0", "[1,2,3]", "4"];
    check("dynamic_stitch", &inputs, &Args::new(), &["[4,0,0,3]"]);
    refuse("dynamic_stitch", &["i32:[0,-1]", "[1,2]"], &Args::new(), "indices[1] is -1");
    assert_eq!(call("dynamic_stitch", &["i32:[]", "[]"], &Args::new()).unwrap()[0].shape(), [0]);
}

#[test]
fn a_partition_needs_whole_indices_in_range() {
    let args = Args::new().i([2]);
    refuse("dynamic_partition", &["[1,2]", "i32:[0,2]"], &args, "indices[1] is 2");
    refuse("dynamic_partition", &["[1,2]", "[0.5,1]"], &args, "indices[0] is 0.5");
    let specs = [Spec::new(DType::F32, [2]), Spec::new(DType::I32, [2])];
    let specs = nd4rs::op("dynamic_partition").unwrap().output_specs(&specs, &args);
    assert_eq!(specs.unwrap_err().kind(), ErrorKind::UnknownValues);
}

#[test]
fn only_a_permutation_is_inverted() {
    check("invert_permutation", &["u8:[2,0,1]"], &Args::new(), &["u8:[1,2,0]"]);
    refuse("invert_permutation", &["i32:[1,1]"], &Args::new(), "x[1] is 1, which is a repeat");
    refuse("invert_permutation", &["i32:[0,2]"], &Args::new(), "x[1] is 2");
}

#[test]
fn a_negative_index_needs_its_option_and_must_reach_the_axis() {
    let from_end = Args::new().named("negative_indices", true);
    refuse(
        "gather",
        &["[1,2]", "i8:[-1]"],
        &Args::new(),
        "indices[0] is -1, which is out of range",
    );
    refuse("gather", &["[1,2]", "i8:[0,-3]"], &from_end, "indices[1] is -3, which is out of range");
    refuse("gather", &["[1,2]", "u64:[18446744073709551615]"], &from_end, "out of range");
    refuse(
        "gather_nd",
        &["[[1,2]]", "i8:[-2,0]"],
        &from_end,
        "-2, which is out of range for an axis of 1",
    );
    refuse(
        "gather_elements",
        &["[[1,2]]", "i8:[[0,0,0]]"],
        &Args::new(),
        "fit into its shape [1,2]",
    );
}

#[test]
fn an_update_of_blocks_is_checked() {
    let divide = |index| Args::new().i([3, 1, 1, 1, index]);
    refuse("scatter_update", &["i8:[[1,2]]", "i8:[[1,0]]"], &divide(0), "division by zero");
    refuse("scatter_update", &["[[1,2]]", "[[1,2]]"], &divide(1), "out of range for 1 blocks");
    refuse("scatter_update", &["[[1,2]]", "[[1,2,3]]"], &divide(0), "a block like those of x");
}
