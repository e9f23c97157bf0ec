use nd4rs_declarable::Op;
use nd4rs_verify::Sample;

use crate::sampling::broadcast_pairs;

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let (any, divisor) = (-8.0..8.0, 1.0..5.0);
    match op.name() {
        "reversedivide" | "reversemod" => broadcast_pairs(divisor, any),
        name if name.contains("div") || name.contains("mod") => broadcast_pairs(any, divisor),
        _ => broadcast_pairs(any.clone(), any),
    }
}
