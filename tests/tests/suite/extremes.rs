//! Results that fit their type are right, whatever happens on the way, and edges are where they should be.

use nd4rs::ndarray::{Array1, Array2, ArrayD, Axis};
use nd4rs::{Args, Array, DType, LaunchContext, ops};
use nd4rs_tests::cases::{array, call, check, refuse};
use nd4rs_tests::random::to_f64;

#[track_caller]
fn assert_near(found: &Array, expected: &[f64], what: &str) {
    let found = to_f64(&found.view());
    assert_eq!(found.len(), expected.len(), "{what}");
    for (found, &expected) in found.iter().zip(expected) {
        assert!(
            *found == expected || (found / expected - 1.0).abs() < 1e-5,
            "{what}: {found} is not {expected}"
        );
    }
}

#[track_caller]
fn near(op: &str, inputs: &[&str], args: &Args, expected: &[f64]) {
    assert_near(&call(op, inputs, args).unwrap()[0], expected, op);
}

fn run(op: &str, inputs: &[&ArrayD<f64>], dtype: DType, args: &Args) -> ArrayD<f64> {
    let inputs: Vec<_> =
        inputs.iter().map(|&input| ops::cast(input, dtype).run().unwrap()).collect();
    let inputs: Vec<_> = inputs.iter().map(Array::view).collect();
    to_f64(&nd4rs::op(op).unwrap().run(LaunchContext::global(), &inputs, args).unwrap()[0].view())
}

/// Scaling a lane by a power of two scales its result by a known one, and leaves the other lanes alone.
#[test]
fn statistics_hold_at_any_scale() {
    // An op, the power of the scale in its result, and the shape of its second input.
    #[derive(Clone, Copy)]
    enum Second {
        None,
        Whole,
        PerLane,
    }
    let ops = [
        ("reduce_mean", 1, Second::None),
        ("reduce_stdev", 1, Second::None),
        ("standardize", 0, Second::None),
        ("cosine_distance", 0, Second::Whole),
        ("reduce_norm2_bp", 0, Second::PerLane),
        ("reduce_stdev_bp", 0, Second::PerLane),
        ("standardize_bp", -1, Second::Whole),
    ];
    for (dtype, exponents) in [(DType::F32, [122, 70, -80]), (DType::F64, [1018, 600, -600])] {
        for (shape, axis) in [([3, 5], 1), ([4, 300], 1), ([300, 20], 0), ([2, 70_000], 1)] {
            let values = |seed: usize| {
                Array2::from_shape_fn(shape, |(row, column)| {
                    ((row * 7 + column * 13 + seed) % 31) as f64 - 9.0
                })
                .into_dyn()
            };
            let (x, whole, across) = (values(0), values(5) * values(11), Axis(1 - axis));
            let per_lane = ArrayD::from_elem(vec![shape[1 - axis]], 3.0);
            for ((op, degree, second), exponent) in
                ops.into_iter().flat_map(|op| exponents.map(|exponent| (op, exponent)))
            {
                let second = [None, Some(&whole), Some(&per_lane)][second as usize];
                let run = |x| {
                    run(
                        op,
                        &[x].into_iter().chain(second).collect::<Vec<_>>(),
                        dtype,
                        &Args::new().i([axis as i64]),
                    )
                };
                let (mut scaled, plain) = (x.clone(), run(&x));
                scaled.index_axis_mut(across, 1).mapv_inplace(|x| x * 2_f64.powi(exponent));
                let mut found = run(&scaled);
                let across = if found.ndim() == 1 { Axis(0) } else { across };
                found
                    .index_axis_mut(across, 1)
                    .mapv_inplace(|x| x * 2_f64.powi(-degree * exponent));
                let (size, error) = (
                    plain.fold(0.0, |most: f64, x| most.max(x.abs())),
                    (&found - &plain).mapv(f64::abs),
                );
                assert!(
                    error.iter().all(|&error| error <= 1e-5 * size),
                    "{op} of {dtype}{shape:?} at 2^{exponent}"
                );
                assert_eq!(found.index_axis(across, 0), plain.index_axis(across, 0), "{op}");
            }
        }
    }
}

