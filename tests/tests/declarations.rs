//! The macros, from outside, on libnd4j's most awkward signatures. A body records what it is given.

use std::cell::RefCell;

use nd4rs::descriptor::GradientInput::{Input, Output, Upstream};
use nd4rs::loops::{copy, formula, zip};
use nd4rs::{
    Args, Array, ArrayError, DType, Error, ErrorKind, InOut, LaunchContext, Op, Shape, Spec,
    SpecRef, choice, configurable_op, custom_op, op, ops, require_shape, resolve_axis,
};

thread_local! {
    static SEEN: RefCell<String> = const { RefCell::new(String::new()) };
}

fn record(seen: impl std::fmt::Debug) -> Result<(), ArrayError> {
    SEEN.set(format!("{seen:?}"));
    Ok(())
}

choice! {
    enum DataLayout { Nchw = 0, Nhwc = 1 }
}

custom_op! {
    /// An optional input before a required one, an optional output, pairs and a choice.
    my_conv2d_bp {
        inputs: [x: FLOATS, w: FLOATS, b?: FLOATS, g: FLOATS],
        outputs: [dx: same_as(g), dw: same_as(g), db?: same_as(g)],
        i_args: [kernel: [usize; 2], stride: [usize; 2] = [1, 1], same: bool = false, layout: DataLayout = DataLayout::Nchw],
        shape: (x, w, b),
    }
    |_launch| record((b.is_some(), g.shape(), db.is_some(), kernel, stride, same, layout))
}

custom_op! {
    /// Axes as arguments or as an input, and a flag that is a B or a T argument.
    my_reduce_sum {
        inputs: [x: NUMERIC, axes?: INTEGERS], outputs: [z: of(dtype, x)],
        i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false], d_args: [dtype: Option<DType> = None],
        shape: reduced(x, &axes?, keep_dims)?, gradient: my_reduce_sum_bp(x, output(z), upstream(z), axes) -> [x],
    }
    |_launch| record((axes, keep_dims))
}

fn reduced(x: SpecRef, axes: &[i64], keep_dims: bool) -> Result<Shape, ArrayError> {
    let axes =
        axes.iter().map(|&axis| resolve_axis(axis, x.rank())).collect::<Result<Vec<_>, _>>()?;
    let length = |(axis, &len)| {
        if axes.is_empty() || axes.contains(&axis) { keep_dims.then_some(1) } else { Some(len) }
    };
    Ok(x.shape().iter().enumerate().filter_map(length).collect())
}

custom_op! {
    /// As many outputs as an argument says.
    my_split {
        inputs: [x: ANY, axis?: INTEGERS], outputs: [parts..: same_as(x)], i_args: [count: usize, axis or input = 0],
        shape: {
            let (axis, mut shape) = (resolve_axis(axis?, x.rank())?, Shape::from(x.shape()));
            require_shape!(count > 0 && shape[axis] % count == 0, "{x} does not split into {count}");
            shape[axis] /= count;
            std::iter::repeat_n(shape, count)
        },
    }
    |launch| {
        let axis = resolve_axis(axis, x.rank())?;
        let len = x.shape()[axis] / count;
        parts.iter_mut().enumerate().try_for_each(|(at, part)| copy(launch, &x.slice(axis, at * len..(at + 1) * len)?, part))
    }
}

custom_op! {
    /// Three lists that share the arguments after the masks, or come as inputs.
    my_strided_slice {
        inputs: [x: ANY, begin?: INTEGERS, end?: INTEGERS, strides?: INTEGERS], outputs: [z: same_as(x)],
        i_args: [masks: [i64; 5], begin or input: [i64], end or input: [i64], strides or input: [i64]],
        shape: [begin?.len()],
    }
    |_launch| record((masks, begin, end, strides))
}

