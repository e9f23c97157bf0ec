use nd4rs_array::DType;
use nd4rs_declarable::{Args, Op};
use nd4rs_verify::{Sample, gradient_samples};

use crate::sampling::{SHAPES, broadcast_pairs};

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let (any, divisor) = (-8.0..8.0, 1.0..5.0);
    match op.name() {
        name if name.starts_with("merge") => {
            let args = Args::new().d((name == "mergemaxindex").then_some(DType::I64));
            let three =
                |shape| Sample::new().input(shape).input(shape).input(shape).args(args.clone());
            SHAPES.map(three).into_iter().chain([Sample::new().input([3])]).collect()
        }
        "maximum_bp" | "minimum_bp" => gradient_samples(&super::MAXIMUM, &of(&super::MAXIMUM)),
        "reversedivide" | "reversemod" => broadcast_pairs(divisor, any),
        name if name.contains("div") || name.contains("mod") => broadcast_pairs(any, divisor),
        _ => broadcast_pairs(any.clone(), any),
    }
}
