use nd4rs_array::DType;
use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::integers;

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let with =
        |x: &[usize], i_args: &[i64]| Sample::new().input(x).args(Args::new().i(i_args.to_vec()));
    let channels_first = |x: &[usize], factor: &[i64]| {
        Sample::new().input(x).args(Args::new().i(factor.to_vec()).named("channels_first", true))
    };
    let rounding_up = |x: &[usize], i_args: &[&[i64]]| {
        Sample::new().input(x).args(Args::new().i(i_args.concat()).b([true]))
    };
    // Overlapping windows, both layouts, dilation, one window for the image, and enough for threads.
    let images = |[own, other]: [i64; 2]| {
        vec![
            with(&[2, 3, 5, 37], &[3, 3, 2, 2, 1, 1, 1, 1, 0, own, 0]),
            with(&[2, 5, 4, 19], &[2, 3, 1, 2, 0, 0, 2, 1, 1, other, 1]),
            with(&[2, 3, 4, 4], &[4, 4]),
            with(&[2, 17, 67, 61], &[2, 2, 2, 1, 0, 0, 1, 1, 1, other, 0]),
            rounding_up(&[1, 2, 6, 7], &[&[3, 3, 2, 2, 0, 1, 1, 1, 0, own, 0, 2, 0]]),
        ]
    };
    // `own` is the argument that some ops have between the padding mode and the layout.
    let sequences = |own: &[i64]| {
        vec![
            with(&[2, 3, 37], &[&[3, 2, 1, 1, 0], own, &[0]].concat()),
            rounding_up(&[2, 12, 5], &[&[3, 3, 1, 2, 0], own, &[1, 2]]),
            with(&[3, 5, 8801], &[2]),
        ]
    };
    let volumes = |own: &[i64]| {
        vec![
            with(
                &[2, 2, 3, 4, 19],
                &[&[2, 3, 2, 1, 2, 1, 1, 1, 0, 1, 1, 2, 0], own, &[0]].concat(),
            ),
            with(&[2, 3, 4, 3, 5], &[&[2, 2, 2, 2, 1, 1, 0, 0, 0, 1, 1, 1, 1], own, &[1]].concat()),
            rounding_up(&[1, 2, 3, 4, 5], &[&[2; 6], &[0, 0, 0, 1, 1, 1, 0], own, &[0, 0, 1, 0]]),
            with(&[2, 5, 19, 23, 31], &[2; 6]),
        ]
    };
    match op.name() {
        "pnormpool2d" => {
            let by_name = Args::new().t([0.0]).i([2, 2]).named("p", 1);
            [images([3, 2]), vec![Sample::new().input_in([1, 2, 3, 3], 0.5..2.0).args(by_name)]]
                .concat()
        }
        "maxpool1d" => sequences(&[]),
        "avgpool1d" => sequences(&[1]),
        "pnormpool1d" => sequences(&[3]),
        "maxpool3dnew" | "avgpool3dnew" => [volumes(&[1]), volumes(&[0])].concat(),
        "pnormpool3d" => volumes(&[3]),
        "max_pool3d_with_argmax" => volumes(&[0]),
        "adaptive_avg_pool" | "adaptive_max_pool" => vec![
            with(&[2, 3, 37], &[0, 5]),
            with(&[2, 8, 3, 19], &[1, 3, 5]),
            with(&[1, 2, 5, 6, 7], &[0, 3, 1, 3]),
            with(&[2, 17, 67, 61], &[0, 7, 7]),
        ],
        "max_pool_with_argmax" => {
            let narrow =
                Sample::new().input([1, 2, 4, 5]).args(Args::new().i([2, 2]).d([DType::I32]));
            images([0, 0]).into_iter().chain([narrow]).collect()
        }
        "dilation2d" => vec![
            with(&[2, 6, 7, 3], &[1, 1, 2, 1, 1, 1, 2, 2, 1]).input([3, 2, 3]),
            with(&[2, 67, 61, 17], &[0])
                .input([2, 2, 17])
                .values(integers(&[1, 1, 2, 1]))
                .values(integers(&[1, 2, 1, 1])),
        ],
        "im2col" => vec![
            with(&[2, 3, 5, 7], &[3, 2, 2, 1, 1, 0, 1, 2, 0]),
            Sample::new()
                .input([1, 2, 4, 4])
                .args(Args::new().t([1.0]).i([2, 2, 1, 1, 0, 0, 1, 1, 1])),
            with(&[2, 17, 67, 61], &[1, 2]),
        ],
        "col2im" => vec![
            with(&[2, 3, 3, 2, 3, 5], &[2, 1, 1, 0, 5, 7, 1, 2, 0]),
            with(&[2, 17, 1, 2, 67, 60], &[1, 1, 0, 0, 67, 61]),
        ],
        "upsampling2d" => vec![
            with(&[2, 3, 4, 5], &[2, 3]),
            channels_first(&[2, 3, 4, 5], &[3, 2]),
            with(&[3, 17, 31, 33], &[2, 2, 1]),
        ],
        "upsampling3d" => {
            vec![
                with(&[2, 2, 3, 2, 3], &[2, 3, 2]),
                channels_first(&[1, 3, 2, 2, 3], &[1, 2, 3]),
                with(&[3, 7, 11, 13, 15], &[2, 1, 2, 1]),
            ]
        }
        "ismax" => vec![
            with(&[], &[]),
            with(&[3, 67], &[]),
            with(&[2, 5, 19], &[0, -1]),
            with(&[401, 401], &[0]),
        ],
        _ => images([1, 0]),
    }
}
