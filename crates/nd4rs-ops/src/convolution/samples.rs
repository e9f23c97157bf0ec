use nd4rs_declarable::Op;
use nd4rs_verify::Sample;

pub(crate) fn of(_: &Op) -> Vec<Sample> {
    Vec::new()
}
