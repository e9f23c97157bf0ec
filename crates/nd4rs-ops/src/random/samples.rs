use nd4rs_declarable::{Args, DType, Op};
use nd4rs_verify::Sample;

use crate::sampling::integers;

pub(crate) fn of(op: &Op) -> Vec<Sample> {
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