configurable_op! {
    /// Three in-place pairs, and rates that the shapes do not depend on.
    my_adam_updater {
        inputs: [g: FLOATS, u: FLOATS, m: FLOATS, rate?: FLOATS, decay?: FLOATS],
        outputs: [update: same_as(g), new_u: same_as(u), new_m: same_as(m)],
        t_args: [rate or input, decay or input = 0.5], i_args: [iteration: u64 = 0],
        in_place: [g -> update as g_update, u -> new_u as us, m -> new_m as ms],
    }
    |launch| {
        zip(launch, us, &g_update.input(), formula!([decay], |u, g| u * decay + g * g))?;
        zip(launch, ms, &g_update.input(), formula!([decay], |m, g| m * decay + g))?;
        nd4rs::loops::map(launch, g_update, formula!([rate], |g| g * rate))?;
        Ok(())
    }
}

op! {
    /// A keyword as a name, and a body that calls another op.
    type { inputs: [x: ANY], outputs: [z: of(F64)], synonyms: [Type] }
    |launch| ops::tanh(x).on(launch).run_into(z)
}

op! {
    /// Takes the name of one of ours.
    my_identity { inputs: [x: ANY], outputs: [z: same_as(x)], synonyms: [linear] }
    |launch| nd4rs::loops::mutable_copy(launch, InOut::new(x, z)).map(drop)
}

fn zeros(shape: &[usize]) -> Array {
    Array::zeros(DType::F32, shape).unwrap()
}

fn vector<T: nd4rs::Element>(values: &[T]) -> Array {
    Array::from_vec(values.to_vec(), [values.len()]).unwrap()
}

fn run(op: &'static Op, inputs: &[&Array], args: Args) -> Result<Vec<Array>, Error> {
    op.run(
        LaunchContext::global(),
        &inputs.iter().map(|input| input.view()).collect::<Vec<_>>(),
        &args,
    )
}

/// The specs of the outputs and what the body saw, or the error.
fn outcome(op: &'static Op, inputs: &[&Array], args: Args) -> String {
    match run(op, inputs, args) {
        Ok(outputs) => {
            format!("{:?} {}", outputs.iter().map(Array::spec).collect::<Vec<_>>(), SEEN.take())
        }
        Err(error) => error.to_string(),
    }
}

#[test]
fn conv2d_bp() {
    let [x, w, b, g] = [1, 2, 3, 4].map(|len| zeros(&[len]));
    let call = |inputs: &[&Array], args| outcome(&MY_CONV2D_BP, inputs, args);
    assert_eq!(
        call(&[&x, &w, &g], Args::new().i([3, 5])),
        "[f32[1], f32[2]] (false, [4], false, [3, 5], [1, 1], false, Nchw)"
    );
    assert_eq!(
        call(&[&x, &w, &b, &g], Args::new().i([3, 5, 2, 2, 1]).named("layout", DataLayout::Nhwc)),
        "[f32[1], f32[2], f32[3]] (true, [4], true, [3, 5], [2, 2], true, Nhwc)"
    );
    let refusals = [
        (Args::new(), "missing argument `kernel` (I arguments 0 to 1)"),
        (Args::new().i([3]), "argument `kernel` must have 2 values, but has 1"),
        (Args::new().i([3, -1]), "argument `kernel` must be an integer from 0 up, but is -1"),
        (
            Args::new().i([3, 3, 1, 1, 0, 2]),
            "argument `layout` must be nchw (0) or nhwc (1), but is 2",
        ),
    ];
    for (args, reason) in refusals {
        assert_eq!(call(&[&x, &w, &g], args), format!("my_conv2d_bp: {reason}"));
    }
    assert_eq!(
        call(&[&x], Args::new()),
        "my_conv2d_bp: takes 3 to 4 inputs (x, w, b?, g), but got 1"
    );
}

