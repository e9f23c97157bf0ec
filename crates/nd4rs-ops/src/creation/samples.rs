use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

pub(crate) fn of(_: &Op) -> Vec<Sample> {
    vec![
        Sample::new().input([]),
        Sample::new().input([2, 2]).input([3]).input([5]).args(Args::new().i([0])),
        Sample::new().input([401]).input([403]),
    ]
}
