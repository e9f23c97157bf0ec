use nd4rs_array::Array;
use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::SHAPES;

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    match op.name() {
        "matmul" => matmul(),
        "addmm" => addmm(),
        "einsum" => einsum(),
        "tensormmul" => tensormmul(),
        "batched_gemm" => vec![gemms(1, [1, 1, 1]), gemms(2, [3, 19, 5]), gemms(2, [451, 9, 301])],
        _ => axpy(),
    }
}

fn pair(x: &[usize], y: &[usize]) -> Sample {
    Sample::new().input(x).input_in(y, -1.0..1.0)
}

fn matmul() -> Vec<Sample> {
    vec![
        pair(&[7, 5], &[5, 19]),
        pair(&[4], &[4]),
        pair(&[4], &[2, 4, 3]),
        pair(&[2, 3, 70], &[70]),
        pair(&[2, 0], &[3, 0, 3]),
        pair(&[2, 1, 3, 4], &[3, 4, 16]).args(Args::new().t([2.0, 0.0])),
        pair(&[5, 3], &[2, 5, 4]).args(Args::new().i([1, 0, 1])),
        pair(&[2, 9, 3, 2], &[9, 4, 2]).args(Args::new().t([-3.0]).i([0, 1])),
        pair(&[3, 151, 301], &[3, 301, 67]),
        pair(&[15001, 3, 3], &[15001, 3, 3]),
    ]
}

fn addmm() -> Vec<Sample> {
    let sample = |c: &[usize], [m, k, n]: [usize; 3]| {
        Sample::new().input(c).input([m, k]).input_in([k, n], -1.0..1.0)
    };
    vec![
        sample(&[7, 19], [7, 5, 19]),
        sample(&[19], [7, 5, 19]).args(Args::new().t([2.0, -0.5])),
        sample(&[3, 1], [3, 4, 16]).args(Args::new().t([-3.0, 0.0])),
        sample(&[], [2, 0, 3]),
        sample(&[67], [451, 301, 67]),
    ]
}

fn tensormmul() -> Vec<Sample> {
    let over = |axes: &[i64]| Args::new().i(axes.iter().copied());
    vec![
        pair(&[2, 3, 4], &[4, 5]).args(over(&[1, -1, 1, 0])),
        pair(&[2, 3, 4], &[4, 5, 2]).args(over(&[2, 2, 0, 2, 0, 2])),
        pair(&[2, 3], &[3, 2]).args(over(&[2, 0, 1, 2, 1, 0])),
        pair(&[2, 3], &[4]).args(over(&[0, 0])),
        pair(&[21, 81, 81], &[13, 81]).args(over(&[1, 1, 1, 1])),
    ]
}

fn einsum() -> Vec<Sample> {
    let calls: [(&str, &[&[usize]]); 9] = [
        ("ij,jk", &[&[3, 5], &[5, 19]]),
        ("iij->ji", &[&[3, 3, 2]]),
        ("ii", &[&[4, 4]]),
        ("...ab,...cb->...ca", &[&[2, 1, 3, 4], &[5, 2, 4]]),
        ("ab,ab->a", &[&[3, 17], &[3, 1]]),
        ("a,bz->ba", &[&[3], &[4, 2]]),
        ("ab,bc,cd,d->a", &[&[2, 3], &[3, 4], &[4, 5], &[5]]),
        ("ij,jk->ik", &[&[2, 0], &[0, 3]]),
        ("bqhd,bkhd->bhqk", &[&[2, 151, 3, 16], &[2, 149, 3, 16]]),
    ];
    let sample = |(equation, shapes): (&'static str, &[&[usize]])| {
        let operands =
            shapes.iter().fold(Sample::new(), |sample, shape| sample.input_in(shape, -2.0..2.0));
        operands.args(Args::new().named("equation", equation))
    };
    calls.map(sample).to_vec()
}

fn gemms(count: usize, [m, n, k]: [usize; 3]) -> Sample {
    let factors = Sample::new().input([count]).input([count]);
    let with_a = (0..count).fold(factors, |sample, _| sample.input([m, k]));
    let with_b = (0..count).fold(with_a, |sample, _| sample.input([k, n]));
    with_b.args(Args::new().i([112, 112, m, n, k, k, n, m, count].map(|value| value as i64)))
}

fn axpy() -> Vec<Sample> {
    let mut samples = SHAPES.map(|shape| pair(shape, shape).args(Args::new().t([1.5]))).to_vec();
    samples.push(pair(&[5], &[5]));
    samples.extend(Array::from_vec(vec![-2.0], []).map(|alpha| pair(&[5], &[5]).values(alpha)));
    samples
}