#[test]
fn reduce_sum() {
    let (x, axes) = (zeros(&[2, 3, 4]), vector(&[0_i8, -1]));
    let call = |inputs: &[&Array], args| outcome(&MY_REDUCE_SUM, inputs, args);
    assert_eq!(call(&[&x], Args::new()), "[f32[]] ([], false)");
    assert_eq!(
        call(&[&x], Args::new().i([1]).t([1.0]).d([DType::F64])),
        "[f64[2,1,4]] ([1], true)"
    );
    assert_eq!(call(&[&x, &axes], Args::new().b([true])), "[f32[1,3,1]] ([0, -1], true)");
    assert!(
        call(&[&x, &axes], Args::new().i([1])).contains("`axes` must be given in only one way")
    );

    let infer = |axes| MY_REDUCE_SUM.output_specs(&[x.spec().into(), axes], &Args::new());
    assert_eq!(infer(axes.spec().into()).unwrap_err().kind(), ErrorKind::UnknownValues);
    assert_eq!(infer(Spec::with_values(axes)), Ok(vec![Spec::new(DType::F32, [3])]));

    let gradient = MY_REDUCE_SUM.gradient().unwrap();
    assert_eq!(
        (gradient.inputs(), gradient.with_respect_to()),
        (&[Input(0), Output(0), Upstream(0), Input(1)][..], &[0][..])
    );
}

#[test]
fn split() {
    let parts = run(&MY_SPLIT, &[&vector(&[1, 2, 3, 4]), &vector(&[-1])], Args::new().i([2]));
    assert_eq!(parts, Ok(vec![vector(&[1, 2]), vector(&[3, 4])]));
    let very_many = outcome(&MY_SPLIT, &[&zeros(&[0])], Args::new().i([1 << 50]));
    assert_eq!(very_many, "my_split: a call may have 1048576 outputs at most");
}

#[test]
fn strided_slice() {
    let (x, masks) = (zeros(&[9, 9]), Args::new().i([1, 0, 0, 0, 2]));
    let expected = "[f32[2]] ([1, 0, 0, 0, 2], [1, 2], [3, 4], [5, 6])";
    assert_eq!(outcome(&MY_STRIDED_SLICE, &[&x], masks.clone().i(1..7)), expected);
    let [begin, end, strides] = [[1, 2], [3, 4], [5, 6]].map(|values| vector(&values));
    assert_eq!(outcome(&MY_STRIDED_SLICE, &[&x, &begin, &end, &strides], masks.clone()), expected);
    assert_eq!(
        outcome(&MY_STRIDED_SLICE, &[&x], masks.i(1..6)),
        "my_strided_slice: takes 5 I arguments and then 3 lists of equal length, but got 10"
    );
}

#[test]
fn adam_updater() {
    let [mut g, mut u, mut m, rate] = [2.0, 10.0, 20.0, 0.25].map(|value| vector(&[value]));
    let expected = [0.5, 9.0, 12.0].map(|value| vector(&[value]));
    assert_eq!(run(&MY_ADAM_UPDATER, &[&g, &u, &m], Args::new().t([0.25])).unwrap(), expected);

    let specs = [&g, &u, &m, &rate].map(|input| Spec::from(input.spec()));
    assert_eq!(MY_ADAM_UPDATER.output_specs(&specs, &Args::new()).unwrap(), specs[..3]);

    let arrays = &mut [g.view_mut(), u.view_mut(), m.view_mut()];
    MY_ADAM_UPDATER
        .run_in_place(LaunchContext::global(), arrays, &[rate.view()], &Args::new())
        .unwrap();
    assert_eq!([g, u, m], expected);
}

#[test]
fn a_nested_error_names_both_ops() {
    let keyword = nd4rs::op("Type").unwrap();
    assert_eq!(run(keyword, &[&vector(&[0.0])], Args::new()), Ok(vec![vector(&[0.0])]));
    assert_eq!(
        outcome(keyword, &[&zeros(&[1])], Args::new()),
        "type: tanh: z must be f32, but is f64"
    );
}

#[test]
fn a_name_that_two_ops_have_finds_neither() {
    assert_eq!(
        nd4rs::op("linear").unwrap_err().to_string(),
        "two ops are named `linear`: in nd4rs_ops::activations::identity and in declarations"
    );
    assert_eq!(nd4rs::op("my_identity").unwrap().family(), "declarations");
}
