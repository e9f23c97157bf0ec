use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::integers;

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let of = |shape: &[usize]| Sample::new().input(shape);
    let with =
        |shape: &[usize], i_args: &[i64]| of(shape).args(Args::new().i(i_args.iter().copied()));
    let given = |shape: &[usize], lists: &[&[i64]]| {
        lists.iter().fold(of(shape), |sample, list| sample.values(integers(list)))
    };
    let large = &[403, 405];
    match op.name() {
        "slice" => vec![
            with(&[3, 4, 5], &[1, 0, 2, 2, -1, 2]),
            given(&[4, 5], &[&[1, 2], &[2, 3]]),
            with(large, &[1, 2, 401, 401]),
        ],
        "strided_slice" => vec![
            with(&[4, 3, 5], &[1, 2, 1, 4, 8, 0, 0, 0, -2, 0, 0, 0, 0, -2, 1, 1, 1]),
            given(&[5, 39], &[&[1, 0], &[4, 99], &[1, 2]]),
            with(large, &[0, 0, 0, 0, 0, 1, 0, 403, 405, 1, 2]),
        ],
        "split" => vec![
            with(&[4, 6], &[3, -1]),
            with(&[3, 4], &[2]).values(integers(&[1])),
            with(large, &[5, 1]),
        ],
        "split_v" => vec![
            given(&[3, 7], &[&[2, 0, 5], &[1]]),
            with(&[3, 7], &[-1, 2, 1]),
            with(large, &[0, 2, -1]),
        ],
        "unstack" => vec![with(&[3], &[0]), with(&[2, 3, 4], &[1]), with(&[3, 50_001], &[0])],
        "tear" => vec![with(&[2, 3, 4], &[1]), with(&[2, 3, 4], &[2, 0]), with(&[50_001, 3], &[0])],
        "concat" => vec![
            of(&[2, 3]).input([2, 0]).input([2, 19]).args(Args::new().i([-1]).b([false])),
            of(&[]).input([2]),
            of(&[2, 3]).input([2, 1]).values(integers(&[1])).args(Args::new().b([true])),
            with(large, &[1]).input([403, 2]),
            with(&[5, 81, 200], &[2]).input([5, 81, 0]).input([5, 81, 131]),
        ],
        "concat_bp" => vec![
            of(&[2, 3])
                .input([2, 0])
                .input([2, 19])
                .input([2, 22])
                .args(Args::new().i([-1]).b([false])),
            of(&[]).input([2]).input([3]),
            with(large, &[1]).input([403, 2]).input([403, 407]),
        ],
        "stack" => vec![
            with(&[2, 3], &[-1]).input([2, 3]),
            of(&[]).input([]),
            with(large, &[1]).input(large),
        ],
        _ => vec![of(&[2, 3]).input([2, 3]), of(large)],
    }
}
