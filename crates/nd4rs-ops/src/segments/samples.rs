use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::integers;

/// The shape of `x` and its segments: single values and rows, short and long, some for threads.
const CUTS: [(&[usize], i64); 6] = [
    (&[19], 5),
    (&[3, 2, 4], 7),
    (&[300, 9], 2),
    (&[2001, 67], 50),
    (&[7, 20_001], 2),
    (&[140_001], 9000),
];

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    // Long products neither overflow nor vanish.
    let values = if op.name().ends_with("prod") { 0.9..1.1 } else { -8.0..8.0 };
    let is_sorted = op.arguments().is_empty();
    let sample = |(shape, count): (&[usize], i64)| {
        let mut ids: Vec<_> = (0..shape[0] as i64).map(|row| row * row * row / 3 % count).collect();
        let x = Sample::new().input_in(shape, values.clone());
        if is_sorted {
            ids.sort_unstable();
            return x.values(integers(&ids));
        }
        x.values(integers(&ids)).args(Args::new().i([count]))
    };
    let mut samples = CUTS.map(sample).to_vec();
    if !is_sorted {
        samples.push(
            Sample::new().input([4, 3]).values(integers(&[2, 0, 2, 3])).values(integers(&[5])),
        );
    }
    samples
}
