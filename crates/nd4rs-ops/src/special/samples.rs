use nd4rs_array::Array;
use nd4rs_declarable::Op;
use nd4rs_verify::Sample;

use crate::sampling::{SHAPES, unary};

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let sample = |shape: &[usize]| match op.name() {
        "polygamma" => Sample::new().values(orders(shape)).input_in(shape, 0.5..8.0),
        "zeta" => Sample::new().input_in(shape, 1.5..8.0).input_in(shape, 0.5..8.0),
        _ => Sample::new()
            .input_in(shape, 0.5..8.0)
            .input_in(shape, 0.5..8.0)
            .input_in(shape, 0.1..0.9),
    };
    match op.name() {
        "lgamma" | "digamma" => unary(1.0..8.0),
        _ => SHAPES.map(sample).to_vec(),
    }
}

fn orders(shape: &[usize]) -> Array {
    let values = (0..4_i32).cycle().take(shape.iter().product());
    Array::from_vec(values.collect(), shape).expect("there is a value for each place")
}