#[test]
fn sums_and_squares_may_overflow_on_the_way() {
    let (none, halves) = (Args::new(), Args::new().i([1, 2]));
    near("reduce_sum", &["[3e38, 3e38, -3e38, -1e38]"], &none, &[2e38]);
    near("reduce_variance", &["f64:[1.2e154, -1.2e154, 1.2e154, -1.2e154]"], &none, &[1.44e308]);
    near(
        "reduce_variance_bp",
        &["[3e38, -3e38, 3e38, -3e38]", "1"],
        &none,
        &[1.5e38, -1.5e38, 1.5e38, -1.5e38],
    );
    near("euclidean_distance_bp", &["[3e38, 0]", "[-3e38, 0]", "2"], &none, &[2.0, 0.0]);
    near("mergeavg", &["f64:[1.5e308, 1]", "f64:[1.7e308, 2]"], &none, &[1.6e308, 1.5]);
    near("segment_mean", &["f64:[1.5e308, 1.7e308, 3]", "i32:[0, 0, 1]"], &none, &[1.6e308, 3.0]);
    near("avgpool2d", &["f64:[[[[1.5e308, 1.7e308, 1, 2]]]]"], &halves.i([1, 2]), &[1.6e308, 1.5]);
    near("clipbynorm", &["f64:[1.2e308, 1.6e308]"], &Args::new().t([1e-9]), &[6e-10, 8e-10]);
    near("clip_by_global_norm", &["f64:[1.2e308]", "f64:[1.6e308]"], &Args::new().t([5.0]), &[3.0]);
    near(
        "mean_sqerr_loss",
        &["f64:[2e154, 0, 0, 0]", "1", "f64:[0, 0, 0, 0]"],
        &Args::new().i([2]),
        &[1e308],
    );
    near("absolute_difference_loss", &["[1e-30]", "[1e-30]", "[0]"], &Args::new().i([2]), &[1e-30]);
    let window = Args::new().t([0.0, 1.0, 0.5]).i([1]);
    near("lrn", &["f64:[[[[3e200, 4e200]]]]"], &window, &[0.6, 0.8]);
    near("lrn", &["[[[[3e-30, 4e-30]]]]"], &window, &[0.6, 0.8]);
    near("lrn_bp", &["[[[[3e20, 4e20]]]]", "[[[[5e20, 0]]]]"], &window, &[0.64, -0.48]);
    near(
        "ada_grad_updater",
        &["[1e30, -1e-30]", "[0, 0]"],
        &Args::new().t([0.5, 0.0]),
        &[0.5, -0.5],
    );
    near("ada_grad_updater", &["[1e38]", "[0]"], &Args::new().t([10.0]), &[10.0]);
    near("rms_prop_updater", &["f64:[1e200]", "f64:[0]"], &Args::new().t([0.5, 0.75]), &[1.0]);
    near("ams_grad_updater", &["[1e30]", "[0]", "[0]", "[0]"], &Args::new().t([0.5]), &[0.5]);
    near("ada_delta_updater", &["[1e30]", "[0]", "[4]"], &Args::new().t([0.75, 0.0]), &[4.0]);
}

