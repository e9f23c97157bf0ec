use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

/// A single value, a tail, whole vectors, rows with tails, and enough for threads.
const SHAPES: [&[usize]; 5] = [&[1], &[2, 3], &[2, 2, 16], &[3, 67], &[401, 401]];

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let unary = SHAPES.map(|shape| Sample::new().input(shape));
    let prelu = |x: &[usize], alpha: &[usize], shared_axes: &[i64]| {
        Sample::new()
            .input(x)
            .input_in(alpha, -1.0..1.0)
            .args(Args::new().i(shared_axes.iter().copied()))
    };
    match op.name() {
        "prelu" => vec![
            prelu(&[2, 3, 4], &[3, 4], &[]),
            prelu(&[2, 3, 4], &[6, 2], &[]),
            prelu(&[2, 3, 4, 5], &[4], &[1, 3]),
            prelu(&[3, 17], &[], &[0]),
            prelu(&[21, 81, 81], &[81], &[2]),
        ],
        "identity_n" => unary.map(|sample| sample.input([3]).input([0, 2])).to_vec(),
        "crelu" => unary.to_vec(),
        "gelu" => (0..3)
            .flat_map(|form| unary.clone().map(|sample| sample.args(Args::new().i([form]))))
            .collect(),
        _ => {
            let with_argument = Args::new().t(op.arguments().iter().map(|_| 1.5));
            let all = unary.into_iter().chain([Sample::new().input([])]);
            let mut samples: Vec<_> =
                all.map(|sample| sample.args(with_argument.clone())).collect();
            if op.arguments().iter().any(|argument| argument.default().is_some()) {
                samples.push(Sample::new().input([2, 9]));
            }
            samples
        }
    }
}
