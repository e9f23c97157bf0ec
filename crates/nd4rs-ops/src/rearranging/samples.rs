use nd4rs_array::Array;
use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::integers;

fn pairs(rows: &[[i64; 2]]) -> Array {
    Array::from_vec(rows.concat(), [rows.len(), 2]).expect("each row has two values")
}

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let of = |shape: &[usize]| Sample::new().input(shape);
    let with =
        |shape: &[usize], i_args: &[i64]| of(shape).args(Args::new().i(i_args.iter().copied()));
    let given = |shape: &[usize], values: &[i64]| of(shape).values(integers(values));
    let (large, widths) = (&[401, 403], || pairs(&[[1, 2], [2, 0]]));
    match op.name() {
        "tile" => {
            vec![with(&[2, 1, 3], &[2, 3, 1]), given(&[2, 3], &[2, 3]), with(&[401, 31], &[1, 13])]
        }
        "tile_to_shape" => vec![with(&[3, 1], &[2, 3, 4]), with(&[403], &[401, 403])],
        "repeat" => {
            vec![with(&[2, 3], &[2, -1]), with(&[3, 2], &[2, 0, 3, 0]), with(large, &[3, 1])]
        }
        "reverse" => vec![with(&[2, 3, 19], &[0, -1]), given(&[2, 3], &[1]), with(large, &[1])],
        "reverse_sequence" => vec![
            with(&[5, 2, 3], &[0, 2]).input_in([3], 0.0..6.0),
            with(large, &[1]).input_in([401], 0.0..100.0),
        ],
        "roll" => vec![
            with(&[3, 5], &[-4]),
            given(&[3, 4, 5], &[1, 7]).values(integers(&[0, 2])),
            with(large, &[5, 0, 1]),
        ],
        "pad" => vec![
            of(&[3, 4]).values(widths()).args(Args::new().t([1.5]).i([0])),
            of(&[3, 4]).values(widths()).input([]),
            of(&[5]).values(integers(&[0, 2])).input([1]),
            with(&[3, 4], &[1]).values(widths()),
            with(&[2, 4], &[2]).values(widths()).input([]),
            with(large, &[2]).values(widths()),
        ],
        "mirror_pad" => {
            vec![
                with(&[3, 4], &[1]).values(widths()),
                with(&[], &[1]).values(integers(&[1, 1])),
                with(large, &[0]).values(widths()),
            ]
        }
        "space_to_batch" => vec![
            with(&[2, 3, 4, 2], &[2]).values(widths()),
            with(&[1, 201, 303, 3], &[3]).values(pairs(&[[0, 0]; 2])),
        ],
        "batch_to_space" => vec![
            with(&[8, 3, 2, 2], &[2]).values(widths()),
            with(&[9, 67, 101, 3], &[3]).values(pairs(&[[0, 0]; 2])),
        ],
        "space_to_batch_nd" => vec![
            given(&[2, 3, 4, 2], &[3, 2]).values(widths()),
            given(large, &[2]).values(pairs(&[[1, 0]])),
        ],
        "batch_to_space_nd" => vec![
            given(&[6, 3, 2, 2], &[3, 2]).values(widths()),
            given(&[402, 403], &[2]).values(pairs(&[[1, 0]])),
        ],
        "space_to_depth" => vec![with(&[2, 4, 6, 3], &[2, 1]), with(&[1, 3, 201, 303], &[3, 0])],
        _ => vec![with(&[2, 2, 3, 12], &[2, 1]), with(&[1, 27, 67, 101], &[3, 0])],
    }
}
