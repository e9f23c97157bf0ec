use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

fn call(shapes: &[&[usize]], args: Args) -> Sample {
    let sample =
        shapes.iter().fold(Sample::new(), |sample, shape| sample.input_in(shape, -1.0..1.0));
    sample.args(args)
}

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let ending = |activation: &'static str| Args::new().named("activation", activation);
    let steps = |steps: &'static str| Args::new().named("steps", steps);
    match op.name() {
        "fused_dense" => vec![
            call(&[&[4], &[4, 2]], Args::new()),
            call(&[&[2, 0], &[0, 3], &[3], &[2, 3]], ending("sigmoid")),
            call(&[&[7, 5], &[5, 19], &[1, 19]], ending("relu")),
            call(&[&[2, 3, 4], &[6, 4], &[6], &[3, 1]], ending("clip").t([-0.5, 0.5]).i([1])),
            call(&[&[3, 40], &[40, 80], &[3, 80]], ending("lrelu").t([0.2]).without("bias")),
            call(&[&[451, 31], &[31, 301], &[301], &[451, 301]], ending("gelu")),
        ],
        "fused_conv2d" => vec![
            call(&[&[2, 3, 5, 6], &[3, 2, 3, 4]], Args::new()),
            call(&[&[2, 0, 3, 3], &[2, 2, 0, 3], &[3]], ending("swish")),
            call(
                &[&[1, 7, 6, 2], &[9, 2, 3, 2], &[9], &[1, 4, 2, 9]],
                ending("hardswish").t([0.25, 0.75]).i([3, 2, 2, 3, 0, 0, 2, 1, 1, 1, 1]),
            ),
            call(
                &[&[2, 6, 4, 5], &[3, 2, 2, 9], &[9], &[9, 1, 1]],
                ending("tanh").named("groups", 3).named("padding_after", [1, 2]),
            ),
            call(&[&[1, 5, 9, 9], &[3, 3, 1, 5], &[5]], ending("clip").t([0.0]).named("groups", 5)),
            call(&[&[1, 3, 211, 211], &[1, 1, 3, 3], &[3], &[1, 3, 211, 211]], ending("relu")),
        ],
        _ => vec![
            call(&[&[]], steps("tanh(0)")),
            call(&[&[2, 0], &[0]], steps("add(0, 1); relu(2)")),
            call(
                &[&[2, 3, 5], &[3, 1], &[]],
                steps("add(0, 2); multiply(3, 1); gelu(4, form=tanh)"),
            ),
            call(&[&[363, 363], &[363]], steps("multiply(0, 1); lrelu(2, alpha=0.2); add(3, 0)")),
        ],
    }
}
