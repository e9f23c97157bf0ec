use nd4rs_declarable::Op;
use nd4rs_verify::Sample;

use crate::sampling::{SHAPES, broadcast_pairs};

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    match op.name() {
        "toggle_bits" | "bits_hamming_distance" => {
            SHAPES.map(|shape| Sample::new().input(shape).input(shape)).to_vec()
        }
        _ => broadcast_pairs(-100.0..100.0, -2.0..40.0),
    }
}
