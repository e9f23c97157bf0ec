//! No request, however wrong, panics.

use nd4rs::{ArgValue, Args, Array, DType, ErrorKind, Op, Spec, TypeSet};
use nd4rs_tests::random::{config, dtype, launch};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

fn spec() -> impl Strategy<Value = Spec> {
    let len = prop_oneof![20 => 0..4_usize, 1 => select(vec![1 << 40, usize::MAX / 2, usize::MAX])];
    let shape = prop_oneof![20 => vec(len, 0..4), 1 => vec(Just(1), 30..35)];
    (prop_oneof![Just(DType::F32), dtype(TypeSet::ANY)], shape)
        .prop_map(|(dtype, shape)| Spec::new(dtype, shape))
}

/// Usually empty, so that a call gets as far as its operands.
fn few<T: std::fmt::Debug + Clone>(
    item: impl Strategy<Value = T>,
) -> impl Strategy<Value = Vec<T>> {
    prop_oneof![6 => Just(Vec::new()), 1 => vec(item, 1..3)]
}

fn args() -> impl Strategy<Value = Args> {
    let names = select(vec!["alpha", "cutoff", "shared_axes", "transposed", "", "größe"]);
    let named = (names, r"\[?(-?[0-9]{1,20},?|true|nan|1e999|f16){0,3}\]?");
    let lists = (
        few(prop::num::f64::ANY),
        few(prop_oneof![-3..4_i64, any::<i64>()]),
        few(any::<bool>()),
        few(dtype(TypeSet::ANY)),
    );
    (lists, few(named.boxed())).prop_map(|((t, i, b, d), named)| {
        let positional = Args::new().t(t).i(i).b(b).d(d);
        named.into_iter().fold(positional, |args, (name, text)| {
            args.named(name, text.parse::<ArgValue>().unwrap())
        })
    })
}

fn op_and_inputs() -> impl Strategy<Value = (&'static Op, Vec<Spec>)> {
    select(nd4rs::all_ops().collect::<Vec<_>>()).prop_flat_map(|op| {
        let count = op.inputs().len();
        (
            Just(op),
            prop_oneof![
                vec(spec(), count),
                spec().prop_map(move |spec| vec![spec; count]),
                vec(spec(), 0..6)
            ],
        )
    })
}

fn allocate(specs: &[Spec]) -> Vec<Array> {
    let small = specs.iter().filter(|spec| spec.byte_size().is_ok_and(|size| size < 1 << 20));
    small.map(|spec| Array::zeros(spec.dtype(), spec.shape()).unwrap()).collect()
}

proptest! {
    #![proptest_config(config(20_000))]

    #[test]
    fn any_call_gives_a_result_or_an_error_that_names_the_op(
        (op, specs) in op_and_inputs(), args in args(), outputs in vec(spec(), 0..4), launch in launch(),
    ) {
        let launch = launch.with_memory_limit(1 << 24);
        let (inputs, mut outputs) = (allocate(&specs), allocate(&outputs));
        let inputs: Vec<_> = inputs.iter().map(Array::view).collect();
        let mut outputs: Vec<_> = outputs.iter_mut().map(Array::view_mut).collect();

        let (inferred, run) = (op.output_specs(&specs, &args), op.run(&launch, &inputs, &args));
        let is_foreseeable = !run.as_ref().is_err_and(|error| matches!(error.kind(), ErrorKind::Memory | ErrorKind::Value));
        if is_foreseeable {
            let specs: Vec<_> = inputs.iter().map(|input| Spec::with_values(input.to_array().unwrap())).collect();
            let specs_of = |outputs: &Vec<Array>| outputs.iter().map(|output| output.spec().into()).collect();
            prop_assert_eq!(run.as_ref().map(specs_of).ok(), op.output_specs(&specs, &args).ok());
        }
        let into = op.run_into(&launch, &inputs, &args, &mut outputs);
        let in_place = op.run_in_place(&launch, &mut outputs, inputs.get(1..).unwrap_or_default(), &args);
        for error in [inferred.err(), run.err(), into.err(), in_place.err()].into_iter().flatten() {
            prop_assert!(error.to_string().starts_with(op.name()), "{error}");
        }
    }
}
