use nd4rs_array::DType;
use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::{integers, unary};

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let labels = |len| Sample::new().input_in([len], 0.0..9.0);
    let pairs = |len| labels(len).input_in([len], 0.0..9.0);
    let each =
        |change: &dyn Fn(Sample) -> Sample| unary(-8.0..8.0).into_iter().map(change).collect();
    match op.name() {
        "bincount" => vec![
            labels(19),
            labels(19).args(Args::new().i([2, 5, 10])),
            labels(19).input([1]).args(Args::new().i([2, 5, 10])),
            labels(19).values(integers(&[12])).values(integers(&[20])),
            labels(19).input([19]).values(integers(&[0])).values(integers(&[4])),
            labels(160_001).input([160_001]),
        ],
        "histogram" => each(&|sample| sample.args(Args::new().i([7]))),
        "histogram_fixed_width" => {
            let ranged = |sample: Sample| sample.values(integers(&[0, 5]));
            let by_input = ranged(labels(19)).values(integers(&[3]));
            [each(&|sample| ranged(sample).args(Args::new().i([7]))), vec![by_input]].concat()
        }
        "confusion_matrix" => vec![
            pairs(19),
            pairs(19).input([19]).args(Args::new().i([10]).d([DType::F64])),
            pairs(19).input([]).args(Args::new().i([10]).d([DType::F64])),
            pairs(160_001).input([160_001]).args(Args::new().d([DType::F32])),
            pairs(160_001),
        ],
        _ => unary(-1.0..2.0),
    }
}
