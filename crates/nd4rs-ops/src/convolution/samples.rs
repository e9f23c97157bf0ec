use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::integers;

/// `x`, `w` and any optional inputs, and the I arguments.
fn layer(shapes: &[&[usize]], args: &[i64]) -> Sample {
    let sample =
        shapes.iter().fold(Sample::new(), |sample, shape| sample.input_in(shape, -1.0..1.0));
    sample.args(Args::new().i(args.iter().copied()))
}

/// The same with PyTorch's weights, and further arguments by name.
fn grouped(shapes: &[&[usize]], groups: i64, args: Args) -> Sample {
    layer(shapes, &[]).args(args.named("groups", groups).named("weight_layout", "out_in_kernel"))
}

fn input_gradient(x: [i64; 4], w: [usize; 4], g: [usize; 4]) -> Sample {
    Sample::new().values(integers(&x)).input_in(w, -1.0..1.0).input_in(g, -1.0..1.0)
}

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    match op.name() {
        "conv1d" => vec![
            layer(&[&[2, 3, 19], &[3, 3, 4], &[4]], &[]),
            layer(&[&[2, 9, 3], &[5, 2, 3]], &[2, 2, 0, 3, 2, 1, 2]),
            layer(&[&[1, 3, 44_001], &[2, 3, 3]], &[]),
            grouped(&[&[2, 6, 9], &[4, 3, 3], &[4]], 2, Args::new().named("padding_after", 2)),
        ],
        "deconv1d" => vec![
            layer(&[&[2, 3, 7], &[3, 4, 3], &[4]], &[]),
            layer(&[&[2, 5, 4], &[4, 3, 3], &[6]], &[3, 2, 1, 2, 0, 1, 2, 2, 2, 1]),
            grouped(&[&[1, 4, 5], &[4, 1, 3]], 4, Args::new().i([3, 2]).named("output_shape", 10)),
            layer(&[&[1, 17, 11_001], &[8, 3, 17]], &[8, 4, 2]),
        ],
        "conv2d" => vec![
            layer(&[&[2, 3, 5, 6], &[3, 2, 3, 4], &[1, 4]], &[]),
            layer(&[&[1, 7, 6, 2], &[9, 2, 3, 2]], &[3, 2, 2, 3, 0, 0, 2, 1, 1, 1, 1]),
            layer(&[&[2, 0, 3, 3], &[2, 2, 0, 3], &[3]], &[]),
            layer(&[&[2, 5, 33, 33], &[20, 5, 3, 3], &[20]], &[3, 3, 2, 2, 1, 1, 1, 1, 0, 0, 1]),
            layer(&[&[1, 17, 13, 15], &[3, 3, 17, 18]], &[3, 3, 1, 1, 1, 1]),
            layer(&[&[1, 3, 211, 211], &[2, 2, 3, 3]], &[]),
            grouped(
                &[&[2, 6, 4, 5], &[9, 2, 3, 2], &[9]],
                3,
                Args::new().named("padding_after", [1, 2]),
            ),
            grouped(&[&[1, 3, 4, 5], &[6, 1, 2, 2], &[6]], 3, Args::new().named("padding_mode", 3)),
            grouped(&[&[1, 12, 61, 63], &[24, 4, 3, 3]], 3, Args::new()),
            grouped(&[&[2, 36, 23, 21], &[45, 4, 3, 3], &[45]], 9, Args::new()),
        ],
        "conv3dnew" => vec![
            layer(&[&[2, 2, 4, 3, 5], &[2, 3, 2, 2, 3], &[3]], &[]),
            layer(
                &[&[1, 4, 5, 3, 2], &[3, 2, 2, 1, 2]],
                &[2, 2, 1, 2, 1, 2, 1, 0, 1, 1, 2, 1, 0, 1, 2],
            ),
            layer(&[&[1, 3, 37, 35, 35], &[2, 1, 2, 3, 3]], &[]),
            grouped(
                &[&[1, 4, 2, 3, 3], &[6, 2, 2, 2, 2]],
                2,
                Args::new().named("padding_after", [1, 0, 2]),
            ),
        ],
        "deconv2d" => vec![
            layer(&[&[2, 3, 4, 5], &[3, 2, 4, 3], &[4]], &[]),
            layer(&[&[1, 3, 4, 2], &[2, 3, 3, 2]], &[3, 2, 2, 3, 0, 0, 2, 1, 1, 1, 1]),
            layer(&[&[2, 9, 17, 17], &[9, 8, 4, 4], &[8]], &[4, 4, 2, 2, 1, 1, 1, 1, 0, 0, 1]),
            layer(&[&[1, 3, 211, 211], &[2, 2, 3, 3]], &[]),
            layer(
                &[&[2, 4, 3, 2], &[3, 2, 3, 4], &[6]],
                &[3, 2, 2, 3, 1, 0, 1, 1, 0, 0, 0, 0, 1, 2, 1, 2],
            ),
            grouped(&[&[1, 2, 3, 4], &[2, 1, 3, 3]], 2, Args::new().named("output_shape", [4, 7])),
        ],
        "deconv3d" => vec![
            layer(&[&[2, 2, 2, 3, 2], &[2, 3, 2, 3, 2], &[3]], &[]),
            layer(
                &[&[1, 3, 2, 3, 2], &[2, 2, 2, 1, 3]],
                &[2, 2, 1, 2, 1, 2, 1, 0, 1, 1, 2, 1, 0, 1, 2],
            ),
            layer(&[&[1, 3, 37, 35, 35], &[2, 1, 2, 3, 3]], &[]),
            grouped(
                &[&[1, 4, 2, 2, 3], &[4, 2, 2, 2, 2]],
                2,
                Args::new().named("padding_after", [1, 0, 2]).named("output_padding", [0, 1, 0]),
            ),
            grouped(
                &[&[1, 2, 2, 2, 2], &[2, 3, 2, 2, 2]],
                1,
                Args::new().named("output_shape", [2, 3, 4]),
            ),
        ],
        "depthwise_conv2d" => vec![
            layer(&[&[1, 2, 4, 3], &[2, 2, 2, 1]], &[2, 2, 1, 1, 1, 0, 1, 1, 0, 0, 0, 0, 2]),
            layer(&[&[2, 3, 5, 12], &[3, 2, 3, 2], &[6]], &[]),
            layer(&[&[2, 23, 22, 19], &[1, 19, 3, 3]], &[3, 3, 1, 2, 0, 0, 2, 1, 1, 1, 1]),
            layer(&[&[1, 3, 211, 211], &[2, 2, 3, 1]], &[]),
        ],
        "pointwise_conv2d" => vec![
            layer(&[&[2, 3, 4, 5], &[1, 1, 3, 4], &[4]], &[]),
            layer(&[&[2, 21, 20, 30], &[33, 30, 1, 1]], &[1, 1]),
            layer(&[&[1, 5, 163, 163], &[1, 1, 5, 5]], &[]),
        ],
        "sconv2d" => vec![
            layer(&[&[2, 3, 5, 6], &[3, 2, 3, 2], &[1, 1, 6, 4], &[4]], &[]),
            layer(
                &[&[1, 5, 6, 2], &[2, 2, 2, 2], &[3, 1, 1, 4]],
                &[2, 2, 2, 1, 0, 0, 1, 2, 1, 1, 2],
            ),
            layer(&[&[1, 2, 4, 4], &[2, 2, 2, 3], &[6]], &[]),
            layer(&[&[1, 2, 4, 4], &[2, 2, 2, 1]], &[2, 2, 1, 1, 1, 0, 1, 1, 0, 0, 0, 0, 2]),
            layer(&[&[1, 3, 211, 211], &[2, 2, 3, 1], &[1, 1, 3, 3]], &[]),
        ],
        "conv2d_input_bp" | "deconv2d_tf" => vec![
            input_gradient([2, 3, 6, 7], [3, 2, 3, 4], [2, 4, 4, 6]),
            input_gradient([2, 6, 7, 3], [4, 3, 3, 2], [2, 3, 2, 4])
                .args(Args::new().i([3, 2, 2, 3, 1, 0, 1, 2, 0, 1, 1])),
            input_gradient([1, 4, 3, 3], [2, 2, 2, 6], [1, 6, 3, 2])
                .args(Args::new().named("groups", 2).named("padding_after", [1, 0])),
            input_gradient([1, 3, 211, 211], [2, 2, 3, 3], [1, 3, 210, 210]),
        ],
        _ => Vec::new(),
    }
}
