//! Gradients where differences cannot tell them: at ties, bounds, repeats and values that are not finite.

use nd4rs::{Args, Array, DType, View};
use nd4rs_tests::cases::{array, check, refuse};

#[test]
fn a_clamp_passes_g_at_its_bounds() {
    let inputs = ["[-2,-1,0,1,2,NaN]", "[NaN,2,3,4,Infinity,6]"];
    check("clipbyvalue_bp", &inputs, &Args::new().t([-1.0, 1.0]), &["[0,2,3,4,0,0]"]);
}

#[test]
fn a_global_norm_of_0_has_the_gradient_0() {
    check("clip_by_global_norm_bp", &["[0,0]", "[1,2]", "5"], &Args::new().t([1.0]), &["[1,2]"]);
}

#[test]
fn a_point_with_no_slope_gives_0() {
    let none = &Args::new();
    check("divide_no_nan_bp", &["[1,4]", "[0,2]", "[NaN,1]"], none, &["[0,0.5]", "[0,-1]"]);
    check("tf_atan2_bp", &["[0,1]", "[0,Infinity]", "[1,1]"], none, &["[0,0]", "[0,0]"]);
}

#[test]
fn an_angle_has_its_gradients_at_any_scale() {
    let [huge, tiny] = [100, -100].map(|exponent| 2_f64.powi(exponent));
    let literal = |first: f64, second: f64| format!("[{first:e},{second:e}]");
    let (point, dy) = (literal(huge, tiny), literal(tiny / 2.0, huge / 2.0));
    let dx = literal(-tiny / 2.0, -huge / 2.0);
    check("tf_atan2_bp", &[&point, &point, "[1,1]"], &Args::new(), &[&dy, &dx]);
}

#[test]
fn the_gamma_density_has_its_limits() {
    let inputs = ["[0.5,1,2,2,-1]", "[0,0,0,Infinity,1]", "[1,1,1,1,1]"];
    check("igamma_bp", &inputs, &Args::new(), &["[Infinity,1,0,0,NaN]"]);
}

#[test]
fn repeated_indices_of_a_gather_add_up() {
    let x = "[[0,0,0],[0,0,0]]";
    check(
        "gather_bp",
        &[x, "i32:[2,0,2]", "[[1,2,4],[8,16,32]]"],
        &Args::new().i([1]),
        &["[[2,0,5],[16,0,40]]"],
    );
    refuse("gather_bp", &[x, "i32:[2]", "[[1,2,3]]"], &Args::new(), "indices[0] is 2");
    refuse("gather_bp", &[x, "i32:[1]", "[1,2,3]"], &Args::new(), "g must have shape [1,3]");
}

#[test]
fn a_half_type_sums_many_repeats_without_stalling() {
    let indices = Array::zeros(DType::I32, [4096]).unwrap();
    let (table, one) = (array("f16:[0,0]"), array("f16:1"));
    let inputs = [table.view(), indices.view(), one.view().broadcast([4096]).unwrap()];
    let op = nd4rs::op("embedding_lookup_bp").unwrap();
    let found = op.run(nd4rs::LaunchContext::global(), &inputs, &Args::new()).unwrap();
    assert_eq!(found, [array("f16:[4096,0]")]);
}

#[test]
fn a_value_that_is_replaced_gets_nothing() {
    let none = &Args::new();
    let inputs = ["[0,0,0]", "i32:[1,2,1]", "[0,0,0]", "[1,NaN,3]"];
    check("scatter_upd_bp", &inputs, none, &["[1,0,0]", "[0,3,NaN]"]);
    let inputs = ["i32:[0,2]", "i32:[2]", "[0,0]", "[0]", "[1,2,3]"];
    check("dynamic_stitch_bp", &inputs, none, &["[1,0]", "[3]"]);
    let inputs = ["i32:[1,1]", "i32:[3]", "[0,0]", "0", "[1,2,4]"];
    check("compat_sparse_to_dense_bp", &inputs, none, &["[0,2]", "5"]);
}

#[test]
fn a_scattered_product_is_right_at_zeros() {
    check("scatter_mul_bp", &["[2]", "i32:[0,0]", "[0,3]", "[1]"], &Args::new(), &["[0]", "[6,0]"]);
}

#[test]
fn the_first_of_equal_values_gets_g() {
    let none = &Args::new();
    check(
        "scatter_max_bp",
        &["[1,0]", "i32:[0,1,1]", "[1,2,2]", "[3,4]"],
        none,
        &["[3,0]", "[0,4,0]"],
    );
    check("unique_bp", &["[7,5,7]", "i64:[0,1,0]", "[1,2]"], none, &["[1,2,0]"]);
    let inputs = ["[[3,2,2],[1,NaN,NaN]]", "[2,NaN]", "[5,6]"];
    check("nth_element_bp", &inputs, &Args::new().i([0, 1]), &["[[0,5,0],[0,6,0]]"]);
}

#[test]
fn a_border_s_gradient_leaves_out_the_middle() {
    check("pad_bp", &["[0]", "i32:[1,1]", "0", "[1,NaN,2]"], &Args::new(), &["[NaN]", "3"]);
}

#[test]
fn a_value_that_a_negative_width_crops_gets_nothing() {
    let inputs = ["[[0,0],[0,0]]", "i32:[[-1,1],[1,-1]]", "0", "[[1,2],[4,8]]"];
    check("pad_bp", &inputs, &Args::new(), &["[[0,0],[2,0]]", "13"]);
}

#[test]
fn the_shapes_of_parts_tell_their_axis() {
    let x = "[[0,0,0],[0,0,0]]";
    check("split_v_bp", &[x, "[[1],[2]]", "[[3],[4]]"], &Args::new(), &["[[1,3,0],[2,4,0]]"]);
    refuse("split_v_bp", &[x, "[[1],[2]]", "[[3,4,5]]"], &Args::new(), "gs[1] must be shaped like");
}

#[test]
fn a_gradient_that_moves_nothing_is_a_view_of_g() {
    let (x, g) = (array("[[0,0,0],[0,0,0]]"), array("[[1,2],[3,4],[5,6]]"));
    let is_view = |name, inputs: &[View], args: Args| {
        nd4rs::op(name).unwrap().view(inputs, &args).unwrap().is_some()
    };
    assert!(is_view("permute_bp", &[x.view(), g.view()], Args::new()));
    assert!(is_view("reshape_bp", &[x.view(), g.view()], Args::new().i([3, 2])));
    assert!(is_view("reduce_sum_bp", &[x.view(), array("[1,2]").view()], Args::new().i([1])));
    assert!(is_view("sum_as", &[x.view().insert_axis(0).unwrap(), x.view()], Args::new()));
    assert!(!is_view("sum_as", &[x.view(), array("[0,0,0]").view()], Args::new()));
}
