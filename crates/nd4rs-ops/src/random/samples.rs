use nd4rs_declarable::{Args, DType, Op};
use nd4rs_verify::Sample;

use crate::sampling::{integers, unary};

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    if op.name() == "dropout" {
        return dropout();
    }
    let seeded = Args::new().named("seed", 7_i64);
    let by_input = Sample::new().values(integers(&[3, 5]));
    let mut samples = vec![
        by_input.clone().args(seeded.clone()),
        Sample::new()
            .args(seeded.clone().t([1.0, 3.0]).d([DType::F16]).named("shape", [401_usize, 401])),
    ];
    if op.name() == "randomuniform" {
        samples.push(
            by_input.input_in([], 0.0..2.0).input_in([], 5.0..8.0).args(Args::new().i([9, 3])),
        );
    }
    samples
}

fn dropout() -> Vec<Sample> {
    let keeping = |share: f64| Args::new().t([share]).i([7]);
    let mut samples = unary(-8.0..8.0);
    samples.push(Sample::new().input([4, 3, 9]).values(integers(&[4, 1, 9])));
    let others = [keeping(1.0), keeping(0.5).named("noise_shape", [5_usize])];
    let others = others.map(|args| Sample::new().input([2, 5]).args(args));
    samples.into_iter().map(|sample| sample.args(keeping(0.7))).chain(others).collect()
}
