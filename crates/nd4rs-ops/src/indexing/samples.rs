use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

pub(crate) fn of(_: &Op) -> Vec<Sample> {
    vec![
        Sample::new().input([5, 3]).input_in([2, 4], 0.0..5.0).args(Args::new().i([1])),
        Sample::new().input([2, 3]).input([2, 3]).input_in([5], 0.0..2.0),
        Sample::new().input([50, 67]).input_in([2001], 0.0..50.0),
    ]
}
