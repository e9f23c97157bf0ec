//! Calls that leave out optional inputs or outputs.

use nd4rs::{Args, Array, DType, ErrorKind, LaunchContext, Spec, ops};
use nd4rs_tests::cases::{array, call, check, refuse};

/// `x`, `w`, `b` and `g` of a dense layer.
const DENSE: [&str; 4] = ["[[1,2]]", "[[3],[4]]", "[5]", "[[10]]"];
/// One channel of two points, and a kernel of one.
const IMAGE: &str = "[[[[1,2]]]]";
const KERNEL: &str = "[[[[3]]]]";

fn without(names: &[&'static str]) -> Args {
    names.iter().fold(Args::new(), |args, &name| args.without(name))
}

#[test]
fn the_other_outputs_come_in_their_order() {
    let (dx, dw, db) = ("[[30,40]]", "[[10],[20]]", "[10]");
    check("xw_plus_b_bp", &DENSE, &without(&["dx"]), &[dw, db]);
    check("xw_plus_b_bp", &DENSE, &without(&["dw", "dw"]), &[dx, db]);
    check("xw_plus_b_bp", &DENSE, &without(&["db", "dx"]), &[dw]);
    check("xw_plus_b_bp", &DENSE, &without(&["dx", "dw", "db"]), &[]);
}

#[test]
fn an_output_that_is_not_skippable_can_be_left_out_too() {
    assert!(nd4rs::op("top_k").unwrap().skippable_outputs().is_empty());
    check("top_k", &["[4,9,7]"], &without(&["values"]).i([2]), &["i64:[1,2]"]);
    check("top_k", &["[4,9,7]"], &without(&["indices"]).i([2]), &["[9,7]"]);
}

#[test]
fn specs_and_given_outputs_leave_them_out() {
    let (op, launch) = (nd4rs::op("xw_plus_b_bp").unwrap(), LaunchContext::global());
    let (inputs, args) = (DENSE.map(array), without(&["dw"]));
    let specs = inputs.each_ref().map(|input| Spec::from(input.spec()));
    let specs = op.output_specs(&specs, &args).unwrap();
    assert_eq!(Vec::from_iter(specs.iter().map(Spec::to_string)), ["f32[1,2]", "f32[1]"]);

    let inputs = inputs.each_ref().map(Array::view);
    let [mut dx, mut db, mut spare] = ["[[0,0]]", "[0]", "[0]"].map(array);
    let all = &mut [dx.view_mut(), db.view_mut(), spare.view_mut()];
    let error = op.run_into(launch, &inputs, &args, all).unwrap_err();
    assert_eq!(error.to_string(), "xw_plus_b_bp: this call has 2 outputs, but got 3");
    op.run_into(launch, &inputs, &args, &mut all[..2]).unwrap();
    assert_eq!([dx, db], ["[[30,40]]", "[10]"].map(array));
}

#[test]
fn a_typed_call_leaves_them_out() {
    let [x, w, b, g] = DENSE.map(array);
    let gradients = || ops::xw_plus_b_bp(&x, &w, &b, &g);
    assert_eq!(gradients().without("db").without("dx").run().unwrap(), [array("[[10],[20]]")]);

    let mut indices = Array::zeros(DType::I64, [1]).unwrap();
    ops::top_k(&array("[4,9,7]")).without("values").run_into(&mut [indices.view_mut()]).unwrap();
    assert_eq!(indices, array("i64:[1]"));

    let error = gradients().without("dz").run().unwrap_err().to_string();
    assert_eq!(error, "xw_plus_b_bp: cannot do without `dz`, only without dx, dw, db");
}

#[test]
fn a_separable_convolution_takes_a_bias_without_pointwise_weights() {
    // With four axes, the third input would otherwise be the pointwise weights.
    let (third, g) = ("[[[[10]]]]", "[[[[1,4]]]]");
    check("sconv2d", &[IMAGE, KERNEL, third], &Args::new(), &["[[[[30,60]]]]"]);
    for bias in [third, "[10]"] {
        check("sconv2d", &[IMAGE, KERNEL, bias], &without(&["pointwise"]), &["[[[[13,16]]]]"]);
    }

    let (dx, dw) = ("[[[[3,12]]]]", "[[[[9]]]]");
    let gradients = |bias, omitted, expected| {
        check("sconv2d_bp", &[IMAGE, g, KERNEL, bias], &without(omitted), expected);
    };
    let (all, last) = ([dx, dw, "[[[[5]]]]"], ["[5]"]);
    gradients(third, &["pointwise"], &all);
    gradients("[10]", &["pointwise", "dbias"], &all[..2]);
    gradients("[10]", &["pointwise", "dx", "dw"], &last);
}

#[test]
fn batchnorm_takes_beta_without_gamma() {
    let (inputs, args) = (["[[3,8]]", "[1,2]", "[4,4]", "[10,20]"], without(&["gamma"]).t([0.0]));
    check("batchnorm", &inputs, &args, &["[[11,23]]"]);

    let [mut x, others @ ..] = inputs.map(array);
    let (op, others) = (nd4rs::op("batchnorm").unwrap(), others.each_ref().map(Array::view));
    op.run_in_place(LaunchContext::global(), &mut [x.view_mut()], &others, &args).unwrap();
    assert_eq!(x, array("[[11,23]]"));
}

#[test]
fn a_typed_call_gives_a_later_optional_input_alone() {
    let (x, w, bias) = (array(IMAGE), array(KERNEL), array("[[[[10]]]]"));
    assert_eq!(ops::sconv2d(&x, &w).bias(&bias).run().unwrap(), array("[[[[13,16]]]]"));
}

#[test]
fn batchnorm_refuses_a_gamma_that_is_announced_and_left_out() {
    let inputs = ["[[1]]", "[0]", "[1]", "[5]"];
    let error = call("batchnorm", &inputs, &without(&["gamma"]).t([0.0]).i([1, 0])).unwrap_err();
    assert_eq!(error.to_string(), "batchnorm: apply_scale announces gamma, which is left out");
}

#[test]
fn in_place_only_the_later_outputs_can_be_left_out() {
    let (op, launch) = (nd4rs::op("biasadd_bp").unwrap(), LaunchContext::global());
    let [x, bias, mut g] = ["[[0,0]]", "[0,0]", "[[1,2]]"].map(array);
    let mut run = |output: usize| {
        let args = Args::new().without(op.outputs()[output].name());
        op.run_in_place(launch, &mut [g.view_mut()], &[x.view(), bias.view()], &args)
    };
    let error = run(0).unwrap_err().to_string();
    assert_eq!(error, "biasadd_bp: cannot work in place: it needs the output dx");
    run(1).unwrap();
    assert_eq!(g, array("[[1,2]]"));
}

#[test]
fn wrong_names_and_counts_are_refused() {
    for name in ["w", "stride", "Bias", ""] {
        let error = call("sconv2d", &[IMAGE, KERNEL], &without(&[name])).unwrap_err();
        let words = format!("sconv2d: cannot do without `{name}`, only without pointwise, bias, z");
        assert_eq!((error.kind(), error.to_string()), (ErrorKind::Argument, words));
    }
    let words = "sconv2d: takes at most 3 inputs without pointwise, but got 4";
    refuse("sconv2d", &[IMAGE, KERNEL, KERNEL, "[1]"], &without(&["pointwise"]), words);
    refuse("sconv2d", &[IMAGE], &without(&["pointwise"]), "takes 2 to 4 inputs");
}

#[test]
fn the_serde_form_has_the_field_only_where_it_is_used() {
    let plain = Args::new().t([0.5]).i([1]).b([true]).d([DType::F16]).named("axis", 2);
    let fields =
        r#""t_args":[0.5],"i_args":[1],"b_args":[true],"d_args":["f16"],"args":{"axis":2}"#;
    let forms = [
        (Args::new(), "{}".to_owned()),
        (plain.clone(), format!("{{{fields}}}")),
        (plain.without("dx").without("b"), format!(r#"{{{fields},"without":["dx","b"]}}"#)),
    ];
    for (args, json) in forms {
        assert_eq!(serde_json::to_string(&args).unwrap(), json);
        assert_eq!(serde_json::from_str::<Args>(&json).unwrap(), args);
    }
    let error = serde_json::from_str::<Args>(r#"{"without":"dx"}"#).unwrap_err();
    assert!(error.to_string().contains("expected a sequence"), "{error}");
}
