use nd4rs_declarable::{Args, DType, Op};
use nd4rs_verify::Sample;

use crate::sampling::{integers, unary};

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let seeded = || Args::new().named("seed", 7_i64);
    let of = |shape: &[usize]| Sample::new().input(shape).args(seeded());
    let draws = |lengths: &[i64], parameters: &[usize]| {
        Sample::new().values(integers(lengths)).input_in(parameters, 0.25..20.0).args(seeded())
    };
    let in_f16 = draws(&[3], &[]).args(seeded().d([DType::F16]));
    match op.name() {
        "dropout" => dropout(),
        "random_bernoulli" | "random_exponential" => filled(seeded().t([0.25])),
        "random_normal" => filled(seeded().t([1.0, 3.0])),
        "randomuniform" => {
            let by_inputs = Sample::new().values(integers(&[3, 5])).input_in([], 0.0..2.0);
            let by_inputs = by_inputs.input_in([], 5.0..8.0).args(Args::new().i([9, 3]));
            [filled(seeded().t([1.0, 3.0])), vec![by_inputs]].concat()
        }
        "random_gamma" => {
            vec![in_f16, draws(&[2], &[3, 1]).input_in([4], 0.5..2.0), draws(&[401], &[401])]
        }
        "random_poisson" => vec![in_f16, draws(&[2, 3], &[4]), draws(&[401], &[401])],
        "random_multinomial" => vec![
            of(&[3, 5]).values(integers(&[4])),
            of(&[401, 67]).args(Args::new().i([0, 9, 7, 401])),
        ],
        "random_crop" => vec![
            of(&[3, 5]).values(integers(&[2, 5])),
            of(&[411, 411]).args(Args::new().i([7, 401, 401])),
        ],
        _ => unary(-8.0..8.0).into_iter().map(|sample| sample.args(seeded())).collect(),
    }
}

fn filled(args: Args) -> Vec<Sample> {
    vec![
        Sample::new().values(integers(&[3, 5])).args(args.clone()),
        Sample::new().args(args.d([DType::F16]).named("shape", [401_usize, 401])),
    ]
}

fn dropout() -> Vec<Sample> {
    let keeping = |share: f64| Args::new().t([share]).i([7]);
    let mut samples = unary(-8.0..8.0);
    samples.push(Sample::new().input([4, 3, 9]).values(integers(&[4, 1, 9])));
    let others = [keeping(1.0), keeping(0.5).named("noise_shape", [5_usize])];
    let others = others.map(|args| Sample::new().input([2, 5]).args(args));
    samples.into_iter().map(|sample| sample.args(keeping(0.7))).chain(others).collect()
}
