use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::integers;

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let of = |shape: &[usize]| Sample::new().input(shape);
    if op.name() == "stft" {
        return vec![
            of(&[2, 19, 1]).input([8]).args(Args::new().i([3])),
            of(&[13, 2]).input([5]).args(Args::new().i([2, 5]).b([false])),
            of(&[1, 9, 2]).args(Args::new().i([4, 3])),
            of(&[3, 20_001, 1]).input([100]).args(Args::new().i([40])),
        ];
    }
    let mut samples =
        vec![of(&[4, 3, 2]).values(integers(&[6])).values(integers(&[0])), of(&[401, 401, 1])];
    for flags in [[false, false], [false, true], [true, false], [true, true]] {
        for (parts, length) in [(1, 4), (1, 7), (2, 5), (2, 12)] {
            samples.push(of(&[2, 5, parts]).args(Args::new().i([1, length]).b(flags)));
        }
    }
    samples
}
