use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::integers;

/// `x`, `w` and any optional inputs, and the I arguments.
fn layer(shapes: &[&[usize]], args: &[i64]) -> Sample {
    let sample =
        shapes.iter().fold(Sample::new(), |sample, shape| sample.input_in(shape, -1.0..1.0));
    sample.args(Args::new().i(args.iter().copied()))
}

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    match op.name() {
        "conv1d" => vec![
            layer(&[&[2, 3, 19], &[3, 3, 4], &[4]], &[]),
            layer(&[&[2, 9, 3], &[5, 2, 3]], &[2, 2, 0, 3, 2, 1, 2]),
        ],
        "conv2d" => vec![
            layer(&[&[2, 3, 5, 6], &[3, 2, 3, 4], &[1, 4]], &[]),
            layer(&[&[1, 7, 6, 2], &[9, 2, 3, 2]], &[3, 2, 2, 3, 0, 0, 2, 1, 1, 1, 1]),
            layer(&[&[2, 0, 3, 3], &[2, 2, 0, 3], &[3]], &[]),
            layer(&[&[2, 5, 33, 33], &[20, 5, 3, 3], &[20]], &[3, 3, 2, 2, 1, 1, 1, 1, 0, 0, 1]),
            layer(&[&[1, 17, 13, 15], &[3, 3, 17, 18]], &[3, 3, 1, 1, 1, 1]),
        ],
        "conv3dnew" => vec![
            layer(&[&[2, 2, 4, 3, 5], &[2, 3, 2, 2, 3], &[3]], &[]),
            layer(
                &[&[1, 4, 5, 3, 2], &[3, 2, 2, 1, 2]],
                &[2, 2, 1, 2, 1, 2, 1, 0, 1, 1, 2, 1, 0, 1, 2],
            ),
        ],
        "deconv2d" => vec![
            layer(&[&[2, 3, 4, 5], &[3, 2, 4, 3], &[4]], &[]),
            layer(&[&[1, 3, 4, 2], &[2, 3, 3, 2]], &[3, 2, 2, 3, 0, 0, 2, 1, 1, 1, 1]),
            layer(&[&[2, 9, 17, 17], &[9, 8, 4, 4], &[8]], &[4, 4, 2, 2, 1, 1, 1, 1, 0, 0, 1]),
        ],
        "deconv3d" => vec![
            layer(&[&[2, 2, 2, 3, 2], &[2, 3, 2, 3, 2], &[3]], &[]),
            layer(
                &[&[1, 3, 2, 3, 2], &[2, 2, 2, 1, 3]],
                &[2, 2, 1, 2, 1, 2, 1, 0, 1, 1, 2, 1, 0, 1, 2],
            ),
        ],
        "depthwise_conv2d" => vec![
            layer(&[&[2, 3, 5, 12], &[3, 2, 3, 2], &[6]], &[]),
            layer(&[&[2, 23, 22, 19], &[1, 19, 3, 3]], &[3, 3, 1, 2, 0, 0, 2, 1, 1, 1, 1]),
        ],
        "pointwise_conv2d" => vec![
            layer(&[&[2, 3, 4, 5], &[1, 1, 3, 4], &[4]], &[]),
            layer(&[&[2, 21, 20, 30], &[33, 30, 1, 1]], &[1, 1]),
        ],
        "sconv2d" => vec![
            layer(&[&[2, 3, 5, 6], &[3, 2, 3, 2], &[1, 1, 6, 4], &[4]], &[]),
            layer(
                &[&[1, 5, 6, 2], &[2, 2, 2, 2], &[3, 1, 1, 4]],
                &[2, 2, 2, 1, 0, 0, 1, 2, 1, 1, 2],
            ),
            layer(&[&[1, 2, 4, 4], &[2, 2, 2, 3], &[6]], &[]),
            layer(&[&[1, 2, 4, 4], &[2, 2, 2, 1]], &[]),
        ],
        "conv2d_input_bp" | "deconv2d_tf" => {
            let sample = Sample::new().values(integers(&[2, 3, 6, 7])).input([3, 2, 3, 4]);
            vec![
                sample.clone().input([2, 4, 4, 6]),
                sample.input([2, 4, 2, 2]).args(Args::new().i([3, 2, 2, 3])),
            ]
        }
        _ => Vec::new(),
    }
}
