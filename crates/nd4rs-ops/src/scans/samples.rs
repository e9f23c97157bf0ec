use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::integers;

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    // Long products of these stay near 1.
    let values = if op.name() == "cumprod" { 0.9..1.1 } else { -8.0..8.0 };
    let calls: [(&[usize], &[i64]); 9] = [
        (&[], &[]),
        (&[2, 3], &[0, 1]),
        (&[3, 67], &[0, 0, 1]),
        (&[3, 67], &[1, 1, -1]),
        (&[5, 19], &[1, 0, 0]),
        (&[2, 3, 4], &[0, 1, 0, 2]),
        (&[2, 3, 4], &[1, 1, 1]),
        (&[401, 401], &[0, 0, 0]),
        (&[401, 401], &[0, 1, 1]),
    ];
    let sample = |(shape, args): (_, &[i64])| {
        Sample::new().input_in(shape, values.clone()).args(Args::new().i(args.iter().copied()))
    };
    calls
        .map(sample)
        .into_iter()
        .chain([Sample::new().input([2, 3]).values(integers(&[1]))])
        .collect()
}
