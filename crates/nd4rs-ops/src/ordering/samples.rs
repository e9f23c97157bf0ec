use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::{integers, unary};

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let with = |shape: &[usize], args: &[i64]| {
        Sample::new().input(shape).args(Args::new().i(args.iter().copied()))
    };
    match op.name() {
        "top_k" => vec![
            with(&[5], &[]),
            with(&[2, 3, 4], &[]).values(integers(&[4])),
            with(&[3, 67], &[]).args(Args::new().i([5]).b([false])),
            with(&[401, 401], &[10]),
        ],
        "sort" | "argsort" => vec![
            with(&[5], &[]),
            with(&[2, 7, 4], &[]).args(Args::new().i([1]).b([true])),
            with(&[401, 401], &[0]),
        ],
        "in_top_k" => {
            [3, 401].map(|rows| with(&[rows, 401], &[100]).input_in([rows], 0.0..100.0)).to_vec()
        }
        "nth_element" => vec![
            with(&[5], &[]).values(integers(&[4])),
            with(&[3, 67], &[1, 20]),
            with(&[401, 401], &[0, 200]),
        ],
        "listdiff" => [[9, 4], [67, 0], [160_001, 1001]]
            .map(|[x, y]| Sample::new().input([x]).input([y]))
            .to_vec(),
        _ => unary(-8.0..8.0),
    }
}
