use nd4rs_declarable::{Args, Array, DType, Op};
use nd4rs_verify::Sample;

use crate::sampling::unary;

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let to = |args: Args| rounded().map(move |sample| sample.args(args.clone()));
    match op.name() {
        "cast" => [Args::new().i([3]), Args::new().d([DType::I32]), Args::new().d([DType::F64])]
            .into_iter()
            .flat_map(to)
            .collect(),
        "bitcast" => to(Args::new().d([DType::U8])).collect(),
        _ => rounded().collect(),
    }
}

/// A narrow result has slopes only at values that it holds exactly, so no others are probed.
fn rounded() -> impl Iterator<Item = Sample> {
    let exact = Array::from_vec(vec![-3.5_f32, 0.0, 0.25, 7.0], [2, 2]).expect("there are four");
    let random = unary(-8.0..8.0).into_iter().map(|sample| sample.unprobed([0]));
    random.chain([Sample::new().values(exact)])
}
