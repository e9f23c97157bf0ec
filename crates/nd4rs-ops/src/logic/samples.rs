use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::{SHAPES, broadcast_pairs, unary};

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    // As an integer or a bool, a third of these are 0.
    let truths = -1.0..2.0;
    let conditions = || unary(truths.clone()).into_iter();
    let choices = || {
        let by_rows = Sample::new().input_in([3], truths.clone()).input([3, 5]).input([3, 5]);
        conditions()
            .zip(SHAPES)
            .map(|(sample, shape)| sample.input(shape).input(shape))
            .chain([by_rows])
    };
    match op.name() {
        "Assert" => unary(1.0..8.0),
        "check_numerics" => {
            [unary(-8.0..8.0), vec![Sample::new().input([3]).input_in([5], 97.0..123.0)]].concat()
        }
        "select" => {
            let broadcast =
                Sample::new().input_in([2, 1, 5], truths.clone()).input([3, 1]).input([]);
            choices().chain([broadcast.args(Args::new().b([true]))]).collect()
        }
        "Where" => choices().chain(conditions().skip(1)).collect(),
        "where_np" => {
            let one_value = Sample::new().input_in([3, 5], truths.clone()).input([3, 5]).input([1]);
            choices().chain(conditions().skip(1)).chain([one_value]).collect()
        }
        "choose" => {
            let against_bound =
                unary(-8.0..8.0).into_iter().map(|sample| sample.args(Args::new().t([1.5]).i([3])));
            against_bound
                .chain([Sample::new().input([2, 5]).input([10]).args(Args::new().i([6]))])
                .chain([Sample::new().input([]).input([19]).args(Args::new().i([2]))])
                .collect()
        }
        name if name.ends_with("_scalar") => vec![Sample::new().input([]).input([1]).largest()],
        _ if op.inputs().len() == 1 => conditions().collect(),
        _ => broadcast_pairs(truths.clone(), truths),
    }
}
