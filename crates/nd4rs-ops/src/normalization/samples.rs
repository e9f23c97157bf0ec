use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::integers;

/// Lanes that are short and long, rows and columns.
const CUTS: [(&[usize], i64); 6] = [
    (&[5], 0),
    (&[3, 67], -1),
    (&[2, 5, 19], 1),
    (&[401, 401], 1),
    (&[401, 401], 0),
    (&[1, 131_075], 1),
];
const IMAGES: [&[usize]; 2] = [&[2, 3, 4, 5], &[3, 67, 29, 23]];

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let along =
        |(shape, axis): (&[usize], i64)| Sample::new().input(shape).args(Args::new().i([axis]));
    let parameters = |sample: Sample, count: usize, shape: &[usize]| {
        (0..count).fold(sample, |sample, _| sample.input_in(shape, 0.5..2.0))
    };
    let with = |x: &[usize], count, shape: &[usize], args| {
        parameters(Sample::new().input(x), count, shape).args(args)
    };
    let epsilon = || Args::new().t([0.01]);
    match op.name() {
        "standardize" => {
            let by_input = Sample::new().input([2, 3, 4]).values(integers(&[0, 2])).args(epsilon());
            CUTS.map(along).into_iter().chain([by_input]).collect()
        }
        "layer_norm" => vec![
            with(&[3, 67], 1, &[67], Args::new().i([1])),
            with(&[2, 3, 4, 5], 2, &[3], epsilon().i([1, 2, 3])),
            with(&[2, 3, 19], 2, &[19], epsilon().i([-1]).b([false])),
            with(&[401, 401], 2, &[401], epsilon().i([1])),
        ],
        "rms_norm" => vec![
            with(&[3, 67], 1, &[67], Args::new()),
            with(&[2, 3, 4], 0, &[], epsilon().i([1])),
            with(&[2, 3, 4, 5], 1, &[3, 1, 1], epsilon().i([1, 1])),
            with(&[401, 401], 1, &[401], epsilon()),
        ],
        "group_norm" | "instance_norm" => {
            let groups = |count| epsilon().i((op.name() == "group_norm").then_some(count));
            vec![
                with(&[2, 6, 4, 5], 2, &[6], groups(2)),
                with(&[2, 7, 21], 2, &[21], groups(3).b([false])),
                with(&[3, 8], 0, &[], groups(2)),
                with(&[2, 4, 19], 1, &[4], groups(1)),
                with(&[3, 63, 29, 25], 2, &[63], groups(7)),
                with(&[1, 249, 531], 2, &[531], groups(59).b([false])),
            ]
        }
        "batchnorm" => vec![
            with(&[4, 19], 4, &[19], epsilon().i([1, 1])),
            with(&[2, 3, 4], 3, &[2, 1, 4], epsilon().i([0, 1, 0, 2])),
            with(IMAGES[0], 3, &[3], epsilon().i([1, 0, 1])),
            with(IMAGES[1], 2, &[67], epsilon().i([0, 0, 1])),
        ],
        // No op declares it, so its samples do not follow from a forward op's.
        "batchnorm_bp" => vec![
            with(&[4, 19], 4, &[19], epsilon().i([1, 1])).input([4, 19]),
            with(&[2, 3, 4], 3, &[2, 1, 4], epsilon().i([0, 1, 0, 2])).input([2, 3, 4]),
            with(IMAGES[1], 2, &[67], epsilon().i([0, 0, 1])).input(IMAGES[1]),
        ],
        "fused_batch_norm" => vec![
            with(IMAGES[0], 4, &[5], Args::new().i([0, 0])),
            with(IMAGES[0], 2, &[3], epsilon().i([1, 1])),
            with(IMAGES[0], 4, &[5], epsilon().i([0, 1])),
            with(IMAGES[1], 2, &[23], epsilon().i([0, 1])),
        ],
        "normalize_moments" => [&[3, 67][..], &[401, 401]]
            .map(|shape| {
                Sample::new().input_in([], 2.0..9.0).input(shape).input(shape).args(epsilon())
            })
            .to_vec(),
        "lrn" => IMAGES.map(|x| with(x, 0, &[], Args::new().t([1.0, 0.5, 0.75]).i([2]))).to_vec(),
        _ => CUTS.map(along).to_vec(),
    }
}
