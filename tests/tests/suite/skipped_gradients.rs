//! Gradients that a call leaves out.

use nd4rs::{Args, Array, DType, LaunchContext, View};

fn operand(shape: &[usize]) -> Array {
    let values = (0..shape.iter().product()).map(|at: usize| (at * 7 % 11) as f32 - 5.0);
    Array::from_vec(values.collect(), shape).unwrap()
}

/// Holds every choice of outputs to those of the call that wants them all.
#[track_caller]
fn check(name: &str, shapes: &[&[usize]], args: &Args) {
    let (op, launch) = (nd4rs::op(name).unwrap(), LaunchContext::global());
    let inputs: Vec<_> = shapes.iter().map(|shape| operand(shape)).collect();
    let inputs: Vec<_> = inputs.iter().map(Array::view).collect();
    let all = op.run(launch, &inputs, args).unwrap();
    assert_eq!(op.skippable_outputs().len(), op.outputs().len(), "{name}");
    for wanted in 1..1 << all.len() {
        let (kept, skipped): (Vec<_>, Vec<_>) =
            (0..all.len()).partition(|at| wanted >> at & 1 == 1);
        let args =
            skipped.iter().fold(args.clone(), |args, &at| args.without(op.outputs()[at].name()));
        let found = op.run(launch, &inputs, &args).unwrap();
        assert!(found.iter().eq(kept.iter().map(|&at| &all[at])), "{name} without {skipped:?}");
    }
}

#[test]
fn dense_layers() {
    let none = &Args::new();
    check("xw_plus_b_bp", &[&[2, 3, 4], &[4, 5], &[5], &[2, 3, 5]], none);
    check("xw_plus_b_bp", &[&[3, 4], &[5, 4], &[5], &[3, 5]], &Args::new().i([1]));
    check("relu_layer_bp", &[&[3, 4], &[4, 5], &[5], &[3, 5]], none);
}

#[test]
fn operands_that_broadcast() {
    for name in
        ["add_bp", "subtract_bp", "multiply_bp", "maximum_bp", "divide_no_nan_bp", "tf_atan2_bp"]
    {
        check(name, &[&[2, 3], &[3], &[2, 3]], &Args::new());
    }
}

#[test]
fn products() {
    let none = &Args::new();
    check("matmul_bp", &[&[2, 3, 4], &[4, 5], &[2, 3, 5]], none);
    check("matmul_bp", &[&[4, 3], &[5, 4], &[5, 3]], &Args::new().i([1, 1, 1]));
    check("tensormmul_bp", &[&[2, 3, 4], &[5, 3], &[2, 4, 5]], &Args::new().i([1, 1, 1, 1]));
    check("addmm_bp", &[&[5], &[3, 4], &[4, 5], &[3, 5]], &Args::new().t([2.0, 3.0]));
}

#[test]
fn convolutions() {
    let none = &Args::new();
    let (x, w): (&[usize], &[usize]) = (&[1, 2, 4, 4], &[2, 2, 2, 3]);
    check("conv1d_bp", &[&[1, 2, 4], &[2, 2, 3], &[3], &[1, 3, 3]], none);
    check("conv2d_bp", &[x, w, &[3], &[1, 3, 3, 3]], none);
    check("conv3dnew_bp", &[&[1, 2, 3, 3, 3], &[2, 2, 2, 2, 3], &[3], &[1, 3, 2, 2, 2]], none);
    check("deconv2d_bp", &[&[1, 3, 3, 3], w, &[2], x], none);
    check("deconv3d_bp", &[&[1, 3, 2, 2, 2], &[2, 2, 2, 2, 3], &[2], &[1, 2, 3, 3, 3]], none);
    check("depthwise_conv2d_bp", &[x, w, &[6], &[1, 6, 3, 3]], none);
    check("sconv2d_bp", &[x, &[1, 5, 3, 3], w, &[1, 1, 6, 5], &[5]], none);
    // The third operand alone is a bias here.
    check("sconv2d_bp", &[x, &[1, 6, 3, 3], w, &[6]], none);
}

#[test]
fn a_skipped_gradient_takes_no_scratch_memory() {
    let op = nd4rs::op("sconv2d_bp").unwrap();
    let shapes: [&[usize]; 5] =
        [&[1, 2, 65, 65], &[1, 1, 64, 64], &[2, 2, 2, 8], &[1, 1, 16, 1], &[1]];
    let inputs = shapes.map(operand);
    let inputs: [View; 5] = inputs.each_ref().map(Array::view);
    // The array between the two layers takes 256 KiB, and the bias's gradient does not need it.
    let launch = LaunchContext::global().clone().with_memory_limit(64 << 10);
    let for_bias = Args::new().without("dx").without("dw");
    assert!(op.run(&launch, &inputs, &for_bias).is_err());
    let dbias = op.run(&launch, &inputs, &for_bias.without("dpointwise")).unwrap().remove(0);
    assert_eq!((dbias.dtype(), dbias.shape()), (DType::F32, &[1][..]));
}