#[test]
fn a_product_keeps_its_range_and_its_zeros() {
    let none = Args::new();
    near("reduce_prod", &["f64:[1e300, 1e300, 1e-300, 1e-299]"], &none, &[10.0]);
    near("reduce_prod", &["[1e-30, 1e-30, 1e30, -2e30]"], &none, &[-2.0]);
    near("reduce_prod_bp", &["[1e30, 1e30, 1e-30, 0]", "2"], &none, &[0.0, 0.0, 0.0, 2e30]);
    near("segment_prod", &["[1e30, 1e30, 0, 2]", "i32:[0, 0, 0, 1]"], &none, &[0.0, 2.0]);
    near("segment_prod_bp", &["[1e30, 1e30, 0, 0]", "i32:[0, 0, 0, 0]", "[1]"], &none, &[0.0; 4]);
    check("reduce_prod", &["[1e30, -1e30, 0]"], &none, &["-0.0"]);
    check("reduce_prod", &[r#"["Infinity", 0]"#], &none, &[r#""NaN""#]);
    let x = r#"[[1e30, "Infinity"], [1e30, 1], [0, 0]]"#;
    let expected = r#"[[1e30, "Infinity"], ["Infinity", "Infinity"], [0, "NaN"]]"#;
    check("cumprod", &[x], &Args::new().named("axes", [0]), &[expected]);
}

#[test]
fn a_long_running_sum_does_not_drift() {
    const LEN: usize = 1 << 22;
    let (tenths, total) = (Array1::from_elem(LEN, 0.1_f32), f64::from(0.1_f32) * LEN as f64);
    let last = |sums: Array| f64::from(*sums.as_slice::<f32>().unwrap().last().unwrap());
    let in_columns = tenths.view().into_shape_with_order([LEN / 2, 2]).unwrap();
    let indices = Array1::from_elem(LEN, 1_i32);
    for (found, expected) in [
        (ops::cumsum(&tenths).run(), total),
        (ops::cumsum(in_columns).axes(&[0]).run(), total / 2.0),
        (ops::scatter_add(&array("[0, 0]"), &indices, &tenths).run(), total),
        (ops::scatter_sub(&array("[0, 0]"), &indices, &tenths).run(), -total),
    ] {
        let found = last(found.unwrap());
        assert!((found / expected - 1.0).abs() < 1e-6, "{found} is not {expected}");
    }
}

#[test]
fn the_gradient_of_a_confident_logit_keeps_its_digits() {
    let (share, none) = (1.0 / (1.0 + 25_f64.exp()), Args::new());
    near("softmax_bp", &["[0, 25]", "[1, 3]"], &none, &[-2.0 * share, 2.0 * share]);
    near("log_softmax_bp", &["[0, 25]", "[0, 3]"], &none, &[-3.0 * share, 3.0 * share]);
    let attention = ["[[1]]", "[[25], [0]]", "[[1], [0]]", "[[1]]"];
    near("scaled_dot_product_attention_bp", &attention, &none, &[25.0 * share]);
    near("softmax_bp", &[r#"[0, 0, "-Infinity"]"#, r#"[1, 3, "NaN"]"#], &none, &[-0.5, 0.5, 0.0]);
}

#[test]
fn what_a_mask_excludes_takes_no_part() {
    let (q, g) = ("[[1, 0], [0.5, 2]]", "[[1, 2], [3, 4]]");
    let [clean, dirty] =
        ["0", r#""NaN""#].map(|value| format!("[[1, 2], [{value}, {value}], [3, -1]]"));
    for mask in ["bool:[[true, false, true], [true, false, false]]", r#"[0, "-Infinity", 1]"#] {
        for (op, g) in
            [("scaled_dot_product_attention", &[][..]), ("scaled_dot_product_attention_bp", &[g])]
        {
            let [expected, found] = [&clean, &dirty]
                .map(|kv| call(op, &[&[q, kv, kv], g, &[mask]].concat(), &Args::new()).unwrap());
            for (expected, found) in expected.iter().zip(&found) {
                assert_near(found, to_f64(&expected.view()).as_slice().unwrap(), op);
            }
        }
    }
    let hidden = r#"[[[2, "NaN"]]]"#;
    let mut operands =
        vec!["[[[1]]]", hidden, hidden, "[[[1]]]", "[[[1]]]", "[[[1]]]", "[[1]]", "[[[1]]]"];
    operands.push("[[1, 0]]");
    let gradients =
        call("multi_head_dot_product_attention_bp", &operands, &Args::new().i([0])).unwrap();
    assert_near(&gradients[5], &[2.0], "dwv");
    // A weight that only underflows is no mask.
    let unmasked = ["[[1]]", "[[200], [0]]", r#"[[1], ["NaN"]]"#];
    check("scaled_dot_product_attention", &unmasked, &Args::new(), &[r#"[["NaN"]]"#]);
    near(
        "dot_product_attention",
        &["[[[1]]]", hidden, hidden, "[[1, 0]]"],
        &Args::new().i([0, 0]),
        &[2.0],
    );
}

#[test]
fn edges_are_where_they_should_be() {
    let (none, all_axes) = (Args::new(), Args::new().i([i32::MAX.into()]));
    check("range", &["0.5", "0.8", "0.1"], &none, &["[0.5, 0.6, 0.7]"]);
    check("range", &["f16:2046", "f16:2048", "f16:0.5"], &none, &["f16:[2046, 2046, 2047]"]);
    check("range", &["bf16:254", "257", "1"], &none, &["bf16:[254, 255, 256]"]);
    check("range", &[], &Args::new().t([-2.0, 0.0, 0.5]).d([DType::I8]), &["i8:[-2, -1, -1]"]);
    check(
        "lin_space",
        &["i8:-3", "i8:-52", "i8:8"],
        &none,
        &["i8:[-3, -10, -17, -24, -31, -38, -45, -52]"],
    );
    let thirds = call("lin_space", &["i32:0", "i32:30", "i32:23"], &none).unwrap();
    assert_eq!(thirds[0].as_slice::<i32>().unwrap()[11], 15);
    check(
        "maxpool2d",
        &["[[[[1, 2, 3, 4, 5, 6]]]]"],
        &Args::new().i([1, 1, 1, 3]).named("padding_mode", "same"),
        &["[[[[1, 4]]]]"],
    );
    check("pad", &["[1, 2, 3]", "i32:[[-4, 3]]"], &none, &["[0, 0]"]);
    check("pad", &["[1, 2, 3]", "i32:[[2, -4]]"], &none, &["[0]"]);

    check("reduce_max", &["[[1, 5], [7, 2]]"], &all_axes, &["7"]);
    check("reverse", &["[[1, 5], [7, 2]]"], &all_axes, &["[[2, 7], [5, 1]]"]);
}

#[test]
fn a_setting_outside_its_domain_is_refused() {
    let (two, three) = (["[1]"; 2], ["[1]"; 3]);
    for (op, inputs, settings, name) in [
        ("rms_prop_updater", &two[..], &[0.1, 1.01][..], "decay"),
        ("ada_delta_updater", &three, &[-0.1], "rho"),
        ("ada_grad_updater", &two, &[0.1, -1.0], "epsilon"),
        ("nadam_updater", &three, &[0.1, 0.9, 2.0], "beta2"),
        ("apply_sgd", &two, &[f64::INFINITY], "learning_rate"),
    ] {
        refuse(op, inputs, &Args::new().t(settings.iter().copied()), &format!("{name} must"));
    }
    for (op, value, name) in [
        ("huber_loss", -0.5, "delta"),
        ("log_loss_grad", -1.0, "epsilon"),
        ("sigm_cross_entropy_loss", -1.5, "smoothing"),
        ("softmax_cross_entropy_loss", -0.5, "smoothing"),
    ] {
        refuse(op, &three, &Args::new().t([value]).i([1]), &format!("{name} must"));
    }
    refuse("lrn", &["[[[[1]]]]"], &Args::new().t([-1.0, 1.0, 0.5]).i([1]), "bias must");
}
