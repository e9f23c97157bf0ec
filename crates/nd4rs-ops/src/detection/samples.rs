use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::integers;

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let by_overlaps = op.name() == "non_max_suppression_overlaps";
    let boxes = |count: usize| {
        Sample::new().input([count, if by_overlaps { count } else { 4 }]).input([count])
    };
    vec![
        boxes(19).args(Args::new().i([30]).t([0.25, -4.0])),
        boxes(5).values(integers(&[3])).values(integers(&[1])).values(integers(&[0])),
        boxes(if by_overlaps { 401 } else { 40_001 }).args(Args::new().i([40])),
    ]
}
