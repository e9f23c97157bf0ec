use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::{integers, unary};

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let of = |shape: &[usize]| Sample::new().input(shape);
    let with =
        |shape: &[usize], i_args: &[i64]| of(shape).args(Args::new().i(i_args.iter().copied()));
    let given = |shape: &[usize], values: &[i64]| of(shape).values(integers(values));
    let large = &[401, 1, 403];
    match op.name() {
        "reshape" => {
            vec![
                with(&[2, 3, 4], &[-99, 4, -1]),
                given(&[4, 3], &[2, 6]),
                with(&[19], &[-1]),
                with(large, &[403, 401]),
            ]
        }
        "reshapeas" => vec![of(&[2, 3]).input([3, 1, 2]), of(large).input([403, 401])],
        "expand_dims" => vec![with(&[], &[0]), given(&[2, 3], &[1]), with(large, &[-1])],
        "squeeze" => vec![with(&[1, 2, 1], &[-1]), given(&[2, 1, 3], &[1]), of(large)],
        "flatten" => vec![with(&[2, 3], &[102]).input([]).input([4, 2]), of(large).input([3])],
        "flatten_2d" | "size_at" => vec![with(&[2, 3, 4], &[-1]), with(large, &[1])],
        "permute" | "transpose" => {
            vec![with(&[2, 19, 35], &[2, 0, -2]), given(&[2, 3, 4], &[1, 0, 2]), of(&[]), of(large)]
        }
        "broadcast_to" => {
            vec![
                given(&[3, 1], &[2, 3, 5]),
                with(&[], &[3]),
                with(&[3], &[1, 3]),
                with(&[403], &[401, 403]),
            ]
        }
        "sum_as" => vec![
            of(&[2, 3, 5]).input([3, 1]),
            of(&[1, 2, 3]).input([2, 3]),
            of(&[0, 3]).input([3]),
            of(&[19]).input([]),
            of(large).input([403]),
        ],
        "order" => vec![with(&[2, 3], &[1]), with(large, &[0])],
        "shape_of" => vec![with(&[2, 3], &[9]), of(&[]), of(large)],
        "shapes_of" => vec![of(&[2, 3]).input([]), of(large)],
        "broadcast_dynamic_shape" => {
            vec![Sample::new().values(integers(&[2, 1, 3])).values(integers(&[4, 1])).largest()]
        }
        "evaluate_reduction_shape" => {
            let shape = || Sample::new().values(integers(&[2, 5, 3])).largest();
            vec![
                shape().values(integers(&[1])),
                shape().args(Args::new().i([0, -1]).b([false, true])),
            ]
        }
        _ => unary(-8.0..8.0),
    }
}
