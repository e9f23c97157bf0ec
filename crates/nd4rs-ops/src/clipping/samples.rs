use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::unary;

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let along = |shape: &[usize], limit, axis| {
        Sample::new().input(shape).args(Args::new().t([limit]).i([axis]))
    };
    let each =
        |args: Args| unary(-8.0..8.0).into_iter().map(move |sample| sample.args(args.clone()));
    match op.name() {
        "clipbyvalue" => each(Args::new().t([-1.0, 2.5])).collect(),
        "clip_by_global_norm" => {
            each(Args::new().t([9.0])).map(|sample| sample.input([3])).collect()
        }
        // Either limit clips some of those lanes, and not others.
        _ => each(Args::new().t([0.01]))
            .chain([along(&[3, 19], 8.0, 0), along(&[19, 3], 2.5, -1)])
            .collect(),
    }
}
