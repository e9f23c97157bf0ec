use nd4rs_declarable::descriptor::{ArgumentKind, Arity};
use nd4rs_declarable::{Args, Array, Op};
use nd4rs_verify::Sample;

use crate::sampling::SHAPES;

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let states = op.inputs().iter().filter(|input| input.arity() == Arity::One).count() - 1;
    let arrays = |shape: &[usize]| {
        (0..states).fold(Sample::new().input(shape), |sample, _| sample.input_in(shape, 0.5..2.0))
    };
    let of_kind = |kind| op.arguments().iter().filter(move |argument| argument.kind() == kind);
    let args = Args::new()
        .t(of_kind(ArgumentKind::T).map(|_| 0.75))
        .i(of_kind(ArgumentKind::I).map(|_| 3));
    let settings_as_inputs =
        of_kind(ArgumentKind::T).fold(arrays(&[5]), |sample, _| sample.input_in([], 0.5..0.9));
    let iteration = || Array::from_vec(vec![3_i64], []).expect("it is one value");
    let settings_as_inputs =
        of_kind(ArgumentKind::I).fold(settings_as_inputs, |sample, _| sample.values(iteration()));
    SHAPES
        .iter()
        .map(|shape| arrays(shape).args(args.clone()))
        .chain([settings_as_inputs])
        .collect()
}
