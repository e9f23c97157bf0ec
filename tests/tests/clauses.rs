//! The clauses that describe an op to a graph, on ops that are declared here.

use nd4rs::loops::{copy, formula, map};
use nd4rs::verify::{Sample, verify};
use nd4rs::{Args, ArrayError, ErrorKind, InOut, LaunchContext, PackedWeights, View, ViewMut};
use nd4rs::{configurable_op, custom_op, op, ops};
use nd4rs_tests::cases::{array, check};

fn fill(launch: &LaunchContext, z: &mut ViewMut, value: f64) -> Result<(), ArrayError> {
    copy(launch, &View::from_slice(&[value], [])?, z)
}

custom_op! {
    /// The values of `x` as a vector.
    #[doc(alias("unravelled", "Unravel"))]
    as_vector {
        inputs: [x: ANY], outputs: [z: same_as(x)], shape: [x.len()],
        view: |x| x.reshape(z.shape())?,
    }
    |launch| copy(launch, &x.to_array()?.reshape(z.shape())?.view(), z)
}

#[test]
fn a_view_shares_the_memory_of_its_input() {
    let x = array("[[1,2,3],[4,5,6]]");
    let z = AS_VECTOR.view(&[x.view()], &Args::new()).unwrap().unwrap();
    assert_eq!((AS_VECTOR.viewed_input(), z.shape()), (Some(0), &[6][..]));
    assert!(std::ptr::eq(z.as_slice::<f32>().unwrap(), x.as_slice::<f32>().unwrap()));
    verify(&AS_VECTOR, &[Sample::new().input([2, 3]).largest()]).unwrap();
}

#[test]
fn there_is_no_view_where_the_strides_or_the_op_allow_none() {
    let (x, none) = (array("[[1,2,3],[4,5,6]]"), Args::new());
    let transposed = [x.view().transpose()];
    assert!(AS_VECTOR.view(&transposed, &none).unwrap().is_none());
    let z = AS_VECTOR.run(LaunchContext::global(), &transposed, &none).unwrap();
    assert_eq!(z, [array("[1,4,2,5,3,6]")]);

    let tanh = nd4rs::op("tanh").unwrap();
    assert!(tanh.viewed_input().is_none() && tanh.view(&transposed, &none).unwrap().is_none());
    let error = AS_VECTOR.view(&[], &none).unwrap_err();
    assert_eq!(error.to_string(), "as_vector: takes 1 input (x), but got 0");
}

#[test]
fn an_alias_leads_to_the_op_but_does_not_call_it() {
    assert_eq!(AS_VECTOR.aliases(), ["unravelled", "Unravel"]);
    assert_eq!(AS_VECTOR.doc(), "The values of `x` as a vector.");
    let error = nd4rs::op("Unravel").unwrap_err();
    assert_eq!(error.to_string(), "unknown op `Unravel`; did you mean `as_vector`?");
}

custom_op! {
    /// A number whose digits are the values of the inputs, with 0 for one that is left out.
    digits {
        inputs: [a?: FLOATS, b: FLOATS, c?: FLOATS, d?: FLOATS], outputs: [z: same_as(b)], shape: b,
    }
    |launch| {
        let mut number = 0.0;
        for input in [a, Some(b), c, d] {
            number = 10.0 * number + input.map_or(Ok(0.0), View::item)?;
        }
        fill(launch, z, number)
    }
}

#[test]
fn an_optional_input_is_left_out_in_any_position() {
    check("digits", &["1", "2"], &Args::new(), &["1200"]);
    check("digits", &["1", "2"], &Args::new().without("a"), &["120"]);
    check("digits", &["1", "2"], &Args::new().without("c").without("a"), &["102"]);
    check("digits", &["1", "2", "3"], &Args::new().without("c"), &["1203"]);
    check("digits", &["1"], &Args::new().without("d"), &["100"]);
}

