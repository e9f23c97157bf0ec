use nd4rs_declarable::{Args, DType, Op};
use nd4rs_verify::Sample;

use crate::sampling::unary;

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let to = |args: Args| unary(-8.0..8.0).into_iter().map(move |sample| sample.args(args.clone()));
    match op.name() {
        "cast" => to(Args::new().i([3])).chain(to(Args::new().d([DType::I32]))).collect(),
        "bitcast" => to(Args::new().d([DType::U8])).collect(),
        _ => unary(-8.0..8.0),
    }
}
