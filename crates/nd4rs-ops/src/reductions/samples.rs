use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::{SHAPES, integers, unary};

/// Short and long lanes, as rows and as columns, along several axes, and one that threads must share.
const CUTS: [(&[usize], &[i64]); 10] = [
    (&[], &[]),
    (&[2, 3], &[]),
    (&[3, 67], &[-1]),
    (&[5, 19], &[0]),
    (&[2, 3, 4], &[0, 2]),
    (&[3, 1, 4], &[1]),
    (&[401, 401], &[1]),
    (&[401, 401], &[0]),
    (&[401, 401], &[]),
    (&[41, 3, 1301], &[0, 2]),
];

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    match op.name() {
        "hashcode" => unary(-8.0..8.0),
        "knn_mindistance" => SHAPES
            .map(|shape| {
                Sample::new().input(shape).input_in(shape, -4.0..0.0).input_in(shape, 0.0..4.0)
            })
            .to_vec(),
        _ => along_axes(op),
    }
}

fn along_axes(op: &Op) -> Vec<Sample> {
    let takes = |name: &str| op.inputs().iter().any(|input| input.name() == name);
    // Long products neither overflow nor vanish.
    let values = if op.name() == "reduce_prod" { 0.99..1.01 } else { -8.0..8.0 };
    let arrays = |shape: &[usize]| {
        let one = Sample::new().input_in(shape, values.clone());
        if takes("y") { one.input(shape) } else { one }
    };
    let required = match op.name() {
        "sufficient_statistics" => Args::new().t([2.0]),
        "norm" => Args::new().t([5.0, 3.0]),
        "percentile" => Args::new().t([30.0, 1.0]),
        _ => Args::new(),
    };
    let flags = op.arguments().iter().filter(|argument| argument.type_name() == "bool");
    let flagged = flags.fold(required.clone(), |args, flag| args.named(flag.name(), true));

    let mut samples = CUTS
        .map(|(shape, axes)| arrays(shape).args(required.clone().i(axes.iter().copied())))
        .to_vec();
    samples.push(arrays(&[3, 4]).args(flagged.i([1])));
    if op.name() == "norm" {
        samples.extend([0.0, 2.0, 4.0].map(|kind| arrays(&[3, 4]).args(Args::new().t([kind]))));
    }
    if takes("axes") {
        samples.push(arrays(&[3, 4]).values(integers(&[0])).args(required));
    }
    samples
}
