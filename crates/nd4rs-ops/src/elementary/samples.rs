use nd4rs_declarable::Op;
use nd4rs_verify::Sample;

use crate::sampling::{broadcast_pairs, unary};

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    match op.name() {
        "Pow" => broadcast_pairs(0.5..3.0, 0.0..3.0),
        "tf_atan2" => broadcast_pairs(-8.0..8.0, -8.0..8.0),
        "igamma" | "igammac" => broadcast_pairs(0.1..12.0, 0.1..12.0),
        "reciprocal" | "sqrt" | "rsqrt" | "log" | "log1p" | "acosh" => unary(1.1..8.0),
        "asin" | "acos" | "atanh" | "tan" => unary(-0.9..0.9),
        _ => unary(-4.0..4.0),
    }
}