op! {
    /// `2·x`, a copy of `x`, and everywhere 1 if the body was given `copied`, or else 0.
    three_ways {
        inputs: [x: FLOATS], outputs: [doubled: same_as(x), copied: same_as(x), given: same_as(x)],
        skippable: [copied],
    }
    |launch| {
        fill(launch, given, f64::from(copied.is_some()))?;
        copied.map_or(Ok(()), |copied| copy(launch, x, copied))?;
        map(launch, InOut::new(x, doubled), formula!(|x| x * 2.0))
    }
}

#[test]
fn a_body_is_not_given_a_skipped_output() {
    assert_eq!(THREE_WAYS.skippable_outputs(), [1]);
    check("three_ways", &["3"], &Args::new(), &["6", "3", "1"]);
    check("three_ways", &["3"], &Args::new().without("copied"), &["6", "0"]);
    check("three_ways", &["3"], &Args::new().without("doubled"), &["3", "1"]);
    check("three_ways", &["3"], &Args::new().without("given").without("copied"), &["6"]);
}

#[test]
fn only_an_output_that_is_not_skippable_takes_scratch_memory() {
    let launch = LaunchContext::default().with_memory_limit(1000);
    let (x, mut first, mut second) = ([1.0_f32; 1000], [0.0_f32; 1000], [0.0_f32; 1000]);
    let mut run = |output: &'static str| {
        let mut outputs =
            [&mut first, &mut second].map(|z| ViewMut::from_slice(z, [1000]).unwrap());
        let x = View::from_slice(&x, [1000]).unwrap();
        THREE_WAYS.run_into(&launch, &[x], &Args::new().without(output), &mut outputs)
    };
    assert_eq!(run("given").unwrap_err().kind(), ErrorKind::Memory);
    run("copied").unwrap();
    assert_eq!(first, [2.0; 1000]);
}

custom_op! {
    /// `x·w`, divided by the number of values in `like`.
    scaled_product {
        inputs: [x: FLOATS, w: FLOATS, like: ANY], outputs: [z: same_as(x)],
        shape: [x.shape()[0], w.shape()[1]], shape_only: [like], packed: [w],
    }
    |launch| ops::matmul(x, w).alpha(1.0 / like.len() as f64).on(launch).run_into(z)
}

#[test]
fn packed_and_shape_only_inputs_take_weights_that_are_only_packed() {
    assert_eq!(
        (SCALED_PRODUCT.packed_inputs(), SCALED_PRODUCT.shape_only_inputs()),
        (&[1][..], &[2][..])
    );
    let (launch, x) = (LaunchContext::global(), array("[[4,8]]"));
    let w = PackedWeights::new(launch, &array("[[1,2],[3,4]]")).unwrap().into_packed_only();
    let run = |x| SCALED_PRODUCT.run(launch, &[x, w.view(), w.view()], &Args::new());
    assert_eq!(run(x.view()).unwrap(), [array("[[7,10]]")]);
    let error = run(w.view()).unwrap_err().to_string();
    assert!(error.starts_with("scaled_product: x is held only in packed form"), "{error}");
}

configurable_op! {
    /// A poor generator: `key` modulo `range` everywhere.
    noise {
        inputs: [like: FLOATS], outputs: [z: same_as(like)], i_args: [range = 10, key = 0],
        shape_only: [like], random: key,
    }
    |launch| {
        _ = like;
        fill(launch, z, (key % range) as f64)
    }
}

#[test]
fn a_random_op_names_its_seed() {
    let seed = NOISE.seed().unwrap().name();
    assert_eq!(seed, "key");
    check("noise", &["[0,0]"], &Args::new().named(seed, 17), &["[7,7]"]);
    assert!(AS_VECTOR.seed().is_none());
}

custom_op! {
    /// Ones, as many as the call has threads.
    one_per_thread { inputs: [], outputs: [z: of(F32)], shape(launch): [launch.threads()] }
    |launch| fill(launch, z, 1.0)
}

#[test]
fn a_shape_function_can_see_the_context() {
    let (launch, none) = (LaunchContext::default().with_threads(3), Args::new());
    assert_eq!(ONE_PER_THREAD.run(&launch, &[], &none).unwrap(), [array("[1,1,1]")]);
    assert_eq!(ONE_PER_THREAD.output_specs(&[], &none).unwrap()[0].shape(), [1]);
}
